import { dataOf, isDone } from "../../core/outcome.ts";
import { type Amount, amountOf, formatAmount } from "../../lib/decimal.ts";
import { foldName, splitPath, valueAt } from "../../lib/paths.ts";
import { argumentPathOf } from "../../strategy/match.ts";
import type { Rule } from "../../strategy/types.ts";
import { currentState } from "../current.ts";
import type { ReadyCall } from "../types.ts";
import { keysOf, type Proposal, proposalsIn, readBudget } from "./proposals.ts";
import { denial } from "./rules.ts";
import type { InForce } from "./strategies.ts";

const CHANNELS: Partial<Record<Rule["key"], Proposal["channel"]>> = {
  max_daily_budget_per_campaign: "daily",
  max_lifetime_budget_per_campaign: "lifetime",
  max_daily_budget_increase_pct: "daily",
};

export async function checkBudget(call: ReadyCall, strategies: InForce[]): Promise<void> {
  const caps = strategies.flatMap((strategy) =>
    strategy.rules.flatMap((rule) => (CHANNELS[rule.key] && "limit" in rule ? [{ strategy, rule }] : [])),
  );
  const { tool } = call;
  if (caps.length === 0 || tool.effect === "read") return;
  const proposals = tool.rules.budget === false ? [] : proposalsIn(call.args, tool.rules.budget);
  // The caps that need no request go first.
  caps.sort((a, b) => Number(a.rule.key.endsWith("_pct")) - Number(b.rule.key.endsWith("_pct")));

  for (const { strategy, rule } of caps) {
    const deny = (reason: string): Error => denial(strategy, rule, reason);
    if (tool.budgetProblem)
      throw deny(`${tool.name} declares its budget wrongly (${tool.budgetProblem}), so it cannot be checked`);
    // A tenant's own rule cannot excuse an amount from the operator's cap.
    const speaking = strategies.filter((other) => other === strategy || other.whose === "operator");
    for (const proposal of proposals.filter((each) => !isOtherMoney(call, each, speaking))) {
      const { amount, channel } = proposal;
      const name = proposal.path.join(".");
      if (amount === undefined || amount < 0n)
        throw deny(`${name} must be a plain number that is not negative, so that it can be checked`);
      if (channel !== CHANNELS[rule.key]) continue;
      const proposed = `A ${channel} budget of ${formatAmount(amount)} (${name})`;
      if (rule.key !== "max_daily_budget_increase_pct") {
        if (amount > amountOf(rule.limit)) throw deny(`${proposed} is over the limit of ${rule.limit}`);
      } else if (amount > 0n) {
        const current = await currentBudget(call, proposal);
        if (current === undefined)
          throw deny(`${proposed} may rise by at most ${rule.limit}%, and the current budget cannot be known`);
        if ((amount - current) * amountOf(100) > current * amountOf(rule.limit)) {
          throw deny(`${proposed} is more than ${rule.limit}% above the current ${formatAmount(current)}`);
        }
      }
    }
  }
}

/** A bare `amount` with a `max` or `daily_total` of its own, such as a refund's, has been told apart from a budget. */
function isOtherMoney({ tool }: ReadyCall, { path }: Proposal, strategies: InForce[]): boolean {
  if (tool.rules.budget || !/^(?:total)?amount/.test(foldName(path.at(-1) ?? ""))) return false;
  const plain = (keys: string[] = []): string =>
    keys
      .filter((key) => !/^(?:\d+|\*)$/.test(key))
      .map(foldName)
      .join(".");
  const names = (rule: Rule): boolean =>
    "target" in rule && plain(argumentPathOf(rule.target, tool.name)) === plain(path);
  return strategies.some(({ rules }) => rules.some(names));
}

/** Where the upstream can be asked, the model is not believed: it could name any baseline that suits it. */
async function currentBudget(call: ReadyCall, { path, micros }: Proposal): Promise<Amount | undefined> {
  const { current: declared, daily } = call.tool.rules.budget || {};
  const reading = currentState(call);
  if (!reading) {
    if (declared === undefined || declared === daily) return undefined;
    return readBudget(valueAt(call.args, keysOf(call.args, declared)), micros);
  }
  const outcome = await reading;
  if (!isDone(outcome)) return undefined;
  const state = outcome.unpresented ?? dataOf(outcome);
  const places = [path, ...(declared === undefined ? [] : [splitPath(declared)])].map((keys) =>
    keys[0] === "body" ? keys.slice(1) : keys,
  );
  const values = [...places, ...places.map((keys) => ["data", ...keys])].map((keys) => valueAt(state, keys));
  return readBudget(
    values.find((value) => value !== undefined),
    micros,
  );
}
