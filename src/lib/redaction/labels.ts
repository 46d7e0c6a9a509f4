// Values in JSON whose name is not their key: pairs, the cells of a table, and the arguments of a command.

import { isObject, type Json, type JsonObject } from "../json.ts";
import { looksRandom, looksUnusual } from "./guesses.ts";
import { describesSecret, type SecretNames } from "./names.ts";

const VALUE_KEYS = new Set(["value", "values", "Value", "Values", "val", "ParameterValue", "OutputValue"]);
const LABEL_KEYS = ["name", "key", "field", "label", "header", "variable", "Name", "Key", "ParameterKey", "OutputKey"];
const COLUMN_KEYS = ["columns", "cols", "headers", "header", "fields", "column_names", "columnNames", "Columns"];
const PRIVATE_PARTS = new Set(["d", "p", "q", "dp", "dq", "qi", "k"]);
const USUAL_HEADING =
  /^(?:id|user(?:_?name)?|name|login|e-?mail|host|account|notes?|description|url|role|owner|created(?:_at)?|expires(?:_at)?)$/i;

/**
 * The real name of the value under `key`, when the object is a name and value pair. In `{ name: "password", value: "x"
 * }`, `value` is called "password".
 */
export function pairLabel(object: JsonObject, key: string, names: SecretNames): string | undefined {
  if (key.length <= 2 && PRIVATE_PARTS.has(key) && typeof object.kty === "string") return "JSON Web Key private_key";
  if (!VALUE_KEYS.has(key) || names.treatment(key)) return undefined;
  const labels = LABEL_KEYS.map((label) => object[label]).filter((label) => typeof label === "string");
  return labels.find((label) => names.treatment(label)) ?? labels[0];
}

/**
 * Whether a field of an object under a secret's name only says which secret it is, as a Kubernetes volume does by
 * `secretName` and by the `key` and `path` of each item.
 */
export function pointsToSecret(object: JsonObject, key: string): boolean {
  if (key !== "key") return describesSecret(key);
  return ("name" in object || "path" in object) && typeof object.key === "string" && !looksRandom(object.key);
}

/** The headings of a list of rows, if one of them is a secret's name. `owner` is the object that holds the list. */
export function columnsBeside(owner: JsonObject, names: SecretNames): string[] | undefined {
  return COLUMN_KEYS.map((key) => headingsIn(owner[key], names)).find(Boolean);
}

/** The same for a table whose first row holds its headings. */
export function columnsAbove([first, second]: Json[], names: SecretNames): string[] | undefined {
  const headings = Array.isArray(second) ? headingsIn(first, names) : undefined;
  return headings && !isPair(headings, names) ? headings : undefined;
}

/** Whether a first row is a secret's name and its value, and not two headings. */
export function isPair([left = "", right = "", third]: string[], names: SecretNames): boolean {
  return third === undefined && names.hides(left) && !isHeading(right, names);
}

export function isHeading(text: string, names: SecretNames): boolean {
  return USUAL_HEADING.test(text) || (names.hides(text) && /[_ ]/.test(text));
}

function headingsIn(columns: Json | undefined, names: SecretNames): string[] | undefined {
  if (!Array.isArray(columns)) return undefined;
  const headings = columns.map((column) => (isObject(column) ? (column.name ?? column.title) : column));
  const isText = headings.every((heading) => typeof heading === "string");
  return isText && headings.some((heading) => names.hides(heading)) ? headings : undefined;
}

/**
 * The name of a list's element, when the one before gives it: `["Authorization", "Bearer x"]` or `["--password", "x"]`.
 * A list of field names has such neighbours too, so a flat list's value must not look like a name.
 */
export function labelBefore(list: Json[], index: number, isRow: boolean, names: SecretNames): string | undefined {
  const label = list[index - 1];
  if (
    typeof label !== "string" ||
    label.length > 100 ||
    !names.mayBeIn(label) ||
    !names.hides(label) ||
    /[=:/]/.test(label)
  )
    return undefined;
  const value = list[index];
  if (isRow && list.length === 2) return typeof value === "string" && isHeading(value, names) ? undefined : label;
  if (typeof value !== "string") return undefined;
  if (label.startsWith("-")) return value.startsWith("--") ? undefined : label;
  return index % 2 === 1 && !names.hides(value) && looksUnusual(value.replace(/^\w+ /, "")) ? label : undefined;
}
