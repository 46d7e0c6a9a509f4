import type { Effect } from "../../core/config/types.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";

const set = (words: string): Set<string> => new Set(words.split(/\s+/));

const READ_METHODS = set("GET HEAD OPTIONS QUERY");
const READS = set("get list retrieve fetch read show find search check download view describe return count preview");
const DESTROYS = set(`delete remove revoke destroy purge erase wipe expunge terminate kill prune uninstall truncate
  cancel rotate regenerate kick transfer drop void reset`);
const WRITES = set(`create add send publish unpublish enable disable activate deactivate approve reject subscribe
  unsubscribe rename restart reboot execute submit logout update set edit modify open close push share request connect
  archive unarchive invite start stop pause resume trigger run upload move merge refund post exchange completed failed`);
/** Words that name the thing being read as often as they name an action. */
const ALSO_NOUNS = set(`transfer drop void reset update set edit open close push share request connect archive invite
  start stop trigger run upload move merge refund post exchange completed failed`);
const NAMES_A_READ = set("status history details detail info log logs summary by");

/** The places where an operation may name its action. */
interface Clues {
  /** The words that end the path. */
  ending: string[];
  /** The path names an action outright, as `/chat.delete`, `/{name}:cancel` and `/removeItem` do. */
  isCall: boolean;
  pathWords: string[];
  idWords: string[];
  /** The surest verb in the operationId. */
  inId: string;
  /** The first word of the summary, as a bare verb. */
  inSummary: string;
}

/** The method's effect, raised when the operation's action is a verb that says worse. */
export function effectOf(operation: ApiOperation): Effect {
  if (operation.method === "DELETE") return "destructive";
  const isRead = READ_METHODS.has(operation.method);
  const actions = (isRead ? actionsOfRead : actionsOfWrite)(cluesOf(operation));
  if (actions.some((verb) => DESTROYS.has(verb))) return "destructive";
  return isRead && !actions.some((verb) => WRITES.has(verb)) ? "read" : "write";
}

function cluesOf({ key, id, summary, description }: ApiOperation): Clues {
  const path = key.replace(/[?#].*/, "").replace(/\/$/, "");
  const segment = path.replace(/^.*\/|\{[^}]*\}|\.(?:json|xml|php|aspx?)$/g, "");
  const idWords = wordsOf(id.replace(/^.*[/.]/, ""));
  const [opening = "", next] = wordsOf((summary || description).slice(0, 50));
  return {
    ending: wordsOf(segment.replace(/^.*[.:]/, "")),
    isCall: /[.:]/.test(segment) || (/^[a-z]+[A-Z]/.test(segment) && isSureVerb(wordsOf(segment)[0] ?? "")),
    pathWords: wordsOf(path),
    idWords,
    inId: idWords.find(isSureVerb) ?? idWords.find(isVerb) ?? "",
    // "Kicks off" and "Drop off" are other verbs.
    inSummary: next === "off" ? "" : isVerb(opening) ? opening : opening.replace(/s$/, ""),
  };
}

function actionsOfWrite({ ending, isCall, inId, inSummary }: Clues): string[] {
  const [inPath = ""] = ending;
  return [
    inId,
    // `/transfer` is an action, and `/transfer-settings` a thing.
    isCall || ending.length === 1 || isSureVerb(inPath) ? inPath : "",
    isSureVerb(inSummary) || inId === "" ? inSummary : "",
  ];
}

/** A GET is taken to be a read, so a word that can also be a noun counts only where it must be the verb. */
function actionsOfRead({ ending, isCall, pathWords, idWords, inId, inSummary }: Clues): string[] {
  const [inPath = ""] = isCall || ending.length === 1 ? ending : [];
  if (isCall && ending.some(isVerb)) return [ending.find(isVerb) ?? ""];
  if (isSureVerb(inPath)) return [inPath];
  if (READS.has(inId) || READS.has(inSummary)) return [];
  if (isCall && isVerb(inSummary)) return [inSummary];
  const isAboutSomething = [...idWords, ...ending].some((word) => NAMES_A_READ.has(word));
  const leads = (verb: string): boolean =>
    DESTROYS.has(verb) ? verb === idWords[0] || verb === inPath : verb === idWords[0] && verb === inSummary;
  return [inId, inSummary, inPath].filter(
    (verb) => isSureVerb(verb) || (leads(verb) && !isAboutSomething && !pathWords.includes(`${verb}s`)),
  );
}

function isVerb(word: string): boolean {
  return READS.has(word) || DESTROYS.has(word) || WRITES.has(word);
}

function isSureVerb(word: string): boolean {
  return isVerb(word) && !ALSO_NOUNS.has(word);
}
