import { isObject, type Json, type JsonObject, objectOf, parsedText } from "./json.ts";

/** Splits `body.items[0].id` into its keys. `[]` and `[*]` become `*`, and a leading `$.` is dropped. */
export function splitPath(path: string): string[] {
  return path
    .replace(/^\$\.?/, (prefix) => (prefix === "$" && path !== "$" ? prefix : ""))
    .replace(/\[(\d*|\*)\]/g, (_match, index: string) => `.${index || "*"}`)
    .split(".")
    .filter((key) => key !== "");
}

/** One spelling for `managedBy`, `managed_by` and `Managed-By`. Go's JSON decoder also reads a long ſ as s. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "").replaceAll("ſ", "s");
}

/** Reads own properties only, so that `constructor` is never found. */
export function valueAt(root: Json | undefined, keys: readonly string[]): Json | undefined {
  let value = root;
  for (const key of keys) {
    if (Array.isArray(value)) value = /^\d+$/.test(key) ? value[Number(key)] : undefined;
    else value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }
  return value;
}

/** An object that holds `value` at `keys`, and nothing else. No key is special, and a number makes no list. */
export function nested(keys: readonly string[], value: Json | undefined): Json | undefined {
  return keys.reduceRight<Json | undefined>((inner, key) => ({ [key]: inner }), value);
}

/**
 * A copy with `value` at `keys`. Missing objects are made, and each element of an array on the way gets the value. JSON
 * text on the way is parsed, so that the rest of it is kept.
 */
export function withValueAt(root: JsonObject, keys: readonly string[], value: Json): JsonObject {
  return put(root, keys, value) as JsonObject;
}

function put(node: Json | undefined, keys: readonly string[], value: Json, isInText = false): Json | undefined {
  const [key, ...rest] = keys;
  if (key === undefined) return value;
  // Text within text is not entered, since writing it back would double its escapes at each level.
  const parsed = isInText ? undefined : parsedText(node);
  // A form would send a list's elements one by one, where their text was a single field.
  if (Array.isArray(parsed)) return JSON.stringify(put(parsed, keys, value, true));
  if (parsed !== undefined) return put(parsed, keys, value, true);
  const into = (member: Json | undefined, left: readonly string[]): Json => put(member, left, value, isInText) ?? null;
  if (Array.isArray(node) && /^\d+$/.test(key))
    return node.map((element, index) => (index === Number(key) ? into(element, rest) : element));
  if (Array.isArray(node)) return node.map((element) => into(element, key === "*" ? rest : keys));
  // A list that is not there has no elements to set.
  if (key === "*" && !isObject(node)) return node;
  const object = objectOf(node);
  if (key === "*") return Object.fromEntries(Object.entries(object).map(([name, each]) => [name, into(each, rest)]));
  const member = put(valueAt(object, [key]), rest, value, isInText);
  return member === undefined ? node : { ...object, [key]: member };
}

/** The keys of a JSON Pointer (RFC 6901) in a URL's fragment. The first is what comes before its first slash. */
export function pointerKeys(fragment: string): string[] {
  return fragment.split("/").map((key) => decodedIfValid(key).replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** Percent-decodes text. Text with a malformed escape is given back as it is. */
export function decodedIfValid(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
