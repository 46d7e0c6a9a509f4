import { splitPath } from "../lib/paths.ts";

/** A value, or the sentence that says why there is none. */
export type Reading<T> = { value: T } | { error: string };

export type Unit = "count" | "percent" | "amount";

const LONGEST_VALUE = 200;
const CURRENCY =
  "(?:(?:us|[acr])?\\p{Sc}|usd|eur|gbp|jpy|chf|cad|aud|nzd|inr|cny|brl|mxn|sek|nok|dkk|pln|dollars?|euros?)";
const UNIT_MARKS: Record<Unit, RegExp> = {
  amount: new RegExp(`^${CURRENCY} ?| ?${CURRENCY}$`, "giu"),
  percent: / ?(?:%|percent)$/i,
  count: /(?: (?:writes|calls|items))?(?: ?\/ ?h(?:our|r)?| per hour)?$/i,
};
const EXAMPLES: Record<Unit, string> = { amount: "1,000 or 99.50", percent: "20 or 20%", count: "200" };
const PLAIN_NUMBER = /^(?:\d+|[1-9]\d{0,2}([,_ '’])\d{3}(?:\1\d{3})*)(?:\.\d+)?$/;
const SWITCHES = new Map([
  ...["true", "yes", "on", "1"].map((word) => [word, true] as const),
  ...["false", "no", "off", "0"].map((word) => [word, false] as const),
]);

/** Text from the file, short enough for a message. */
export function quoted(text: string): string {
  return `"${text.length > 60 ? `${text.slice(0, 60)}…` : text}"`;
}

export function readNumber(written: string, unit: Unit): Reading<number> {
  const text = bare(written).replace(UNIT_MARKS[unit], "");
  const refuse = (why: string): Reading<number> => ({ error: `${quoted(written)} ${why}` });
  if (/^[-−–] ?\p{Sc}?\d/u.test(text)) return refuse("is negative. A limit is zero or more.");
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(text)) {
    const fraction = text.endsWith("0") ? String(Number(text)) : `${text}0`;
    return refuse(`is ambiguous. Write ${text.replace(".", "")} or ${fraction}.`);
  }
  if (!PLAIN_NUMBER.test(text)) return refuse(adviceOn(text, unit));
  const value = Number(text.replace(/[^\d.]/g, ""));
  if (value > Number.MAX_SAFE_INTEGER) return refuse("is too large to count exactly. Remove the rule for no limit.");
  if (unit === "count" && !Number.isInteger(value)) return refuse("is not a whole number.");
  return { value };
}

function adviceOn(text: string, unit: Unit): string {
  if (/^\d+,\d+$/.test(text)) return `is ambiguous. Write ${text.replace(",", ".")} or ${text.replace(",", "")}.`;
  if (/^\d[\d.,_ '’]*$/.test(text))
    return "is ambiguous. Group digits in threes and use a point for decimals: 1,000.50.";
  if (/^[\d.]+ ?%$/.test(text))
    return `is not a number that this rule takes, but a percentage. Did you mean ${text.replace(/ ?%/, "")}?`;
  const [, digits, suffix] = /^(\d+(?:\.\d+)?) ?([km])$/i.exec(text) ?? [];
  if (digits) return `is abbreviated. Did you mean ${Number(`${digits}e${suffix?.toLowerCase() === "k" ? 3 : 6}`)}?`;
  return `is not a number that this rule takes. Write one such as ${EXAMPLES[unit]}, and put any note after a #.`;
}

export function readSwitch(written: string): Reading<boolean> {
  const value = SWITCHES.get(bare(written).toLowerCase());
  return value === undefined ? { error: `${quoted(written)} is neither true nor false.` } : { value };
}

export function readPatterns(written: string): Reading<string[]> {
  if (/^(?:none|\[ ?\])$/i.test(bare(written))) return { value: [] };
  const patterns = written
    .replace(/[`"'“”‘’]/g, "")
    .replace(/^\[|\]$|\.$/g, "")
    .split(/[,;]/)
    .map((item) => item.trim().replace(/^\*\*(.+)\*\*$/, "$1"))
    .filter((item) => item !== "");
  const odd = patterns.find((item) => item.length > LONGEST_VALUE || !/^[\w.*?/-]+$/.test(item));
  if (odd === undefined && patterns.length > 0) return { value: patterns };
  const advice = "Separate names with commas, as in delete_account, admin_*, and put any note after a #.";
  return { error: `${quoted(odd ?? written)} is not a tool's name. ${advice}` };
}

/** One value of a list, quoted or bare, with the comma after it. */
const VALUE =
  / *(?:\*\*)?(?:["“]([^"”]*)["”]|`([^`]*)`|['‘]([^'’]*)['’](?= *(?:[,;]|$))|([^,;]*))(?:\*\*)? *(?:[,;]|$)/y;

export function readValues(written: string): Reading<string[]> {
  const list = written.replace(/^\[(.*)\]$/, "$1").replace(/(?<=[^.\s])\.$/, "");
  const values: string[] = [];
  VALUE.lastIndex = 0;
  while (VALUE.lastIndex < list.length) {
    const match = VALUE.exec(list);
    const [, double, code, single, plain] = match ?? [];
    const value = double ?? code ?? single ?? plain?.trim().replace(/(?<=\w)\*\*$/, "");
    if (value === undefined || value.length > LONGEST_VALUE || isNoValue(plain?.trim() ?? "")) {
      return {
        error: `${quoted(written)} is not a list of values. Separate them with commas, quote one that holds a comma, a space or brackets, and put any note after a #.`,
      };
    }
    if (/^_[^_].*_$/.test(plain?.trim() ?? ""))
      return {
        error: `${quoted(value)} may be a formatter's rewriting of *${value.slice(1, -1)}*. Put the value in backticks.`,
      };
    if (plain !== "") values.push(value);
  }
  if (/\d,\d{3}\b/.test(list) && values.every((value) => /^\d+$/.test(value)))
    return { error: `${quoted(written)} is ambiguous. Put a space after each comma, and none inside a number.` };
  return values.length > 0 ? { value: values } : { error: "The list has no values. Give it one, or remove the line." };
}

/** A bare value may be words, such as New York, but not two values, or one and a remark. */
function isNoValue(text: string): boolean {
  const hasJoint = /^["“`]|(?:^|\s)(?:or|and|[-–—|/&+])\s|\||[()]$|\s(?:if set|watch)$/.test(text);
  return hasJoint || (/\s/.test(text) && /\w[_@]\w|^[\d\s]+$/.test(text));
}

export function readTarget(written: string): Reading<string> {
  const value = written.replace(/[`"'“”‘’]/g, "").trim();
  if (value.length <= LONGEST_VALUE && /^[\w/*?-]+\.[^\s,]+$/.test(value) && splitPath(value).length > 1)
    return { value };
  return { error: `${quoted(written)} is not one tool and one argument, such as refund_order.body.amount.` };
}

/** A single value without emphasis, quotes or closing punctuation. One too long to be a value becomes empty. */
function bare(written: string): string {
  if (written.length > LONGEST_VALUE) return "";
  return written.replace(/^[*_`"'“‘ ]+|[*_`"'”’ ]*[.;]?$/g, "");
}
