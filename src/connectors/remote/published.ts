import { OUR_ARGUMENTS } from "../../core/own-names.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf, toText } from "../../lib/json.ts";
import { HEADER_MARK } from "../../lib/param-headers.ts";
import { foldName } from "../../lib/paths.ts";
import { hasType } from "../../lib/schema/assertions.ts";
import { SchemaDocument } from "../../lib/schema/document.ts";
import { publishWith } from "../../lib/schema/publish.ts";
import { flattenerOf } from "../../lib/schema/publish-flatten.ts";
import { clip } from "../../lib/text.ts";
import { aliasOf, hashedAliasOf } from "../../lib/tool-alias.ts";

// A server's schema was written for a model, unlike an API's description, so the parts that are already plain are kept
// whole. Only the others go through `publishWith`, which shortens text and gives up detail to fit.

const TYPES: Json[] = ["string", "number", "integer", "boolean", "object", "array"];
const COMPOSING = ["$ref", "allOf", "anyOf", "oneOf", "prefixItems", "const"];
const BOUNDS = /^(?:m(?:in|ax)(?:imum|Length|Items)|exclusiveM(?:in|ax)imum)$/;
/** The room for the parts that are not plain. It grows with their number, so that none is left out. */
const LEAST_BYTES = 6000;
const BYTES_PER_PART = 150;

/** The parts that are not plain, each with the object in the result that its plain form is to fill. */
type Pending = [source: JsonObject, target: JsonObject][];

/** The plain form of a remote tool's input schema, which every major client accepts. */
export function publishedForm(input: JsonObject, aliases: Record<string, string> = {}): JsonObject {
  const publish = publisherFor(input);
  const pending: Pending = [];
  const root = isComposed(input) ? mergedRoot(input, publish) : plain(input, "", pending);
  const properties = Object.fromEntries(pending.map(([{ description: _own, ...source }], index) => [index, source]));
  const parts = objectOf(publish({ properties }, Math.max(LEAST_BYTES, pending.length * BYTES_PER_PART)).properties);
  for (const [index, [source, target]] of pending.entries()) {
    const part = objectOf(parts[index] ?? { type: "string" });
    const description = joined([target.description, part.description]);
    Object.assign(target, part, defaultOf(source, toText(part.type)), description);
  }
  return underAliases(withHeaderMarks({ type: "object", properties: {}, ...root }, input), aliases);
}

/** One argument name that a model's API refuses fails every tool. An argument that a header mirrors keeps its name. */
export function argumentAliases({ properties }: JsonObject): Record<string, string> | undefined {
  const taken = new Set(Object.keys(objectOf(properties)));
  const odd = Object.entries(objectOf(properties)).filter(
    ([name, schema]) => !/^[\w.-]{1,64}$/.test(name) && !hasMark(schema),
  );
  const pairs = odd.map(([name]) => {
    const plain = aliasOf(name.replace(/^[$@]|\[\]$/g, ""));
    const alias = taken.has(plain) || OUR_ARGUMENTS.includes(plain) ? hashedAliasOf(name) : plain;
    taken.add(alias);
    return [alias, name];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function underAliases(published: JsonObject, aliases: Record<string, string>): JsonObject {
  const byName = new Map(Object.entries(aliases).map(([alias, name]) => [name, alias]));
  if (byName.size === 0) return published;
  const properties = Object.entries(objectOf(published.properties)).map(([name, schema]) => {
    const described = joined([`The server calls this ${name}.`, objectOf(schema).description]);
    return byName.has(name) ? [byName.get(name), { ...objectOf(schema), ...described }] : [name, schema];
  });
  const required = published.required && stringsOf(published.required).map((name) => byName.get(name) ?? name);
  return { ...published, properties: Object.fromEntries(properties), required };
}

function plain(schema: Json | undefined, name: string, pending: Pending): JsonObject {
  const source = objectOf(schema);
  const described = joined([textOf(source, name), ...notesOn(source)]);
  const { type, enum: values, format } = source;
  // Gemini takes an enum of non-empty strings only, and few formats. `publishWith` puts the others into words.
  const hasOddValues = values !== undefined && !listOf(values).every((value) => typeof value === "string" && value);
  const isOdd = hasOddValues || (format !== undefined && type !== "object" && type !== "array");
  if (!TYPES.includes(type ?? null) || isComposed(source) || (isOdd && source.properties === undefined)) {
    pending.push([source, described]);
    return described;
  }
  const bounds = Object.entries(source).filter(([key, bound]) => BOUNDS.test(key) && typeof bound === "number");
  return {
    type,
    ...described,
    ...(type === "string" && listOf(values).length > 0 && { enum: [...new Set(listOf(values))] }),
    ...Object.fromEntries(bounds),
    ...defaultOf(source, toText(type)),
    ...(type === "array" && { items: plain(source.items, "", pending) }),
    ...(type === "object" && members(source, pending)),
  };
}

function members(source: JsonObject, pending: Pending): JsonObject {
  const { additionalProperties: others } = source;
  const required = stringsOf(source.required);
  const declared = objectOf(source.properties);
  // Some clients reject a required name that is not among the properties.
  const shown = [...new Set([...Object.keys(declared), ...required])]
    .map((name): [string, Json | undefined] => [name, Object.hasOwn(declared, name) ? declared[name] : others])
    .filter(([name, schema]) => required.includes(name) || (schema !== false && objectOf(schema).readOnly !== true));
  const properties = Object.fromEntries(shown.map(([name, schema]) => [name, plain(schema, name, pending)]));
  const isTyped = isObject(others) && (others.type !== undefined || isComposed(others));
  return {
    ...(shown.length > 0 && { properties }),
    ...(required.length > 0 && { required: [...new Set(required)] }),
    ...(isTyped ? { additionalProperties: plain(others, "", pending) } : openness(source)),
  };
}

/** Names that match a pattern are not published, so an object that has some must not be published as closed. */
function openness({ additionalProperties, patternProperties }: JsonObject): JsonObject {
  if (patternProperties !== undefined) return { additionalProperties: true };
  return additionalProperties === undefined ? {} : { additionalProperties: additionalProperties !== false };
}

/** `publishWith` says what each branch of a union needs only below the root, so it is asked for that separately. */
function mergedRoot(input: JsonObject, publish: Publish): JsonObject {
  const { description } = objectOf(objectOf(publish({ properties: { input } }).properties).input);
  const isOpen = openness(input).additionalProperties === true;
  return { ...publish(input), ...joined([description]), ...(isOpen && { additionalProperties: true }) };
}

function isComposed(schema: JsonObject): boolean {
  return COMPOSING.some((keyword) => schema[keyword] !== undefined) || Array.isArray(schema.items);
}

/** Generators make a title of every property's name, which tells nothing. Any other title stands in for a description. */
function textOf({ description, title }: JsonObject, name: string): Json | undefined {
  const isTelling = name !== "" && typeof title === "string" && foldName(title.replaceAll(" ", "")) !== foldName(name);
  return description ?? (isTelling ? title : undefined);
}

/** The keywords that help a model and that some clients reject, in words. */
function notesOn({ multipleOf, uniqueItems, examples }: JsonObject): (string | undefined)[] {
  const shown = listOf(examples).map((example) => JSON.stringify(example));
  return [
    typeof multipleOf === "number" ? `A multiple of ${multipleOf}.` : undefined,
    uniqueItems === true ? "No item may repeat." : undefined,
    shown.length > 0 ? `For example: ${clip(shown.join(", "), 200)}.` : undefined,
  ];
}

function joined(texts: (Json | undefined)[]): JsonObject {
  const given = [...new Set(texts)].filter((text): text is string => typeof text === "string" && text !== "");
  const ended = given.map((text, index) => (index < given.length - 1 ? text.replace(/[^\s.!?…]$/, "$&.") : text));
  return given.length > 0 ? { description: ended.join(" ") } : {};
}

function defaultOf({ default: value }: JsonObject, type: string): JsonObject {
  return value !== undefined && hasType(value, type) ? { default: value } : {};
}

/** A call must repeat each marked argument in a header, so a mark is published even where its neighbours did not fit. */
function withHeaderMarks(published: JsonObject, source: JsonObject): JsonObject {
  if (source[HEADER_MARK] !== undefined) return { ...published, type: source.type, [HEADER_MARK]: source[HEADER_MARK] };
  const properties = { ...objectOf(published.properties) };
  const marked = Object.entries(objectOf(source.properties)).filter(([, schema]) => hasMark(schema));
  for (const [name, schema] of marked)
    properties[name] = withHeaderMarks(objectOf(properties[name] ?? { type: "object" }), objectOf(schema));
  return marked.length > 0 ? { ...published, properties } : published;
}

function hasMark(schema: Json | undefined): boolean {
  return isObject(schema) && (HEADER_MARK in schema || Object.values(objectOf(schema.properties)).some(hasMark));
}

type Publish = (schema: JsonObject, budgetBytes?: number) => JsonObject;

/** `publishWith` for parts of `input`, whose references lead into the whole of it. */
function publisherFor(input: JsonObject): Publish {
  const flatten = flattenerOf(new SchemaDocument(input));
  return (schema, budgetBytes) => publishWith(flatten, schema, budgetBytes);
}
