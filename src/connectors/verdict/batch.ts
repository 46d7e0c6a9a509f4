import type { Failed } from "../../core/outcome.ts";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { isRecord, type Sent, type Signs, signsOf } from "./signs.ts";

const RESULTS = ["results", "response", "responses", "outcomes", "statuses"];
const FAILURES = ["failed", "failure", "failures", "error", "errors", "rejected", "unprocessed", "unsuccessful"];
const SUCCESSES =
  "ok success successes successful succeeded created updated deleted inserted imported accepted applied sent".split(
    " ",
  );
const FILLERS = "count num number total of items item ids records record entry entries rows".split(" ");
/** A larger number under a name such as `created` is a time. */
const LARGEST_COUNT = 100_000_000;

/** How the items of a batch ended. */
export interface Tally {
  failed: number;
  /** Absent when the reply lists only the failures, and the request does not show how many items there were. */
  succeeded?: number;
  /** An item failed with a status after which it may still have happened. */
  isInDoubt?: boolean;
  /** An item says in so many words that it succeeded. */
  isConfirmed?: boolean;
}

export function statusOfBatch({ failed, succeeded, isInDoubt }: Tally): Failed["status"] | undefined {
  if (failed === 0) return undefined;
  if (succeeded) return "partial";
  return succeeded === undefined || isInDoubt ? "unknown" : "failed";
}

/** Counts a reply's items, from its lists of results or else from its own totals. `undefined` when it is no batch. */
export function tallyOf(reply: Json | undefined, sent: Sent, isMultiStatus: boolean): Tally | undefined {
  if (Array.isArray(reply)) return tallyItems(reply, sent);
  if (!isObject(reply)) return undefined;
  const lists = Object.entries(reply).filter(([, value]) => Array.isArray(value) && value.some(isObject));
  const isBatch = (): boolean => isMultiStatus || (sent.items > 0 && !isRecord(reply));
  const items = lists.flatMap(([name, list]) => {
    const words = wordsIn(name);
    const isResults = words.some((word) => RESULTS.includes(word)) || (name === "data" && !isRecord(reply));
    return isResults || (!words.some((word) => FAILURES.includes(word)) && isBatch()) ? (list as Json[]) : [];
  });
  const listed = items.length > 0 ? tallyItems(items, sent) : undefined;
  if (listed?.failed) return listed;
  const totals = tallyTotals(reply, sent, isBatch);
  return totals && listed ? { ...totals, succeeded: listed.succeeded } : (totals ?? listed);
}

function tallyItems(items: Json[], sent: Sent): Tally {
  const failures = items.flatMap((item) => (isObject(item) ? (failureIn(item, sent) ?? []) : []));
  const isInDoubt = failures.some(({ httpStatus = 0 }) => httpStatus >= 500);
  const says = (signs: Signs): boolean => signs.flag ?? signs.isAccepted ?? false;
  const isConfirmed = failures.length > 0 && items.some((item) => isObject(item) && says(signsOf(item, sent)));
  return { failed: failures.length, succeeded: items.length - failures.length, isInDoubt, isConfirmed };
}

function failureIn(item: JsonObject, sent: Sent): Signs | undefined {
  // Elasticsearch and others wrap each result in the name of its action.
  const [only, other] = Object.values(item);
  const own = signsOf(item, sent);
  const signs = Object.keys(own).length === 0 && other === undefined && isObject(only) ? signsOf(only, sent) : own;
  const { flag, error, isFailedState, httpStatus } = signs;
  return flag === false || (!flag && (error || isFailedState || httpStatus)) ? signs : undefined;
}

/** Reads fields such as `succeeded: 2` and `failed: [...]`. */
function tallyTotals(reply: JsonObject, sent: Sent, isBatch: () => boolean): Tally | undefined {
  const totalOf = (kinds: string[]): { count: number; names: string[] } | undefined => {
    const fields = Object.entries(reply).flatMap(([name, value]) => {
      const count = countOf(name, value);
      if (count >= LARGEST_COUNT) return [];
      const words = wordsIn(name);
      if (!words.some((word) => kinds.includes(word)) || (count > 0 && sent.has([name, value]) && isRecord(reply)))
        return [];
      const isPlain = words.every((word) => kinds.includes(word) || FILLERS.includes(word));
      return isPlain || isBatch() ? { count, words } : [];
    });
    const names = fields.flatMap(({ words }) => words);
    return fields.length === 0 ? undefined : { count: Math.max(...fields.map(({ count }) => count)), names };
  };
  const failures = totalOf(FAILURES);
  if (!failures) return undefined;
  const successes = totalOf(SUCCESSES);
  // A record may count failures of its own, as a webhook does.
  if (isRecord(reply) && !isBatch() && !(successes && sent.items > 0)) return undefined;
  if (successes) return { failed: failures.count, succeeded: successes.count };
  // A list of errors alone may be about the whole request, and not about its items.
  if (failures.names.every((word) => word.startsWith("error"))) return undefined;
  return { failed: failures.count, succeeded: sent.items > 0 ? Math.max(0, sent.items - failures.count) : undefined };
}

function countOf(name: string, value: Json | undefined): number {
  if (Array.isArray(value)) return value.length;
  // DynamoDB lists what is left by table.
  if (isObject(value) && /^unprocessed/i.test(name)) return Object.values(value).flat().length;
  return typeof value === "number" ? value : LARGEST_COUNT;
}

function wordsIn(name: string): string[] {
  return wordsOf(name.slice(-LONGEST_NAME));
}
