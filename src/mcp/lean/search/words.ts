import { SPELLINGS, STOP_WORDS } from "./vocabulary.ts";

const LONGEST_WORD = 40;
/** Words that the rules below would confuse with another, or fail to join with their plural. */
const OWN_STEMS = new Map(
  Object.entries({
    setting: "setting",
    news: "news",
    alias: "alias",
    aliase: "alias",
    statuse: "status",
    people: "person",
    children: "child",
    apis: "api",
    note: "note",
    state: "state",
    plane: "plane",
    billing: "billing",
  }),
);

/** The words of a sentence, an identifier or a path, in lower case and without accents. */
export function wordsOf(text: string): string[] {
  const spaced = text
    .normalize("NFKD")
    .replace(/\p{M}|['’]s\b/gu, "")
    .replace(/(?<!\b(?:Git|Web))(?<=\p{Ll})(?=\p{Lu})/gu, " ");
  return (spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => word.length <= LONGEST_WORD);
}

/** One form for a word's inflections. It need not be a word: `create`, `created` and `creation` give `creat`. */
function stem(word: string): string {
  if (word.length <= 3 || OWN_STEMS.has(word)) return OWN_STEMS.get(word) ?? word;
  const singular = word.replace(/(?<=..)ie[sd]$/, "y").replace(/(?<![su])s$/, "");
  return (
    OWN_STEMS.get(singular) ??
    singular
      .replace(/is(?=ation$|e$|ed$|ing$)(?<=.{6})/, "iz")
      .replace(/(?<=.{3})ification$/, "ify")
      .replace(/(?<=.{3}iz)ation$|(?<=.{4}t)ion$/, "")
      .replace(/(?<=[aeiouy].+)(?<!e)ed$|(?<=[aeiouy].+)ing$/, "")
      .replace(/(?<=.{3})e$/, "")
      .replace(/(?<=..)([b-df-hj-np-rt])\1$/, "$1")
  );
}

const PREFERRED = new Map(
  SPELLINGS.flatMap(([preferred = "", ...others]) => others.map((other) => [stem(other), stem(preferred)] as const)),
);

/** What a word is indexed and searched as. */
export function termOf(word: string): string {
  const stemmed = stem(word);
  return PREFERRED.get(stemmed) ?? stemmed;
}

export function isStopWord(word: string): boolean {
  return STOP_WORDS.has(word) || /^v?\d+$/.test(word);
}

export function isPlural(word: string): boolean {
  return /[^su]s$|^people$/.test(word);
}
