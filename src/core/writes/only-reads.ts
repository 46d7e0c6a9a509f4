// Whether a call that is guarded as a write only reads. A wrong yes lets a write be sent twice, so any doubt is a no.

import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { bareVerb, mayBeNoun, startsAction, startsRead } from "./verbs.ts";
import { isSwitchWord, MONEY, setOf, singular, TAKES_BACK } from "./words.ts";

const READS = setOf(`search filter count paginate list describe find lookup query get fetch retrieve read show aggregate
  poll scan check msearch mget`);
/** A description may open with any verb, and "Find out how to pay" says nothing of the call. */
const OPENS_A_READ = setOf("search query get retrieve list");
/** Verbs of writing that are too often nouns for the shared lists. */
const MORE_WRITES = setOf("record order reserve consume redeem");
const LEAD_INS = setOf("batch bulk multi post api admin perform do");
/** A query in one of these languages may as well write. */
const LANGUAGES = setOf("sql graphql gql cypher gremlin sparql statement mutation command script");
const NARROWS = setOf("limit offset page cursor filter sort query search size token");

/** `always`, or only when the statement that it is given is one that reads. */
export type ReadsWhen = "always" | "by statement";

/** What is known of a call's purpose. Any of it may be empty. */
export interface Purpose {
  /** The last literal part of its route. */
  ending: string;
  name: string;
  summary: string;
  description: string;
  /** The names of its arguments. */
  fields: string[];
  /** Whether its route names a record, so that an id among `fields` is a value for that record. */
  isAddressed?: boolean;
}

export function readsWhen({ ending, name, summary, description, fields, isAddressed }: Purpose): ReadsWhen | undefined {
  const all = [ending, name, summary, description.replace(/[.\n].*/s, "")].map(fromVerb);
  const [inRoute = [], inName = [], inSummary = [], inDescription = []] = all;
  const inFields = fields.flatMap((field) => wordsOf(field.slice(0, LONGEST_NAME))).map(singular);
  const mentions = (words: string[]): boolean => words.some((word) => LANGUAGES.has(singular(word)));
  const isQuery = all.some((words) => verbOf(words) === "query");
  if (mentions(inRoute) || (isQuery && mentions([...all.flat(), ...inFields]))) return "by statement";

  const isSaid =
    [inName, inSummary].some((words) => READS.has(verbOf(words))) || OPENS_A_READ.has(verbOf(inDescription));
  // A POST to `/filters` adds one, and so may a POST to `/shopping/list`, unless its fields are those of a search.
  const isNoun = inRoute.join() === "list" && inFields.length > 0 && !inFields.some((word) => NARROWS.has(word));
  // `/jobs/status` can set nothing when all that it takes is which job.
  const isOneId = fields.length === 1 && /^(?!stat)(?:\w+,)?(?:uu)?id$/.test(inFields.join());
  const asksHow = inRoute.at(-1) === "status" && isOneId && !isAddressed;
  if (!isSaid && !asksHow && (!READS.has(inRoute[0] ?? "") || isNoun)) return undefined;
  // `/messages/1/read` marks a message as read, and a POST to `/payouts` pays, whatever its summary says.
  const marksRead = /^read(?:,all)?$/.test(inRoute.join()) && !/batch|bulk/i.test(ending);
  if (marksRead || (inRoute.length === 1 && MONEY.has(singular(inRoute[0] ?? "")))) return undefined;
  const opensWithWrite = [inSummary, inDescription].some((words) => writes(verbOf(words)));
  return opensWithWrite || [inRoute, inName].some(namesWrite) || all.some(hidesWrite) ? undefined : "always";
}

/** A text's words, from the place where its verb would be. */
function fromVerb(text: string): string[] {
  const words = wordsOf(text.slice(0, LONGEST_NAME));
  const isLeadIn = (word: string, at: number): boolean =>
    LEAD_INS.has(word) ||
    (/^(?:run|execute)s?$/.test(word) && /^(?:an?,)?(?:query|search)/.test(words.slice(at + 1).join()));
  const start = words.findIndex((word, at) => !isLeadIn(word, at) && !(at > 0 && /^an?$/.test(word)));
  return start === -1 ? words : words.slice(start);
}

function verbOf([first = ""]: string[]): string {
  return READS.has(singular(first)) ? singular(first) : bareVerb(first);
}

function writes(word: string): boolean {
  const isListed = MORE_WRITES.has(word) || TAKES_BACK.has(word) || isSwitchWord(word);
  return isListed || (startsAction(word) && !startsRead(word));
}

/** A name may start with its noun, as `issueSearchIssues` does, and may end in its verb, as `saved_search_create` does. */
function namesWrite(words: string[]): boolean {
  const isThing = (word: string): boolean => mayBeNoun(word) || MORE_WRITES.has(word) || !startsAction(word);
  return words.some((word, at) => writes(word) && !(isThing(word) && (at > 0 || READS.has(words[1] ?? ""))));
}

/** `getOrCreate` goes on to write. "List an item" puts it up for sale, and "Check in" is no check. */
function hidesWrite(words: string[]): boolean {
  const [verb, next = ""] = [verbOf(words), words[1]];
  const isOtherSense = /^(?:list|count|scan)$/.test(verb)
    ? /^an?$/.test(next)
    : verb === "check" && /^(?:in|out|off)$/.test(next);
  return (
    isOtherSense || words.some((word, at) => /^(?:or|and|then)$/.test(word) && writes(bareVerb(words[at + 1] ?? "")))
  );
}
