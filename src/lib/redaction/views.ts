// A text as it reads once its escapes are undone, since no secret looks like itself before that.

import type { Mark } from "./cover.ts";

/** A text to search, with a `mark` that takes places in it, and covers them in the text as it came. */
export interface View {
  text: string;
  mark: Mark;
}

const URL_ESCAPE = /%[0-7][0-9A-Fa-f]/g;
/** A terminal's control sequence (ECMA-48), as it is or as a log spells it. */
const COLOUR = new RegExp(String.raw`(?:${"\u001b"}|\\(?:u001[bB]|x1[bB]|033|e))(?:\[[\d;:?]{0,40}[A-Za-z]|\(B)`, "g");

export function withoutColours(view: View): View {
  return (view.text.includes("[") && rewritten(view, COLOUR, () => "")) || view;
}

/** The text with spaces for its colour codes, so that every other character keeps its place. */
export function blankColours(text: string): string {
  return text.replace(COLOUR, (code) => " ".repeat(code.length));
}

/** A URL's parameter may be another URL, or a whole file. Gives nothing for a text without escapes. */
export function unescaped(view: View): View | undefined {
  return view.text.includes("%") ? rewritten(view, URL_ESCAPE, decodeURIComponent) : undefined;
}

/** `plainOf` gives one character for an escape, or none. */
function rewritten({ text, mark }: View, escapes: RegExp, plainOf: (code: string) => string): View | undefined {
  const plain = text.replace(escapes, (code) => plainOf(code));
  if (plain.length === text.length) return undefined;
  const atStart = new RegExp(escapes.source, "y");
  let places: Uint32Array | undefined;
  return {
    text: plain,
    mark(start, end, name, value = plain.slice(start, end)) {
      if (end <= start) return;
      places ??= placesIn(text, plain.length, escapes, plainOf);
      const last = places[end - 1] ?? text.length;
      atStart.lastIndex = last;
      mark(places[start] ?? 0, atStart.test(text) ? atStart.lastIndex : last + 1, name, value);
    },
  };
}

/** Where each character of the plain text starts in the escaped one. */
function placesIn(text: string, length: number, escapes: RegExp, plainOf: (code: string) => string): Uint32Array {
  const places = new Uint32Array(length);
  let count = 0;
  let at = 0;
  for (const { 0: code, index } of text.matchAll(escapes)) {
    while (at < index) places[count++] = at++;
    if (plainOf(code) !== "") places[count++] = at;
    at += code.length;
  }
  while (count < length) places[count++] = at++;
  return places;
}
