import { byteLength, fitsIn } from "../bytes.ts";
import { isObject, type Json, type JsonObject } from "../json.ts";
import { clip } from "../text.ts";

interface Cut {
  text: string;
  /** What was left out, and where. Absent when nothing was. */
  cut?: string;
}

interface Member {
  key: string;
  value: Json;
  /** The bytes of its key, colon and comma. */
  overhead: number;
  /** Its bytes, with the overhead. Counting stops once it is known not to fit. */
  size: number;
}

const ELLIPSIS = "…";
/** A member of up to this many bytes is dropped last, because ids, totals and paging tokens are about this small. */
const SMALL_MEMBER = 300;
const MOST_SHARERS = 8;
const LONGEST_PATH = 200;
const MOST_CUTS_NAMED = 5;
const MANY_KEYS = 1000;

/**
 * A lower bound on the size of each object that has very many keys. Listing its keys cannot be stopped early, and
 * without this each level above it would list them again.
 */
const leastSizes = new WeakMap<JsonObject, number>();

/** Compact JSON of at most `maxBytes` bytes. It is always valid, and what it keeps of a list is its first elements. */
export function cutJson(data: Json, maxBytes: number): Cut {
  const text = JSON.stringify(data);
  if (fitsIn(text, maxBytes)) return { text };
  const cuts: string[] = [];
  const kept = fit(data, maxBytes, "", cuts) ?? 0;
  const more = cuts.length > MOST_CUTS_NAMED ? `, and made ${cuts.length - MOST_CUTS_NAMED} more cuts` : "";
  const what = cuts.slice(0, MOST_CUTS_NAMED).join("; ") || "nothing";
  return { text: JSON.stringify(kept), cut: `${overLimit(text, maxBytes)} Kept ${what}${more}.` };
}

/** The start of a text, ending with a whole line where that costs little. */
export function cutText(text: string, maxBytes: number): Cut {
  if (fitsIn(text, maxBytes)) return { text };
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  const lineEnd = text.lastIndexOf("\n", read - 1) + 1;
  const end = lineEnd > read * 0.9 && lineEnd <= read ? lineEnd : read;
  return {
    text: text.slice(0, end),
    cut: `${overLimit(text, maxBytes)} Kept the first ${end} of ${text.length} characters.`,
  };
}

function overLimit(text: string, maxBytes: number): string {
  return `The result was cut: it has ${byteLength(text)} bytes and the limit is ${maxBytes}.`;
}

/** As much of a value as fits in `room`, or `undefined` when none of it does. */
function fit(value: Json, room: number, path: string, cuts: string[]): Json | undefined {
  if (sizeOf(value, room) <= room) return value;
  if (room < "[]".length) return undefined;
  if (Array.isArray(value)) return fitArray(value, room, path, cuts);
  if (isObject(value)) return fitObject(value, room, path, cuts);
  return typeof value === "string" ? fitString(value, room, path, cuts) : undefined;
}

function fitArray(list: Json[], room: number, path: string, cuts: string[]): Json[] {
  let count = 0;
  let left = room - 1;
  for (const element of list) {
    left -= sizeOf(element, left) + 1;
    if (left < 0) break;
    count++;
  }
  const at = cuts.length;
  const partial = count === 0 ? fit(list[0] ?? null, room - "[]".length, `${path}[0]`, cuts) : undefined;
  const kept = partial === undefined ? list.slice(0, count) : [partial];
  if (kept.length < list.length) cuts.splice(at, 0, `the first ${kept.length} of ${list.length} items${where(path)}`);
  return kept;
}

/**
 * Fits an object into `room`. Small members stay whole, and a few large ones share what is left. When there are many
 * large ones, the first are kept.
 */
function fitObject(object: JsonObject, room: number, path: string, cuts: string[]): JsonObject {
  const members = Object.entries(object).flatMap(([key, value]): Member[] => {
    const overhead = sizeOf(key, room) + 2;
    return value === undefined ? [] : [{ key, value, overhead, size: overhead + sizeOf(value, room) }];
  });
  const small = members.filter(({ size }) => size <= SMALL_MEMBER);
  const large = members.filter(({ size }) => size > SMALL_MEMBER);
  const sharing = large.length <= MOST_SHARERS;
  if (sharing) large.sort((a, b) => a.size - b.size);

  const at = cuts.length;
  const kept = new Map<string, Json>();
  let left = room - 1;
  for (const [index, { key, value, overhead, size }] of [...small, ...large].entries()) {
    const whole = index < small.length || (!sharing && index > small.length);
    if (whole && size > left && kept.size > 0) break;
    const share = whole || !sharing ? left : Math.floor(left / (members.length - index));
    const part = size <= share ? value : fit(value, share - overhead, childPath(path, key), cuts);
    if (part === undefined) continue;
    kept.set(key, part);
    left -= overhead + sizeOf(part, left);
  }
  if (kept.size < members.length) cuts.splice(at, 0, `${kept.size} of ${members.length} fields${where(path)}`);
  return Object.fromEntries(members.filter(({ key }) => kept.has(key)).map(({ key }) => [key, kept.get(key)]));
}

function fitString(text: string, room: number, path: string, cuts: string[]): string | undefined {
  let left = room - sizeOf(ELLIPSIS, room);
  if (left < 0) return undefined;
  let end = 0;
  for (const char of text) {
    left -= sizeOf(char, Infinity) - '""'.length;
    if (left < 0) break;
    end += char.length;
  }
  cuts.push(`the first ${end} of ${text.length} characters${where(path)}`);
  return text.slice(0, end) + ELLIPSIS;
}

/** The bytes of a value as JSON. Counting stops once past `cap`, so that a huge value costs no more than a large one. */
function sizeOf(value: Json | undefined, cap: number): number {
  if (typeof value === "string" && value.length > cap) return value.length + 2;
  if (!Array.isArray(value) && !isObject(value)) return byteLength(JSON.stringify(value ?? null));
  let size = 1;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && size <= cap; at++) size += sizeOf(value[at], cap - size) + 1;
    return Math.max(size, 2);
  }
  if ((leastSizes.get(value) ?? 0) > cap) return cap + 1;
  const keys = Object.keys(value);
  if (keys.length > MANY_KEYS) leastSizes.set(value, keys.length * '"":0,'.length);
  for (const key of keys) {
    if (size > cap) break;
    if (value[key] !== undefined) size += sizeOf(key, cap) + sizeOf(value[key], cap - size) + 2;
  }
  return Math.max(size, 2);
}

/** The path of an object's member, written as JMESPath so that the model can paste it into `_select`. */
function childPath(path: string, key: string): string {
  const name = key.length > 64 ? "*" : /^[a-z_]\w*$/i.test(key) ? key : JSON.stringify(key);
  return path === "" ? name : `${path}.${name}`;
}

function where(path: string): string {
  return path === "" ? "" : ` at ${clip(path, LONGEST_PATH)}`;
}
