import { DESTROYS, isSureVerb, isVerb, READS, respelled, startsAction } from "../../core/writes/verbs.ts";
import { setOf } from "../../core/writes/words.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { afterMethod, functionName, ownId, segmentsOf } from "./action.ts";
import { openingOf, sentencesOf } from "./opening.ts";

/** A verb after one of these names a setting or a state, as in `auto_delete`. */
const BEFORE_A_NOUN = setOf("auto automatic on after before can is allow pending scheduled last");
/** A verb before one of these names a kind of record, as in `cancel-reasons`. */
const AFTER_A_NOUN = setOf("requests reason reasons markers protection eligibility candidates fee fees status preview");
/** The words with which Django REST framework and Rails end an id. */
const ENDS_AN_ID = setOf("list retrieve read get index show create update");
/** A word before one of these is a verb, and this starts its object. */
const STARTS_AN_OBJECT = setOf("a an the this all every everything your");

/** The places where an operation may name its action. A verb is `""` where the place has none. */
export interface Clues {
  /** The words that end the path, from where the verb would be. */
  ending: string[];
  /** The last segment of the path as written, or `""` when that is a parameter. */
  segment: string;
  /** The verb in `/orders/delete/{id}`. Others do not count there, since `/purge/{id}` may be one of many purges. */
  beforeParameter: string;
  pathWords: string[];
  /** The verbs that the path uses as part of a noun. */
  nouns: string[];
  idWords: string[];
  /** The surest verb in the operationId. */
  inId: string;
  /** The id's verb only repeats the method, as in `users_create` and `postUsers`, so it may not be what happens. */
  isIdGenerated: boolean;
  /** The first clause of the summary, or of the description when there is no summary. */
  opening: string[];
  inSummary: string;
  inDescription: string;
}

export function cluesOf(operation: ApiOperation): Clues {
  const { key, method, summary, description } = operation;
  const segments = segmentsOf(key).map((each) => each.replace(/\{[^}]*\}/g, ""));
  const segment = segments.at(-1) ?? "";
  const pathWords = segments.flatMap(wordsOf);
  const idWords = respelled(wordsOf(ownId(operation).replace(/^.*[/.]/, "")));
  const [first = ""] = idWords;
  const last = idWords.at(-1) ?? "";
  const isPathThenVerb = !pathWords.includes(last) && idWords.slice(0, -1).every((word) => pathWords.includes(word));
  const endsInVerb = idWords.length > 1 && ENDS_AN_ID.has(last) && (!isVerb(first) || isPathThenVerb);
  // A Python function's name starts with its verb, or has none.
  const isNounPhrase = method === "GET" && functionName(operation) !== undefined && !isVerb(first);
  const lastNamed = respelled(wordsOf(segments.findLast(Boolean) ?? "")).join(" ");
  // A GET's later sentences are often advice, such as "Remove the filter to see them all".
  const described = clauseOf(method === "GET" ? description : sentencesOf(description).join(" "), operation);
  const opening = summary ? clauseOf(summary, operation) : described;
  return {
    ending: respelled(wordsOf(segment.replace(/^.*[.:]/, ""))),
    segment,
    beforeParameter: segment === "" && /^(?:delete|remove|destroy)$/.test(lastNamed) ? lastNamed : "",
    pathWords,
    nouns: [
      ...segments.map(wordsOf).flatMap((words) => [words, respelled(words)].flatMap(verbsAsNouns)),
      ...(asksAfterJob(method, segments, opening) ? pathWords.slice(0, -1).filter(isVerb) : []),
    ],
    idWords,
    inId: isNounPhrase ? "" : endsInVerb ? last : (idWords.find(isSureVerb) ?? idWords.find(isVerb) ?? ""),
    isIdGenerated: endsInVerb || (first === method.toLowerCase() && afterMethod(operation) === undefined),
    opening,
    inSummary: verbOf(opening),
    inDescription: verbOf(described),
  };
}

export function verbsAsNouns(words: string[]): string[] {
  return words.filter(
    (word, index) =>
      isVerb(word) && (BEFORE_A_NOUN.has(words[index - 1] ?? "") || AFTER_A_NOUN.has(words[index + 1] ?? "")),
  );
}

/** Whether grammar shows a clause's first word to be a verb, as it does in "Pay an invoice" and not in "Pay stub". */
export function hasObject(clause: string[]): boolean {
  return STARTS_AN_OBJECT.has(clause[1] ?? "");
}

/** Whether the call asks how an action is going, so that the verb earlier in its path names that job. */
function asksAfterJob(method: string, segments: string[], opening: string[]): boolean {
  if (!/^(?:status|progress|check|poll)$/.test(segments.findLast(Boolean) ?? "")) return false;
  if (READS.has(opening[0] ?? "")) return opening.some((word) => /^(?:status|progress)$/.test(word));
  // The parameter in `/purge/{id}/status` picks a purge, whereas `/delete/status/{id}` deletes a status.
  return method === "GET" && segments.at(-2) === "" && !hasObject(opening);
}

/** A text's first clause. A Go comment has the function's name before the verb: "Tidy deletes all records". */
function clauseOf(text: string, { id, key, method }: ApiOperation): string[] {
  const [, name = "", rest = ""] = /^(\w+) ([a-z]+s .*|[a-z]+ly [a-z]+s .*)/.exec(text) ?? [];
  const ownNames = [id.replace(/^.*[_./]/, ""), segmentsOf(key).at(-1) ?? ""];
  const afterName = ownNames.some((own) => own.toLowerCase() === name.toLowerCase()) ? openingOf(rest) : [];
  const [verb = ""] = afterName;
  // "Bank transfers overview" has the same form, so a word that could be a plural noun needs an object.
  const isVerbHere = hasObject(afterName) || (isSureVerb(verb) && method !== "GET");
  return DESTROYS.has(verb) && isVerbHere ? afterName : respelled(openingOf(text));
}

function verbOf([verb = "", next = "", third = ""]: string[]): string {
  // "Kicks off" and "Drop in" are other verbs, and "Empty if none" and "Delete protection is on" start with none.
  return startsAction(verb) && !/^(?:off|in|if|when|is|are)$/.test(next) && !/^(?:is|are)$/.test(third) ? verb : "";
}
