import type { ConnectorAccess } from "../../core/scope.ts";
import { byteLength } from "../../lib/bytes.ts";
import { counted } from "../../lib/text.ts";
import { forgetSnapshot, snapshotOf } from "../../state/snapshots.ts";
import { type TenantRef, tenantOf } from "../../state/tenant-stub.ts";
import { checkStrategy } from "../../strategy/check.ts";
import { argumentPathOf, matchesTool } from "../../strategy/match.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import { withStrays } from "../../strategy/stray.ts";
import type { Rule, StrategyProblem } from "../../strategy/types.ts";
import { knownTools } from "./known.ts";
import { readStored, type StoredStrategy } from "./strategies.ts";

export const LARGEST_STRATEGY = 32_000;

export async function tenantStrategy(scope: TenantRef): Promise<string> {
  forgetSnapshot(scope);
  return readStored((await snapshotOf(scope))?.strategy ?? "").text;
}

/** Replaces the tenant's strategy, unless there are problems: then the earlier one stays in force. */
export async function saveStrategy(scope: ConnectorAccess, text: string): Promise<StrategyProblem[]> {
  if (byteLength(text) > LARGEST_STRATEGY)
    return [{ line: 1, message: `A strategy may hold at most ${LARGEST_STRATEGY} bytes.` }];
  const { connectors, config } = scope.deployment;
  const { strategy, problems: unread } = parseStrategy(text);
  const problems = withStrays(text, strategy, unread);
  const known = await knownTools(scope, connectors);
  problems.push(...checkStrategy(strategy, { ...known, open: known.open || config.registry !== undefined }));
  if (problems.length > 0) return problems.sort((a, b) => a.line - b.line);
  // Such as "undefined", a URL or an error page, which a script sends by mistake.
  const isNoStrategy = text.trim() !== "" && strategy.rules.length === 0 && strategy.sections.length === 0;
  if (isNoStrategy && parseStrategy(await tenantStrategy(scope)).strategy.rules.length > 0)
    return [
      {
        line: 1,
        message: "This has no heading and no rule, and would remove every rule. To do that, save an empty strategy.",
      },
    ];

  const stored: StoredStrategy = { text, about: {} };
  for (const rule of strategy.rules) {
    const ids = new Set(known.all.filter(({ name }) => names(rule, name)).map(({ connector }) => connector.id));
    if (ids.size > 0) stored.about[rule.line] = [...ids];
  }
  await tenantOf(scope).setStrategy(text.trim() === "" ? "" : JSON.stringify(stored));
  forgetSnapshot(scope);
  return [];
}

/** A sentence that says how many rules a saved strategy has. */
export function rulesInForce(text: string): string {
  const { length } = parseStrategy(text).strategy.rules;
  return `${counted(length, "rule")} ${length === 1 ? "is" : "are"} in force.`;
}

function names(rule: Rule, tool: string): boolean {
  if ("target" in rule) return argumentPathOf(rule.target, tool) !== undefined;
  return "patterns" in rule && rule.patterns.some((pattern) => matchesTool(pattern, tool));
}
