// The words by which routes, tools and arguments say what a write does. Nouns are in the singular.

import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";

export const setOf = (words: string): Set<string> => new Set(words.split(/\s+/));

export const ADDS = setOf(`create add new insert append send post submit issue invite upload pay charge refund transfer
  withdraw deposit book buy`);
export const MONEY = setOf(
  "pay payment payout charge refund transfer withdraw withdrawal deposit disbursement topup money",
);
export const BATCHES = setOf("batch bulk import");
export const EDITS = setOf("update set edit patch modify change replace put save");
/** These take something away, so making it again reverses them. */
export const REMOVES = setOf("delete remove destroy drop purge clear kick ban revoke detach leave");
/** Adding one of these takes back what it is added to. */
export const TAKES_BACK = setOf("refund reversal reverse cancellation void chargeback revert rollback undo");

const SWITCHES = setOf(`pause paused resume start stop stopped restart enable enabled disable disabled activate active
  deactivate inactive open close closed reopen lock locked on off suspend restore reset cancel archive archived mute hide
  show block publish approve reject toggle undo`);

/** Whether a word turns a state on or off, or takes something away. */
export function isSwitchWord(word: string): boolean {
  return SWITCHES.has(word) || REMOVES.has(word) || /^un(?!i[ocqtvfx]|der|known)[a-z]{3,}$/.test(word);
}

const READS = setOf("get list search find fetch read query describe show view lookup retrieve filter validate preview");

/** Whether the words of a name have a verb of reading and none of writing, as `slack_get_user` does. */
export function soundsLikeRead(words: string[]): boolean {
  const [first = "", second = "", third] = words;
  const startsSo = READS.has(first) || (third !== undefined && READS.has(second));
  const endsSo = /^(?:get|search|query|retrieve)$/.test(words.at(-1) ?? "");
  const writes = (word: string): boolean =>
    /^(?:create|add|send|mark)$/.test(word) || EDITS.has(word) || isSwitchWord(word);
  return (startsSo || endsSo) && !writes(first) && !(words.includes("or") && words.some(writes));
}

/** Whether a route's last segment is a verb of reading, as in `/payouts/search` and `/conversations.list`. */
export function endsInRead(segment: string): boolean {
  const [verb = "", rest] = wordsOf(segment.slice(-LONGEST_NAME).replace(/^.*[.:](?=.)/, ""));
  // `/messages/1/read` marks a message as read.
  return rest === undefined && verb !== "read" && READS.has(verb);
}

/** A field that ends in one of these describes a record, and does not say which record it is. */
export const DESCRIBES =
  setOf(`amount price total cost cent micro budget quantity qty count limit size percent rate level
  currency status state type kind mode action command method priority reason note memo text message description comment
  body content title summary query date time at timestamp version jsonrpc format locale language value`);

export const NAMES_THE_OPERATION = /^(?:method|action|command|op|operation|operation_?name)$/i;
/** Plurals that are one thing. */
export const SINGLETONS = setOf("settings preferences options details permissions contents properties");
/** Plurals under which an API takes writes to any of its records. */
export const GENERIC_ROUTES = setOf("actions commands operations batches requests mutations");

export function singular(word: string): string {
  return /(?:ss|us|is|as)$/.test(word) ? word : word.replace(/ies$/, "y").replace(/(?<=ss|x|ch|sh|tus)es$|s$/, "");
}
