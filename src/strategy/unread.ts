import { foldName } from "../lib/paths.ts";
import { pathIn } from "./arguments.ts";
import { argumentPathsOf } from "./match.ts";
import type { Rule, Ruling, Subject } from "./types.ts";

/** A rule that looks inside an argument which could not be read refuses the call, or it would take every field as absent. */
export function refusalOfUnread(rule: Rule, call: Subject): Ruling[] | undefined {
  const { unread, args, changesUpstream, budget, tool } = call;
  if (!unread || !args) return undefined;
  const refusal = [{ refuse: unread.reason, advice: "Give it as an object." }];
  if (!("target" in rule))
    return rule.key.includes("_budget_") && changesUpstream && budget !== false ? refusal : undefined;
  const [first] = pathIn(rule, call) ?? argumentPathsOf(rule.target, tool).at(-1) ?? [];
  return first !== undefined && (first.startsWith("*") || foldName(first) === foldName(unread.argument))
    ? refusal
    : undefined;
}
