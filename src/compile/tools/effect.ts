import type { Effect } from "../../core/config/types.ts";
import {
  DESTROYS,
  destroysByNoun,
  isCommand,
  isPlainCommand,
  isSureVerb,
  isVerb,
  READS,
  respelled,
  secondVerb,
  startsAction,
  startsRead,
} from "../../core/writes/verbs.ts";
import { ADDS, DESCRIBES, EDITS, endsInRead, setOf, singular } from "../../core/writes/words.ts";
import { descriptionLine } from "../../lib/schema/publish-text.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { References } from "../openapi/references.ts";
import { afterMethod, selectedAction } from "./action.ts";
import { type Clues, cluesOf, hasObject, verbsAsNouns } from "./clues.ts";
import { openingOf, sentencesOf } from "./opening.ts";

const READ_METHODS = setOf("GET HEAD OPTIONS QUERY");
const NAMES_A_READ = setOf("status history details detail info log logs summary by");
/** Things that are about an action, so that `transfer-settings` is not one. */
const ABOUT_AN_ACTION = setOf(`setting option config configuration policy rule schedule request reason marker form link
  url page template limit state result report job task date time type method code recipient reversal intent off`);
/** The verb of an action that is written as one word, such as `deleteuser`, and not the start of `deleted`. */
const RUNS_ON = /^(?:delete|remove|revoke|destroy|purge|create|update|send)(?=[a-z]{4})(?!ing)/i;
/** Only a sentence about the call itself counts. "Deleting it later cannot be undone" is about another. */
const IS_FINAL =
  /(?:^|[.!:;] |\bthat |\(|, and )(?:(?:this(?: (?:action|operation|call|request|process|step))?|the (?:action|operation)|it) )?(?:(?:is (?:an? )?)?(?:permanent and )?(?:irreversible|not reversible)|(?:is permanent and )?(?:cannot|can not|can['’]t) be (?:undone|reversed|reverted))\b/i;
const DELETES_FOR_GOOD = /^\W*(?:this (?:\w+ )?)?(?:will )?(?:permanent|irreversib|irrevocab)\w*ly\b/i;

/** The method's effect, raised when the operation's action is a verb that says worse. */
export function effectOf(operation: ApiOperation, references: References): Effect {
  if (operation.method === "DELETE") return "destructive";
  const isRead = READ_METHODS.has(operation.method);
  const clues = cluesOf(operation);
  const named = effectOfName(operation, selectedAction(operation, references), clues);
  if (named === "destructive") return named;
  if (!isRead) return destroys(operation, clues) ? "destructive" : "write";
  const actions = [...actionsOfRead(clues), ...secondActions(clues)];
  if (actions.some((verb) => DESTROYS.has(verb))) return "destructive";
  const writes = actions.some((verb) => !READS.has(verb) && isVerb(verb)) || givesCommand(clues);
  return writes ? "write" : (named ?? "read");
}

/** The effect of an action that is named outright, where the method is only a way to send it. */
function effectOfName(operation: ApiOperation, selected: string, clues: Clues): Effect | undefined {
  const { segment, pathWords, inSummary } = clues;
  const name = (selected || afterMethod(operation) || "").replace(/^.*[.#/](?=.)/, "");
  const words = respelled(wordsOf(selected ? name.replace(RUNS_ON, "$& ") : name));
  const [first = ""] = words;
  const isAboutSomething = !isSureVerb(first) && words.length === 2 && NAMES_A_READ.has(words[1] ?? "");
  // `GET_transfers` and `GET_TransferDetails` are the method and then a thing.
  const isRpcPath = name === segment && words.length > 1 && !isPlural(words) && !namesThing(words);
  const isInPath = !isRpcPath && pathWords.map(singular).includes(singular(first));
  if (!selected && (isInPath || isAboutSomething)) return undefined;
  if (selected && (destroysByNoun(words) || DESTROYS.has(secondVerb(words)))) return "destructive";
  // Checking something in or out is not checking it.
  if (selected && /^check (?:in|out)\b(?! of)/.test(words.join(" "))) return "write";
  const verb = startsAction(first)
    ? first
    : words.find((word) => isSureVerb(word) && !verbsAsNouns(words).includes(word));
  if (verb) return DESTROYS.has(verb) ? "destructive" : startsRead(verb) ? "read" : "write";
  if (selected && isPlainCommand(first) && !namesThing(words)) return "write";
  // APIs in AWS's style have more verbs for writing than any list could hold, and few for reading.
  const isAwsStyle = /^(?:[A-Z]+[a-z\d]+){2}/.test(selected);
  const soundsRead = afterMethod(operation) === undefined && (isAboutSomething || READS.has(inSummary));
  return isAwsStyle && !soundsRead ? "write" : undefined;
}

function destroys({ method, description, summary }: ApiOperation, clues: Clues): boolean {
  const { ending, segment, pathWords, nouns, idWords, inId, isIdGenerated, opening, inSummary, inDescription } = clues;
  if ([ending, idWords].some((words) => DESTROYS.has(secondVerb(words)))) return true;
  if (endsInRead(segment) || /^(?:count|paginate)$/.test(segment)) {
    const named = [inId, inSummary].filter((verb) => isSureVerb(verb) && !nouns.includes(verb));
    return named.some((verb) => DESTROYS.has(verb));
  }
  const stated = [isIdGenerated ? "" : inId, summary ? inSummary : ""];
  const isOrdinary = stated.some(
    (verb) => !DESTROYS.has(verb) && (ADDS.has(verb) || EDITS.has(verb) || READS.has(verb)),
  );
  const hasOtherVerb = [inId, inSummary].some((verb) => isVerb(verb) && !DESTROYS.has(verb));
  const isNoun = (verb: string): boolean => nouns.includes(verb) && (hasOtherVerb || verb !== ending[0]);
  // Logging out "clears the cookie", which loses nothing.
  const isSure = (verb: string): boolean => isSureVerb(verb) && !(verb === "clear" && hasOtherVerb);
  const isSummarySure = isSure(inSummary) || inId === "" || (isIdGenerated && pathWords.includes(inSummary));
  const actions = [inId, actionInPath(clues, isOrdinary), isSummarySure ? inSummary : ""];
  if (actions.some((verb) => DESTROYS.has(verb) && !isNoun(verb))) return true;

  if ([ending, idWords, opening].some(destroysByNoun)) return true;
  if (sentencesOf(description).some(deletesForGood)) return true;
  if (isOrdinary || method !== "POST") return false;
  if (DESTROYS.has(inDescription) && isSure(inDescription) && !isNoun(inDescription)) return true;
  const isCreate = ADDS.has(inDescription) || (!startsAction(ending[0] ?? "") && isPlural(ending));
  return !isCreate && IS_FINAL.test(`${summary}. ${descriptionLine(description)}`);
}

function deletesForGood(sentence: string): boolean {
  const [verb = ""] = DELETES_FOR_GOOD.test(sentence) ? openingOf(sentence) : [];
  return DESTROYS.has(verb);
}

/** The verb that ends a write's path: `/transfer` and `/ResetLedger` are actions, and `/transfer-settings` a thing. */
function actionInPath({ ending, segment, beforeParameter }: Clues, isOrdinary: boolean): string {
  const [first = ""] = ending;
  const last = ending.at(-1) ?? "";
  if (first === "empty" && isOrdinary) return "";
  if (/[.:]/.test(segment) || ending.length === 1 || isSureVerb(first)) return first;
  if (isOrdinary) return "";
  if (beforeParameter) return beforeParameter;
  // `/counter-reset` loses the count, whereas `/password-reset` only sends a link.
  const isReset = last === "reset" && !ending.some((word) => /^(?:password|pwd|pass)$/.test(word));
  if ((isSureVerb(last) || isReset) && !startsAction(first)) return last;
  return /^(?:transfer|drop)$/.test(first) && namesThing(ending) ? "" : first;
}

/** A GET is taken to be a read, so a word that can also be a noun counts only where it must be the verb. */
function actionsOfRead(clues: Clues): string[] {
  const { ending, segment, pathWords, nouns, idWords, isIdGenerated } = clues;
  const [inId = "", inSummary = "", first = ""] = [clues.inId, clues.inSummary, ending[0]].map((verb = "") =>
    nouns.includes(verb) ? "" : verb,
  );
  const isCall = /[.:]/.test(segment) || (/^[a-z]+[A-Z]/.test(segment) && isSureVerb(first));
  const inPath = isCall || ending.length === 1 ? first : "";
  if (isCall && ending.some(isVerb)) return [ending.find(isVerb) ?? ""];
  if (isSureVerb(inPath)) return [inPath];
  if (READS.has(inSummary) || (READS.has(inId) && !isIdGenerated)) return [];

  // `/delete-account` and `/DeleteItems` are actions, and `/purge-windows` is a list.
  const isThing = namesThing(ending) || (isPlural(ending) && !(/^[A-Z]/.test(segment) && isSureVerb(first)));
  const isPhrase = ending.length > 1 && !isThing && (isSureVerb(first) || first === "reset");
  if (READS.has(inId)) {
    // The id's `get` or `_list` may be there only because the method is GET.
    const isEchoed = isSureVerb(inSummary) && (inSummary === first || inSummary === idWords[1]);
    return isEchoed ? [inSummary] : isPhrase && inId === "get" ? [first] : actionAfterGet(clues);
  }
  if (isPhrase) return [first, inId, inSummary].filter((verb) => verb === first || isSureVerb(verb));
  if (isCall && isVerb(inSummary)) return [inSummary];
  const isAboutSomething = [...idWords, ...ending].some((word) => NAMES_A_READ.has(word));
  // `/rooms/empty` lists the rooms that are.
  const isAdjective = inPath === "empty" && isPlural(pathWords.slice(0, -1));
  const leads = (verb: string): boolean =>
    DESTROYS.has(verb) ? verb === idWords[0] || verb === inPath : verb === idWords[0] && verb === inSummary;
  const beforeParameter = isAboutSomething || clues.opening.length > 0 ? "" : clues.beforeParameter;
  return [inId, inSummary, inPath, beforeParameter].filter(
    (verb) => isSureVerb(verb) || (leads(verb) && !isAboutSomething && !isAdjective && !pathWords.includes(`${verb}s`)),
  );
}

/** The verb that ends a GET's name, as in `getAndDelete`. Anywhere else it may be part of what is read. */
function secondActions({ ending, idWords }: Clues): string[] {
  return [ending, idWords].flatMap((words) => (secondVerb(words) === words.at(-1) ? secondVerb(words) : []));
}

/** Whether a GET is named by a verb such as `pay` or `toggle`, and nothing about it suggests that this is a noun. */
function givesCommand({ ending, pathWords, idWords, inId, isIdGenerated, opening, inSummary }: Clues): boolean {
  if (READS.has(inSummary) || (READS.has(inId) && !isIdGenerated)) return false;
  if (isCommand(opening[0] ?? "") && hasObject(opening)) return true;
  const isThing = (words: string[]): boolean =>
    namesThing(words) || isPlural(words) || words.some((word) => DESCRIBES.has(word));
  // A summary such as "Scheduled shutdown" says what is returned.
  const isDescribed = opening.length > 0 && (isThing(opening) || !(inSummary || isCommand(opening[0] ?? "")));
  if (isDescribed || isThing(idWords) || isThing(ending)) return false;

  const [verb = "", object] = idWords;
  // `/triggers`, `/trigger/{id}` and `/pay-stubs` each show that the id starts with a noun.
  const isCollection = pathWords.includes(`${verb}s`) || (ending.length === 0 && pathWords.at(-1) === verb);
  const isNoun = isCollection || pathWords.map(singular).join(" ").includes(`${verb} ${object}`);
  if (object ? isCommand(verb) && !isNoun : isPlainCommand(verb)) return true;
  return ending.length === 1 && isPlainCommand(ending[0] ?? "") && !READS.has(inId);
}

/** The verb in `get_delete_user`, unless the path shows it to be part of a thing's name. */
function actionAfterGet({ idWords: [method, ...words], pathWords }: Clues): string[] {
  const [verb = ""] = words;
  const isThing = pathWords.includes(verb) || namesThing(words) || isPlural(words) || verbsAsNouns(words).length > 0;
  return method === "get" && isSureVerb(verb) && !isThing ? [verb] : [];
}

function namesThing(words: string[]): boolean {
  return words.slice(1).some((word) => NAMES_A_READ.has(word) || ABOUT_AN_ACTION.has(singular(word)));
}

function isPlural(words: string[]): boolean {
  const last = words.at(-1) ?? "";
  return singular(last) !== last;
}
