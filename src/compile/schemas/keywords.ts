import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf } from "../../lib/json.ts";
import { distinct, flagIn, hasType, numberIn } from "../../lib/schema/assertions.ts";
import { descriptionLine, shorten } from "../../lib/schema/publish-text.ts";

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
const COUNTS = [
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
  "minProperties",
  "maxProperties",
  "minContains",
  "maxContains",
];
const NODE_TYPES = ["element", "attribute", "text", "cdata", "none"];
/**
 * Formats that the validator would enforce, though APIs accept more than they declare: a UUID without dashes, a time
 * without a zone.
 */
const ASSERTED_FORMAT = /^(?:date|time|duration|ur[il]|email|hostname|ipv[46]|regex|uuid|.*json-pointer)/;
const LONGEST_DESCRIPTION = 400;

export interface KeywordOptions {
  /** Whether `format` is enforced, as it is in a schema that the operator wrote. */
  assertFormats: boolean;
  onBadPattern(pattern: string): void;
}

/** The keywords that hold no schema, as JSON Schema 2020-12 spells them. Unknown and malformed ones are left out. */
export function plainKeywords(raw: JsonObject, options: KeywordOptions): JsonObject {
  const schema: JsonObject = {};
  const declared = stringsOf(raw.type).map((type) => type.toLowerCase());
  const named = new Set(declared.map((type) => (type === "file" ? "string" : type)));
  const types = [...named].filter((type) => TYPES.includes(type));
  if (types.length > 0) schema.type = types.length === 1 ? types[0] : types;
  const values = distinct(allowedValues(raw.const === undefined ? listOf(raw.enum) : [raw.const], types));
  // The parser has rounded any integer beyond 2^53, so such a list no longer holds the true values.
  const isExact = values.every((value) => typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER);
  if (values.length > 0 && isExact) schema.enum = values;

  const format = declared.includes("file") || holdsBytes(raw) ? "binary" : raw.format;
  if (typeof format === "string") {
    schema[ASSERTED_FORMAT.test(format) && !options.assertFormats ? "x-format" : "format"] = format;
  }
  if (typeof raw.pattern === "string" && isUsablePattern(raw.pattern, options)) schema.pattern = raw.pattern;
  for (const key of BOUNDS) if (numberIn(raw[key]) !== undefined) schema[key] = numberIn(raw[key]);
  for (const key of COUNTS) if ((numberIn(raw[key]) ?? -1) >= 0) schema[key] = numberIn(raw[key]);
  if ((numberIn(raw.multipleOf) ?? 0) > 0) schema.multipleOf = numberIn(raw.multipleOf);
  for (const [bound, exclusive] of [
    ["minimum", "exclusiveMinimum"],
    ["maximum", "exclusiveMaximum"],
  ] as const) {
    if (!flagIn(raw[exclusive]) || schema[bound] === undefined) continue;
    schema[exclusive] = schema[bound];
    delete schema[bound];
  }
  if (flagIn(raw.uniqueItems)) schema.uniqueItems = true;
  if (isObject(raw.dependentRequired)) schema.dependentRequired = raw.dependentRequired;
  return { ...schema, ...annotations(raw), ...xmlKeyword(raw) };
}

export function annotations({ description, default: fallback, readOnly, writeOnly }: JsonObject): JsonObject {
  const text = typeof description === "string" ? shorten(descriptionLine(description), LONGEST_DESCRIPTION) : "";
  return {
    ...(text && { description: text }),
    ...(fallback !== undefined && fallback !== null && { default: fallback }),
    ...(flagIn(readOnly) && { readOnly: true }),
    ...(flagIn(writeOnly) && { writeOnly: true }),
  };
}

/** A schema's XML Object in the terms of OpenAPI 3.2, where `nodeType` replaces `attribute` and `wrapped`. */
export function xmlKeyword(raw: JsonObject): JsonObject {
  const xml = objectOf(raw.xml);
  const older = { attribute: xml.attribute, text: xml["x-ms-text"] ?? raw["x-ms-text"], element: xml.wrapped };
  const nodeType =
    NODE_TYPES.find((type) => type === xml.nodeType) ?? Object.entries(older).find(([, flag]) => flagIn(flag))?.[0];
  const rules = Object.entries({ name: xml.name, namespace: xml.namespace, prefix: xml.prefix, nodeType });
  const given = rules.filter(([, value]) => typeof value === "string" && value !== "");
  return given.length > 0 ? { xml: Object.fromEntries(given) } : {};
}

/**
 * Whether the validator can use a pattern. It compiles them with the `u` flag, and one written between slashes would
 * compile but match nothing.
 */
export function isUsablePattern(pattern: string, { onBadPattern }: KeywordOptions): boolean {
  try {
    new RegExp(pattern, "u");
    if (!/^\/\^|\$\/[a-z]*$/.test(pattern)) return true;
  } catch {
    // Reported below.
  }
  onBadPattern(pattern);
  return false;
}

export function isNullable(raw: JsonObject): boolean {
  return flagIn(raw.nullable) === true || flagIn(raw["x-nullable"]) === true;
}

export function orNull(schema: JsonObject): JsonObject {
  if (schema.$ref || schema.allOf || schema.not || schema.if) {
    const { description, default: fallback, readOnly, writeOnly, ...rest } = schema;
    return { anyOf: [rest, { type: "null" }], ...annotations({ description, default: fallback, readOnly, writeOnly }) };
  }
  return {
    ...schema,
    ...(schema.type && { type: [...new Set([...stringsOf(schema.type), "null"])] }),
    ...(schema.enum && { enum: [...new Set([...listOf(schema.enum), null])] }),
    ...(schema.anyOf && { anyOf: [...listOf(schema.anyOf), { type: "null" }] }),
  };
}

/**
 * YAML reads `enum: [1, true]` as a number and a boolean even under `type: string`, and some generators quote numbers.
 * No value could satisfy either list as it is written.
 */
function allowedValues(values: Json[], types: string[]): Json[] {
  if (types.length === 0) return values;
  const fits = (value: Json): boolean => types.some((type) => hasType(value, type));
  const retyped = (value: Json): Json => {
    if (fits(value) || typeof value === "object") return value;
    return typeof value === "string" ? (numberIn(value) ?? flagIn(value) ?? value) : String(value);
  };
  return values.map(retyped).filter(fits);
}

/** Whether a schema describes a file, as OpenAPI 3.1 marks one. */
function holdsBytes({ contentMediaType, contentEncoding }: JsonObject): boolean {
  return typeof contentMediaType === "string" && !contentMediaType.includes("json") && contentEncoding === undefined;
}
