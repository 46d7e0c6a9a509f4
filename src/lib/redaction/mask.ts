import type { Json } from "../json.ts";
import { stringsIn } from "../strings.ts";

const STARS = "****";
const SHORTEST_WITH_ENDS = 16;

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

/** A mask for part of a text has no ends if they could close a quote or a cell, or would not be known as a mask later. */
export function maskInText(secret: string, isWholeText: boolean): string {
  const masked = mask(secret);
  return isWholeText || !/[\s"'\\<>,;]/.test(masked) ? masked : STARS;
}

function isWholeMask(text: string): boolean {
  return text === STARS || (text.length === 11 && text.startsWith(STARS, 3));
}

// These patterns find a mask inside longer text, such as a URL. They must not match Markdown's `**a****b**`, a line of
// stars or a C comment.
const JOINED_BOLD = /(?<!\*)\*\*[^*\n]{1,200}(?:\*{4}[^*\n]{1,200}){1,20}\*\*(?!\*)/g;
const MASK_WITH_ENDS = /[^\s*]{3}\*{4}[^\s*]{4}/;
const MASK_AS_VALUE = /(?:[=:"'>]|\w\/|[\w:=] )\*{4}(?![\w*]|\/(?!\w))/;
/** How people write a card or an account by its last digits. Our own masks are never followed by more of the value. */
const LAST_DIGITS = /(?<![^\s(:#])(?:\*{4}[ -]){1,4}\d{2,4}(?![\w.]\w)/g;
/** A card by its first and last digits. Our own masks keep three characters at the start, and never four. */
const BOTH_ENDS = /(?<![\w*./-])\d{4,8}\*{4}\d{4}(?![\w*])/g;
/** A short secret leaves the same stars as a rating or a swear word, so only the words around them can tell. */
const RATING =
  /\b(?:rat(?:ing|ed)|stars|score|review|quality|difficulty|priority|hotel):? \*{4}(?![\w*])|\*{4}(?= (?:stars|hotel|out of)\b| ?\/ ?5\b)/gi;
const SWEARING =
  /\b(?:(?:what|who|how|why|where|shut) the|holy|oh|(?:piece|full|load) of|gives? a) \*{4}(?![\w*])|(?<= )\*{4}(?= (?:off|you)\b)/gi;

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
  if (!text.includes(STARS)) return false;
  if (isWholeMask(text) || MASK_WITH_ENDS.test(text.replace(JOINED_BOLD, " ").replace(BOTH_ENDS, " "))) return true;
  return MASK_AS_VALUE.test(text.replace(LAST_DIGITS, "").replace(RATING, "").replace(SWEARING, ""));
}

/** Whether a value that we redacted holds a mask. Any four stars count, since a short secret leaves no more than that. */
export function hasStars(value: Json | undefined): boolean {
  return stringsIn(value).some(([text]) => text.includes(STARS));
}
