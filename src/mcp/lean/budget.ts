import { byteLength } from "../../lib/bytes.ts";

/** The most that a ranked reply or a comparison may cost. */
export const SEARCH_TOKENS = 300;

const PIECES = /[ _]?(?:[A-Z]?[a-z]+|[A-Z]+)|\d{1,3}| ?[!-/:-@[-`{-~]+|./gsu;

/**
 * A count of o200k tokens that errs high. The real vocabulary is megabytes, which is too much to load into a Worker,
 * so this splits text as the tokenizer does and prices each piece by its shape.
 */
export function tokensAtMost(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(PIECES)) tokens += priceOf(piece.replace(/^[ _](?=.)/, ""));
  return tokens;
}

function priceOf(piece: string): number {
  if (/^\d/.test(piece)) return 1.5;
  if (piece.charCodeAt(0) > 127) return byteLength(piece) * 0.75;
  if (!/^[a-z]/i.test(piece)) return Math.ceil(piece.length / 2);
  const readsAsWord = /[a-z]/.test(piece) && /[aeiouy]/i.test(piece) && !/[^aeiouy]{4}|q[^u]/i.test(piece);
  return readsAsWord ? Math.max(1, piece.length / 4.5) : Math.ceil(piece.length / 1.7);
}

/** The first rendering that fits, or else the last. They are made one at a time, richest first. */
export function firstThatFits(budget: number, renderings: Iterable<string>): string {
  let text = "";
  for (text of renderings) if (tokensAtMost(text) <= budget) break;
  return text;
}
