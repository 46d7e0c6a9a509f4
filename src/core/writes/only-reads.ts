// Whether a call that is guarded as a write only reads. A wrong yes lets a write be sent twice, so any doubt is a no.

import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { ADDS, EDITS, isSwitchWord, MONEY, singular, TAKES_BACK } from "./words.ts";

const set = (words: string): Set<string> => new Set(words.split(/\s+/));

const READS = set(
  "search filter count paginate list describe find lookup query get fetch retrieve read show aggregate",
);
/** A description may open with any verb, and "Find out how to pay" says nothing of the call. */
const OPENS_A_READ = set("search query get retrieve list");
const WRITES = set(`execute run generate mark apply increment decrement register record import trigger assign claim
  acquire reserve allocate consume upsert write merge move copy sync redeem order schedule`);
const NOUNS = set("issue order charge book transfer deposit refund record schedule invite upload block");
const LEAD_INS = set("batch bulk multi post api perform do");
/** A query in one of these languages may as well write. */
const LANGUAGES = set("sql graphql gql cypher gremlin sparql statement mutation command script");

/** What is known of a call's purpose. Any of it may be empty. */
export interface Purpose {
  /** The last literal part of its route. */
  ending: string;
  name: string;
  summary: string;
  description: string;
  /** The names of its arguments. */
  fields: string[];
}

export function onlyReads({ ending, name, summary, description, fields }: Purpose): boolean {
  const [inRoute = [], inName = [], inSummary = [], inDescription = []] = [
    ending,
    name,
    summary,
    description.replace(/[.\n].*/s, ""),
  ].map((text) => withoutLeadIn(wordsOf(text.slice(0, LONGEST_NAME))));
  const all = [inRoute, inName, inSummary, inDescription];
  // `/messages/1/read` marks a message as read, and a POST to `/payouts` pays, whatever its summary says.
  if (inRoute.join() === "read" || (inRoute.length === 1 && MONEY.has(verbOf(inRoute)))) return false;
  const says =
    [inRoute, inName, inSummary].some((words) => READS.has(verbOf(words))) || OPENS_A_READ.has(verbOf(inDescription));
  // The plural is a collection, as in a POST to `/filters`.
  if (!says || (READS.has(verbOf(inRoute)) && !READS.has(inRoute[0] ?? "") && !READS.has(verbOf(inName)))) return false;
  // A name may start with its noun, as `issueSearchIssues` does. Its verb then comes next.
  const verbs = [
    inRoute[0] ?? "",
    NOUNS.has(verbOf(inName)) && READS.has(inName[1] ?? "") ? "" : verbOf(inName),
    verbOf(inSummary),
    verbOf(inDescription),
  ];
  if (verbs.some(writes) || all.some(goesOnToWrite) || all.some(listsOneThing)) return false;
  const words = [...all.flat(), ...fields.flatMap((field) => wordsOf(field.slice(0, LONGEST_NAME)))];
  return !(verbs.includes("query") && words.some((word) => LANGUAGES.has(singular(word))));
}

function withoutLeadIn(words: string[]): string[] {
  const start = words.findIndex((word) => !LEAD_INS.has(word));
  return start === -1 ? words : words.slice(start);
}

function verbOf([first = ""]: string[]): string {
  return singular(first);
}

function writes(word: string): boolean {
  return ADDS.has(word) || EDITS.has(word) || WRITES.has(word) || TAKES_BACK.has(word) || isSwitchWord(word);
}

/** As in `getOrCreate` and "Finds and deletes". */
function goesOnToWrite(words: string[]): boolean {
  return words.some((word, at) => /^(?:or|and|then)$/.test(word) && writes(singular(words[at + 1] ?? "")));
}

/** "List an item" puts it up for sale, and "Count a vote" adds one. */
function listsOneThing(words: string[]): boolean {
  return /^(?:list|count)$/.test(verbOf(words)) && /^an?$/.test(words[1] ?? "");
}
