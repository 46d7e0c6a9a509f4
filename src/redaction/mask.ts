const STARS = "****";
const SHORTEST_WITH_ENDS = 16;

/** The first 3 characters, `****` and the last 4. A secret under 16 characters would give too much away. */
export function mask(secret: string): string {
  if (isWholeMask(secret)) return secret;
  return secret.length < SHORTEST_WITH_ENDS ? STARS : `${secret.slice(0, 3)}${STARS}${secret.slice(-4)}`.toWellFormed();
}

function isWholeMask(text: string): boolean {
  return text === STARS || (text.length === 11 && text.startsWith(STARS, 3));
}

// Where a mask sits inside longer text, such as a URL. Markdown's `**a****b**` and a rule of stars are not masks.
const MASK_WITH_ENDS = /(?<![\w*])[^\s*]{3}\*{4}[^\s*]{4}(?![\w*])/;
const MASK_AS_VALUE = /(?:[=:/"'>]|\b(?:bearer|basic|token) |: )\*{4}(?![\w*])/i;

/** Whether text is, or holds, something that `mask` made. */
export function isMasked(text: string): boolean {
  return text.includes(STARS) && (isWholeMask(text) || MASK_WITH_ENDS.test(text) || MASK_AS_VALUE.test(text));
}
