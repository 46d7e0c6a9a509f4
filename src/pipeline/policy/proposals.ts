import type { Budget } from "../../core/config/types.ts";
import { type Amount, readAmount } from "../../lib/decimal.ts";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { foldName, splitPath, valuesAt } from "../../lib/paths.ts";

/** A budget that a call would set. */
export interface Proposal {
  channel: "daily" | "lifetime";
  path: string[];
  micros: boolean;
  /** In currency units. Absent when the value is there and cannot be read. */
  amount?: Amount;
}

const COMMON_NAMES = new Map<string, Proposal["channel"]>([
  ...["dailybudget", "proposeddailybudget", "amount", "budgetamountmicros", "amountmicros"].map(
    (name) => [name, "daily"] as const,
  ),
  ...["lifetimebudget", "totalamount", "totalamountmicros"].map((name) => [name, "lifetime"] as const),
]);
const SUGGESTS_A_BUDGET = /budget|(?<!su)spend/;
const NOT_A_PROPOSAL = /^current|(?:ids?|count|type|name|date|time|pct|percent)$/;

/** A declaration replaces the search for common names, so that an unrelated `amount` trips nothing. */
export function proposalsIn(args: JsonObject, declared: Budget | undefined): Proposal[] {
  if (!declared) return search(args, []);
  const micros = declared.unit === "micros";
  return (["daily", "lifetime"] as const).flatMap((channel) => {
    const path = declared[channel] === undefined ? undefined : keysOf(args, declared[channel]);
    const values = path ? valuesAt(args, path).filter((value) => !isBlank(value)) : [];
    return values.map((value) => ({ channel, path: path ?? [], micros, amount: readBudget(value, micros) }));
  });
}

/** A remote tool's argument may have a dot in its name. */
export function keysOf(args: JsonObject, path: string): string[] {
  return Object.hasOwn(args, path) ? [path] : splitPath(path);
}

export function readBudget(value: Json | undefined, micros: boolean): Amount | undefined {
  return readAmount(value, micros ? -6 : 0);
}

function isBlank(value: Json | undefined): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

/** `within` is the channel of the nearest enclosing key that suggests a budget, as in `budget: { daily: 5 }`. */
function search(value: Json | undefined, path: string[], within?: Proposal["channel"]): Proposal[] {
  const name = foldName(path.findLast((key) => !/^\d+$/.test(key)) ?? "");
  const common = COMMON_NAMES.get(name);
  const excluded = common === undefined && NOT_A_PROPOSAL.test(name);
  const suggested = !excluded && (within !== undefined || SUGGESTS_A_BUDGET.test(name));
  const channel = /lifetime|total/.test(name) ? "lifetime" : /daily/.test(name) ? "daily" : (within ?? "daily");
  const isBudget = common !== undefined || suggested;
  if (Array.isArray(value) || isObject(value)) {
    const found = Object.entries(value).flatMap(([key, child]) =>
      search(child, [...path, key], isBudget ? channel : undefined),
    );
    return found.length === 0 && common !== undefined ? [{ channel, path, micros: false }] : found;
  }
  if (!isBudget || isBlank(value)) return [];
  const micros = name.endsWith("micros");
  const amount = readBudget(value, micros);
  // Under a name that only suggests a budget, text such as "EUR" is not an attempt at a number.
  const isAttempt =
    amount !== undefined || common !== undefined || (typeof value === "string" && /^\W*[\d.,_ ]+k?\W*$/i.test(value));
  return isAttempt ? [{ channel, path, micros, amount }] : [];
}
