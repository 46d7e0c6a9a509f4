// The verbs by which a description says what an operation does.

import { ADDS, EDITS, REMOVES, setOf } from "./words.ts";

export const READS = setOf(`get list retrieve fetch read show find search check download view describe return count
  preview query lookup filter`);
export const DESTROYS = setOf(`delete remove revoke destroy purge erase wipe expunge terminate kill prune uninstall
  truncate cancel rotate regenerate kick transfer drop void reset flush clear empty discard obliterate eradicate shred
  nuke evict deregister unregister deprovision decommission`);
const WRITES = setOf(`create add send publish unpublish enable disable activate deactivate approve reject
  subscribe unsubscribe rename restart reboot execute submit logout update set edit modify open close push share request
  connect archive unarchive invite start stop pause resume trigger run upload move merge refund post exchange completed
  failed`);
/** Words that name the thing being read as often as they name an action. */
const ALSO_NOUNS = setOf(`transfer drop void reset empty update set edit open close push share request connect archive
  invite start stop trigger run upload move merge refund post exchange completed failed query lookup filter`);

// The next two are too often nouns or adjectives to be looked for anywhere but at the start of an action's name.
const RARER_READS = setOf(`scan select head validate estimate simulate inspect paginate watch browse discover suggest
  compare calculate decode ping`);
const RARER_WRITES = new Set([
  ...ADDS,
  ...EDITS,
  ...REMOVES,
  ...setOf(`abort accept acknowledge acquire advance advertise allocate apply assign associate assume attach authorize block
    build bundle capture claim clone commit complete configure confirm convert copy decline decrease decrement define
    deliver deny deploy dequeue disassociate disconnect dismiss dispatch duplicate enqueue enroll expire export failover
    finalize follow generate grant import increase increment initialize initiate install invalidate invoke join launch load
    link lock login make mark migrate mute notify perform pin process promote provision pull purchase rebuild receive redact redeliver refresh
    register release reload renew reopen reorder replay rerun resend resize resolve restore retry reverse revert rollback
    schedule sign suspend swap switch sync tag test toggle unassign unban unblock undelete unfollow unlink unlock unmute unpause
    unpin unset untag upgrade upsert verify write`),
]);

const NOUNS_IN_PATHS = setOf(`login link tag build pin schedule import export release test sync capture charge deposit
  book issue commit block lock grant claim purchase process pull load change bundle`);

/** Words that may stand before a verb, as in `bulk_delete` and "Permanently deletes". */
const MANNER = /^(?:bulk|batch|mass|multi|force|hard|soft|async|(?!(?:app|rep|supp|fami|assemb)ly$)[a-z]{3,}ly)$/;

// The lists below decide effects only. Short names are made from those above, so a word added there can rename a tool.

/** Verbs that change something, and that say so even when they are all that a path has. */
const PLAIN_COMMANDS =
  setOf(`withdraw shutdown poweroff poweron powerdown toggle suspend unsuspend unlock unblock unban unfollow
  unmute unpause unassign undelete reopen resend redeem dismiss disconnect`);
/** Verbs that change something, but that on their own may be nouns, as an employee's `pay` is. */
const COMMANDS_WITH_AN_OBJECT = setOf("pay buy close trigger ban mute restore revert renew");

/** Other ways to write a verb, each with the words that it stands for. They apply to words joined by spaces. */
const SPELLINGS: [RegExp, string][] = [
  // Later in a name, `del` is more likely to be Spanish.
  [/^del\b/, "delete"],
  // These can be nouns, so they stand for verbs that can be too.
  [/^rm$|^(?:tears? down|teardown)\b/, "drop"],
  [/\breimage\b|^(?:reimages|factory resets)(?= )|^factory reset\b/, "reset"],
  [/^(shut|power)s? (down|off|on)\b/, "$1$2"],
  // `deleteuser` and `flushdb` are a verb and its object, and `deleteditems` and `dropbox` are not.
  [/^(delete|remove|destroy)(?!e?d|e?r?s?\b|ing|able)(?=[a-z]{3})/, "$1 "],
  [new RegExp(`^(${[...DESTROYS].join("|")})(all|everything|db|database|data|cache)\\b`), "$1 $2"],
];

/** Verbs that only set going the action that a noun after them names. */
const SETS_GOING = setOf("schedule request start begin initiate trigger perform execute confirm");
const DESTRUCTIONS = setOf("deletion removal revocation destruction erasure termination cancellation truncation");

export function isVerb(word: string): boolean {
  return READS.has(word) || DESTROYS.has(word) || WRITES.has(word);
}

export function isSureVerb(word: string): boolean {
  return isVerb(word) && !ALSO_NOUNS.has(word);
}

/** Whether a word is a verb of reading, given that it starts the name of an action. */
export function startsRead(word: string): boolean {
  return READS.has(word) || RARER_READS.has(word);
}

/** Whether a word is a verb of any kind, given that it starts the name of an action. */
export function startsAction(word: string): boolean {
  return isVerb(word) || RARER_READS.has(word) || RARER_WRITES.has(word);
}

/** Whether a verb could as well start the name of a thing, as in `login_links`. */
export function mayBeNoun(word: string): boolean {
  return ALSO_NOUNS.has(word) || NOUNS_IN_PATHS.has(word);
}

/** The words from the place where the verb would be. */
export function afterManner(words: string[]): string[] {
  const start = words.findIndex((word, index) => !MANNER.test(word) && !(index > 0 && word === "and"));
  return start === -1 ? words : words.slice(start);
}

/** Whether a word is a verb that changes something, given that it has an object. */
export function isCommand(word: string): boolean {
  return PLAIN_COMMANDS.has(word) || COMMANDS_WITH_AN_OBJECT.has(word);
}

/** Whether a word is a verb that changes something, even with no object. */
export function isPlainCommand(word: string): boolean {
  return PLAIN_COMMANDS.has(word);
}

/** The words from the verb on, with the verb as the lists have it: `del` is `delete`, and `flushdb` is `flush`, `db`. */
export function respelled(words: string[]): string[] {
  const text = SPELLINGS.reduce((each, [written, meant]) => each.replace(written, meant), afterManner(words).join(" "));
  return text.split(" ").filter(Boolean);
}

/** The second verb of a name that has two, as `findOneAndDelete` and `getOrCreate` do, or `""`. */
export function secondVerb(words: string[]): string {
  return words.find((word, at) => at > 1 && /^(?:and|or|then)$/.test(words[at - 1] ?? "") && isSureVerb(word)) ?? "";
}

/** Whether a noun says what is destroyed, as in `ScheduleKeyDeletion` and "Requests the removal of a key". */
export function destroysByNoun(words: string[]): boolean {
  const start = words.findIndex((word) => SETS_GOING.has(word) || startsAction(word));
  const rest = words.slice(start + 1);
  const end = rest.findIndex((word) => /^(?:of|for|by|to|from|on|in|with|without|after|before)$/.test(word));
  return SETS_GOING.has(words[start] ?? "") && DESTRUCTIONS.has((end === -1 ? rest : rest.slice(0, end)).at(-1) ?? "");
}

/** "Deletes", "empties" and "flushes" as `delete`, `empty` and `flush`. Any other word stays as it is. */
export function bareVerb(word: string): string {
  return [word, word.replace(/s$/, ""), word.replace(/es$/, ""), word.replace(/ies$/, "y")].find(startsAction) ?? word;
}
