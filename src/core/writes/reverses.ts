// Whether one write may have reversed another, judged by their routes, names and arguments alone.

import { isObject, objectOf } from "../../lib/json.ts";
import { type Target, targetOf, type Written } from "./target.ts";
import { ADDS, EDITS, isSwitchWord, REMOVES, singular, TAKES_BACK } from "./words.ts";

export type { Written } from "./target.ts";

/**
 * A test for the writes that may have changed what `first` did. `isDelivered` says that the caller has seen the result
 * of `first`, so that an identical call is less likely to be a retry.
 */
export function reverserOf(first: Written, isDelivered = true): (later: Written) => boolean {
  const done = targetOf(first);
  return (written) => {
    if (written.connector !== first.connector) return false;
    const later = targetOf(written);
    const isSameKind = done.place ? done.place.join("/") === later.place?.join("/") : isSame(done.words, later.words);
    if (isSameKind && done.isAddition && later.isAddition) return replaces(done, later, isDelivered);
    // The caller never learnt what it had added, so a write that does not name the same things was about something else.
    if (!isDelivered && done.isAddition && (later.isAddition || !sharesId(done, later))) return false;
    return done.place && later.place ? byRoute(done, done.place, later, later.place) : byValues(done, later);
  };
}

/** Whether a write makes one more of something, so that making it twice does harm. */
export function isAddition(written: Written): boolean {
  return targetOf(written).isAddition;
}

/** A test for the writes that cannot run beside `own` without one changing what the other has read. */
export function clashesWith(own: Written): (other: Written) => boolean {
  const mayReverse = reverserOf(own);
  const fields = patchedBy(own);
  return (other) => {
    const theirs = other.request === own.request ? patchedBy(other) : undefined;
    return !(fields && theirs?.isDisjointFrom(fields)) && mayReverse(other);
  };
}

/** The only fields that a write changes, where that can be told. */
function patchedBy({ request, arguments: args, arguments_cut }: Written): Set<string> | undefined {
  const { body } = objectOf(args);
  return request?.startsWith("PATCH ") && isObject(body) && !arguments_cut ? new Set(Object.keys(body)) : undefined;
}

/** Two additions to one collection stand side by side, unless the later is really a new value for the same thing. */
function replaces(first: Target, later: Target, isDelivered: boolean): boolean {
  if (!isSame(first.ids, later.ids)) return false;
  return isDelivered || !isSame(first.switches, later.switches);
}

function byRoute(first: Target, firstPlace: string[], later: Target, laterPlace: string[]): boolean {
  const shared = Math.min(firstPlace.length, laterPlace.length);
  if (firstPlace.slice(0, shared).join("/") !== laterPlace.slice(0, shared).join("/")) return false;
  if (later.isAddition) {
    if (laterPlace.length === firstPlace.length) return true;
    // Adding to a collection can bring back a member, and adding beneath a record can take back or refill part of it.
    if (laterPlace.length < firstPlace.length) return first.method === "DELETE" || sharesId(first, later);
    return takesBack(later, first) || isAbout(first, later);
  }
  if (!first.isAddition || laterPlace.length >= firstPlace.length) return true;
  // A payout under a customer outlives an edit of that customer.
  return (
    later.method === "DELETE" || later.words.some(isSwitchWord) || takesBack(later, first) || isAbout(later, first)
  );
}

function byValues(first: Target, later: Target): boolean {
  const isShared = sharesId(first, later);
  const bothNameRecords = first.ids.size > 0 && later.ids.size > 0;
  if (later.isAddition && !takesBack(later, first)) {
    if (first.isAddition) return false;
    return (isAbout(first, later) || first.words.some((word) => REMOVES.has(word))) && (isShared || !bothNameRecords);
  }
  if (first.isAddition) {
    // What was added may be named by the id that its reply gave, which the first call's arguments do not hold.
    if (isAbout(later, first)) return true;
    return isShared && !later.words.some((word) => EDITS.has(word)) && !isPlainEdit(later);
  }
  if (bothNameRecords) return isShared;
  const isAlike = isAbout(later, first) || isAbout(first, later) || isSame(first.words, later.words);
  return isAlike || later.words.some(isSwitchWord);
}

function isPlainEdit({ method, words }: Target): boolean {
  return (method === "PUT" || method === "PATCH") && !words.some(isSwitchWord);
}

/** A refund takes back a charge, and not another refund. */
function takesBack({ words }: Target, first: Target): boolean {
  return words.some((word) => TAKES_BACK.has(word) && !first.words.includes(word));
}

/** Whether a write's route, name or arguments mention what another is named after. */
function isAbout(write: Target, other: Target): boolean {
  const nouns = other.words.filter((word) => !isVerb(word));
  const route = (write.place ?? []).map(singular);
  return nouns.some((noun) => write.words.includes(noun) || write.fields.has(noun) || route.includes(noun));
}

function isVerb(word: string): boolean {
  return ADDS.has(word) || EDITS.has(word) || isSwitchWord(word) || /^(?:api|rpc|to|for|v\d+)$/.test(word);
}

/** Arguments that were cut may have held any id, but an addition is not made again on a guess. */
function sharesId(first: Target, later: Target): boolean {
  return (!first.isAddition && (first.isCut || later.isCut)) || !first.ids.isDisjointFrom(later.ids);
}

function isSame(a: Iterable<string>, b: Iterable<string>): boolean {
  return new Set(a).symmetricDifference(new Set(b)).size === 0;
}
