// Where the value after a secret's name ends, in whichever format the text turns out to be.

import { isComplaint, isDistinctive, isReference, isWord } from "./guesses.ts";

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
const QUOTE = /"""|'''|\\+"|["'`]|&quot;|&#3[49];|%22/y;
const BLOCK = /[|>][+\-\d]{0,2}[ \t]*(?:#[^\r\n]*)?\r?\n/y;
const SCHEME = /(?:Bearer|Basic|Token|Bot|ApiKey|Api-Key|Key|SSWS|OAuth|Negotiate|NTLM)(?: +|%20)(?=\S)/iy;
/** An `&`, `;` or `,` may be part of a password. It ends one only where the next field's name follows. */
const NEXT_FIELD = String.raw`(?:&amp;|[&;,]) ?["']?[A-Za-z_][\w.[\]%-]{0,40}(?: \w{1,20}){0,2}["']?(?:=|:[ "'\d])`;
const WORD_END = new RegExp(String.raw`\s|\\[nr"]|["'\x60>](?![\w!@#$%^*+=~-])|</|<br|${NEXT_FIELD}|$`, "g");
const PARAMETER_END = /[\s"'<>\\]|[&#](?:amp;)?[\w.[\]%-]{1,64}=|&(?=\s|$)|$/g;
const ESCAPED_END = /[\s"'<>\\&]|%26|%2C%22|$/g;
/** What follows a value on its line: a comment, or more fields. */
const AFTER_VALUE = /[ \t]+(?:#|\/\/|--?[a-z]|[\w.-]{1,64}(?:=|: )|[|\\]$|&& )/;
const COOKIE = /(?:^|[;,] ?)([^\s=;,]{1,100})=([^\s;,]+)/g;
const COOKIE_ATTRIBUTE = /^(?:path|domain|expires|max-age|samesite|priority|version)$/i;

const NO_VALUE =
  /^(?:null|nil|none|undefined|true|false|yes|no|on|off|n\/a|~|-+|\[\]|\{\}|\?|required|optional|missing|invalid|incorrect|string|str|bool|boolean|int|integer|number|object|any|bytes|\d{1,3})$/i;
/** A call, a lookup or a member, as in `input()`, `os.environ["X"]` and `self.password`. */
const CODE =
  /^(?:(?:await|new)$|[a-zA-Z_][a-zA-Z_.]{2,60}[([](?:[)\]]|["'a-zA-Z_.]{0,60}[)\]]?$)|(?:self|this|process|os|env|config|conf|settings|var|local|req|request|args|options|opts|params|props|data|form|body|user|secrets)\.[a-zA-Z_.]+$)/;
const OPENS_SENTENCE =
  /^(?:the|a|an|your|this|that|it|is|was|see|use|if|when|we|you|to|in|for|at|not|no|must|can|will) /i;

/** The values that follow a name. Only a cookie header has more than one. */
export function valuesAt(text: string, place: Place): Value[] {
  const { at, name } = place;
  if (place.link === "element") return [element(text, at)];
  const block = matchAt(BLOCK, text, at);
  if (block && place.between.includes(":")) return [indented(text, at, at + block.length)];
  const quote = matchAt(QUOTE, text, at);
  const value = quote ? quoted(text, at, quote, place) : undefined;
  if (/cookie$/i.test(name)) return cookies(text, value ?? { start: at, end: endOf(/["'\r\n]|\\[rn]|$/g, text, at) });
  const start = value?.start ?? at;
  const scheme = matchAt(SCHEME, text, start)?.length ?? 0;
  if (value) return [scheme > 0 ? { start: start + scheme, end: value.end } : value];
  if (quote) return [];
  return [scheme > 0 ? word(text, at + scheme) : bare(text, place)];
}

/** Whether what was read is a secret, and not a type, a variable, a piece of code or a remark about the field. */
export function isSecretValue(written: string, { isDelimited }: Value, { name }: Place): boolean {
  if (written === "" || isReference(written)) return false;
  // The shell keeps its working directory under this name.
  if (/^(?:OLD)?PWD$/i.test(name) && /^\/[\w./ -]*$/.test(written)) return false;
  if (isDelimited) return !isComplaint(written);
  return !NO_VALUE.test(written) && !CODE.test(written.slice(0, 200)) && !isComplaint(written);
}

function bare(text: string, { at, link, name, between, before, startsLine }: Place): Value {
  if (between.includes("%3")) return { start: at, end: endOf(ESCAPED_END, text, at) };
  if (between === "=" && /[?&#]$|&amp;$/.test(before)) return parameter(text, at);
  const nothing = { start: at, end: at };
  if (link === "argument" && matchAt(/--?[a-z]|\[/y, text, at)) return nothing;
  const enclosed = matchAt(
    /\$\{[^}\n]{0,200}\}+|\$\([^)\n]{0,200}\)|\{\{[^}\n]{0,200}\}\}|<[a-zA-Z_ -]{1,60}>/y,
    text,
    at,
  );
  if (enclosed || matchAt(/[{[](?:\s|["'{}\]]|\w{1,40}: |$)/y, text, at)) return nothing;
  // In a connection string, a value runs to the next `;`, spaces and all, or is in braces.
  const inString =
    between === "=" && /; ?$/.test(before) && matchAt(/\{[^}\n]{1,200}\}|[^;\s"'][^;=\r\n"']{0,200}(?=;)/y, text, at);
  const first = word(text, at);
  if (inString && at + inString.length > first.end) return { start: at, end: at + inString.length };
  if (link === "loose" || (link === "argument" && name.startsWith("-"))) return first;
  const head = text.slice(at, first.end);
  if (!startsLine) {
    const isRemark = between.endsWith(" ") && isWord(head) && matchAt(/,? [a-z\d]/iy, text, first.end);
    return isRemark && !matchAt(/,? [\w.-]{1,64}[:=]/y, text, first.end) ? nothing : first;
  }
  const line = text.slice(at, Math.min(endOf(LINE_END, text.slice(at, at + 1000), 0) + at, text.length));
  const isVariable = /^[A-Z][A-Z\d_]+$/.test(name) && (before !== "" || at + line.length < text.length);
  const isCut = /^[&;,"'<>`]/.test(text.slice(first.end, first.end + 1));
  if (isCut && (between === "=" ? !isVariable : /^[,;] /.test(line.slice(head.length)))) return first;
  if (
    !isCut &&
    (isDistinctive(head) || NO_VALUE.test(head) || CODE.test(head)) &&
    !/^Digest$|-SHA\d+$/.test(head) &&
    !isPassphrase(line, head)
  )
    return {
      start: at,
      end: between === "=" && !line.includes(" ") ? Math.max(first.end, at + line.length) : first.end,
    };
  const whole = /^Digest$|-SHA\d+$/.test(head) ? line : line.slice(0, AFTER_VALUE.exec(line)?.index).trimEnd();
  return OPENS_SENTENCE.test(whole) && !isVariable
    ? nothing
    : { start: at, end: Math.max(first.end, at + whole.length) };
}

/** Whether a line that starts with an unusual word goes on with more of the secret, and not with a remark about it. */
function isPassphrase(line: string, head: string): boolean {
  const rest = line.slice(head.length, AFTER_VALUE.exec(line)?.index).trim();
  return (
    isDistinctive(head) &&
    /^\w/.test(rest) &&
    !OPENS_SENTENCE.test(`${rest} `) &&
    rest.split(" ").length <= 6 &&
    !CODE.test(head)
  );
}

function word(text: string, start: number): Value {
  const end = endOf(WORD_END, text, start);
  const tail = text.slice(Math.max(start, end - 4), end);
  const hasOpened = /[([{]/.test(text.slice(start, Math.min(end, start + 200)));
  return { start, end: end - ((hasOpened ? /[,;]$/ : /[,;.)\]}]+$/).exec(tail)?.[0].length ?? 0) };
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
  return { start, end: isClosed ? start + text.slice(start, end).trimEnd().length : start, isDelimited: true };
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
  return values.length > 0 || !isDistinctive(header.split(" ", 1)[0] ?? "") ? values : [word(text, start)];
}

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function endOf(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}
