import type { Operation } from "../../core/config/types.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf, toText } from "../../lib/json.ts";
import { foldName, splitPath } from "../../lib/paths.ts";
import { LABEL_KEYS, VALUE_KEYS } from "../../lib/redaction/labels.ts";
import { SECRET_FLAGS } from "../../lib/redaction/markers.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { SchemaDocument } from "../../lib/schema/document.ts";
import { schemaAt } from "../../lib/schema/walk.ts";

const BRANCHES = ["allOf", "anyOf", "oneOf"];
/** A masked string may break the first group, and masking may change which of the others' branches or items match. */
const FRAGILE = [
  "pattern",
  "format",
  "minLength",
  "maxLength",
  "patternProperties",
  "uniqueItems",
  "oneOf",
  "not",
  "if",
];

/** The server's own schema, less the fields that are not the model's to send. Throws when a reference is broken. */
export function inputFor(schema: JsonObject, operation: Operation): JsonObject {
  const { force = {}, hide = [], defaults = {}, arguments: renamed = {} } = operation;
  const document = new SchemaDocument(schema);
  const remove = (from: JsonObject, paths: string[]): JsonObject =>
    paths.reduce<Json>((node, path) => without(document, node, splitPath(path).map(foldName), []), from) as JsonObject;
  const fixed = [...Object.keys(force), ...hide];
  const open = remove(schema, fixed);
  const edited = withPublished(remove(open, ["api_token", ...Object.values(renamed)]), open, renamed);
  const input = fixed.length > 0 ? withoutUnusedDefinitions(edited) : edited;
  const required = listOf(input.required).filter((name) => !Object.hasOwn(defaults, toText(name)));
  return input.required === undefined ? input : { ...input, required };
}

/** Adds the arguments that the config's `arguments` names, each under its published name. */
function withPublished(input: JsonObject, source: JsonObject, renamed: Record<string, string>): JsonObject {
  const document = new SchemaDocument(source);
  const found = Object.entries(renamed).filter(([, own]) => schemaAt(document, [own]) !== undefined);
  if (found.length === 0) return input;
  const properties = Object.fromEntries(found.map(([name, own]) => [name, schemaAt(document, [own])]));
  const wanted = document.conjuncts(source).flatMap(({ required }) => listOf(required));
  const required = [...listOf(input.required), ...found.flatMap(([name, own]) => (wanted.includes(own) ? name : []))];
  return { ...input, properties: { ...objectOf(input.properties), ...properties }, required };
}

/** Whatever is referred to on the way is copied in, since other fields may share it. */
function without(document: SchemaDocument, node: Json, keys: string[], open: Json[]): Json {
  const [key, ...rest] = keys;
  if (!isObject(node) || open.includes(node)) return node;
  const inner = (child: Json | undefined, path: string[]): Json =>
    without(document, child ?? true, path, path === rest ? [] : [...open, node]);
  const target = document.target(node);
  const { $ref: _copiedIn, ...own } = node;
  const followed = isObject(target) ? inner(target, keys) : target;
  const isChanged = isObject(followed) && JSON.stringify(followed) !== JSON.stringify(target);
  const copy: JsonObject = isChanged ? { ...own, allOf: [followed] } : { ...node };
  for (const branch of BRANCHES) {
    const edited = listOf(node[branch]).map((part) => inner(part, keys));
    if (edited.length > 0) copy[branch] = isChanged && branch === "allOf" ? [followed, ...edited] : edited;
  }
  if (isObject(node.items)) copy.items = inner(node.items, key === "*" ? rest : keys);
  if (isObject(node.properties)) {
    const kept = Object.entries(node.properties).filter(([name]) => rest.length > 0 || foldName(name) !== key);
    copy.properties = Object.fromEntries(
      kept.map(([name, property]) => [name, foldName(name) === key ? inner(property, rest) : property]),
    );
  }
  if (rest.length === 0 && Array.isArray(node.required))
    copy.required = node.required.filter((name) => foldName(toText(name)) !== key);
  return copy;
}

function withoutUnusedDefinitions(schema: JsonObject): JsonObject {
  const text = JSON.stringify(schema);
  const pruned = { ...schema };
  for (const section of ["$defs", "definitions"].filter((name) => isObject(schema[name]))) {
    const isUsed = ([name]: [string, unknown]): boolean => !/^\w+$/.test(name) || text.includes(`/${section}/${name}`);
    pruned[section] = Object.fromEntries(Object.entries(objectOf(schema[section])).filter(isUsed));
  }
  return pruned;
}

/** Whether whatever fits an output schema surely fits it once redacted. Clients reject a result that does not. */
export function survivesRedaction(schema: Json | undefined, redactor: Redactor): boolean {
  if (Array.isArray(schema)) return schema.every((part) => survivesRedaction(part, redactor));
  if (!isObject(schema)) return true;
  const { properties, ...keywords } = schema;
  if (FRAGILE.some((keyword) => keyword in keywords)) return false;
  if (typeof keywords.$ref === "string" && !keywords.$ref.startsWith("#")) return false;
  // Any key of a map may be a secret's name, and a masked number is a string.
  const { additionalProperties: entries } = keywords;
  if (isObject(entries) && Object.keys(entries).length > 0 && !takesAnyString(entries)) return false;
  const fields = objectOf(properties);
  const isPair = [...LABEL_KEYS, ...SECRET_FLAGS, "op"].some((label) => label in fields);
  if (isPair && [...VALUE_KEYS].some((key) => key in fields && !takesAnyString(fields[key]))) return false;
  const holds = (name: string): boolean => {
    const probed = (redactor.json({ [name]: "x" }) as JsonObject)[name];
    return probed === "x" || (probed !== undefined && takesAnyString(fields[name] ?? { type: "string" }));
  };
  const names = [...Object.keys(fields), ...listOf(keywords.required).map(toText)];
  return (
    names.every(holds) && survivesRedaction([...Object.values(fields), ...Object.values(keywords)] as Json[], redactor)
  );
}

function takesAnyString(schema: Json | undefined): boolean {
  return isObject(schema) && schema.type === "string" && !("enum" in schema) && !("const" in schema);
}
