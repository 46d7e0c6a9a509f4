import { distance } from "fastest-levenshtein";
import { didYouMean } from "../lib/nearest.ts";
import { RULE_KINDS } from "./kinds.ts";
import type { Forms, Rule } from "./types.ts";
import { quoted, type Reading, readNumber, readPatterns, readSwitch, readTarget } from "./values.ts";

const KEYS = Object.keys(RULE_KINDS);
const ARGUMENT_KEYS = KEYS.filter((key) => formOf(key) === "argument");
const PLAIN_KEYS = KEYS.filter((key) => formOf(key) !== "argument");
/** Without its brackets, a one-word key such as `max` is an ordinary word. */
const UNMISTAKABLE_KEYS = KEYS.filter((key) => key.includes("_"));
const KEYS_BY_FOLD = new Map(KEYS.map((key) => [fold(key), key]));

/** `name`, an optional `(target)`, then `:` or `=` and the value. */
const SHAPE = /^([^:=(]{1,80})(?:\(([^()]{0,300})\)[*_`" ]{0,6})?[:=](.*)$/;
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

export function readRule(text: string, line: number): Reading<Rule> {
  const parts = split(text);
  if (!parts) {
    const hint = didYouMean(text.split(/[ (]/, 1)[0] ?? "", PLAIN_KEYS);
    const advice = "Write it as key: value, or move it to another section if it is advice for the model.";
    return { error: `${quoted(text)} is not a rule, so nothing would enforce it. ${advice}${hint}` };
  }
  const { name, key, target, value } = parts;
  if (!key) {
    const hint = didYouMean(name.replaceAll(" ", "_"), target === undefined ? KEYS : ARGUMENT_KEYS);
    return { error: `${quoted(name)} is not a rule.${hint || ` The rules are ${KEYS.join(", ")}.`}` };
  }
  if (value === "") return { error: `${key} has no value. Give it one, or remove the line.` };
  const form = formOf(key) as keyof Forms;
  if (form === "argument") {
    if (target === undefined) return { error: `${key} needs an argument, as in ${key}(refund_order.body.amount).` };
    return then(readTarget(target), (path) =>
      then(readNumber(value, "amount"), (limit) => ({ value: { line, key, target: path, limit } })),
    );
  }
  if (target !== undefined) return { error: `${key} takes nothing in brackets. Write ${key}: and then its value.` };
  if (form === "switch") return then(readSwitch(value), (on) => ({ value: { line, key, on } }));
  if (form === "names") return then(readPatterns(value), (patterns) => ({ value: { line, key, patterns } }));
  return then(readNumber(value, form), (limit) => ({ value: { line, key, limit } }));
}

/** Whether the text starts a rule whose names may go on over the next lines. */
export function startsList(text: string): boolean {
  return formOf(split(text)?.key) === "names";
}

/** Whether the text is a rule, or a slip of the hand away from one, wherever it stands. */
export function resemblesRule(text: string): boolean {
  const parts = split(text);
  if (!parts) {
    // A rule that lost its colon, or a table's row.
    const [first = "", ...rest] = text.split(/[ |]+/).filter((word) => word !== "");
    return first.includes("_") && "value" in readRule(`${first}: ${rest.join(" ")}`, 0);
  }
  const { name, target, value } = parts;
  if (target !== undefined) return /^\S+\.\S+$/.test(target.trim()) && isNear(name, ARGUMENT_KEYS);
  if (!isNear(name, UNMISTAKABLE_KEYS)) return false;
  // "Read only: the finance team" is a sentence.
  return name.includes("_") || isScalar(value) || (value !== "" && startsList(text) && "value" in readPatterns(value));
}

/** The wider test for the Guardrails section, where anything shaped like a setting was probably meant as one. */
export function mayBeRule(text: string): boolean {
  if (resemblesRule(text) || EMBEDDED.test(text)) return true;
  const words = withoutComment(text).split(/[ :=]+/);
  const identifiers = words.length <= 4 && !text.endsWith(".") ? words.filter((word) => word.includes("_")) : [];
  if (identifiers.some((word) => isNear(word, KEYS) || isScalar(words.at(-1) ?? ""))) return true;
  const parts = split(text);
  if (!parts) return /^[`*]{0,3}[a-z\d]+_[\w*]+[`*]{0,3}(?:,| \S+$|$)/i.test(withoutComment(text));
  const { name, key, target, value } = parts;
  return key !== undefined || /^\S+_\S+$/.test(name) || /\w\.\w/.test(target ?? "") || isScalar(value);
}

export function withoutComment(text: string): string {
  return (text.split(/#|\/\//, 1)[0] ?? "").trim();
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

function then<T>(reading: Reading<T>, next: (value: T) => Reading<Rule>): Reading<Rule> {
  return "error" in reading ? reading : next(reading.value);
}
