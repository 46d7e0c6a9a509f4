import { isExactNumber, isObject, type Json, sameJson, toText, tryParseJson } from "../json.ts";
import type { Work } from "./select-work.ts";

/** One call of a JMESPath function. `key` evaluates its `&expression` argument, when it has one. */
export interface Call {
  name: string;
  args: Json[];
  work: Work;
  key(element: Json): Json;
}

const INTEGER = /^-?\d{1,400}$/;

function isNumber(value: Json | undefined): boolean {
  return typeof value === "number" || isExactNumber(value);
}

function magnitude(value: Json): number | bigint {
  if (typeof value === "number") return value;
  const digits = toText(value);
  return INTEGER.test(digits) ? BigInt(digits) : Number(digits);
}

/** The order of two numbers, or of two strings, which lets dates be compared. Anything else has none. */
export function order(a: Json, b: Json, work: Work): number | undefined {
  if (typeof a === "string" && typeof b === "string") {
    work.spendOnText(Math.min(a.length, b.length) / 16);
    return a < b ? -1 : Number(a > b);
  }
  if (!isNumber(a) || !isNumber(b)) return undefined;
  const [left, right] = [magnitude(a), magnitude(b)];
  return left < right ? -1 : Number(left > right);
}

export function equal(a: Json, b: Json, work: Work): boolean {
  if (isNumber(a) || typeof a === "string") return order(a, b, work) === 0;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  work.weigh([a, b]);
  return sameJson(a, b);
}

/**
 * Turns an exact number into a double, for arithmetic. A long fraction is rounded. A long integer throws, because it is
 * an id or a count and rounding would change it.
 */
export function operand(value: Json): Json {
  if (!isExactNumber(value)) return value;
  if (INTEGER.test(value.rawJSON)) throw new Error("Arithmetic would round an integer of more than 15 digits.");
  return Number(value.rawJSON);
}

function listIn({ name, args: [list] }: Call): Json[] {
  if (Array.isArray(list)) return list;
  throw new Error(`${name}() needs an array as its first argument.`);
}

function sorted(call: Call): Json[] {
  const keyed = listIn(call).map((element) => ({ element, key: call.key(element) }));
  call.work.spend(keyed.length * Math.log2(keyed.length + 1) * 0.5);
  keyed.sort((a, b) => {
    const sign = order(a.key, b.key, call.work);
    if (sign === undefined) throw new Error(`${call.name}() needs all numbers or all strings.`);
    return sign;
  });
  return keyed.map(({ element }) => element);
}

function trimmed({ name, args: [text, chars], work }: Call): Json {
  if (typeof text !== "string") throw new Error(`${name}() needs a string as its first argument.`);
  const unwanted = new Set(typeof chars === "string" ? chars : "");
  const goes = (char = ""): boolean => (unwanted.size > 0 ? unwanted.has(char) : /[\s\u0085]/.test(char));
  let [start, end] = [0, text.length];
  while (name !== "trim_right" && start < end && goes(text[start])) start++;
  while (name !== "trim_left" && start < end && goes(text[end - 1])) end--;
  work.spend(text.length - (end - start));
  return text.slice(start, end);
}

function grouped(call: Call): Json {
  return Object.groupBy(listIn(call), (element) => {
    const key = call.key(element);
    if (typeof key === "string") return key;
    throw new Error("group_by() needs a string for each element.");
  });
}

function toNumber(value: Json | undefined): Json | undefined {
  const parsed = typeof value === "string" && /^-?\d/.test(value) ? tryParseJson(value) : value;
  return isNumber(parsed) ? parsed : undefined;
}

const least = (call: Call): Json => sorted(call)[0] ?? null;
const greatest = (call: Call): Json => sorted(call).at(-1) ?? null;

/**
 * Our own versions of JMESPath functions. The library's do not know exact numbers, and some are wrong besides: it sorts
 * numbers as text, finds no maximum among strings and trims in quadratic time. When one of ours returns `undefined`,
 * the library's is used.
 */
export const CORRECTED = new Map<string, (call: Call) => Json | undefined>([
  ["sort", sorted],
  ["sort_by", sorted],
  ["min", least],
  ["min_by", least],
  ["max", greatest],
  ["max_by", greatest],
  ["group_by", grouped],
  ["trim", trimmed],
  ["trim_left", trimmed],
  ["trim_right", trimmed],
  ["to_number", ({ args: [value] }) => toNumber(value)],
  ["type", ({ args: [value] }) => (isExactNumber(value) ? "number" : undefined)],
  ["to_string", ({ args: [value] }) => (isExactNumber(value) ? value.rawJSON : undefined)],
  ["to_array", ({ args: [value] }) => (isExactNumber(value) ? [value] : undefined)],
  ["not_null", ({ args }) => args.find((value) => value !== null)],
  [
    "contains",
    ({ args: [list, wanted = null], work }) =>
      Array.isArray(list) ? list.some((element) => equal(element, wanted, work)) : undefined,
  ],
]);

/**
 * Charges a function call's estimated cost to the expression's allowance of work before it runs, because the library
 * cannot be stopped part of the way through one.
 */
export function payFor({ name, args, work }: Call): void {
  const [first, second, third, fourth] = args;
  const lengthOf = (value: Json | undefined): number =>
    typeof value === "string" || Array.isArray(value) ? value.length : 0;
  for (const value of args) work.skim(value);
  if (name === "to_string" || name === "join") work.weigh(args);
  if (name === "join") work.spendOnText(lengthOf(first) * lengthOf(second));
  if (name === "split" || name === "reverse" || name === "length") work.spend(lengthOf(first));
  if (name === "items" && isObject(first)) work.spend(Object.keys(first).length * 4);
  if (name === "zip") work.spend(lengthOf(first) * 4);
  if (name.startsWith("pad_") && typeof second === "number") work.spend(second);
  if (name.startsWith("find_") || name === "contains") work.spendOnText((lengthOf(first) * lengthOf(second)) / 256);
  if (name !== "replace" || typeof first !== "string" || typeof second !== "string") return;
  work.spend(first.length);
  // With a count the library rescans the text for each replacement, and expands `$'` in it.
  if (typeof fourth !== "number") work.spendOnText(first.split(second).length * lengthOf(third));
  else if (toText(third).includes("$")) throw new Error("replace() with a count cannot insert a dollar sign.");
  else work.spend(fourth * (1 + first.length + fourth * lengthOf(third)));
}
