// Finds the verb and the object among a query's words.

import { afterManner, startsAction } from "../../../core/writes/verbs.ts";
import { type Action, DESTROYING_VERBS, PLAIN_VERBS, QUALIFIERS, TELLING_VERBS, type Wish } from "./vocabulary.ts";
import { isPlural, isStopWord, termOf } from "./words.ts";

const QUESTION = /^(?:what|which|who|when|where|why|how|is|are|was|were|am|does|do|did|has|have|any|anything)$/;
const DETERMINER =
  /^(?:a|an|the|my|our|this|that|these|those|some|someone|somebody|all|every|each|me|it|them|him|her|their|his)$/;
/** These end a query's object. */
const PREPOSITION =
  /^(?:of|to|in|on|at|by|for|from|with|without|into|onto|about|as|off|out|between|under|across|when|that|which|who|where|is|are|was|were|do|does|did|has|have|can|i|we|and|or)$/;

const PARTICIPLE = /(?<=...)(?:(?<!e)ed|(?<!sett|bill|meet|book|record|list|mapp|rat)ing)$|^(?:ran|sent|made|paid)$/;
const NAMING = /^(?:named|called|titled|labell?ed|tagged|marked)$/;

const byTerm = <T extends Wish>(verbs: Partial<Record<T, string[]>>): Map<string, T> =>
  new Map(
    Object.entries<string[] | undefined>(verbs).flatMap(([wish, words = []]) =>
      words.map((word) => [termOf(word), wish as T]),
    ),
  );
const PLAIN = byTerm(PLAIN_VERBS);
const TELLING = byTerm(TELLING_VERBS);
const DESTROYING = new Set(DESTROYING_VERBS.map(termOf));
/** As the first of several words these are usually nouns: "commit history". */
const OFTEN_NOUNS = new Set(
  `issue file log commit comment label tag record report charge refund check run test post request star release call
  message email text order review build pull link invoice bill draft plan alert trash empty block`.split(/\s+/),
);
const OFTEN_QUALIFIERS = new Set("open deploy push merge sync import export upload block store schedule".split(" "));

/** The kind of call that a verb such as `fetch` or `remove` stands for. */
export function plainActionOf(term: string): Action | undefined {
  return PLAIN.get(term);
}

export function isDestroyingVerb(term: string): boolean {
  return PLAIN.get(term) === "delete" || DESTROYING.has(term);
}

/** The kind of call that any known verb asks for. */
export function wishOf(term: string): Wish | undefined {
  return PLAIN.get(term) ?? TELLING.get(term);
}

export function isQuestion([first = ""]: string[]): boolean {
  return QUESTION.test(first);
}

/** Whether a word could open an order, as "close" could and "closed" could not. */
export function isVerb(word: string): boolean {
  const term = termOf(word);
  return isBare(word) && (PLAIN.has(term) || TELLING.has(term) || startsAction(word) || undoneBy(word) !== undefined);
}

export function isDeterminer(word: string): boolean {
  return DETERMINER.test(word);
}

export function isPreposition(word: string): boolean {
  return PREPOSITION.test(word);
}

export function isBare(word: string): boolean {
  return !/(?<!e)ed$|(?<=[aeiouy].*)ing$/.test(word) && !isPlural(word);
}

/** What a verb such as "unpin" takes away. */
function undoneBy(verb: string): string | undefined {
  const base = verb.slice(2);
  return /^un(?!read$)/.test(verb) && (TELLING.has(termOf(base)) || startsAction(base)) ? base : undefined;
}

/** What an order takes back. "Stop watching" is "unwatch", but "stop running jobs" takes nothing back. */
export function takenBackBy(verb: string, words: string[]): string | undefined {
  const next = words[words.indexOf(verb) + 1] ?? "";
  return verb === "stop" && /^(?:watch|follow|shar|block|track)ing$/.test(next) ? next : undoneBy(verb);
}

/** Whether the verb opens the query or ends a few keywords. It does neither in "do not delete" or "undo a delete". */
export function isOrder(words: string[], verb: string): boolean {
  // "Deletion" has the term of "delete", and is a noun.
  if (verb.endsWith("tion")) return false;
  const [first = ""] = afterManner(words);
  const isKeywords = words.length <= 4 && !words.some((word) => isStopWord(word) || /^(?:not?|never)$/.test(word));
  return first === verb || (isKeywords && words.at(-1) === verb && (OFTEN_NOUNS.has(first) || !isVerb(first)));
}

/** The nouns of the first noun phrase, of which the last is what the query is about. */
export function objectOf(words: string[], verb: string | undefined): string[] {
  const nouns: string[] = [];
  for (const [at, word] of words.entries()) {
    // "Scanning" is part of "code scanning alerts", and "assigned" is no part of "issues assigned to me".
    const next = words[at + 1];
    const isLast = next === undefined ? word.endsWith("ed") : isStopWord(next) || QUALIFIERS.has(next);
    const isParticiple = PARTICIPLE.test(word) && (isLast || NAMING.test(word) || isPlural(nouns.at(-1) ?? ""));
    const endsPhrase = PREPOSITION.test(word) || DETERMINER.test(word) || isParticiple;
    if (nouns.length > 0 && endsPhrase) break;
    const isNoun = word !== verb && word !== "details" && !isStopWord(word) && !QUALIFIERS.has(word) && !endsPhrase;
    if (isNoun) nouns.push(word);
  }
  return nouns;
}

export function verbOf(all: string[]): string | undefined {
  const words = afterManner(all);
  const [first = "", second = ""] = words;
  if (QUESTION.test(first)) return undefined;
  const telling = words.filter((word) => !isStopWord(word));
  const plain = telling.find((word) => PLAIN.has(termOf(word)) && (isBare(word) || word === "details"));
  if (first === "new" && isPlural(second)) return undefined;
  if (first === plain) return first;
  if (/^\w+ (?:up|down|out|off|back) (?:a|an|the|my|to)$/.test(words.slice(0, 3).join(" "))) return first;
  if (!isStopWord(first) && !QUALIFIERS.has(first) && isBare(first)) {
    // "Usage this month" only looks like an order.
    const saysWhen = !isVerb(first) && /^(?:that|this)$/.test(second) && QUALIFIERS.has(words[2] ?? "");
    if ((DETERMINER.test(second) && !saysWhen) || undoneBy(first)) return first;
    // "Open tickets" and "deploy keys" are things to list.
    if (isPlural(second) && (OFTEN_NOUNS.has(first) || OFTEN_QUALIFIERS.has(first))) return plain;
    const takesObject =
      /^(?:to|on|for|into|new)$/.test(second) || words.some((word) => /^(?:to|on|into|from)$/.test(word));
    if (isVerb(first) && (takesObject || !(plain || OFTEN_NOUNS.has(first)))) return first;
  }
  // Keywords come in any order: "branch delete".
  const last = telling.at(-1) ?? "";
  const endsInVerb = isBare(last) && !OFTEN_NOUNS.has(last) && TELLING.has(termOf(last));
  // "Squash and merge" has its verb second.
  const joined = second === "and" && isVerb(words[2] ?? "") ? words[2] : undefined;
  return joined ?? plain ?? (endsInVerb && telling.length === words.length ? last : undefined);
}
