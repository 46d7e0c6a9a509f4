/** Splitting takes more than linear time, and a caller chooses the keys of a body. No API has a longer name. */
export const LONGEST_NAME = 200;

/**
 * The words of a name, in lower case: `dailyBudget`, `daily_budget` and `DAILY-BUDGET` all give `daily` and `budget`.
 * Code that judges a name compares these whole, so that `lifetime` is not `time` and `conversion` is not `version`.
 */
export function wordsOf(text: string): string[] {
  const spaced = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/([A-Z]{2,})(?!s\b|s[A-Z_])([a-z])/g, (_match, capitals: string, next: string) =>
      [capitals.slice(0, -1), capitals.slice(-1) + next].join(" "),
    );
  return spaced.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

export function hasWord(name: string, words: readonly string[]): boolean {
  return wordsOf(name.slice(-LONGEST_NAME)).some((word) => words.includes(word));
}
