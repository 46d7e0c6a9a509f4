/** A number that a double cannot hold, kept as its digits. `JSON.stringify` writes it back unchanged. */
export interface ExactNumber {
  readonly rawJSON: string;
}

/**
 * Any JSON value. A number too long for a double, such as a 64-bit id, is an `ExactNumber`.
 *
 * @example
 * ```ts
 * import type { Json } from "toolweir";
 *
 * function present(data: Json): Json {
 *   return Array.isArray(data) ? { count: data.length, items: data } : data;
 * }
 * ```
 */
export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;

/**
 * A JSON object, such as a tool's arguments. A key whose value is `undefined` counts as absent.
 *
 * @example
 * ```ts
 * import type { JsonObject } from "toolweir";
 *
 * function queryOf({ status, limit }: JsonObject): JsonObject {
 *   return { status, per_page: limit ?? 20 };
 * }
 * ```
 */
export interface JsonObject {
  [key: string]: Json | undefined;
}

interface SourceTextJson {
  rawJSON(text: string): ExactNumber;
  isRawJSON(value: unknown): value is ExactNumber;
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): Json;
}

const sourceText = JSON as unknown as SourceTextJson;

const exactNumber: (digits: string) => ExactNumber = sourceText.rawJSON;
export const isExactNumber: (value: unknown) => value is ExactNumber = sourceText.isRawJSON;

/**
 * Whether a value is a JSON object. Unlike a `typeof` test, it is false for null, an array and an `ExactNumber`.
 *
 * @example
 * ```ts
 * import { isObject, type Json } from "toolweir";
 *
 * function unwrap(reply: Json): Json {
 *   return isObject(reply) ? (reply.data ?? reply) : reply;
 * }
 * ```
 */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isExactNumber(value);
}

/** A number of sixteen digits or more, or with an exponent that may overflow. */
const MAY_LOSE_DIGITS = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;
/** True of any text with such a number, and quicker to rule out. */
const HAS_LONG_DIGITS = /[\d.]{16}|\d[eE][+-]?\d{3}/;

/** `JSON.parse`, except that numbers too long for a double stay exact. The slow reviver runs only when needed. */
export function parseJson(text: string): Json {
  if (!HAS_LONG_DIGITS.test(text) || !MAY_LOSE_DIGITS.test(text)) return JSON.parse(text);
  return sourceText.parse(text, (_key, value, { source }) =>
    typeof value === "number" && source !== undefined && losesDigits(value, source) ? exactNumber(source) : value,
  );
}

function losesDigits(value: number, source: string): boolean {
  if (!Number.isFinite(value)) return true;
  if (source.length < 16) return false;
  return /^-?\d+$/.test(source) ? !Number.isSafeInteger(value) : String(value) !== source;
}

export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/**
 * JSON inside a string is parsed only up to this depth, so that a string cannot get round the limit on a request's
 * nesting.
 */
export const DEEPEST_IN_TEXT = 64;

/** Whether text starts as a JSON object or list does. */
export function mayHoldJson(text: string): boolean {
  return /^\s*[[{]/.test(text);
}

/** The object or list that a value spells, when the value is JSON text. */
export function parsedText(value: Json | undefined): Json | undefined {
  if (typeof value !== "string" || !mayHoldJson(value)) return undefined;
  return nestsDeeperThan(value, DEEPEST_IN_TEXT) ? undefined : tryParseJson(value);
}

/** The same text for the same value, whatever the order of its keys. */
export function canonicalJson(value: Json | undefined): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`)
    .join(",")}}`;
}

export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

/** Whether JSON text nests deeper than `limit`. It reads the text, so that nothing recurses to find out. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  return opensMoreThan(text, limit) && depthAtEnd(text, limit) > limit;
}

/** Whether text starts as a JSON object or list, and ends before that is closed. */
export function breaksOff(text: string): boolean {
  return mayHoldJson(text) && depthAtEnd(text, Number.POSITIVE_INFINITY) > 0;
}

/** How many brackets are open at the end of JSON text. It stops as soon as that is more than `limit`. */
function depthAtEnd(text: string, limit: number): number {
  let depth = 0;
  for (let at = 0; at < text.length && depth <= limit; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") depth--;
  }
  return depth;
}

/** Counting brackets is far quicker than reading strings, and settles it for all but large texts. */
function opensMoreThan(text: string, limit: number): boolean {
  let count = 0;
  for (const bracket of ["{", "["]) {
    for (let at = text.indexOf(bracket); at !== -1; at = text.indexOf(bracket, at + 1))
      if (++count > limit) return true;
  }
  return false;
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

// Schemas and descriptions are other people's data: any part may be missing or of the wrong type.

export function listOf(keyword: Json | undefined): Json[] {
  return Array.isArray(keyword) ? keyword : [];
}

export function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function stringsOf(value: Json | undefined): string[] {
  return (Array.isArray(value) ? value : [value]).filter((entry) => typeof entry === "string");
}
