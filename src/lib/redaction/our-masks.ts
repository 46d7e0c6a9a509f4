import { isMasked } from "./mask.ts";
import type { SecretNames } from "./names.ts";
import { findSecrets } from "./text.ts";

const STAND_IN = "x7Qz9Kw2";

/**
 * Whether a caller's text holds a mask that redaction could have made. Some are plain from their form. For the rest,
 * such as a cell of a table, a secret is put in the place of the stars, to see whether it would be found.
 */
export function holdsOurMask(text: string, names: SecretNames): boolean {
  if (isMasked(text)) return true;
  const filled = text.replace(/(?<!\*)\*{4}(?!\*)/g, STAND_IN);
  let isFound = false;
  const mark = (start: number, end: number): void => {
    isFound ||= filled.slice(start, end).includes(STAND_IN);
  };
  findSecrets(filled, names, mark, "");
  return isFound;
}
