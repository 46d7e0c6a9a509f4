import { RULE_KINDS, type RuleKind } from "./kinds.ts";
import type { InForce, Rule, Ruling, Subject } from "./types.ts";

/** A ruling, with where its rule stands, so that the model can tell the user who can change it. */
export type Cited = Ruling & { cite(reason: string): string };

/** What every rule in force says of a call, in the order that the rules are written. */
export function rulingsOn(call: Subject, strategies: InForce[]): Cited[] {
  return strategies.flatMap((strategy) => {
    // A tenant's rule cannot excuse a call from the operator's.
    const binding = strategies.flatMap((other) =>
      other === strategy || other.whose === "operator" ? other.rules : [],
    );
    return strategy.rules.flatMap((rule) => {
      const cite = (reason: string): string =>
        `${reason} (${nameOf(rule)}, line ${rule.line} of the ${strategy.whose}'s strategy).`;
      // The parser gave the rule the form that its kind names.
      const rulings = (RULE_KINDS[rule.key] as RuleKind).judge(rule as never, call, binding);
      return rulings.map((ruling) => ({ ...ruling, cite }));
    });
  });
}

export function asksConfirmation(rulings: Ruling[]): boolean {
  return rulings.some((ruling) => "confirm" in ruling);
}

function nameOf(rule: Rule): string {
  return "target" in rule ? `${rule.key}(${rule.target})` : rule.key;
}
