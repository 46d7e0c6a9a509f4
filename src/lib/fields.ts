// The one path language, for every rule and config key that names an argument: `body.members[].role`.

import { isObject, type Json, type JsonObject, parsedText } from "./json.ts";
import { foldName, splitPath } from "./paths.ts";

/** A place that a path names. */
export interface Field {
  /** The keys that lead to it, as the value spells them. */
  keys: string[];
  /** `undefined` where the path leads to nothing, as in one element of a list that lacks the field. */
  value: Json | undefined;
}

const INDEX = /^\d+$/;

/** Among a key's parts, the empty brackets that add an element to a list, as in `items[][price]`. */
export const NEXT_ELEMENT = "[]";

/**
 * Every place that a path names. An upstream may read any of them, so the path looks into lists and JSON text, and
 * matches a name in any case and with any `_` or `-`. `*` is any key or element, and `**` any depth.
 */
export function findFields(root: Json | undefined, path: string | string[]): Field[] {
  const found: Field[] = [];
  walk(root, (typeof path === "string" ? splitPath(path) : path).map(foldName), [], found);
  return found;
}

/** The places that a path names and that hold something, if only a null. */
export function givenFields(root: Json | undefined, path: string | string[]): Field[] {
  return findFields(root, path).filter(({ value }) => value !== undefined);
}

function walk(node: Json | undefined, wanted: string[], keys: string[], found: Field[], isInText = false): void {
  const [key, ...rest] = wanted;
  if (key === undefined) return void found.push({ keys, value: node });
  if (key === "**") walk(node, rest, keys, found, isInText);
  let isThere = false;
  for (const [name, child] of Array.isArray(node) || isObject(node) ? Object.entries(node) : []) {
    const left = key === "**" ? wanted : afterKey(name, wanted, Array.isArray(node));
    isThere ||= left !== undefined;
    // Only some servers read `owner[id]` or `owner.id` as nesting, so it is found and yet does not count as given.
    const nested = left ?? afterNestedKey(name, wanted, Array.isArray(child));
    if (!nested) continue;
    walk(child, nested, [...keys, name], found, isInText);
    // The same goes for JSON text, which is how a form carries an object. A path to any depth does not ask for it.
    const parsed = isInText || nested.length === 0 || nested[0] === "**" ? undefined : parsedText(child);
    if (parsed !== undefined) walk(parsed, nested, [...keys, name], found, true);
  }
  if (!isThere) found.push({ keys: [...keys, ...wanted], value: undefined });
}

/** What is left of a path once it has entered this key, or `undefined` when it does not lead there. */
function afterKey(name: string, wanted: string[], isElement: boolean): string[] | undefined {
  const [key = ""] = wanted;
  if (key === "*" || key === foldName(name)) return wanted.slice(1);
  return isElement && !INDEX.test(key) ? wanted : undefined;
}

function afterNestedKey(name: string, wanted: string[], holdsList: boolean): string[] | undefined {
  if (!/[[\].\0 ]|^\d+$/.test(name)) return undefined;
  // PHP reads a space, a dot or a bracket that is never closed as `_`.
  if (foldName(name.replace(/[ .[]/g, "")) === wanted[0]) return wanted.slice(1);
  let left: string[] | undefined = wanted;
  const parts = keyParts(name, "dots too");
  // In `tags[]: [1, 2]`, the brackets and the list are one list.
  if (holdsList && parts.at(-1) === NEXT_ELEMENT) parts.pop();
  for (const part of parts) {
    // `owner[id]` is a piece of `owner`, while `owner.id` is as often a parameter of its own.
    if (left.length === 0) return name.includes(".") ? undefined : left;
    // The server numbers a new element, so it may be the one that the path names.
    const own: string = part === NEXT_ELEMENT ? (left[0]?.match(INDEX)?.[0] ?? "0") : part;
    left = afterKey(own, left, INDEX.test(own));
    if (!left) return undefined;
  }
  return left;
}

/** The keys that a form's parser reads in a name such as `items[0][price]`. */
export function keyParts(name: string, nesting: "brackets" | "dots too" = "brackets"): string[] {
  const pieces = name.match(nesting === "brackets" ? /\[\s*\]|[^[\]\0]+/g : /\[\s*\]|[^[\].\0]+/g) ?? [];
  const parts = pieces.map((piece) => (piece.startsWith("[") ? NEXT_ELEMENT : piece.trim())).filter(Boolean);
  // Parsers skip the brackets that come before a first name.
  const first = parts.findIndex((part) => part !== NEXT_ELEMENT);
  return first === -1 ? [] : parts.slice(first);
}

/** A copy in which each of these places has its new value. One whose new value is `undefined` is removed. */
export function withFields(root: JsonObject, changes: Field[]): JsonObject {
  return changes.length === 0 ? root : (rewrite(root, changes, 0) as JsonObject);
}

/** A copy without whatever a path names. */
export function withoutFields(root: JsonObject, path: string): JsonObject {
  const removals = givenFields(root, path).map(({ keys }) => ({ keys, value: undefined }));
  return withFields(root, removals);
}

function rewrite(node: Json | undefined, changes: Field[], depth: number): Json | undefined {
  const own = changes.find(({ keys }) => keys.length === depth);
  if (own) return own.value;
  const parsed = parsedText(node);
  if (parsed !== undefined) return JSON.stringify(rewrite(parsed, changes, depth));
  if (!(Array.isArray(node) || isObject(node))) return node;
  const byKey = Map.groupBy(changes, ({ keys }) => keys[depth]);
  const entries = Object.entries(node).flatMap(([name, child]): [string, Json][] => {
    const inner = byKey.get(name);
    const value = inner ? rewrite(child, inner, depth + 1) : child;
    return value === undefined ? [] : [[name, value]];
  });
  return Array.isArray(node) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}
