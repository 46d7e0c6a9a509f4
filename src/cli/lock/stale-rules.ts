import type { Change } from "../../compile/lock/changes.ts";
import { givenFields } from "../../lib/fields.ts";
import { objectOf } from "../../lib/json.ts";
import { nested, splitPath } from "../../lib/paths.ts";
import { checkStrategy, type KnownTools } from "../../strategy/check.ts";
import { argumentPathsOf, namesTool } from "../../strategy/match.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import { proposalsIn } from "../../strategy/proposals.ts";
import type { Rule, StrategyProblem } from "../../strategy/types.ts";
import type { AdminClient } from "../admin-client.ts";

/** A rule of a deployment's tenant that today's tools would take a tool or an argument from. */
export interface StaleRule {
  tenant: string;
  /** The id of the key or grant whose strategy has it. Absent for the tenant's own. */
  key?: string;
  line: number;
  problem: string;
}

const AT_ONCE = 8;

/** Today's tools, and how they differ from the lock's. */
interface Today {
  known: KnownTools;
  changes: Change[];
}

export async function staleRulesAt(admin: AdminClient, today: Today): Promise<StaleRule[]> {
  const tenants = (await Array.fromAsync(admin.tenants())).map(({ id }) => id);
  const found: StaleRule[][] = [];
  for (let at = 0; at < tenants.length; at += AT_ONCE)
    found.push(...(await Promise.all(tenants.slice(at, at + AT_ONCE).map((id) => ofTenant(admin, id, today)))));
  return found.flat();
}

async function ofTenant(admin: AdminClient, tenant: string, today: Today): Promise<StaleRule[]> {
  const { strategy, keys = [], grants = [] } = await admin.settingsOf(tenant);
  return [{ id: undefined, strategy }, ...keys, ...grants].flatMap(({ id: key, strategy: text = "" }) =>
    problemsIn(text, today).map(({ line, message }) => ({ tenant, key, line, problem: message })),
  );
}

function problemsIn(text: string, { known, changes }: Today): StrategyProblem[] {
  const { strategy } = parseStrategy(text);
  const stale = checkStrategy(strategy, known);
  const lapsed = strategy.rules
    .filter((rule) => !stale.some(({ line }) => line === rule.line))
    .flatMap((rule) =>
      changes.flatMap((change) => lapseOf(rule, change) ?? []).map((message) => ({ line: rule.line, message })),
    );
  return [...stale, ...lapsed];
}

/** A rule with a pattern, or a cap on budgets, stays valid when it loses part of what it covered, and so fails silently. */
function lapseOf(rule: Rule, { tool, lost = {} }: Change): string | undefined {
  const { name, argument } = lost;
  if (name !== undefined && namesTool(rule, name) && !namesTool(rule, tool))
    return `It no longer covers ${name}, which is now named ${tool}.`;
  if (argument === undefined) return undefined;
  const probe = objectOf(nested(splitPath(argument), 1));
  const covered =
    "target" in rule
      ? argumentPathsOf(rule.target, tool).some((path) => givenFields(probe, path).length > 0)
      : rule.key.includes("_budget_") && proposalsIn(probe, undefined).length > 0;
  return covered ? `It covered ${tool}.${argument}, which is gone.` : undefined;
}
