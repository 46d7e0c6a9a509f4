import { fitsIn } from "../bytes.ts";
import { isObject, type Json, type JsonObject, objectOf } from "../json.ts";
import { hasType } from "./assertions.ts";
import { SchemaDocument } from "./document.ts";
import { chooseType, type FlatSchema, type Flatten, flattenerOf, plainTypes, UNLISTED } from "./publish-flatten.ts";
import { descriptionLine, shorten } from "./publish-text.ts";
import { variantNote } from "./publish-variants.ts";

/**
 * The most bytes for a published schema. A whole tool should stay within about 8 kB, and this leaves room for its name,
 * its description and the arguments that toolweir adds.
 */
const BUDGET_BYTES = 7000;
const BOUNDS = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
];
export const UNTELLING_FORMATS = /^(?:u?int\d*|float|double|password|string)$/;

/**
 * How much of a schema to publish: the levels of fields shown (`depth`), the levels that get descriptions
 * (`described`), a description's length (`text`) and the longest enum (`values`).
 */
interface Detail {
  depth: number;
  described: number;
  text: number;
  values: number;
}

const BAREST: Detail = { depth: 1, described: 0, text: 0, values: 8 };
const DETAILS: Detail[] = [
  { depth: 8, described: 8, text: 400, values: 100 },
  { depth: 8, described: 8, text: 160, values: 50 },
  { depth: 5, described: 3, text: 120, values: 50 },
  { depth: 3, described: 3, text: 100, values: 50 },
  { depth: 4, described: 2, text: 100, values: 50 },
  { depth: 3, described: 2, text: 100, values: 30 },
  { depth: 2, described: 2, text: 100, values: 30 },
  { depth: 2, described: 2, text: 50, values: 12 },
  { depth: 2, described: 0, text: 0, values: 12 },
  { depth: 1, described: 1, text: 80, values: 12 },
  BAREST,
];

interface Attempt extends Detail {
  flatten: Flatten;
  /**
   * The bytes left, by an estimate that never overcounts what is used. It ends an attempt that cannot fit before the
   * whole of a large schema has been expanded.
   */
  room: number;
  /** The fields of the objects now being written, to notice a cycle. */
  open: Set<unknown>;
}

/**
 * The plain form of an object's schema, which every major client accepts: no unions, references or patterns, one type
 * on every property and `items` on every array. It gives up detail until it fits. `resolve` finds `#/$defs/<name>`.
 */
export function publishSchema(input: JsonObject, resolve: (name: string) => JsonObject | undefined): JsonObject {
  return publishWith(flattenerOf(new SchemaDocument(input, resolve)), input);
}

/** The same, with a flattener that many tools share, so that a large shared schema is worked through only once. */
export function publishWith(flatten: Flatten, input: JsonObject, budgetBytes: number = BUDGET_BYTES): JsonObject {
  const root = flatten(input);
  const write = (flat: FlatSchema, detail: Detail, room: number): JsonObject | undefined => {
    const attempt = { ...detail, flatten, room, open: new Set<unknown>([root.properties]) };
    const schema = { type: "object", properties: {}, ...fields(flat, 1, attempt) };
    return attempt.room >= 0 && fitsIn(JSON.stringify(schema), room) ? schema : undefined;
  };
  for (const detail of DETAILS) {
    const schema = write(root, detail, budgetBytes);
    if (schema) return schema;
  }
  // Even the arguments' names do not fit, so some are left out, optional ones first. Those still work when sent.
  const isRequired = ([name]: [string, Json]): number => Number(root.required.includes(name));
  const ranked = [...root.properties].sort((a, b) => isRequired(b) - isRequired(a));
  for (let count = Math.floor(ranked.length * 0.8); count > 0; count = Math.floor(count * 0.8)) {
    const schema = write({ ...root, properties: new Map(ranked.slice(0, count)) }, BAREST, budgetBytes);
    if (schema) return schema;
  }
  return { type: "object", properties: {} };
}

function fields(flat: FlatSchema, level: number, attempt: Attempt): JsonObject {
  const shown = new Map<string, JsonObject>();
  const base = new Set(Object.keys(objectOf(flat.keywords.properties)));
  // The fields of very many subtypes would crowd out those of their base, which every call needs.
  const isCrowded =
    flat.properties.size > attempt.values * 2 && flat.variants.some(({ keywords }) => keywords[UNLISTED]);
  for (const [name, schema] of flat.properties) {
    if (attempt.room < 0) break;
    if (isCrowded && base.size > 0 && !base.has(name)) continue;
    const field = attempt.flatten(schema);
    if (schema === false || (field.keywords.readOnly === true && !flat.required.includes(name))) continue;
    attempt.room -= name.length;
    shown.set(name, plain(field, level, attempt));
  }
  const required = flat.required.filter((name) => shown.has(name));
  return {
    ...(shown.size > 0 && { properties: Object.fromEntries(shown) }),
    ...(required.length > 0 && { required }),
  };
}

function plain(flat: FlatSchema, level: number, attempt: Attempt, arrays = 0): JsonObject {
  const { keywords } = flat;
  const type = chooseType(flat);
  const values = flat.values.filter((value) => hasType(value, type) && value !== "");
  // Gemini takes an enum of non-empty strings only.
  const isListed = values.length <= attempt.values && values.every((value) => typeof value === "string");
  const unfolds = type === "object" && level < attempt.depth && !attempt.open.has(flat.properties);
  const schema: JsonObject = { type };
  if (level <= attempt.described) {
    const text =
      typeof keywords.description === "string" ? shorten(descriptionLine(keywords.description), attempt.text) : "";
    const notes = [
      typeNote(flat, type),
      isListed ? "" : listNote("One of", values, attempt.text),
      type === "object" && !unfolds ? listNote("Fields", [...flat.properties.keys()], attempt.text) : "",
      unfolds ? shorten(variantNote(flat, attempt.flatten), attempt.text * 6) : "",
    ].filter(Boolean);
    const description = [notes.length > 0 ? text.replace(/[^.!?…]$/, "$&.") : text, ...notes].join(" ").trim();
    if (description) schema.description = description;
    attempt.room -= description.length;
    Object.assign(schema, limits(keywords, type));
  }
  if (isListed && values.length > 0) schema.enum = values;
  attempt.room -= 16;
  if (type === "array") {
    const items = attempt.flatten(flat.items);
    schema.items = arrays < 3 ? plain(items, level, attempt, arrays + 1) : { type: "object" };
  } else if (unfolds) {
    if (flat.properties.size > 0) attempt.open.add(flat.properties);
    Object.assign(schema, fields(flat, level + 1, attempt));
    attempt.open.delete(flat.properties);
    const entry = attempt.flatten(keywords.additionalProperties ?? keywords.unevaluatedProperties);
    if (entry.types.length === 1) schema.additionalProperties = plain(entry, level + 1, attempt);
  }
  return schema;
}

function typeNote(flat: FlatSchema, type: string): string {
  const format = flat.keywords.format ?? flat.keywords["x-format"];
  const others = plainTypes(flat).filter((other) => other !== type);
  const isStructured = flat.types.length === 0 || others.includes("object") || others.includes("array");
  const how = type === "string" && isStructured ? " Write an object or a list as JSON text." : "";
  if (flat.types.length === 0) return `Any JSON value.${how}`;
  if (others.length > 0) return `May also be: ${others.join(", ")}.${how}`;
  return typeof format === "string" && !UNTELLING_FORMATS.test(format) ? `Format: ${format.slice(0, 30)}.` : "";
}

function listNote(label: string, entries: Json[], length: number): string {
  const words = entries.slice(0, 100).map((entry) => (typeof entry === "string" && entry) || JSON.stringify(entry));
  return words.length === 0 ? "" : shorten(`${label}: ${words.join(", ")}.`, length * 2);
}

export function limits(keywords: JsonObject, type: string): JsonObject {
  // A bound that only spells out the range of the type tells the model nothing.
  const bounds = BOUNDS.filter((key) => {
    const bound = keywords[key];
    return typeof bound === "number" && Math.abs(bound) < 2 ** 31 - 1 && (bound !== 0 || /imum$/.test(key));
  });
  const fallback = keywords.default;
  const showsDefault =
    fallback !== undefined && !isObject(fallback) && hasType(fallback, type) && JSON.stringify(fallback).length < 100;
  return Object.fromEntries([...bounds, ...(showsDefault ? ["default"] : [])].map((key) => [key, keywords[key]]));
}
