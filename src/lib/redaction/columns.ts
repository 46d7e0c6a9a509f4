// The headings of a table in JSON, which name the cells of its rows.

import { isObject, type Json, type JsonObject } from "../json.ts";
import { isType } from "./code.ts";
import type { SecretNames } from "./names.ts";

const COLUMN_KEYS = [
  ...["columns", "cols", "headers", "header", "fields", "column_names", "columnNames", "Columns"],
  ...["rowType", "rowtype", "columnMetadata", "ColumnInfo", "meta"],
];
/** Where warehouses keep the list of columns, apart from the rows. */
const SCHEMA_KEYS = ["schema", "resultSetMetaData", "ResultSetMetadata", "metadata"];
const USUAL_HEADING =
  /^(?:id|user(?:_?name)?|name|login|e-?mail|host|account|notes?|description|url|role|owner|created(?:_at)?|expires(?:_at)?)$/i;

/** The headings of a list of rows, if one of them is a secret's name. `owner` is the object that holds the list. */
export function columnsBeside(owner: JsonObject, names: SecretNames): string[] | undefined {
  const holders = [owner, ...SCHEMA_KEYS.map((key) => owner[key]).filter(isObject)];
  return holders.flatMap((holder) => COLUMN_KEYS.map((key) => headingsIn(holder[key], names))).find(Boolean);
}

/** The same for a table whose first row holds its headings. */
export function columnsAbove([first, second]: Json[], names: SecretNames): string[] | undefined {
  const headings = Array.isArray(second) ? headingsIn(first, names) : undefined;
  // The rows that describe a table's columns start with a name and a type.
  const isSchema =
    Array.isArray(second) && isType(headings?.[1] ?? "") && typeof second[1] === "string" && isType(second[1]);
  return headings && !isSchema && !isPair(headings, names) ? headings : undefined;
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
  const headings = columns.map((column) => (isObject(column) ? (column.name ?? column.Name ?? column.title) : column));
  const isText = headings.every((heading) => typeof heading === "string");
  return isText && headings.some((heading) => names.hides(heading)) ? headings : undefined;
}

/** Whether a list may be a table's rows: lists, or lists in a wrapper, as BigQuery's `{ f: [{ v: 1 }] }`. */
export function mayBeRows(value: Json | undefined): boolean {
  const first = Array.isArray(value) ? value[0] : undefined;
  if (!isObject(first)) return Array.isArray(first);
  return Array.isArray(first.f ?? first.Data) && wrapperKey(first) !== undefined;
}

/** The key of an object that has no other, and so may only wrap a row or a cell. */
export function wrapperKey(object: JsonObject): string | undefined {
  const keys = Object.keys(object);
  return keys.length === 1 ? keys[0] : undefined;
}
