import { type Schema, validate } from "@cfworker/json-schema";
import { canonicalJson, isExactNumber, isObject, type Json, type JsonObject, listOf, toText } from "../json.ts";
import { withPlainNumbers } from "../numbers.ts";
import type { Allowance } from "./allowance.ts";
import { matchesPattern } from "./pattern.ts";

const TYPE_WORDS = new Map([
  ["string", "a string"],
  ["integer", "an integer"],
  ["number", "a number"],
  ["boolean", "true or false"],
  ["object", "an object"],
  ["array", "an array"],
  ["null", "null"],
]);

/**
 * The keywords that `@cfworker/json-schema` checks for us, with our message for each. Its own messages quote the value,
 * which may be a secret.
 */
const LIMIT_WORDS: Record<string, string> = {
  minimum: "must be at least #",
  maximum: "must be at most #",
  exclusiveMinimum: "must be greater than #",
  exclusiveMaximum: "must be less than #",
  multipleOf: "must be a multiple of #",
  minLength: "must have a length of at least #",
  maxLength: "must have a length of at most #",
  minItems: "must have a length of at least #",
  maxItems: "must have a length of at most #",
  minProperties: "must have # or more fields",
  maxProperties: "must have # or fewer fields",
  format: "must be a valid #",
};

/** The formats that are checked. Others are ignored, because APIs mean too many things by `time` and `url`. */
const CHECKED_FORMATS = new Set(["date", "date-time", "email", "uuid", "ipv4", "ipv6", "hostname", "uri"]);
const DECIMAL = /^\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?\s*$/i;
const LONGEST_FORMATTED = 8000;
const MOST_CHOICES_SHOWN = 30;

const limitsBySchema = new WeakMap<JsonObject, Schema | null>();
const choicesBySchema = new WeakMap<JsonObject, Set<string>>();

/** A keyword's number. Some generators write every number as a string. */
export function numberIn(keyword: Json | undefined): number | undefined {
  const written = isExactNumber(keyword) ? keyword.rawJSON : keyword;
  const number = typeof written === "string" && DECIMAL.test(written) ? Number(written) : written;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

/** A keyword's boolean, which may be written as a string too. */
export function flagIn(keyword: Json | undefined): boolean | undefined {
  if (typeof keyword === "string" && /^(?:true|false)$/i.test(keyword)) return keyword.toLowerCase() === "true";
  return typeof keyword === "boolean" ? keyword : undefined;
}

export function typesOf(schema: JsonObject): string[] {
  const named = Array.isArray(schema.type) ? schema.type : [schema.type];
  return named.every((type) => TYPE_WORDS.has(type as string)) ? (named as string[]) : [];
}

export function hasType(value: Json, type: string): boolean {
  const plain = isExactNumber(value) ? Number(value.rawJSON) : value;
  if (type === "integer") return Number.isInteger(plain);
  if (type === "number") return Number.isFinite(plain);
  return type === (plain === null ? "null" : Array.isArray(plain) ? "array" : typeof plain);
}

export function describeTypes(types: Iterable<string>): string {
  return [...new Set(types)].map((type) => TYPE_WORDS.get(type)).join(" or ");
}

/** The values that `const` or `enum` allows. */
export function choicesOf(schema: JsonObject): Json[] {
  return schema.const === undefined ? listOf(schema.enum) : [schema.const];
}

export function isChoice(value: Json, schema: JsonObject): boolean {
  const choices = choicesBySchema.get(schema) ?? new Set(choicesOf(schema).map(spelling));
  choicesBySchema.set(schema, choices);
  return choices.has(spelling(value));
}

/** The values without repeats, in their first order. */
export function distinct(values: Json[]): Json[] {
  const seen = new Set<string>();
  return values.filter((value) => seen.size < seen.add(spelling(value)).size);
}

function spelling(value: Json): string {
  return canonicalJson(withPlainNumbers(value));
}

export function describeChoices(choices: Json[]): string {
  const shown = [...new Set(choices.slice(0, MOST_CHOICES_SHOWN).map(canonicalJson))];
  const more = choices.length > MOST_CHOICES_SHOWN ? ` and ${choices.length - MOST_CHOICES_SHOWN} more` : "";
  return `${shown.length > 1 ? "one of " : ""}${shown.join(", ")}${more}`;
}

/** What is wrong with a value of the right type, by the keywords that need no subschema. */
export function brokenRule(value: Json, schema: JsonObject, allowance: Allowance): string | undefined {
  if (choicesOf(schema).length > 0) {
    allowance.spend(weightOf(value));
    if (!isChoice(value, schema)) return `must be ${describeChoices(choicesOf(schema))}`;
  }
  const limit = brokenLimit(value, schema, allowance);
  if (limit) return limit;
  if (typeof value === "string" && typeof schema.pattern === "string") {
    if (matchesPattern(schema.pattern, value, allowance) === false) return `must match the pattern ${schema.pattern}`;
  }
  if (flagIn(schema.uniqueItems) && Array.isArray(value)) {
    allowance.spend(weightOf(value));
    if (distinct(value).length < value.length) return "must not repeat an element";
  }
  return undefined;
}

function weightOf(value: Json): number {
  return (typeof value === "string" ? value : JSON.stringify(value)).length / 20;
}

function brokenLimit(value: Json, schema: JsonObject, allowance: Allowance): string | undefined {
  const limits = limitsOf(schema);
  if (!limits) return undefined;
  if (typeof value === "string") allowance.spend(value.length / 100);
  if (isObject(value)) allowance.spend(Object.keys(value).length / 4);
  const oversized = typeof value === "string" && value.length > LONGEST_FORMATTED && limits.format === "uri";
  const judged = oversized ? { ...limits, format: undefined } : limits;
  const { errors } = validate(isExactNumber(value) ? Number(value.rawJSON) : value, judged, "2020-12", {});
  const keyword = isExactNumber(value) ? brokenExactly(value.rawJSON, schema, errors) : errors[0]?.keyword;
  if (keyword === undefined) return undefined;
  const limit = schema[keyword];
  return LIMIT_WORDS[keyword]?.replace("#", isExactNumber(limit) ? limit.rawJSON : limits[keyword]);
}

const EXACT_RULES: Record<string, (value: bigint, limit: bigint) => boolean> = {
  minimum: (value, limit) => value >= limit,
  maximum: (value, limit) => value <= limit,
  exclusiveMinimum: (value, limit) => value > limit,
  exclusiveMaximum: (value, limit) => value < limit,
  multipleOf: (value, limit) => limit > 0n && value % limit === 0n,
};

/** Checks a long integer against its bounds by its exact digits, because the validator saw only a rounded copy. */
function brokenExactly(digits: string, schema: JsonObject, rounded: { keyword: string }[]): string | undefined {
  return Object.entries(EXACT_RULES).find(([keyword, holds]) => {
    const limit = schema[keyword];
    const exact = isExactNumber(limit) || Number.isSafeInteger(limit) ? toText(limit) : "";
    if (/^-?\d+$/.test(digits) && /^-?\d+$/.test(exact)) return !holds(BigInt(digits), BigInt(exact));
    return rounded.some((error) => error.keyword === keyword);
  })?.[0];
}

function limitsOf(schema: JsonObject): Schema | null {
  const known = limitsBySchema.get(schema);
  if (known !== undefined) return known;
  const limits: Schema = {};
  for (const keyword of Object.keys(LIMIT_WORDS)) {
    const limit = schema[keyword];
    if (keyword === "format") {
      if (typeof limit === "string" && CHECKED_FORMATS.has(limit)) limits.format = limit;
    } else if (numberIn(limit) !== undefined) limits[keyword] = numberIn(limit);
  }
  // Draft 4 makes a bound exclusive with a flag beside it.
  if (flagIn(schema.exclusiveMinimum)) limits.exclusiveMinimum = limits.minimum;
  if (flagIn(schema.exclusiveMaximum)) limits.exclusiveMaximum = limits.maximum;
  const result = Object.keys(limits).length > 0 ? limits : null;
  limitsBySchema.set(schema, result);
  return result;
}
