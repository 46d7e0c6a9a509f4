import { isExactNumber, isObject, type Json, parseJson } from "./json.ts";

const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;
/** A short text could otherwise stand for a very long one. */
const LONGEST_SHIFT = 400;

/**
 * A JSON number's text with no exponent and no needless zeros. A server that reads an integer field stops at the `e`,
 * and would take `5000000000000000e-14` for far more than 50.
 */
export function plainDigits(text: string): string {
  const [, sign, whole, fraction = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  if (whole === undefined || Math.abs(Number(exponent)) > LONGEST_SHIFT) return text;
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, "0");
  const [before, after] = [digits.slice(0, Math.max(0, point)), digits.slice(Math.max(0, point))];
  let end = after.length;
  while (after[end - 1] === "0") end--;
  const size = (before.replace(/^0+/, "") || "0") + (end > 0 ? `.${after.slice(0, end)}` : "");
  return size === "0" ? size : sign + size;
}

/** The value with each number in one form: a double where that loses nothing, and otherwise its plain digits. */
export function withPlainNumbers<T extends Json | undefined>(value: T): T {
  if (isExactNumber(value)) {
    const digits = plainDigits(value.rawJSON);
    return digits === value.rawJSON ? value : (parseJson(digits) as T);
  }
  if (!Array.isArray(value) && !isObject(value)) return value;
  const members = Object.values(value);
  const plain = members.map(withPlainNumbers);
  if (plain.every((member, index) => member === members[index])) return value;
  if (Array.isArray(value)) return plain as T;
  return Object.fromEntries(Object.keys(value).map((key, index) => [key, plain[index]])) as T;
}
