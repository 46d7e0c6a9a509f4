import type { Budget } from "../core/config/types.ts";
import { type Amount, readAmount } from "../lib/decimal.ts";
import { givenFields } from "../lib/fields.ts";
import { isObject, type Json, type JsonObject, toText } from "../lib/json.ts";
import { foldName, nested, pointerKeys } from "../lib/paths.ts";
import { LONGEST_NAME, wordsOf } from "../lib/words.ts";

/** A budget that a call would set. */
export interface Proposal {
  channel: "daily" | "lifetime";
  path: string[];
  micros: boolean;
  /** In currency units. Absent when the value is there and cannot be read. */
  amount?: Amount;
  /** Nothing declares it, and its name says only that it is money. */
  isBareAmount?: boolean;
}

/** These are budgets whatever they hold, so a value that is no number is refused. */
const COMMON_NAMES = new Set([
  ...["dailybudget", "proposeddailybudget", "lifetimebudget", "budgetamountmicros"],
  ...["amount", "amountmicros", "totalamount", "totalamountmicros"],
]);
/** One word, or a name such as `maxspend` whose words are run together and so cannot be told apart. */
const BUDGET_WORD =
  /^(?:[a-z]*budgets?|(?![a-z]*suspend)[a-z]*spend(?:s|ing)?)(?:amount|micros|cap|limit|max|value|daily|lifetime|total|\d)*$/;
/** A name that ends in one of these says something about a budget, and is not its size. */
const NOT_A_SIZE = "id ids uuid guid count type name date time datetime pct percent".split(" ");

/** A declaration replaces the search for common names, so that an unrelated `amount` trips nothing. */
export function proposalsIn(args: JsonObject, declared: Budget | undefined): Proposal[] {
  if (!declared) return search(args, []);
  const micros = declared.unit === "micros";
  return (["daily", "lifetime"] as const).flatMap((channel) => {
    const fields = declared[channel] === undefined ? [] : givenFields(args, declared[channel]);
    return fields
      .filter(({ value }) => !isBlank(value))
      .map(({ keys, value }) => ({ channel, path: keys, micros, amount: readBudget(value, micros) }));
  });
}

export function readBudget(value: Json | undefined, micros: boolean): Amount | undefined {
  return readAmount(value, micros ? -6 : 0);
}

function isBlank(value: Json | undefined): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

/** `within` is the channel of the nearest enclosing key that suggests a budget, as in `budget: { daily: 5 }`. */
function search(value: Json | undefined, path: string[], within?: Proposal["channel"]): Proposal[] {
  const name = path.findLast((key) => !/^(?:\d+|-)$/.test(key))?.slice(-LONGEST_NAME) ?? "";
  const words = wordsOf(name.replace(/(life|all|one)[-_ ]?time/gi, (_match, span: string) => `${span}time`));
  const isCommon = COMMON_NAMES.has(foldName(name));
  const isAbout = words[0] === "current" || NOT_A_SIZE.includes(words.at(-1) ?? "");
  const isBudget = isCommon || (!isAbout && (within !== undefined || words.some((word) => BUDGET_WORD.test(word))));
  const channel = channelOf(words) ?? within ?? "daily";
  const isBareAmount = /^(?:total)?amount/.test(foldName(name));
  if (Array.isArray(value) || isObject(value)) {
    const inner = isBudget ? channel : undefined;
    const found = [
      ...(isObject(value) ? patched(value, path, inner) : []),
      ...Object.entries(value).flatMap(([key, child]) => search(child, [...path, key], inner)),
    ];
    return found.length === 0 && isCommon ? [{ channel, path, micros: false, isBareAmount }] : found;
  }
  if (!isBudget || isBlank(value)) return [];
  const micros = words.at(-1)?.endsWith("micros") === true;
  const amount = readBudget(value, micros);
  // Under a name that only suggests a budget, text such as "EUR" is not an attempt at a number.
  const isAttempt =
    amount !== undefined || isCommon || (typeof value === "string" && /^\W*[\d.,_ ]+(?:k|e-\d+)?\W*$/i.test(value));
  return isAttempt ? [{ channel, path, micros, amount, isBareAmount }] : [];
}

function channelOf(words: string[]): Proposal["channel"] | undefined {
  const says = (channel: RegExp): boolean =>
    words.some((word) => channel.exec(word)?.[0] === word || (isRunTogether(word) && channel.test(word)));
  return says(/lifetime|alltime|total/) ? "lifetime" : says(/daily/) ? "daily" : undefined;
}

function isRunTogether(word: string): boolean {
  return BUDGET_WORD.test(word) || COMMON_NAMES.has(word);
}

/** An operation of a JSON Patch (RFC 6902) sets the field that its `path` points to. */
function patched(operation: JsonObject, path: string[], within: Proposal["channel"] | undefined): Proposal[] {
  const member = (name: string): (Json | undefined)[] => givenFields(operation, [name]).map(({ value }) => value);
  if (!Object.keys(operation).some((key) => foldName(key) === "op")) return [];
  const verbs = member("op").map((verb) => toText(verb).toLowerCase());
  if (verbs.every((verb) => verb === "remove" || verb === "test")) return [];
  // What a move or a copy puts there is in the upstream's record, so it is searched as a number and reported unread.
  const isUnseen = verbs.some((verb) => verb === "move" || verb === "copy");
  const record = path.filter((key) => !/^\d+$/.test(key));
  return member("path").flatMap((pointer) => {
    const keys = typeof pointer === "string" ? pointerKeys(pointer).filter((key) => key !== "") : [];
    const found = (isUnseen ? [0] : member("value")).flatMap((value) => search(nested(keys, value), record, within));
    return isUnseen ? found.map((proposal) => ({ ...proposal, amount: undefined })) : found;
  });
}
