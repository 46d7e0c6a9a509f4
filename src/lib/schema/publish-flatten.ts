import { canonicalJson, isObject, type Json, type JsonObject, listOf, stringsOf } from "../json.ts";
import { distinct, hasType } from "./assertions.ts";
import { type SchemaDocument, unionsOf } from "./document.ts";
import { publishedProperties } from "./members.ts";

/** One level of a schema, with its references followed and its unions and intersections merged. */
export interface FlatSchema {
  /** Empty when any value will do. */
  types: string[];
  properties: Map<string, Json>;
  required: string[];
  items?: Json;
  /** The allowed values. A type that has none here is not restricted. */
  values: Json[];
  /** The other keywords, such as `description` and `minimum`. */
  keywords: JsonObject;
  /** The object branches of a union, before they were merged. */
  variants: FlatSchema[];
}

export type Flatten = (schema: Json | undefined) => FlatSchema;

/** Marks the branch of a union that takes the values of a tag which the description does not list. */
export const UNLISTED = "x-unlisted";

const TYPES = ["string", "number", "integer", "boolean", "object", "array"];
const ANYTHING: FlatSchema = { types: [], properties: new Map(), required: [], values: [], keywords: {}, variants: [] };
const DEEPEST = 64;

/**
 * Makes a function that flattens schemas and caches each result, so that neither a cycle nor a web of references
 * multiplies the work.
 */
export function flattener(follow: (ref: string, from: JsonObject) => Json | undefined): Flatten {
  const known = new WeakMap<JsonObject, FlatSchema>();
  const flatten = (schema: Json | undefined, depth: number): FlatSchema => {
    if (!isObject(schema) || depth > DEEPEST) return ANYTHING;
    let flat = known.get(schema);
    if (flat) return flat;
    known.set(schema, ANYTHING);
    const inner = (part: Json | undefined): FlatSchema => flatten(part, depth + 1);
    flat = own(schema);
    if (typeof schema.$ref === "string") flat = both(flat, inner(follow(schema.$ref, schema)));
    for (const part of listOf(schema.allOf)) flat = both(flat, inner(part));
    for (const union of unionsOf(schema)) flat = both(flat, either(union.map(inner)));
    known.set(schema, flat);
    return flat;
  };
  return (schema) => flatten(schema, 0);
}

/** A flattener for the schemas of one document. A broken reference is taken to allow anything. */
export function flattenerOf(document: SchemaDocument): Flatten {
  return flattener((_ref, from) => document.targetIfAny(from));
}

/** The types that a published schema can name. */
export function plainTypes({ types }: FlatSchema): string[] {
  return types.filter((type) => TYPES.includes(type));
}

/**
 * Picks the one type to publish for a value that may have several. It is the first, unless a later `string` or `number`
 * can express the first's values too.
 */
export function chooseType(flat: FlatSchema): string {
  const known = plainTypes(flat);
  const [first = typeOf(flat.keywords.default ?? "")] = known;
  if (first === "object" || first === "array") return first;
  if (known.includes("string") && !flat.values.some((value) => typeof value === "string")) return "string";
  return first === "integer" && known.includes("number") ? "number" : first;
}

function typeOf(value: Json): string {
  if (value === null) return "null";
  if (typeof value === "number") return Number.isInteger(value) ? "integer" : "number";
  return Array.isArray(value) ? "array" : typeof value;
}

function own(schema: JsonObject): FlatSchema {
  const values = schema.const === undefined ? distinct(listOf(schema.enum)) : [schema.const];
  const tuple = [...listOf(schema.prefixItems), ...listOf(schema.items)];
  const items = tuple.length > 0 ? { anyOf: tuple } : schema.items;
  const properties = new Map(publishedProperties(schema.properties));
  const implied = properties.size > 0 ? ["object"] : items ? ["array"] : [...new Set(values.map(typeOf))];
  const types = schema.type === undefined ? implied : stringsOf(schema.type);
  return { types, properties, required: stringsOf(schema.required), items, values, keywords: schema, variants: [] };
}

function both(a: FlatSchema, b: FlatSchema): FlatSchema {
  const types = a.types.filter((type) => b.types.includes(type));
  const allowed = new Set(b.values.map(canonicalJson));
  const values = a.values.filter((value) => allowed.has(canonicalJson(value)));
  return {
    types: [types, a.types, b.types].find((list) => list.length > 0) ?? [],
    properties: mergeProperties([a, b], "allOf"),
    required: [...new Set([...a.required, ...b.required])],
    items: combine([a.items, b.items], "allOf"),
    values: [values, a.values, b.values].find((list) => list.length > 0) ?? [],
    keywords: { ...b.keywords, ...a.keywords },
    variants: a.variants.length > 0 ? a.variants : b.variants,
  };
}

function either(all: FlatSchema[]): FlatSchema {
  // Branches that allow only null, or only the empty string that clears a form field, are left out. They would hide the
  // branch that says what the value is, and so would a tag's unlisted values.
  const telling = all.filter(
    ({ types, values, keywords }) =>
      types.join() !== "null" &&
      !(values.length === 1 && values[0] === "") &&
      !(keywords[UNLISTED] && !keywords.properties),
  );
  const branches = telling.length > 0 ? telling : all;
  const [first = ANYTHING] = branches;
  if (branches.length === 1) return first;
  const objects = branches.filter(({ types }) => types.length === 0 || types.includes("object"));
  const openTypes = [...new Set(branches.flatMap(({ types, values }) => (values.length === 0 ? types : [])))];
  const values = branches.flatMap((each) => each.values).filter((value) => !openTypes.some((t) => hasType(value, t)));
  const descriptions = [...new Set(branches.map(({ keywords }) => keywords.description).filter(Boolean))];
  // When branches of the same type have different descriptions, none is kept, because any one of them would mislead.
  const isRivalled = descriptions.length > 1 && branches.filter(({ types }) => types[0] === first.types[0]).length > 1;
  const shared = Object.entries(first.keywords).filter(([key, value]) =>
    branches.every(({ keywords }) => keywords[key] === value),
  );
  return {
    types: [...new Set(branches.flatMap(({ types }) => types))],
    properties: mergeProperties(objects, "anyOf"),
    required: objects[0]?.required.filter((name) => objects.every(({ required }) => required.includes(name))) ?? [],
    items: combine(
      branches.map(({ items }) => items),
      "anyOf",
    ),
    values: distinct(values),
    keywords: { description: isRivalled ? undefined : descriptions[0], ...Object.fromEntries(shared) },
    variants: [...new Set([...new Set(objects.map(variantsOf))].flat())],
  };
}

function variantsOf(branch: FlatSchema): FlatSchema[] {
  return branch.variants.length > 0 && !branch.keywords[UNLISTED] ? branch.variants : [branch];
}

function mergeProperties(parts: FlatSchema[], keyword: "allOf" | "anyOf"): Map<string, Json> {
  // References to one schema share its map, so they are merged only once.
  const filled = [...new Set(parts.map(({ properties }) => properties))].filter(({ size }) => size > 0);
  if (filled.length < 2) return filled[0] ?? ANYTHING.properties;
  const byName = Map.groupBy(
    filled.flatMap((properties) => [...properties]),
    ([name]) => name,
  );
  const merged = (entries: [string, Json][]): Json | undefined =>
    combine(
      entries.map(([, schema]) => schema),
      keyword,
    );
  return new Map([...byName].map(([name, entries]) => [name, merged(entries) ?? {}]));
}

function combine(schemas: (Json | undefined)[], keyword: "allOf" | "anyOf"): Json | undefined {
  const present = [...new Set(schemas)].filter((schema) => schema !== undefined);
  return present.length > 1 ? { [keyword]: present } : present[0];
}
