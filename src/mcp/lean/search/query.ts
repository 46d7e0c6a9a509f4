import { type Action, PHRASES, PLAIN_VERBS, SYNONYMS, TELLING_VERBS } from "./vocabulary.ts";
import { isPlural, isStopWord, termOf, wordsOf } from "./words.ts";

/** What a query asks for. */
export interface Query {
  /** The terms that carry its meaning, in order. A plain one, such as "get", only says what kind of call is wanted. */
  terms: { term: string; word: string; plain: boolean }[];
  /** The kind of call wanted, when the wording tells. */
  action?: Action;
  /** The term that gave the action. */
  verb?: string;
  /** It is about the caller's own things. */
  mine: boolean;
  plural: boolean;
}

const LONGEST_QUERY = 500;
const MOST_TERMS = 16;
const QUESTION = /^(?:what|which|who|when|where|how|is|are|does|do|did|has|have)$/;
const ARTICLE = /^(?:a|an|the|my|our|this|that|some|someone|somebody|all|to|on|for|me|new|it)$/;

const byTerm = (verbs: typeof PLAIN_VERBS): Map<string, Action> =>
  new Map(Object.entries(verbs).flatMap(([action, words]) => words.map((word) => [termOf(word), action as Action])));
const PLAIN = byTerm(PLAIN_VERBS);
const TELLING = byTerm(TELLING_VERBS);
/** As the first of several words these are usually nouns: "commit history". */
const OFTEN_NOUNS = new Set(
  "issue file log commit comment label tag record report charge refund check run test post request star".split(" "),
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

export function isKnownWord(term: string): boolean {
  return PLAIN.has(term) || TELLING.has(term) || RELATED.has(term);
}

/** `respell` gives the word that was meant by a mistyped one. */
export function readQuery(text: string, respell: (word: string) => string): Query {
  const typed = wordsOf(text.slice(0, LONGEST_QUERY)).slice(0, MOST_TERMS * 3);
  const spelt = typed.map((word) => (isStopWord(word) ? word : respell(word))).join(" ");
  const words = PHRASES.reduce((sentence, [phrase, meaning]) => sentence.replace(phrase, meaning), spelt).split(" ");
  const telling = words.filter((word) => word !== "" && !isStopWord(word));
  const verb = verbOf(words, telling);
  const verbTerm = verb && termOf(verb);
  const terms = new Map(telling.map((word) => [termOf(word), word]));
  // In "add a new key", "new" is neither a second verb nor worth searching for.
  if (verb !== "new") terms.delete("new");
  const action = verbTerm ? (PLAIN.get(verbTerm) ?? TELLING.get(verbTerm) ?? guessAction(verbTerm)) : undefined;
  // In "delete a view" and "show returns", the second verb is a noun.
  const reads = action === undefined || action === "get" || action === "list";
  const isPlain = (term: string, word: string): boolean =>
    PLAIN.has(term) && (term === verbTerm || word === "details" || (reads && !isPlural(word)));
  return {
    terms: [...terms].slice(0, MOST_TERMS).map(([term, word]) => ({ term, word, plain: isPlain(term, word) })),
    action: action ?? (QUESTION.test(words[0] ?? "") ? "get" : undefined),
    verb: verbTerm,
    mine: words.some((word) => /^(?:my|mine|me|i|myself)$/.test(word)),
    plural: telling.some((word) => word !== verb && isPlural(word)),
  };
}

/** The action of an unknown verb. One such as "unpin" is a delete, since it takes away what "pin" made. */
function guessAction(term: string): Action {
  return term.startsWith("un") && TELLING.has(term.slice(2)) && !TELLING.has(term) ? "delete" : "other";
}

function verbOf(words: string[], telling: string[]): string | undefined {
  const [first = "", second = ""] = words;
  if (QUESTION.test(first)) return undefined;
  const isCommand = (word: string): boolean => !/(?<!e)ed$|ing$/.test(word) && !isPlural(word);
  const plain = telling.find((word) => PLAIN.has(termOf(word)) && (isCommand(word) || word === "details"));
  if (first === "new" && isPlural(second)) return undefined;
  if (first === plain) return first;
  if (/^\w+ (?:up|down|out|off) (?:a|an|the|my)$/.test(words.slice(0, 3).join(" "))) return first;
  if (!isStopWord(first) && isCommand(first)) {
    if (/^(?:a|an|the|my)$/.test(second) || guessAction(termOf(first)) === "delete") return first;
    // "Open tickets" and "deploy keys" are things to list.
    if (isPlural(second) && (OFTEN_NOUNS.has(first) || OFTEN_QUALIFIERS.has(first))) return plain;
    if (TELLING.has(termOf(first)) && (ARTICLE.test(second) || !(plain || OFTEN_NOUNS.has(first)))) return first;
  }
  // Keywords come in any order: "branch delete".
  const last = telling.at(-1) ?? "";
  const endsInVerb = isCommand(last) && !OFTEN_NOUNS.has(last) && TELLING.has(termOf(last));
  return plain ?? (endsInVerb && telling.length === words.length ? last : undefined);
}
