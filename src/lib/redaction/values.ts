// Where the value after a secret's name ends, in whichever format the text turns out to be.

import { isWord, looksRandom } from "./guesses.ts";
import { SCHEMES } from "./harmless.ts";
import { laidOutAt } from "./layouts.ts";
import { isNoLiteral } from "./literals.ts";
import { endOf, matchAt, type Value, word } from "./scan.ts";

/** The start of a value, and what was seen on the way to it. */
export interface Place {
  at: number;
  link: "assignment" | "pair" | "element" | "markup" | "part" | "argument" | "loose";
  name: string;
  /** The text between the name and the value. */
  between: string;
  /** Some of the text before the name. */
  before: string;
  startsLine: boolean;
}

const LINE_END = /[\r\n]|\\[rn](?=[\w\s\\"]|$)|$/g;
const QUOTE = /"""|'''|\\+"|["'`]|&quot;|&#3[49];/y;
const SCHEME = new RegExp(`(?:${SCHEMES}) +(?=\\S)`, "iy");
const PARAMETER_END = /[\s"'<>\\]|[&#](?:amp;)?[\w.[\]%-]{1,64}=|&(?=\s|$)|$/g;
/** What follows a value on its line: a comment, or more fields. */
const AFTER_VALUE = /[ \t]+(?:#|\/\/|--?[a-z]|[\w.-]{1,64}(?:=|: )|[|\\]$|&& )/;
const COOKIE = /(?:^|[;,] ?)([^\s=;,]{1,100})=([^\s;,]+)/g;
const COOKIE_ATTRIBUTE = /^(?:path|domain|expires|max-age|samesite|priority|version)$/i;

const OPENS_SENTENCE =
  /^(?:the|a|an|your|this|that|it|is|was|see|use|if|when|we|you|to|in|for|at|not|no|must|can|will) /i;

/** The start of a variable, a template, a placeholder or a nested structure, none of which is itself a secret. */
const NO_LITERAL =
  /[$#][{(]\w|\$?\{\{|\{% |<%[=-]? |<[a-zA-Z_ |-]{1,60}>|[{[](?:\s|["'{}\]]|\w{1,40}: |$)|!(?:secret|vault|env|ENV|include|Ref|Sub|GetAtt|ImportValue) |\((?:sensitive|known after)/y;
/** Python marks the kind of a string by letters before its quote. */
const STRING_PREFIX = /(?:[fbru]|rb|br)(?=["'][^\s,;)])/y;
/** A plan or a diff gives the old value, and then the new one. */
const CHANGES_TO = /(?:\\*["'])? {1,20}(?:->|=>|→) {1,20}/y;
/** In a connection string, a value runs to the next `;`, spaces and all, or is in braces. */
const IN_CONNECTION_STRING = /\{[^}\n]{1,200}\}|[^;\s"'][^;=\r\n"']{0,200}(?=;)/y;
const LONGEST_LINE = 1000;

/** The values that follow a name. An empty one says only how far the text was read. */
export function valuesAt(text: string, place: Place): Value[] {
  const { at, link } = place;
  if (link === "element") return [element(text, at)];
  if (link === "part")
    return [{ start: at, end: endOf(/\r?\n--|(?:\\r)?\\n--|\r?\n?$/g, text, at), isDelimited: true }];
  if (link === "markup") return [inMarkup(text, at)];
  const laidOut = laidOutAt(text, place);
  if (laidOut) return laidOut;
  const values = onSameLine(text, place);
  const end = values.at(-1)?.end ?? at;
  const arrow = matchAt(CHANGES_TO, text, end);
  return arrow ? [...values, ...onSameLine(text, { ...place, at: end + arrow.length })] : values;
}

function onSameLine(text: string, place: Place): Value[] {
  const at = place.at + (matchAt(STRING_PREFIX, text, place.at)?.length ?? 0);
  const quote = matchAt(QUOTE, text, at);
  const value = quote ? quoted(text, at, quote, place) : undefined;
  if (/(?<!erlang.?)cookie$/i.test(place.name)) {
    return place.link === "loose"
      ? []
      : cookies(text, value ?? { start: at, end: endOf(/["'\r\n]|\\[rn]|$/g, text, at) });
  }
  const start = value?.start ?? at;
  const scheme = matchAt(SCHEME, text, start)?.length ?? 0;
  if (value) return [scheme > 0 ? { start: start + scheme, end: value.end } : value];
  if (quote || matchAt(NO_LITERAL, text, at + scheme)) return [];
  return [scheme > 0 ? word(text, at + scheme) : unquoted(text, place)];
}

/** A cell or a line of a page holds the value, or a sentence that may start with it. */
function inMarkup(text: string, start: number): Value {
  const whole = text.slice(start, endOf(/<[/a-z]|[\r\n]|$/gi, text, start)).trimEnd();
  const [head = "", ...rest] = whole.split(" ", 6);
  const isSentence = rest.length > 4 || OPENS_SENTENCE.test(whole);
  if (rest.length > 0 && !isWord(head) && !matchAt(SCHEME, text, start)) return word(text, start);
  return isSentence ? { start: start + whole.length, end: start + whole.length } : { start, end: start + whole.length };
}

function unquoted(text: string, place: Place): Value {
  const { at, link, name, between, before, startsLine } = place;
  if (between === "=" && /[?&#]$|&amp;$/.test(before)) return parameter(text, at);
  const first = word(text, at);
  const field = between === "=" && /; ?$/.test(before) && matchAt(IN_CONNECTION_STRING, text, at);
  if (field && at + field.length > first.end) return { start: at, end: at + field.length };
  const head = text.slice(at, first.end);
  if (link === "loose" || isNoLiteral(head)) return first;
  const isFlag = link === "argument" && name.startsWith("-");
  if (startsLine && !isFlag) return restOfLine(text, place, first);
  const isRemark = isFlag
    ? /^--?[a-z]|^\[/.test(head) ||
      OPENS_SENTENCE.test(`${head} `) ||
      /^(?:PASSWORD|SECRET|TOKEN|KEY|VALUE)$/.test(head)
    : between.endsWith(" ") && isWord(head) && matchAt(/,? (?![\w.-]{1,64}[:=])[a-z\d]/iy, text, first.end);
  return isRemark ? { start: first.end, end: first.end } : first;
}

/** A line that starts with the name is a setting, whose value may hold spaces and signs, or else it is a sentence. */
function restOfLine(text: string, { at, name, between, before }: Place, first: Value): Value {
  const line = text.slice(at, at + endOf(LINE_END, text.slice(at, at + LONGEST_LINE), 0));
  const upTo = (length: number): Value => ({ start: at, end: Math.max(first.end, at + length) });
  const head = text.slice(at, first.end);
  if (/^Digest$|^AWS4-/.test(head)) return upTo(line.length);
  const whole = line.slice(0, AFTER_VALUE.exec(line)?.index).trimEnd();
  const rest = whole.slice(head.length);
  // A form and a connection string also start with a name. A file of variables has capitals, and other lines.
  const isVariable = /^[A-Z][A-Z\d_]+$/.test(name) && (before !== "" || at + line.length < text.length);
  if (between === "=" ? /^[&;,]./.test(rest) && !isVariable : /^[,;](?: |$)/.test(rest)) return first;
  if (!rest.includes(" ")) return upTo(whole.length);
  const isSentence = (words: string): boolean => OPENS_SENTENCE.test(`${words} `) || words.split(" ").length > 8;
  if (isWord(head)) return isSentence(whole) && !isVariable ? { start: first.end, end: first.end } : upTo(whole.length);
  const goesOn = between !== "=" && /^ \w/.test(rest) && !isSentence(rest.trim());
  return upTo(goesOn ? whole.length : whole.indexOf(" "));
}

function parameter(text: string, start: number): Value {
  const end = endOf(PARAMETER_END, text, start);
  const written = text.slice(start, end);
  const unescaped = written.includes("%") ? (new URLSearchParams(`v=${written}`).get("v") ?? undefined) : undefined;
  return {
    start,
    end: /\)[.,]?$/.test(written) && !written.includes("(") ? start + written.lastIndexOf(")") : end,
    unescaped,
  };
}

function quoted(text: string, at: number, quote: string, { startsLine }: Place): Value | undefined {
  const start = at + quote.length;
  // In `input("Password: ")`, the quote closes the string that the name is in.
  if (matchAt(/[),;]\s|[),;]?$|[\r\n](?<!"""\s|'''\s)| ?\+ |,["']/y, text, start) !== undefined) return undefined;
  let end = text.indexOf(quote, start);
  while (end >= 0 && quote.length === 1) {
    const isDoubled = quote === "'" && text[end + 1] === quote && end > start;
    if (!isDoubled && !isEscaped(text, end)) break;
    end = text.indexOf(quote, end + (isDoubled ? 2 : 1));
  }
  // Broken text may never close the quote. Only a config file's value goes on over several lines.
  const lineEnd = end < 0 ? endOf(/[\r\n]|$/g, text, start) : start + text.slice(start, end).search(/[\r\n]|$/);
  return { start, end: end >= 0 && startsLine ? end : lineEnd, isDelimited: true };
}

function isEscaped(text: string, at: number): boolean {
  let slashes = 0;
  while (text[at - slashes - 1] === "\\") slashes++;
  return slashes % 2 === 1;
}

function element(text: string, at: number): Value {
  const isData = text.startsWith("<![CDATA[", at);
  const start = isData ? at + "<![CDATA[".length : at;
  const end = endOf(isData ? /\]\]>|$/g : /<|&lt;\/|$/g, text, start);
  // Without a closing tag it is a placeholder, as in `login <password> now`.
  const isClosed =
    isData || matchAt(/(?:<|&lt;)\//y, text, end) || (end === text.length && /^\S+$/.test(text.slice(start)));
  return isClosed
    ? { start, end: start + text.slice(start, end).trimEnd().length, isDelimited: true }
    : { start: end, end };
}

function cookies(text: string, { start, end }: Value): Value[] {
  const header = text.slice(start, end);
  const values = [...header.matchAll(COOKIE)]
    .filter(([, name = ""]) => !COOKIE_ATTRIBUTE.test(name))
    .map(({ 0: all, 2: value = "", index }) => {
      const valueEnd = start + index + all.length;
      return { start: valueEnd - value.length, end: valueEnd, isDelimited: true };
    });
  const isBare = values.length === 0 && looksRandom(header.trim());
  return [...values, { start: isBare ? start : end, end }];
}
