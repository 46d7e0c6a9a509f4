import { type Amount, amountOf, formatAmount, readAmount } from "../lib/decimal.ts";
import { findFields } from "../lib/fields.ts";
import { capBudget, capIncrease } from "./budget.ts";
import { argumentPathOf, matchesTool } from "./match.ts";
import type { Forms, Rule, Ruling, Subject } from "./types.ts";

/** `binding` is the rule's own strategy and the operator's, which are the rules that may qualify it. */
type Judge<Form extends keyof Forms> = (rule: Forms[Form], call: Subject, binding: Rule[]) => Ruling[];

/** `example` is a whole line of a strategy and `effect` a sentence, for the console's list of rules. */
export type RuleKind = {
  [Form in keyof Forms]: { form: Form; example: string; effect: string; judge: Judge<Form> };
}[keyof Forms];

/**
 * Every kind of rule. The parser learns its keys from here, and an entry cannot be written without its `judge`, so a
 * rule that parses is enforced.
 */
export const RULE_KINDS: Record<string, RuleKind> = {
  blocked_operations: {
    form: "names",
    example: "blocked_operations: a, b_*",
    effect: "Refuses these tools.",
    judge: ({ patterns }, call) => (isNamed(patterns, call) ? [{ refuse: `${call.tool} is blocked` }] : []),
  },
  confirm_operations: {
    form: "names",
    example: "confirm_operations: a",
    effect: "Asks before these tools run.",
    judge: ({ patterns }, call) => (isNamed(patterns, call) ? [{ confirm: true }] : []),
  },
  read_only: {
    form: "switch",
    example: "read_only: true",
    effect: "Refuses every write.",
    judge: ({ on }, call) => (on && call.changesUpstream ? [{ refuse: "Writes are turned off" }] : []),
  },
  max_writes_per_hour: {
    form: "count",
    example: "max_writes_per_hour: 200",
    effect: "Caps the writes in an hour.",
    judge: ({ limit }, call) => (call.changesUpstream ? [{ writesPerHour: limit }] : []),
  },
  max_daily_budget_per_campaign: {
    form: "amount",
    example: "max_daily_budget_per_campaign: 500",
    effect: "Caps a daily budget.",
    judge: capBudget("daily"),
  },
  max_daily_budget_increase_pct: {
    form: "percent",
    example: "max_daily_budget_increase_pct: 20",
    effect: "Caps a rise in a daily budget.",
    judge: capIncrease,
  },
  max_lifetime_budget_per_campaign: {
    form: "amount",
    example: "max_lifetime_budget_per_campaign: 10,000",
    effect: "Caps a lifetime budget.",
    judge: capBudget("lifetime"),
  },
  max: {
    form: "argument",
    example: "max(tool.body.amount): 100",
    effect: "Caps one argument.",
    judge: onAmounts((amounts, { limit }) =>
      amounts
        .filter((amount) => amount > amountOf(limit))
        .map((amount) => ({ refuse: `${formatAmount(amount)} is over the limit of ${limit}` })),
    ),
  },
  daily_total: {
    form: "argument",
    example: "daily_total(tool.body.amount): 1,000",
    effect: "Caps an argument's sum for the day, in UTC.",
    judge: onAmounts((amounts, { limit }, target) => [
      { total: { target, amount: amounts.reduce((sum, each) => sum + each, 0n), cap: amountOf(limit) } },
    ]),
  },
};

function isNamed(patterns: string[], { tool, onBehalfOf }: Subject): boolean {
  return patterns.some(
    (pattern) => matchesTool(pattern, tool) || (onBehalfOf !== undefined && matchesTool(pattern, onBehalfOf)),
  );
}

/** Judges the amounts at a rule's argument. One that is missing is refused, as on some APIs no amount means all of it. */
function onAmounts(judge: (amounts: Amount[], rule: Forms["argument"], target: string) => Ruling[]): Judge<"argument"> {
  return (rule, { tool, args }) => {
    const path = args && argumentPathOf(rule.target, tool);
    if (!path) return [];
    const amounts: Amount[] = [];
    for (const { value } of findFields(args, path)) {
      const amount = readAmount(value);
      if (amount === undefined || amount < 0n) {
        const problem = (value ?? null) === null ? "must be given" : "must be a number that is not negative";
        return [{ refuse: `${path.join(".")} ${problem}, because it has a limit of ${rule.limit}` }];
      }
      amounts.push(amount);
    }
    // Totals are stored under this spelling of the target.
    return judge(amounts, rule, [tool, ...path].join(".").toLowerCase());
  };
}
