// Reading a text from a given place.

export interface Value {
  start: number;
  end: number;
  /** Its ends are marked, by quotes or by tags, so it is neither code nor the start of a sentence. */
  isDelimited?: boolean;
  unescaped?: string;
}

/** An `&`, `;` or `,` may be part of a password. It ends one only where the next field's name follows. */
const NEXT_FIELD = String.raw`(?:&amp;|[&,]|;(?:[A-Z][a-z]{1,15} ){0,2}) ?["']?[A-Za-z_][\w.[\]%-]{0,40}["']?(?:=|:[ "'\d])`;
const WORD_END = new RegExp(String.raw`\s|\\[nr"]|["'\x60>](?![\w!@#$%^*+=~-])|</|<br|${NEXT_FIELD}|$`, "g");

export function word(text: string, start: number): Value {
  const end = endOf(WORD_END, text, start);
  const tail = text.slice(Math.max(start, end - 4), end);
  const hasOpened = /[([{]/.test(text.slice(start, Math.min(end, start + 200)));
  return { start, end: end - ((hasOpened ? /[,;]$/ : /[,;.)\]}]+$|\):$/).exec(tail)?.[0].length ?? 0) };
}

export function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

export function endOf(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}
