import {
  isBare,
  isDestroyingVerb,
  isOrder,
  isQuestion,
  objectOf,
  plainActionOf,
  takenBackBy,
  verbOf,
  wishOf,
} from "./grammar.ts";
import { PHRASES } from "./phrases.ts";
import { type Marks, type Target, targetOf } from "./target.ts";
import { QUALIFIERS, SYNONYMS, type Wish } from "./vocabulary.ts";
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
  /** What that order is aimed at. */
  target?: Target;
  /** It is about the caller's own things. */
  mine: boolean;
  /** It asks who. */
  isAboutPeople: boolean;
  /** Its object is several things. */
  plural: boolean;
  /** It says "all", "every" or the like. */
  isAboutAll: boolean;
  /** Its object is one thing in particular, as in "show this order". */
  isDefinite: boolean;
}

/** What a set of tools makes of a query's words. */
interface Speller {
  knows(word: string): boolean;
  /** The word that was meant by a mistyped one. */
  respell(word: string): string;
}

const LONGEST_QUERY = 500;
const MOST_TERMS = 16;
const MANY = /^(?:all|every|everyone|everything|each|who|which|history)$/;

/** Such as `web1`, `notes/a.md`, `#general` and anything in quotes. */
const VALUE = /(?<!\S)(?:["“'‘`][^"”'’`]+["”'’`]|[#@]\S+|\S*(?:[a-z]-?\d|\w[./:]\w)\S*)/gi;
const IDENTIFIER = /\b[a-z]+(?:_[a-z\d]+|[A-Z][a-z\d]*)+\b/g;
/** A person who is put into something or taken out of it. */
const SOMEONE =
  /(?<=^(?:[Aa]dd|[Ii]nvite|[Rr]emove|[Kk]ick|[Dd]rop) )(?:[A-Z][a-z]+|@\w+|him|her|me|myself)(?= (?:to|from|out of|off) )/;
const AS_TYPED: Speller = { knows: () => true, respell: (word) => word };

const RELATED = new Map<string, string[]>();
for (const group of SYNONYMS.map((words) => words.map(termOf))) {
  for (const term of group) RELATED.set(term, [...(RELATED.get(term) ?? []), ...group]);
}

export function synonymsOf(term: string): string[] {
  return RELATED.get(term) ?? [];
}

export function isKnownWord(term: string): boolean {
  return wishOf(term) !== undefined || RELATED.has(term);
}

/** The nouns of what a query is about. */
export function nounsIn(text: string): string[] {
  const words = plainWords(text, AS_TYPED);
  return objectOf(words, verbOf(words));
}

export function readQuery(text: string, speller: Speller): Query {
  const words = plainWords(text, speller);
  const marks = marksIn(text.slice(0, LONGEST_QUERY), speller);
  const verb = verbOf(words);
  const verbTerm = verb && termOf(verb);
  const undone = verb && takenBackBy(verb, words);
  const known = verbTerm && (wishOf(verbTerm) ?? "other");
  // Whatever is done to "a new" thing makes it.
  const wish = known === "other" && words.includes("new") ? "create" : known || undefined;
  const action = undone && (wish === "other" || wish === "stop") ? "delete" : wish;
  const object = objectOf(words, verb);
  const head = object.findLast((word) => !marks.names.includes(word)) ?? object.at(-1);
  // In "delete a view" and "show returns", the second verb is a noun.
  const reads = action === undefined || action === "get" || action === "list";
  const roleOf = (word: string): Role => {
    if (plainActionOf(termOf(word)) && (word === verb || word === "details" || (reads && isBare(word)))) return "plain";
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
    action: action ?? (isQuestion(words) ? "get" : undefined),
    command,
    destroys: command !== undefined && isDestroyingVerb(command),
    undoes: undone ? termOf(undone) : undefined,
    target: verb && command ? targetOf(words, verb, marks) : undefined,
    mine: words.some((word) => /^(?:my|mine|me|i|myself)$/.test(word)),
    isAboutPeople: words[0] === "who",
    plural: isPlural(head ?? "") || words.some((word) => MANY.test(word)),
    isAboutAll: words.some((word) => /^(?:all|every|several|multiple|many)$/.test(word)),
    isDefinite: words.some((word) => /^(?:a|an|the|this|one|details|my)$/.test(word)),
  };
}

function marksIn(prose: string, speller: Speller): Marks {
  return {
    names: namesIn(prose, speller),
    possessives: wordsOf(prose.match(/\w+(?:['’]s\b|(?<=s)['’](?= ))/g)?.join(" ") ?? ""),
    identifiers: (prose.match(IDENTIFIER) ?? []).map(wordsOf),
  };
}

/** A name is a value, or an unknown word with a capital inside a sentence. */
function namesIn(prose: string, speller: Speller): string[] {
  const values = wordsOf(prose.match(VALUE)?.join(" ") ?? "");
  const others = wordsOf(prose.replace(VALUE, " "));
  const unknown = capitalisedIn(prose).filter((word) => !speller.knows(word));
  return [...values.filter((word) => !others.includes(word)), ...unknown];
}

function capitalisedIn(prose: string): string[] {
  return wordsOf(prose.match(/(?<= )[A-Z][a-z]+\b/g)?.join(" ") ?? "");
}

/** A query's words, without its values, and with each idiom as the plain words that it means. */
function plainWords(text: string, speller: Speller): string[] {
  const prose = text.slice(0, LONGEST_QUERY).replace(/\bhttps?:\/\/\S+|\S+@\S+\.\w+/g, " ");
  // A word with a capital inside a sentence is a name, which no known word would be a correction of.
  const names = new Set([...capitalisedIn(prose), ...namesIn(prose, speller)]);
  const withPeople = prose.replace(SOMEONE, (word) =>
    /^[A-Z]/.test(word) && speller.knows(word.toLowerCase()) ? word : "a user",
  );
  const typed = wordsOf(withPeople.replace(/n['’]t\b/g, " not")).slice(0, MOST_TERMS * 3);
  const spelt = typed.map((word) =>
    isStopWord(word) || names.has(word) || QUALIFIERS.has(word) ? word : speller.respell(word),
  );
  return PHRASES.reduce((sentence, [phrase, meaning]) => sentence.replace(phrase, meaning), spelt.join(" "))
    .split(" ")
    .filter(Boolean);
}
