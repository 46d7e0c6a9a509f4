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

/** A number of sixteen digits or more, or with an exponent that may overflow. Text inside a string can match too. */
const MAY_LOSE_DIGITS = /-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})[\d.eE+-]*/g;
/**
 * A quick test for `MAY_LOSE_DIGITS`: any text with such a number matches one of these. They are two patterns, with the
 * repeat written out, because V8 skips through a text ten times as fast without `{16}` and `|`.
 */
const [MANY_DIGITS, LONG_EXPONENT] = [new RegExp("[\\d.]".repeat(16)), /\d[eE][+-]?\d\d\d/];
const COLON = /\s*:/y;

/**
 * `JSON.parse`, except that numbers too long for a double stay exact. Those are parsed as marked strings and then put
 * back, because the cost of a reviver grows faster than the text does.
 */
export function parseJson(text: string): Json {
  if (!MANY_DIGITS.test(text) && !LONG_EXPONENT.test(text)) return JSON.parse(text);
  // No text can hold the mark by design, since it is made after the text is.
  const mark = crypto.randomUUID().slice(-12);
  let [stringEnd, nextQuote] = [-1, text.indexOf('"')];
  const marked = text.replace(MAY_LOSE_DIGITS, (source: string, at: number) => {
    while (nextQuote !== -1 && nextQuote < at) {
      stringEnd = endOfString(text, nextQuote);
      nextQuote = text.indexOf('"', stringEnd + 1);
    }
    if (at < stringEnd || !losesDigits(Number(source), source)) return source;
    // A number is no key, and must not become one by being quoted.
    COLON.lastIndex = at + source.length;
    return COLON.test(text) ? source : `"${mark}${source}"`;
  });
  return marked.length === text.length ? JSON.parse(text) : unmarked(JSON.parse(marked), mark);
}

/** It works in place, and keeps its own list of what is left, so that deep data cannot overflow the stack. */
function unmarked(root: Json, mark: string): Json {
  const top = [root];
  const holders: object[] = [top];
  for (let holder = holders.pop(); holder; holder = holders.pop()) {
    const fields = holder as Record<string | number, unknown>;
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      const value = fields[key];
      if (typeof value === "object" && value !== null) holders.push(value);
      else if (typeof value === "string" && value.startsWith(mark)) fields[key] = exactNumber(value.slice(mark.length));
    }
  }
  return top[0] as Json;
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

/**
 * Any value as text. `String` is not safe for JSON: it throws for an `ExactNumber`, and for an object with a key named
 * `toString`.
 */
export function toText(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(toText).join(",");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
