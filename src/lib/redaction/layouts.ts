// Values in text that are not simply the rest of their name's line: blocks, lists, and the lines below.

import { isWord, looksUnusual } from "./guesses.ts";
import { endOf, matchAt, type Value, word } from "./scan.ts";
import type { Place } from "./values.ts";

const BLOCK = /[|>][+\-\d]{0,2}[ \t]*(?:#[^\r\n]*)?\r?\n/y;
/** YAML may put a value, or a list of them, on the lines below its name. */
const BELOW = /\r?\n[ \t]{1,80}(?=[^\s:#-][^\s:]*[ \t]*(?:[\r\n]|$))|\r?\n[ \t]{0,80}- (?=[^\s:]+[ \t]*(?:[\r\n]|$))/y;
/** A message may put a value on a line of its own. A plain word there is more likely the next label. */
const NEXT_LINE = /(?:\r?\n(?:```\w{0,10})?){1,3}[ \t]{0,80}[`"]?(?=[\w!@$%^&+][^\s:=]{3,}=*(?:\s|$))/y;
/** A list of values on one line, as JSON, YAML and most languages write it. */
const LIST = /\[\s{0,80}(?=["']|[^\s,\]]{1,200},)/y;
const IN_LIST = /(?:"([^"\n]{0,500})"|'([^'\n]{0,500})'|([^\s,[\]{}"':]{1,500}))\s{0,80}(?:,\s{0,80}|(?=\]))/dy;

/** The values that follow a name, if they are laid out in one of these ways. */
export function laidOutAt(text: string, place: Place): Value[] | undefined {
  const { at, name, between, startsLine } = place;
  const block = matchAt(BLOCK, text, at);
  if (block && between.includes(":")) return [indented(text, at, at + block.length)];
  if (startsLine && between.trim() === ":" && matchAt(BELOW, text, at)) return below(text, at);
  if (/[\r\n]/.test(text[at] ?? "") && /[:.!]\**$/.test(between.trimEnd())) return onNextLines(text, place);
  const opening = isPlural(name) ? matchAt(LIST, text, at) : undefined;
  return opening ? inList(text, at + opening.length) : undefined;
}

function onNextLines(text: string, { at, name }: Place): Value[] {
  const values: Value[] = [];
  for (let end = at, lead = matchAt(NEXT_LINE, text, end); lead; lead = matchAt(NEXT_LINE, text, end)) {
    const value = word(text, end + lead.length);
    const written = text.slice(value.start, value.end);
    const isAlone = matchAt(/[`"]?[ \t]*(?:[\r\n]|$)/y, text, value.end) !== undefined;
    if (isAlone ? isWord(written) || written === "" : !looksUnusual(written)) break;
    values.push(value);
    end = value.end;
    if (!isPlural(name)) break;
  }
  return values;
}

function inList(text: string, at: number): Value[] {
  const values: Value[] = [];
  IN_LIST.lastIndex = at;
  for (let match = IN_LIST.exec(text); match; match = IN_LIST.exec(text)) {
    const [start = at, end = at] = match.indices?.slice(1).find(Boolean) ?? [];
    values.push({ start, end, isDelimited: match[3] === undefined });
  }
  return values;
}

function isPlural(name: string): boolean {
  return /(?:[^s]s|_b64|_hex)$/i.test(name);
}

function below(text: string, at: number): Value[] {
  const values: Value[] = [];
  for (let end = at, lead = matchAt(BELOW, text, end); lead; lead = matchAt(BELOW, text, end)) {
    const start = end + lead.length;
    end = endOf(/\s|$/g, text, start);
    values.push({ start, end });
  }
  return values;
}

/** A YAML block: the lines after the name's that are indented as far as the first of them. */
function indented(text: string, at: number, from: number): Value {
  const own = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", at) + 1, at))?.[0] ?? "";
  const indent = matchAt(/[ \t]*/y, text, from) ?? "";
  const start = from + indent.length;
  let end = start;
  for (let line = from; indent.length > own.length && line < text.length; ) {
    const lineEnd = endOf(/\r?\n|$/g, text, line);
    if (lineEnd > line && !text.startsWith(indent, line)) break;
    if (lineEnd > line) end = lineEnd;
    line = lineEnd + (text[lineEnd] === "\r" ? 2 : 1);
  }
  return { start, end, isDelimited: true };
}
