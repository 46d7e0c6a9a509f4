import type { Effect } from "../../config/types.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { wordsOf } from "./names.ts";

const set = (words: string): Set<string> => new Set(words.split(/\s+/));

const READ_METHODS = set("GET HEAD OPTIONS QUERY");
const READS = set("get list retrieve fetch read show find search check download view describe return count preview");
const DESTROYS = set(`delete remove revoke destroy purge erase wipe expunge terminate kill prune uninstall truncate
  cancel rotate regenerate kick transfer drop void reset`);
const WRITES = set(`create add send publish unpublish enable disable activate deactivate approve reject subscribe
  unsubscribe rename restart reboot execute submit logout update set edit modify open close push share request connect
  archive unarchive invite start stop pause resume trigger run upload move merge refund post`);
/** As likely to name the thing that is read as the action taken. */
const ALSO_NOUNS = set(`transfer drop void reset update set edit open close push share request connect archive invite
  start stop trigger run upload move merge refund post`);
const NAMES_A_READ = set("status history details detail info log logs summary by");

/** The method's effect, raised when the operation's action is a verb that says worse. */
export function effectOf(operation: Pick<ApiOperation, "method" | "key" | "id" | "summary">): Effect {
  if (operation.method === "DELETE") return "destructive";
  const isRead = READ_METHODS.has(operation.method);
  const verbs = actionVerbs(operation, isRead);
  if (verbs.some((verb) => DESTROYS.has(verb))) return "destructive";
  return isRead && !verbs.some((verb) => WRITES.has(verb)) ? "read" : "write";
}

function actionVerbs({ key, id, summary }: Parameters<typeof effectOf>[0], isRead: boolean): string[] {
  const path = key.replace(/[?#].*/, "").replace(/\/$/, "");
  const segment = path.slice(path.lastIndexOf("/") + 1).replace(/\.(?:json|xml|php|aspx?)$/, "");
  // `chat.delete` and `{name}:cancel` name an action outright.
  const isCall = /[.:]/.test(segment);
  const ending = wordsOf(segment.replace(/\{[^}]*\}/g, "").replace(/^.*[.:]/, ""));
  const [inPath = ""] = ending;
  const idWords = wordsOf(id.replace(/^.*[/.]/, ""));
  const idVerbs = idWords.filter(isVerb);
  const inId = idVerbs.find((word) => !ALSO_NOUNS.has(word)) ?? idVerbs[0] ?? "";
  const [opening = ""] = wordsOf(summary);
  const inSummary = isVerb(opening) ? opening : opening.replace(/s$/, "");
  // `/transfer-settings` is a thing, and `/transfer` an action.
  const isPathAction = isCall || ending.length === 1 || !ALSO_NOUNS.has(inPath);
  if (!isRead) {
    const leads = (verb: string): boolean => !ALSO_NOUNS.has(verb) || !isVerb(inId) || verb === inId;
    return [isPathAction ? inPath : "", inId, leads(inSummary) ? inSummary : ""];
  }

  const isPlain = (verb: string): boolean => isVerb(verb) && !ALSO_NOUNS.has(verb) && !READS.has(verb);
  if (isCall ? isVerb(inPath) : ending.length === 1 && isPlain(inPath)) return [inPath];
  if (READS.has(inId) || READS.has(inSummary)) return [];
  const words = [...idWords, ...ending];
  const isNoun = (verb: string): boolean =>
    words.some((word) => NAMES_A_READ.has(word)) || wordsOf(path).includes(`${verb}s`);
  const isAction = (verb: string): boolean =>
    isPlain(verb) ||
    (!isNoun(verb) &&
      (DESTROYS.has(verb) ? verb === idWords[0] || verb === inPath : verb === inSummary && verb === idWords[0]));
  return [inId, inSummary, ending.length === 1 ? inPath : ""].filter(isAction);
}

function isVerb(word: string): boolean {
  return READS.has(word) || DESTROYS.has(word) || WRITES.has(word);
}
