import { createRequire } from "node:module";

type Tokenizer = typeof import("gpt-tokenizer/encoding/o200k_base");

/** Counts o200k tokens. The vocabulary is slow to load, so it is loaded on first use. */
export function countTokens(text: string): number {
  const tokenizer: Tokenizer = createRequire(import.meta.url)("gpt-tokenizer/encoding/o200k_base");
  // A description may well contain `<|endoftext|>`, which is only text here.
  return tokenizer.countTokens(text, { disallowedSpecial: new Set() });
}
