// Reads what an order is aimed at. "Remove the label from a pod" is aimed at the label, and leaves the pod.

import { isDeterminer, isPreposition, objectOf } from "./grammar.ts";
import { QUALIFIERS } from "./vocabulary.ts";
import { isPlural, isStopWord, termOf } from "./words.ts";

export interface Target {
  /** The term of the head of the verb's direct object. "Delete everything in a folder" has none. */
  thing?: string;
  /** That object's terms, where it looks like a field's name, as in "remove has_wiki from a repository". */
  field?: string;
  /** That object is only a name, as in "forget Al". */
  isNamed: boolean;
  /** That object is several things. */
  isMany: boolean;
  /** The terms of what it is to be taken from. */
  source: string[];
  /** The terms of what it belongs to or is in, as the pod in "the pod's label" and "the label on a pod". */
  owners: string[];
  /** The verb is followed by a direction, as in "drop a reminder to the owner" and "drop a pet off". */
  isDirected: boolean;
}

const WITHIN = /^(?:of|on|in|for)$/;
const DIRECTION = /^(?:to|into|onto|off|at|by|down|back|over|for|with)$/;

/** What a query's capitals and punctuation say of its words. */
export interface Marks {
  /** Those that only say which record is meant, as the last of "delete container web1" does. */
  names: string[];
  possessives: string[];
  /** The words of each one that is written like `has_wiki` or `hasWiki`. */
  identifiers: string[][];
}

export function targetOf(words: string[], verb: string, marks?: Marks): Target {
  // Keywords may have their verb last.
  const rest = words.at(-1) === verb ? words.slice(0, -1) : words.slice(words.indexOf(verb) + 1);
  const end = rest.findIndex((word, at) => isPreposition(word) && !leadsIn(word, rest[at - 1]));
  const direct = directObject(end === -1 ? rest : rest.slice(0, end + 1));
  const noun = direct.findLast((word) => !marks?.names.includes(word));
  // Whatever follows "the customer's", it is not the customer.
  const thing = noun && marks?.possessives.includes(noun) ? rest[rest.indexOf(noun) + 1] : noun;
  // With no object, whatever the query goes on to name is a place: "delete what is in the folder".
  const from = direct.length === 0 ? end : rest.indexOf("from");
  const within = rest.flatMap((word, at) => (WITHIN.test(word) ? objectOf(rest.slice(at), undefined) : []));
  return {
    thing: thing && termOf(thing),
    field: marks && fieldIn(rest, marks)?.map(termOf).join(" "),
    isNamed: direct.length > 0 && thing === undefined,
    isMany: isPlural(thing ?? ""),
    source: from === -1 ? [] : objectOf(rest.slice(from), undefined).map(termOf),
    owners: [...(marks?.possessives ?? []), ...within].map(termOf),
    isDirected: rest.some((word) => DIRECTION.test(word)),
  };
}

/** An identifier that is the whole object, and belongs to something. In "delete the test_data volume" it is a name. */
function fieldIn(rest: string[], { identifiers, possessives }: Marks): string[] | undefined {
  return identifiers.find((words) => {
    const start = rest.findIndex((_, at) => words.every((word, index) => rest[at + index] === word));
    if (start === -1) return false;
    const next = rest[start + words.length];
    const isPlaced = next === "from" || WITHIN.test(next ?? "");
    if (possessives.includes(rest[start - 1] ?? "")) return next === undefined || isPlaced;
    return isPlaced && rest.slice(0, start).every(isDeterminer);
  });
}

/** Whether a preposition comes before the object and starts no other phrase, as both do in "clear out all of the logs". */
function leadsIn(word: string, previous = ""): boolean {
  if (word === "of") return /^(?:all|one|some|any|each|both|two|three|most)$/.test(previous);
  return /^(?:one)?$/.test(previous) && /^(?:out|off)$/.test(word);
}

/** A word that looks like a participle is the object itself in "delete the branding" and "remove budget alerting". */
function directObject(words: string[]): string[] {
  const nouns = objectOf(words, undefined);
  const telling = words.filter((word) => !isStopWord(word) && !QUALIFIERS.has(word));
  const next = telling[nouns.length] ?? "";
  if (nouns.length === 0) return telling;
  return next.endsWith("ing") && !isPlural(nouns.at(-1) ?? "") ? [...nouns, next] : nouns;
}
