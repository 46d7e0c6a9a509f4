import { afterManner, isSureVerb, isVerb, setOf, startsAction } from "../../core/writes/verbs.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { afterMethod, functionName, ownId, segmentsOf } from "./action.ts";
import { openingOf } from "./opening.ts";

/** A verb after one of these names a setting or a state, as in `auto_delete`. */
const BEFORE_A_NOUN = setOf("auto automatic on after before can is allow pending scheduled last");
/** A verb before one of these names a kind of record, as in `cancel-reasons`. */
const AFTER_A_NOUN = setOf("requests reason reasons markers protection eligibility candidates fee fees status preview");
/** The words with which Django REST framework and Rails end an id. */
const ENDS_AN_ID = setOf("list retrieve read get index show create update");

/** The places where an operation may name its action. A verb is `""` where the place has none. */
export interface Clues {
  /** The words that end the path, from where the verb would be. */
  ending: string[];
  /** The last segment of the path that is not a parameter, as written. */
  segment: string;
  pathWords: string[];
  /** The verbs that the path uses as part of a noun. */
  nouns: string[];
  idWords: string[];
  /** The surest verb in the operationId. */
  inId: string;
  /** The id's verb only repeats the method, as in `users_create` and `postUsers`, so it may not be what happens. */
  isIdGenerated: boolean;
  inSummary: string;
  inDescription: string;
}

export function cluesOf(operation: ApiOperation): Clues {
  const { key, method, summary, description } = operation;
  const segments = segmentsOf(key).map((each) => each.replace(/\{[^}]*\}/g, ""));
  const segment = segments.at(-1) ?? "";
  const pathWords = segments.flatMap(wordsOf);
  const idWords = afterManner(wordsOf(ownId(operation).replace(/^.*[/.]/, "")));
  const [first = ""] = idWords;
  const last = idWords.at(-1) ?? "";
  const isPathThenVerb = !pathWords.includes(last) && idWords.slice(0, -1).every((word) => pathWords.includes(word));
  const endsInVerb = idWords.length > 1 && ENDS_AN_ID.has(last) && (!isVerb(first) || isPathThenVerb);
  // A Python function's name starts with its verb, or has none.
  const isNounPhrase = method === "GET" && functionName(operation) !== undefined && !isVerb(first);
  const inDescription = verbOf(description);
  return {
    ending: afterManner(wordsOf(segment.replace(/^.*[.:]/, ""))),
    segment,
    pathWords,
    nouns: segments.flatMap((each) => verbsAsNouns(wordsOf(each))),
    idWords,
    inId: isNounPhrase ? "" : endsInVerb ? last : (idWords.find(isSureVerb) ?? idWords.find(isVerb) ?? ""),
    isIdGenerated: endsInVerb || (first === method.toLowerCase() && afterMethod(operation) === undefined),
    inSummary: summary ? verbOf(summary) : inDescription,
    inDescription,
  };
}

export function verbsAsNouns(words: string[]): string[] {
  return words.filter(
    (word, index) =>
      isVerb(word) && (BEFORE_A_NOUN.has(words[index - 1] ?? "") || AFTER_A_NOUN.has(words[index + 1] ?? "")),
  );
}

function verbOf(text: string): string {
  const [verb = "", next = "", third = ""] = openingOf(text);
  // "Kicks off" and "Drop in" are other verbs, and "Empty if none" and "Delete protection is on" start with none.
  return startsAction(verb) && !/^(?:off|in|if|when|is|are)$/.test(next) && !/^(?:is|are)$/.test(third) ? verb : "";
}
