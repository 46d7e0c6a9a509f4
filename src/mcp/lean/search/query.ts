import { afterManner, startsAction } from "../../../core/writes/verbs.ts";
import { PHRASES } from "./phrases.ts";
import {
  type Action,
  DESTROYING_VERBS,
  PLAIN_VERBS,
  QUALIFIERS,
  SYNONYMS,
  TELLING_VERBS,
  type Wish,
} from "./vocabulary.ts";
import { isPlural, isStopWord, termOf, wordsOf } from "./words.ts";

/**
 * A word's part in a query. In "add the urgent label to an old issue", "add" is `plain`, since it only says what kind
 * of call is wanted, "label" is the `head` of its object and "urgent" another `noun` there, "old" is a `qualifier`, and
 * "issue" is an `aside`. A `verb` has a meaning of its own, as "merge" does.
 */
export type Role = "plain" | "verb" | "head" | "noun" | "aside" | "qualifier";

/** What a query asks for. */
export interface Query {
  /** The terms that carry its meaning, in order. */
  terms: { term: string; word: string; role: Role }[];
  /** The kind of call wanted, when the wording tells. */
  action?: Wish;
  /** The verb's term, where the query is surely an order to do that. */
  command?: string;
  /** That order is to destroy something, in whatever way. */
  destroys: boolean;
  /** What that order takes back: `pin`, for "unpin". */
  undoes?: string;
  /** It is about the caller's own things. */
  mine: boolean;
  /** It asks who. */
  isAboutPeople: boolean;
  /** Its object is several things. */
  plural: boolean;
  /** Its object is one thing in particular, as in "show this order". */
  isDefinite: boolean;
}

const LONGEST_QUERY = 500;
const MOST_TERMS = 16;
const QUESTION = /^(?:what|which|who|when|where|why|how|is|are|was|were|am|does|do|did|has|have|any|anything)$/;
const DETERMINER =
  /^(?:a|an|the|my|our|this|that|these|those|some|someone|somebody|all|every|each|me|it|them|him|her|their|his)$/;
/** These end a query's object. */
const PREPOSITION =
  /^(?:of|to|in|on|at|by|for|from|with|without|into|onto|about|as|off|out|between|under|across|when|that|which|who|where|is|are|was|were|do|does|did|has|have|can|i|we|and|or)$/;

const PARTICIPLE = /(?<=...)(?:(?<!e)ed|(?<!sett|bill|meet|book|record|list|mapp|rat)ing)$|^(?:ran|sent|made|paid)$/;
const MANY = /^(?:all|every|everyone|everything|each|who|which|history)$/;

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

const RELATED = new Map<string, string[]>();
for (const group of SYNONYMS.map((words) => words.map(termOf))) {
  for (const term of group) RELATED.set(term, [...(RELATED.get(term) ?? []), ...group]);
}

export function synonymsOf(term: string): string[] {
  return RELATED.get(term) ?? [];
}

/** The kind of call that a verb such as `fetch` or `remove` stands for. */
export function plainActionOf(term: string): Action | undefined {
  return PLAIN.get(term);
}

export function isDestroyingVerb(term: string): boolean {
  return PLAIN.get(term) === "delete" || DESTROYING.has(term);
}

export function isKnownWord(term: string): boolean {
  return PLAIN.has(term) || TELLING.has(term) || RELATED.has(term);
}

/** Whether a word could open an order, as "close" could and "closed" could not. */
export function isVerb(word: string): boolean {
  const term = termOf(word);
  return isBare(word) && (PLAIN.has(term) || TELLING.has(term) || startsAction(word) || undoneBy(word) !== undefined);
}

export function isDeterminer(word: string): boolean {
  return DETERMINER.test(word);
}

/** The nouns of what a query is about. */
export function nounsIn(text: string): string[] {
  const words = plainWords(text, (word) => word);
  return objectOf(words, verbOf(words));
}

/** `respell` gives the word that was meant by a mistyped one. */
export function readQuery(text: string, respell: (word: string) => string): Query {
  const words = plainWords(text, respell);
  const verb = verbOf(words);
  const verbTerm = verb && termOf(verb);
  const undone = verb && (verb === "stop" ? gerundAfter(words) : undoneBy(verb));
  const known = verbTerm && (PLAIN.get(verbTerm) ?? TELLING.get(verbTerm) ?? "other");
  // Whatever is done to "a new" thing makes it.
  const wish = known === "other" && words.includes("new") ? "create" : known || undefined;
  const action = undone && (wish === "other" || wish === "stop") ? "delete" : wish;
  const object = objectOf(words, verb);
  const head = object.at(-1);
  // In "delete a view" and "show returns", the second verb is a noun.
  const reads = action === undefined || action === "get" || action === "list";
  const roleOf = (word: string): Role => {
    if (PLAIN.has(termOf(word)) && (word === verb || word === "details" || (reads && isBare(word)))) return "plain";
    if (word === verb) return "verb";
    if (QUALIFIERS.has(word)) return "qualifier";
    return word === head ? "head" : object.includes(word) ? "noun" : "aside";
  };
  // In "add a new key", "new" is neither a second verb nor worth searching for.
  const telling = words.filter((word) => !isStopWord(word) && (word !== "new" || verb === "new"));
  const terms = new Map(telling.toReversed().map((word) => [termOf(word), word]));
  const command = verb && isOrder(words, verb) ? verbTerm : undefined;
  return {
    terms: [...new Set(telling.map(termOf))]
      .slice(0, MOST_TERMS)
      .map((term) => ({ term, word: terms.get(term) ?? term, role: roleOf(terms.get(term) ?? term) })),
    action: action ?? (QUESTION.test(words[0] ?? "") ? "get" : undefined),
    command,
    destroys: command !== undefined && isDestroyingVerb(command),
    undoes: undone ? termOf(undone) : undefined,
    mine: words.some((word) => /^(?:my|mine|me|i|myself)$/.test(word)),
    isAboutPeople: /^who\b/.test(words[0] ?? ""),
    plural: isPlural(head ?? "") || words.some((word) => MANY.test(word)),
    isDefinite: words.some((word) => /^(?:a|an|the|this|one|details|my)$/.test(word)),
  };
}

/** A query's words, without its values, and with each idiom as the plain words that it means. */
function plainWords(text: string, respell: (word: string) => string): string[] {
  const prose = text.slice(0, LONGEST_QUERY).replace(/\bhttps?:\/\/\S+|\S+@\S+\.\w+/g, " ");
  // A word with a capital inside a sentence is a name, which no known word would be a correction of.
  const names = new Set(wordsOf(prose.match(/(?<= )[A-Z][a-z]+\b/g)?.join(" ") ?? ""));
  const typed = wordsOf(prose.replace(/n['’]t\b/g, " not")).slice(0, MOST_TERMS * 3);
  const spelt = typed.map((word) =>
    isStopWord(word) || names.has(word) || QUALIFIERS.has(word) ? word : respell(word),
  );
  return PHRASES.reduce((sentence, [phrase, meaning]) => sentence.replace(phrase, meaning), spelt.join(" "))
    .split(" ")
    .filter(Boolean);
}

function isBare(word: string): boolean {
  return !/(?<!e)ed$|(?<=[aeiouy].*)ing$/.test(word) && !isPlural(word);
}

/** What a verb such as "unpin" takes away. */
function undoneBy(verb: string): string | undefined {
  const base = verb.slice(2);
  return /^un(?!read$)/.test(verb) && (TELLING.has(termOf(base)) || startsAction(base)) ? base : undefined;
}

/** "Stop watching" is "unwatch". */
function gerundAfter(words: string[]): string | undefined {
  return [words[words.indexOf("stop") + 1]].find((word) => word?.endsWith("ing"));
}

/** Whether the verb opens the query or ends a few keywords. It does neither in "do not delete" or "undo a delete". */
function isOrder(words: string[], verb: string): boolean {
  // "Deletion" has the term of "delete", and is a noun.
  if (verb.endsWith("tion")) return false;
  const [first = ""] = afterManner(words);
  const isKeywords = words.length <= 4 && !words.some((word) => isStopWord(word) || /^(?:not?|never)$/.test(word));
  return first === verb || (isKeywords && words.at(-1) === verb && (OFTEN_NOUNS.has(first) || !isVerb(first)));
}

/** The nouns of the first noun phrase, of which the last is what the query is about. */
function objectOf(words: string[], verb: string | undefined): string[] {
  const nouns: string[] = [];
  for (const [at, word] of words.entries()) {
    // "Scanning" is part of "code scanning alerts", and "assigned" is no part of "issues assigned to me".
    const next = words[at + 1];
    const isParticiple = PARTICIPLE.test(word) && (next === undefined ? word.endsWith("ed") : isStopWord(next));
    const endsPhrase = PREPOSITION.test(word) || DETERMINER.test(word) || isParticiple;
    if (nouns.length > 0 && endsPhrase) break;
    const isNoun = word !== verb && word !== "details" && !isStopWord(word) && !QUALIFIERS.has(word) && !endsPhrase;
    if (isNoun) nouns.push(word);
  }
  return nouns;
}

function verbOf(all: string[]): string | undefined {
  const words = afterManner(all);
  const [first = "", second = ""] = words;
  if (QUESTION.test(first)) return undefined;
  const telling = words.filter((word) => !isStopWord(word));
  const plain = telling.find((word) => PLAIN.has(termOf(word)) && (isBare(word) || word === "details"));
  if (first === "new" && isPlural(second)) return undefined;
  if (first === plain) return first;
  if (/^\w+ (?:up|down|out|off|back) (?:a|an|the|my|to)$/.test(words.slice(0, 3).join(" "))) return first;
  if (!isStopWord(first) && !QUALIFIERS.has(first) && isBare(first)) {
    if (
      (DETERMINER.test(second) &&
        (isVerb(first) || !/^(?:that|this)$/.test(second) || !QUALIFIERS.has(words[2] ?? ""))) ||
      undoneBy(first)
    )
      return first;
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
