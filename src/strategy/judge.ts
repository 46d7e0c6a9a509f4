import { RULE_KINDS, type RuleKind } from "./kinds.ts";
import { asNamedBy } from "./match.ts";
import type { InForce, Rule, Ruling, Subject } from "./types.ts";
import { refusalOfUnread } from "./unread.ts";

/** A ruling, with where its rule stands, so that the model can tell the user who can change it. */
export type Cited = Ruling & { rule: Rule; strategy: InForce };

/** What every rule in force says of a call, in the order that the rules are written. Watched rules are among them. */
export function rulingsOn(call: Subject, strategies: InForce[]): Cited[] {
  return strategies.flatMap((strategy, index) => {
    // A tenant's rule cannot excuse a call from the operator's, nor a key's from either.
    const binding = strategies.slice(0, index + 1).flatMap(({ rules }) => rules);
    return strategy.rules.flatMap((rule) => {
      const named = asNamedBy(rule, call);
      // The cast is safe because the parser gave the rule the form that its kind names.
      const rulings =
        refusalOfUnread(rule, named) ?? (RULE_KINDS[rule.key] as RuleKind).judge(rule as never, named, binding);
      return rulings.map((ruling) => ({ ...ruling, rule, strategy }));
    });
  });
}

export function enforcedOn(call: Subject, strategies: InForce[]): Cited[] {
  return rulingsOn(call, strategies).filter(({ rule }) => !rule.watch);
}

export function cite({ rule, strategy }: Cited, reason: string): string {
  return `${reason} (${nameOf(rule)}, line ${rule.line} of the ${strategy.whose}'s strategy).`;
}

export function nameOf(rule: Rule): string {
  if ("target" in rule) return `${rule.key}(${rule.target})`;
  return "patterns" in rule && "limit" in rule ? `${rule.key}(${rule.patterns.join(", ")})` : rule.key;
}

/** A rule in one spelling, without its `(watch)`. */
export function textOf(rule: Rule): string {
  return `${nameOf(rule)}: ${settingOf(rule)}${rule.ifSet ? " (if set)" : ""}`;
}

function settingOf(rule: Rule): string | number | boolean {
  if ("limit" in rule) return rule.limit;
  if ("hours" in rule) return rule.hours.text;
  return "on" in rule ? rule.on : ("values" in rule ? rule.values : rule.patterns).join(", ") || "none";
}
