import { distance } from "fastest-levenshtein";
import { didYouMean } from "../lib/nearest.ts";
import { readHours } from "./hours.ts";
import { RULE_KINDS, type RuleKind } from "./kinds.ts";
import type { Forms, Modifiers, Rule } from "./types.ts";
import { quoted, type Reading, readNumber, readPatterns, readSwitch, readTarget, readValues } from "./values.ts";

const KEYS = Object.keys(RULE_KINDS);
const BRACKETED_KEYS = KEYS.filter((key) => RULE_KINDS[key]?.example.includes("("));
const KEYS_BY_FOLD = new Map(KEYS.map((key) => [fold(key), key]));

// Prose that resembles one of these is an error. The list cannot grow, or a stored strategy whose prose resembles a later
// key, as "Allowed operations: reading" does, would stop working. `stray.ts` looks for the later ones on a save.
const ARGUMENT_KEYS = ["max", "daily_total"];
const PLAIN_KEYS = [
  ...["blocked_operations", "confirm_operations", "read_only", "max_writes_per_hour"],
  ...["max_daily_budget_per_campaign", "max_daily_budget_increase_pct", "max_lifetime_budget_per_campaign"],
];
const FIRST_KEYS = [...PLAIN_KEYS, ...ARGUMENT_KEYS];
/** Without its brackets, a one-word key such as `max` is an ordinary word. */
const UNMISTAKABLE_KEYS = FIRST_KEYS.filter((key) => key.includes("_"));

const MODIFIER = "(?:watch|if[ _-]?set)";
const MODIFIERS = new RegExp(` ?([*_\`]{0,2})\\( ?${MODIFIER}(?:[ ,;]{1,3}${MODIFIER})? ?\\)\\1`, "gi");

/** `name`, an optional `(target)`, then `:` or `=` and the value. */
const SHAPE = /^([^:=(]{1,80})(?:\(([^()]{0,300})\)[*_`" ]{0,6})?[:=](.*)$/;
const HAS_VALUES = /^[*_`"]{0,3}(?:allowed|blocked)[*_`" ]{0,3}\([^()]*\.[^()]*\)/i;
/** A key with a value in the middle of a sentence or a table's row. */
const EMBEDDED = new RegExp(
  `\\b(?:${PLAIN_KEYS.join("|")}|(?:${ARGUMENT_KEYS.join("|")}) ?\\([^()]{1,300}\\))[*\` ]{0,4}` +
    "(?:[:=|]|(?:to |is |of |at )?[*`$]{0,3}(?:\\d|true\\b))",
  "i",
);

interface Parts {
  name: string;
  key?: string;
  target?: string;
  value: string;
}

export function readRule(written: string, line: number): Reading<Rule> {
  const [text, modifiers] = withoutModifiers(written);
  const parts = split(text);
  if (!parts) {
    const [first = ""] = text.split(/[ (]/, 1);
    const kind =
      text.includes("(") || first.includes("_") ? RULE_KINDS[KEYS_BY_FOLD.get(fold(first)) ?? ""] : undefined;
    if (kind)
      return { error: `${quoted(text)} needs a colon and a value. Write it as key: value, as in ${kind.example}.` };
    const hint = didYouMean(
      first,
      KEYS.filter((key) => key.includes("_")),
    );
    const advice = "Write it as key: value, or move it to another section if it is advice for the model.";
    return { error: `${quoted(text)} is not a rule, so nothing would enforce it. ${advice}${hint}` };
  }
  const { name, key, target, value } = parts;
  const kind = key === undefined ? undefined : RULE_KINDS[key];
  if (!key || !kind) {
    const hint = didYouMean(name.replaceAll(" ", "_"), target === undefined ? KEYS : BRACKETED_KEYS);
    return { error: `${quoted(name)} is not a rule.${hint || ` The rules are ${KEYS.join(", ")}.`}` };
  }
  if (value === "") return { error: `${key} has no value. Give it one, or remove the line.` };
  const isOnArgument = kind.form === "argument" || kind.form === "values";
  const note = kind.form === "values" || kind.form === "hours" ? undefined : /\([^()]*\)$/.exec(value)?.[0];
  const meant = note && didYouMean(note, ["(watch)", "(if set)"]);
  if (meant) return { error: `${quoted(note)} cannot follow a rule.${meant}` };
  if (modifiers.ifSet && !isOnArgument) return { error: `(if set) is for a rule on an argument, and ${key} has none.` };
  if (isOnArgument && target === undefined)
    return { error: `${key} needs an argument, as in ${key}(refund_order.body.amount).` };
  if (target !== undefined && !BRACKETED_KEYS.includes(key))
    return { error: `${key} takes nothing in brackets. Write ${key}: and then its value.` };
  return then(readForm(kind, target, value), (form) => ({ value: { line, key, ...form, ...modifiers } }));
}

function readForm(kind: RuleKind, target: string | undefined, value: string): Reading<Forms[keyof Forms]> {
  switch (kind.form) {
    case "argument":
      return then(readTarget(target ?? ""), (path) =>
        then(readNumber(value, kind.unit ?? "amount"), (limit) => ({ value: { target: path, limit } })),
      );
    case "values":
      return then(readTarget(target ?? ""), (path) =>
        then(readValues(value), (values) => ({ value: { target: path, values } })),
      );
    case "calls":
      return then(readPatterns(target ?? "*"), (patterns) =>
        then(readNumber(value, "count"), (limit) => ({ value: { patterns, limit } })),
      );
    case "hours":
      return then(readHours(value), (hours) => ({ value: { hours } }));
    case "switch":
      return then(readSwitch(value), (on) => ({ value: { on } }));
    case "names":
      return then(readPatterns(value), (patterns) => ({ value: { patterns } }));
    default:
      return then(readNumber(value, kind.form), (limit) => ({ value: { limit } }));
  }
}

function withoutModifiers(text: string): [string, Modifiers] {
  const { length } = withoutComment(text);
  const modifiers: Modifiers = {};
  const rest = text.replace(MODIFIERS, (found, _emphasis, at: number) => {
    if (at >= length) return found;
    if (/watch/i.test(found)) modifiers.watch = true;
    if (/set/i.test(found)) modifiers.ifSet = true;
    return "";
  });
  return [rest, modifiers];
}

/** What a rule lists, if the text starts one whose list may go on over the next lines. */
export function listIn(text: string): "names" | "values" | undefined {
  const form = formOf(split(text.replace(MODIFIERS, ""))?.key);
  return form === "names" || form === "values" ? form : undefined;
}

export function hasKey(text: string): boolean {
  return split(text)?.key !== undefined;
}

/** Whether the text is a rule, or a slip of the hand away from one, wherever it stands. */
export function resemblesRule(text: string): boolean {
  const parts = split(text);
  if (!parts) {
    // A rule that lost its colon, or a table's row.
    const [first = "", ...rest] = text.split(/[ |]+/).filter((word) => word !== "");
    return (
      UNMISTAKABLE_KEYS.includes(KEYS_BY_FOLD.get(fold(first.replace(/[*`"]/g, ""))) ?? "") &&
      first.includes("_") &&
      "value" in readRule(`${first}: ${rest.join(" ")}`, 0)
    );
  }
  const { name, target, value } = parts;
  if (target !== undefined) return /^\S+\.\S+$/.test(target.trim()) && isNear(name, ARGUMENT_KEYS);
  if (!isNear(name, UNMISTAKABLE_KEYS)) return false;
  // "Read only: the finance team" is a sentence.
  return (
    name.includes("_") ||
    isScalar(value) ||
    (value !== "" && listIn(text) === "names" && "value" in readPatterns(value))
  );
}

/** The wider test for the Guardrails section, where anything shaped like a setting was probably meant as one. */
export function mayBeRule(text: string): boolean {
  if (resemblesRule(text) || EMBEDDED.test(text)) return true;
  const words = withoutComment(text).split(/[ :=]+/);
  const identifiers = words.length <= 4 && !text.endsWith(".") ? words.filter((word) => word.includes("_")) : [];
  if (identifiers.some((word) => isNear(word, FIRST_KEYS) || isScalar(words.at(-1) ?? ""))) return true;
  const parts = split(text);
  if (!parts) return /^[`*]{0,3}[a-z\d]+_[\w*]+[`*]{0,3}(?:,| \S+$|$)/i.test(withoutComment(text));
  const { name, key, target, value } = parts;
  const isKey = key !== undefined && (FIRST_KEYS.includes(key) || /[*?]\.\w/.test(target ?? ""));
  return isKey || /^\S+_\S+$/.test(name) || /\w\.\w/.test(target ?? "") || isScalar(value);
}

/** Among values, which may be URLs or `#channels`, a comment starts only after a space. */
export function withoutComment(text: string, hasValues = HAS_VALUES.test(text)): string {
  return (text.split(hasValues ? /(?<![:,;]) #| # | \/\/ / : /#|\/\//, 1)[0] ?? "").trim();
}

function split(text: string): Parts | undefined {
  const [, head, target, tail] = SHAPE.exec(withoutComment(text)) ?? [];
  if (head === undefined || tail === undefined) return undefined;
  const name = head.replace(/^[*_`" ]+|[*_`" ]+$/g, "");
  // Emphasis that opens before the key may close after the colon, or at the end of the line.
  const opener = /^[*_`]*/.exec(head)?.[0] ?? "";
  const closer = [...opener].reverse().join("");
  const unclosed = opener !== "" && !text.slice(opener.length, text.search(/[:=]/)).trimEnd().endsWith(closer);
  let value = tail;
  if (unclosed && tail.startsWith(closer)) value = tail.slice(closer.length);
  else if (unclosed && tail.endsWith(closer)) value = tail.slice(0, -closer.length);
  return { name, key: KEYS_BY_FOLD.get(fold(name)), target, value: value.trim() };
}

function formOf(key: string | undefined): keyof Forms | undefined {
  return key === undefined ? undefined : RULE_KINDS[key]?.form;
}

export function isScalar(value: string): boolean {
  return /^[*`]{0,2}\p{Sc}? ?\d[\d,._ ]{0,20}[%km]?[*`]{0,2}$/iu.test(value) || "value" in readSwitch(value);
}

function isNear(name: string, keys: string[]): boolean {
  return keys.some((key) => distance(fold(name), fold(key)) <= Math.ceil(key.length / 5));
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}

function then<T, U>(reading: Reading<T>, next: (value: T) => Reading<U>): Reading<U> {
  return "error" in reading ? reading : next(reading.value);
}
