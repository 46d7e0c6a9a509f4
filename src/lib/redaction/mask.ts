import type { Json } from "../json.ts";
import { stringsIn } from "../strings.ts";

const STARS = "****";
const SHORTEST_WITH_ENDS = 16;

/** Takes a secret that was found in text, and gives what to show in its place. */
export type Hide = (secret: string, name?: string) => string;

/**
 * Hides a secret, leaving its first 3 and last 4 characters so that a person can tell which one it is. A secret under
 * 16 characters becomes `****` alone, because its ends would give too much of it away.
 *
 * @example
 * ```ts
 * import { mask } from "toolweir";
 *
 * mask("key_0123456789abcdef"); // "key****cdef"
 * mask("hunter2"); // "****"
 * ```
 */
export function mask(secret: string): string {
  if (isWholeMask(secret)) return secret;
  return secret.length < SHORTEST_WITH_ENDS ? STARS : `${secret.slice(0, 3)}${STARS}${secret.slice(-4)}`.toWellFormed();
}

function isWholeMask(text: string): boolean {
  return text === STARS || (text.length === 11 && text.startsWith(STARS, 3));
}

// These patterns find a mask inside longer text, such as a URL. They must not match Markdown's `**a****b**`, a line of
// stars or a C comment.
const JOINED_BOLD = /(?<!\*)\*\*[^*\n]{1,200}(?:\*{4}[^*\n]{1,200}){1,20}\*\*(?!\*)/g;
const MASK_WITH_ENDS = /[^\s*]{3}\*{4}[^\s*]{4}/;
const MASK_AS_VALUE = /(?:[=:"'>]|\w\/|[\w:=] )\*{4}(?![\w*]|\/(?!\w))/;

/**
 * Whether text is, or holds, something that `mask` made. Check before sending back a value that was read, since writing
 * a mask would overwrite the real secret.
 *
 * @example
 * ```ts
 * import { isMasked } from "toolweir";
 *
 * isMasked("key****cdef"); // true
 * isMasked("https://example.com/hook?token=****"); // true
 * isMasked("**bold**"); // false
 * ```
 */
export function isMasked(text: string): boolean {
  return (
    text.includes(STARS) &&
    (isWholeMask(text) || MASK_WITH_ENDS.test(text.replace(JOINED_BOLD, " ")) || MASK_AS_VALUE.test(text))
  );
}

/**
 * The keys of the first string in a value that holds a mask. In text that we redacted, any four stars count, since a
 * short secret inside a word leaves no more than that. In a caller's text they are as often Markdown.
 */
export function findMask(value: Json | undefined, from: "caller" | "redaction"): string[] | undefined {
  return stringsIn(value).find(([text]) => (from === "caller" ? isMasked(text) : text.includes(STARS)))?.[1];
}
