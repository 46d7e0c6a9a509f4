// Whether one write may have reversed another, judged by their routes, names and arguments alone.

import { isObject, objectOf, sameJson } from "../../lib/json.ts";
import { scalarsIn } from "../../lib/strings.ts";
import { type Target, targetOf, type Written } from "./target.ts";
import { ADDS, EDITS, isSwitchWord, REMOVES, singular, TAKES_BACK } from "./words.ts";

export type { Written } from "./target.ts";

/** A route under one of these is about whoever calls it, whatever ids follow. */
const OWN_ROUTE =
  /\/(?:@?me|my|self|current|viewer)(?:\/|$)|^(?:\/(?:api|v\d+))*\/(?:user|account|profile|settings|preferences)(?:\/|$)/i;

/**
 * A test for the writes that may have changed what `first` did. `isDelivered` says that the caller has seen the result
 * of `first`, so that an identical call is less likely to be a retry.
 */
export function reverserOf(first: Written, isDelivered = true): (later: Written) => boolean {
  const done = targetOf(first);
  return (written) => {
    if (written.connector !== first.connector) return false;
    const later = targetOf(written);
    // A search by POST, or a remote tool with no trusted hint, is guarded as a write although it only reads.
    if (later.kind === "read" || done.kind === "read") return later.kind !== "read";
    // Wrongly sending a payment or a lost addition again does the most harm, so those need a plain sign.
    const needsSign = done.kind === "payment" || (adds(done) && !isDelivered);
    const isSameKind = done.place ? done.place.join("/") === later.place?.join("/") : isSame(done.words, later.words);
    if (isSameKind && adds(done) && adds(later)) return !needsSign || isOpposite(done, later);
    if (needsSign && !(takesAway(later, done) && (isDelivered || (!adds(later) && sharesId(done, later)))))
      return false;
    return done.place && later.place
      ? byRoute(done, done.place, later, later.place)
      : byValues(done, later, isSameKind);
  };
}

/** Whether a write was to the record that `reversal` would change or delete, or to something beneath it. */
export function isUnder(reversal: Written, written: Written): boolean {
  if (written.connector !== reversal.connector || areApart(reversal, written)) return false;
  const [ours, theirs] = [targetOf(reversal), targetOf(written)];
  if (theirs.kind === "read") return false;
  const { place } = ours;
  if (!place || !theirs.place || adds(ours)) return sharesId(ours, theirs);
  return place.every((segment, at) => segment === theirs.place?.[at]);
}

/** The path of a REST write, and for any other the whole of what stands for its request. */
export function pathOf({ request }: Pick<Written, "request">): string | undefined {
  return request?.replace(/^[A-Z]+ /, "");
}

/** Whether two writes surely edit one record. A route that serves many records needs the same ids as well. */
export function isSameRecord(one: Written, other: Written): boolean {
  if (one.connector !== other.connector || one.request === undefined || pathOf(one) !== pathOf(other)) return false;
  if ([one, other].every(({ request = "" }) => /^(?:PUT|PATCH) /.test(request))) {
    const [ours, theirs] = [one, other].map(({ arguments: args }) => ({
      ...objectOf(args),
      body: objectOf(objectOf(args).body).id,
    }));
    return sameJson(ours, theirs);
  }
  const [ours, theirs] = [targetOf(one), targetOf(other)];
  return !adds(ours) && !adds(theirs) && ours.ids.size > 0 && isSame(ours.ids, theirs.ids);
}

/** Whether a write names its record by an id, so that it is the same record whoever asks. `/me` and `/profile` are not. */
export function namesSharedRecord(written: Written): boolean {
  const { method, ids } = targetOf(written);
  const path = pathOf(written) ?? "";
  if (!method) return ids.size > 0 && !/(?:^|_)(?:me|my|self|current)(?:_|$)/i.test(written.tool);
  const { body: _body, ...parameters } = objectOf(written.arguments);
  const segments = path.split("/");
  const hasId = scalarsIn(parameters).some(([value]) => segments.includes(encodeURIComponent(value)));
  return hasId && !OWN_ROUTE.test(path);
}

/** Whether a write makes one more of something, so that making it twice does harm. */
export function isAddition(written: Written): boolean {
  return adds(targetOf(written));
}

/** Two PATCHes of one record that set different fields, and so cannot spoil what the other has read. */
export function areApart(one: Written, other: Written): boolean {
  const [ours, theirs] = [one, other].map(({ request, arguments: args, arguments_cut }) => {
    const { body } = objectOf(args);
    return request?.startsWith("PATCH ") && isObject(body) && !arguments_cut ? new Set(Object.keys(body)) : undefined;
  });
  return one.request === other.request && theirs !== undefined && ours?.isDisjointFrom(theirs) === true;
}

function adds({ kind }: Target): boolean {
  return kind === "addition" || kind === "payment";
}

/** The same records, with another state or with the amount's sign turned round. */
function isOpposite(first: Target, later: Target): boolean {
  return isSame(first.ids, later.ids) && !isSame(first.switches, later.switches);
}

/** Whether a write says that it removes, switches or takes back something. A refund does not take back a refund. */
function takesAway({ method, words, switches }: Target, first: Target): boolean {
  const takesBack = words.some((word) => isSwitchWord(word) || (TAKES_BACK.has(word) && !first.words.includes(word)));
  return takesBack || method === "DELETE" || [...switches].some((each) => /^(?:status|state)=/i.test(each));
}

function byRoute(first: Target, firstPlace: string[], later: Target, laterPlace: string[]): boolean {
  const shared = Math.min(firstPlace.length, laterPlace.length);
  if (firstPlace.slice(0, shared).join("/") !== laterPlace.slice(0, shared).join("/")) return false;
  if (laterPlace.length === firstPlace.length) return true;
  if (adds(later)) {
    // Adding to a collection can bring back a member, and adding beneath a record can take back or refill part of it.
    if (laterPlace.length < firstPlace.length) return first.method === "DELETE" || sharesId(first, later);
    return takesAway(later, first) || isAbout(first, later);
  }
  if (!adds(first) || laterPlace.length > firstPlace.length) return true;
  // What was added under a record outlives an edit of that record's own fields.
  return !isEdit(later) || isAbout(later, first);
}

function byValues(first: Target, later: Target, isSameKind: boolean): boolean {
  const isShared = sharesId(first, later);
  const bothNameRecords = first.ids.size > 0 && later.ids.size > 0;
  if (adds(later) && !takesAway(later, first)) {
    const bringsBack = isAbout(first, later) || first.words.some((word) => REMOVES.has(word));
    return !adds(first) && bringsBack && (isShared || !bothNameRecords);
  }
  // What was added may be named by the id that its reply gave, which the first call's arguments do not hold.
  if (adds(first)) return isAbout(later, first) || (isShared && !isEdit(later));
  // One tool that is given another branch or page, and no other id, sets the same thing anew.
  return !bothNameRecords || isShared || (isSameKind && !first.fields.has("id"));
}

function isEdit({ method, words }: Target): boolean {
  return (method === "PUT" || method === "PATCH" || words.some((word) => EDITS.has(word))) && !words.some(isSwitchWord);
}

/** Whether a write's route, name or arguments mention what another is named after. */
function isAbout(write: Target, other: Target): boolean {
  const nouns = other.words.filter((word) => !isVerb(word));
  const route = (write.place ?? []).map(singular);
  return nouns.some((noun) => write.words.includes(noun) || write.fields.has(noun) || route.includes(noun));
}

function isVerb(word: string): boolean {
  return ADDS.has(word) || EDITS.has(word) || isSwitchWord(word) || /^(?:api|rpc|graphql|to|for|v\d+)$/.test(word);
}

/** Arguments that were cut may have held any id, but an addition is not made again on a guess. */
function sharesId(first: Target, later: Target): boolean {
  return (!adds(first) && (first.isCut || later.isCut)) || !first.ids.isDisjointFrom(later.ids);
}

function isSame(a: Iterable<string>, b: Iterable<string>): boolean {
  return new Set(a).symmetricDifference(new Set(b)).size === 0;
}
