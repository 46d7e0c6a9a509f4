import { type Amount, amountOf, formatAmount } from "../lib/decimal.ts";
import { givenFields } from "../lib/fields.ts";
import { argumentPathOf, asNamedBy } from "./match.ts";
import { type Proposal, proposalsIn } from "./proposals.ts";
import type { Forms, Rule, Ruling, Subject } from "./types.ts";

type Judge = (rule: Forms["amount"], call: Subject, binding: Rule[]) => Ruling[];

/** The rules that put a ceiling on an argument. */
export const CAPS = ["max", "daily_total", "monthly_total"];

export function capBudget(channel: Proposal["channel"]): Judge {
  return onProposals(channel, (amount, limit, proposed) =>
    amount > amountOf(limit) ? [{ refuse: `${proposed} is over the limit of ${limit}` }] : [],
  );
}

export const capIncrease: Judge = onProposals("daily", (amount, limit, proposed, proposal) => {
  const judge = (current: Amount | undefined): string | undefined => {
    if (current === undefined)
      return `${proposed} may rise by at most ${limit}%, and the current budget cannot be known`;
    const isOver = (amount - current) * amountOf(100) > current * amountOf(limit);
    return isOver ? `${proposed} is more than ${limit}% above the current ${formatAmount(current)}` : undefined;
  };
  return amount > 0n ? [{ compare: proposal, judge }] : [];
});

/** Judges each budget that a write would set in one channel. A budget that cannot be read is refused in any channel. */
function onProposals(
  channel: Proposal["channel"],
  judge: (amount: Amount, limit: number, proposed: string, proposal: Proposal) => Ruling[],
): Judge {
  return ({ limit }, call, binding) => {
    const { tool, args, budget, budgetProblem } = call;
    if (!call.changesUpstream || !args || budget === false) return [];
    if (budgetProblem)
      return [{ refuse: `${tool} declares its budget wrongly (${budgetProblem}), so it cannot be checked` }];
    const otherMoney = limitedApart(call, binding);
    return proposalsIn(args, budget).flatMap((proposal) => {
      const { amount } = proposal;
      const name = proposal.path.join(".");
      if (proposal.isBareAmount && otherMoney.has(name)) return [];
      if (amount === undefined || amount < 0n)
        return [{ refuse: `${name} must be a plain number that is not negative, so that it can be checked` }];
      if (proposal.channel !== channel) return [];
      return judge(amount, limit, `A ${channel} budget of ${formatAmount(amount)} (${name})`, proposal);
    });
  };
}

/** The fields with a cap of their own. An `amount` among them, such as a refund's, is no budget. */
function limitedApart(call: Subject, binding: Rule[]): Set<string> {
  const caps = binding.filter(({ key, watch }) => CAPS.includes(key) && !watch);
  const paths = caps.map((rule) =>
    "target" in rule ? argumentPathOf(rule.target, asNamedBy(rule, call).tool) : undefined,
  );
  return new Set(paths.flatMap((path) => (path ? givenFields(call.args, path) : [])).map(({ keys }) => keys.join(".")));
}
