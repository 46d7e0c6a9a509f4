import { isObject, type Json } from "./json.ts";

/** A copy with every string changed, object keys too. */
export function mapStrings(value: Json | undefined, change: (text: string) => string): Json | undefined {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((element) => mapStrings(element, change) ?? null);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [change(key), mapStrings(inner, change)]));
}

/** Every string in a value, with the keys that lead to it. */
export function* stringsIn(value: Json | undefined, path: string[] = []): Generator<[text: string, path: string[]]> {
  if (typeof value === "string") yield [value, path];
  else if (Array.isArray(value) || isObject(value)) {
    for (const [key, inner] of Object.entries(value)) yield* stringsIn(inner, [...path, key]);
  }
}

/** Every string, number and boolean in a value, as text, with the name of its field. A list's elements have the list's. */
export function scalarsIn(value: Json | undefined, name = ""): [scalar: string, name: string][] {
  if (Array.isArray(value)) return value.flatMap((element) => scalarsIn(element, name));
  if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => scalarsIn(inner, key));
  if (value === null || value === undefined) return [];
  return [[typeof value === "string" ? value : JSON.stringify(value), name]];
}
