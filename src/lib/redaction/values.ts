// Where the value after a secret's name ends, in whichever format the text turns out to be.

import { isComplaint, isReference, isWord, looksRandom } from "./guesses.ts";

/** The start of a value, and what was seen on the way to it. */
export interface Place {
  at: number;
  link: "assignment" | "pair" | "element" | "argument" | "loose";
  name: string;
  /** The text between the name and the value. */
  between: string;
  /** Some of the text before the name. */
  before: string;
  startsLine: boolean;
}

export interface Value {
  start: number;
  end: number;
  /** Its ends are marked, by quotes or by tags, so it is neither code nor the start of a sentence. */
  isDelimited?: boolean;
  unescaped?: string;
}

const LINE_END = /[\r\n]|\\[rn](?=[\w\s\\"]|$)|$/g;
const QUOTE = /"""|'''|\\+"|["'`]|&quot;|&#3[49];/y;
const BLOCK = /[|>][+\-\d]{0,2}[ \t]*(?:#[^\r\n]*)?\r?\n/y;
const SCHEME = /(?:Bearer|Basic|Token|Bot|ApiKey|Api-Key|Key|SSWS|OAuth|Negotiate|NTLM) +(?=\S)/iy;
/** An `&`, `;` or `,` may be part of a password. It ends one only where the next field's name follows. */
const NEXT_FIELD = String.raw`(?:&amp;|[&,]|;(?:[A-Z][a-z]{1,15} ){0,2}) ?["']?[A-Za-z_][\w.[\]%-]{0,40}["']?(?:=|:[ "'\d])`;
const WORD_END = new RegExp(String.raw`\s|\\[nr"]|["'\x60>](?![\w!@#$%^*+=~-])|</|<br|${NEXT_FIELD}|$`, "g");
const PARAMETER_END = /[\s"'<>\\]|[&#](?:amp;)?[\w.[\]%-]{1,64}=|&(?=\s|$)|$/g;
/** What follows a value on its line: a comment, or more fields. */
const AFTER_VALUE = /[ \t]+(?:#|\/\/|--?[a-z]|[\w.-]{1,64}(?:=|: )|[|\\]$|&& )/;
const COOKIE = /(?:^|[;,] ?)([^\s=;,]{1,100})=([^\s;,]+)/g;
const COOKIE_ATTRIBUTE = /^(?:path|domain|expires|max-age|samesite|priority|version)$/i;

const NO_VALUE =
  /^(?:null|nil|none|undefined|true|false|yes|no|on|off|n\/a|[~?*•….-]+|required|optional|missing|string|str|bool|boolean|int|integer|number|object|any|bytes|bearer|basic)$/i;
/** A call, a lookup or a member, as in `input()`, `os.environ["X"]` and `self.password`. */
const CODE =
  /^(?:(?:await|new)$|[a-zA-Z_][a-zA-Z_.]{2,60}[([](?:[)\]]|["'a-zA-Z_.]{0,60}[)\]]?$)|(?:self|this|process|os|env|config|conf|settings|var|local|req|request|args|options|opts|params|props|data|form|body|user|secrets)\.[a-zA-Z_.]+$)/;
const OPENS_SENTENCE =
  /^(?:the|a|an|your|this|that|it|is|was|see|use|if|when|we|you|to|in|for|at|not|no|must|can|will) /i;

/** The start of a variable, a template, a placeholder or a nested structure, none of which is itself a secret. */
const NO_LITERAL = /\$[{(]\w|\{\{|<[a-zA-Z_ -]{1,60}>|[{[](?:\s|["'{}\]]|\w{1,40}: |$)/y;
/** In a connection string, a value runs to the next `;`, spaces and all, or is in braces. */
const IN_CONNECTION_STRING = /\{[^}\n]{1,200}\}|[^;\s"'][^;=\r\n"']{0,200}(?=;)/y;
/** YAML may put a value, or a list of them, on the lines below its name. */
const BELOW = /\r?\n[ \t]{1,80}(?=[^\s:#-]+[ \t]*(?:[\r\n]|$))|\r?\n[ \t]{0,80}- (?=[^\s:]+[ \t]*(?:[\r\n]|$))/y;
const LONGEST_LINE = 1000;

/** The values that follow a name. An empty one says only how far the text was read. */
export function valuesAt(text: string, place: Place): Value[] {
  const { at, name, between } = place;
  if (place.link === "element") return [element(text, at)];
  const block = matchAt(BLOCK, text, at);
  if (block && between.includes(":")) return [indented(text, at, at + block.length)];
  if (place.startsLine && between.trim() === ":" && matchAt(BELOW, text, at)) return below(text, at);
  const quote = matchAt(QUOTE, text, at);
  const value = quote ? quoted(text, at, quote, place) : undefined;
  if (/cookie$/i.test(name)) {
    return place.link === "loose"
      ? []
      : cookies(text, value ?? { start: at, end: endOf(/["'\r\n]|\\[rn]|$/g, text, at) });
  }
  const start = value?.start ?? at;
  const scheme = matchAt(SCHEME, text, start)?.length ?? 0;
  if (value) return [scheme > 0 ? { start: start + scheme, end: value.end } : value];
  if (quote || matchAt(NO_LITERAL, text, at)) return [];
  return [scheme > 0 ? word(text, at + scheme) : unquoted(text, place)];
}

/** Whether what was read is a secret, and not a type, a variable, a piece of code or a remark about the field. */
export function isSecretValue(written: string, { isDelimited }: Value, { name, between }: Place): boolean {
  if (written === "" || isReference(written) || isComplaint(written)) return false;
  // The shell keeps its working directory under this name.
  if (/^(?:OLD)?PWD$/i.test(name) && /^\/[\w./ -]*$/.test(written)) return false;
  if (isDelimited) return true;
  // In a sentence, a colon also comes before a count or a link.
  if (between === ": " && name !== name.toUpperCase() && /^\d{1,3}$|^https?:/.test(written)) return false;
  return !isNoLiteral(written);
}

function isNoLiteral(word: string): boolean {
  return word.length < 200 && (NO_VALUE.test(word) || CODE.test(word));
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

function below(text: string, at: number): Value[] {
  const values: Value[] = [];
  for (let end = at, lead = matchAt(BELOW, text, end); lead; lead = matchAt(BELOW, text, end)) {
    const start = end + lead.length;
    end = endOf(/\s|$/g, text, start);
    values.push({ start, end });
  }
  return values;
}

function word(text: string, start: number): Value {
  const end = endOf(WORD_END, text, start);
  const tail = text.slice(Math.max(start, end - 4), end);
  const hasOpened = /[([{]/.test(text.slice(start, Math.min(end, start + 200)));
  return { start, end: end - ((hasOpened ? /[,;]$/ : /[,;.)\]}]+$|\):$/).exec(tail)?.[0].length ?? 0) };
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

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function endOf(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}
