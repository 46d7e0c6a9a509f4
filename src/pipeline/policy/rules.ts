import type { Tool } from "../../core/connector.ts";
import { UNDO_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import { type Amount, amountOf, formatAmount, readAmount } from "../../lib/decimal.ts";
import { valuesAt } from "../../lib/paths.ts";
import type { Claim, OverQuota } from "../../state/tenant/quotas.ts";
import { argumentPathOf, matchesTool } from "../../strategy/match.ts";
import type { Rule } from "../../strategy/types.ts";
import type { ReadyCall } from "../types.ts";
import type { InForce } from "./strategies.ts";

type Judged = Pick<ReadyCall, "tool"> & Partial<Pick<ReadyCall, "undoes">>;

/** A denial names the rule and whose it is, so that the model can tell the user who can change it. */
export function denial(strategy: InForce, rule: Rule, reason: string): Refusal {
  const key = "target" in rule ? `${rule.key}(${rule.target})` : rule.key;
  return new Refusal("policy", `${reason} (${key}, line ${rule.line} of the ${strategy.whose}'s strategy).`);
}

/** The rules that can be judged from the call alone. */
export function checkRules(call: ReadyCall, strategies: InForce[]): void {
  const { tool } = call;
  for (const strategy of strategies) {
    for (const rule of strategy.rules) {
      if (rule.key === "blocked_operations" && listed(rule.patterns, call))
        throw denial(strategy, rule, `${tool.name} is blocked`);
      if (rule.key === "read_only" && rule.on && changesUpstream(tool))
        throw denial(strategy, rule, "Writes are turned off");
      if (rule.key !== "max") continue;
      const over = amounts(call, strategy, rule)?.find((amount) => amount > amountOf(rule.limit));
      if (over !== undefined) throw denial(strategy, rule, `${formatAmount(over)} is over the limit of ${rule.limit}`);
    }
  }
}

/** Whether a strategy wants this call confirmed. */
export function rulesAsk(call: Judged, strategies: InForce[]): boolean {
  return strategies.some(({ rules }) =>
    rules.some((rule) => rule.key === "confirm_operations" && listed(rule.patterns, call)),
  );
}

/** What the call would use of the running limits. Where two rules cap one thing, they share a counter and the lower cap. */
export function claimOf(call: ReadyCall, strategies: InForce[]): Claim {
  const totals = new Map<string, Claim["totals"][number]>();
  let writesPerHour: number | undefined;
  for (const strategy of strategies) {
    for (const rule of strategy.rules) {
      if (rule.key === "max_writes_per_hour" && changesUpstream(call.tool))
        writesPerHour = Math.min(writesPerHour ?? rule.limit, rule.limit);
      if (rule.key !== "daily_total") continue;
      const amount = amounts(call, strategy, rule)?.reduce((sum, each) => sum + each, 0n);
      if (amount === undefined) continue;
      const target = [call.tool.name, ...(argumentPathOf(rule.target, call.tool.name) ?? [])].join(".").toLowerCase();
      const cap = amountOf(rule.limit);
      if (cap <= (totals.get(target)?.cap ?? cap)) totals.set(target, { target, amount, cap });
    }
  }
  return { writesPerHour, totals: [...totals.values()] };
}

export function overQuota(quota: OverQuota): Refusal {
  const { retryAfter } = quota;
  if (quota.rule === "max_writes_per_hour") {
    return new Refusal("policy", `The hour's limit of ${quota.cap} writes is used up (max_writes_per_hour).`, {
      retryAfter,
    });
  }
  const [amount, used, cap] = [quota.amount, quota.used, quota.cap].map(formatAmount);
  const message = `${amount} on top of today's ${used} is over the limit of ${cap} (daily_total(${quota.target})).`;
  return new Refusal("policy", message, quota.amount > quota.cap ? {} : { retryAfter });
}

function changesUpstream({ effect, connector }: Tool): boolean {
  return effect !== "read" && connector.traits.hasUpstream;
}

/** An undo answers to its own name as well as to that of the tool that it calls. */
function listed(patterns: string[], { tool, undoes }: Judged): boolean {
  return patterns.some(
    (pattern) => matchesTool(pattern, tool.name) || (undoes !== undefined && matchesTool(pattern, UNDO_TOOL)),
  );
}

/** The amounts that a rule caps, or `undefined` if it is about another tool. On some APIs no amount means all of it. */
function amounts({ tool, args }: ReadyCall, strategy: InForce, rule: Rule & { target: string }): Amount[] | undefined {
  const path = argumentPathOf(rule.target, tool.name);
  return (
    path &&
    valuesAt(args, path).map((value) => {
      const amount = readAmount(value);
      if (amount !== undefined && amount >= 0n) return amount;
      const problem = value === undefined || value === null ? "must be given" : "must be a number that is not negative";
      throw denial(
        strategy,
        rule,
        `${path.join(".")} ${problem}, because it has a limit of ${"limit" in rule && rule.limit}`,
      );
    })
  );
}
