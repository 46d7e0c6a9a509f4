import type { Connector, Tool, ToolTable } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { checkStrategy, type KnownTools } from "../../strategy/check.ts";
import type { Rule, StrategyProblem } from "../../strategy/types.ts";
import type { Call } from "../types.ts";
import type { InForce } from "./strategies.ts";

/** The tools of these connectors. One that cannot be listed now leaves the set open. */
export async function knownTools(scope: Scope, connectors: Connector[]): Promise<KnownTools & { all: Tool[] }> {
  const tables = await Promise.allSettled(connectors.map(async (connector) => connector.tools(scope)));
  const all = tables.flatMap((table) => (table.status === "fulfilled" ? [...table.value.values()] : []));
  const byName = new Map(all.map((tool) => [tool.name, tool]));
  return {
    all,
    tools: [...byName.keys()],
    open: tables.some(({ status }) => status === "rejected"),
    inputOf(name) {
      const tool = byName.get(name);
      if (!tool) return undefined;
      const forced = Object.keys(tool.rules.force ?? {});
      return {
        schema: tool.detail.input,
        definitions: tool.definition,
        openBody: tool.code?.request !== undefined,
        forced,
      };
    },
  };
}

const verdicts = new WeakMap<InForce, WeakMap<ToolTable, StrategyProblem | null>>();

/** A rule whose tool or argument has gone guards nothing, while its author believes that it does. */
export async function checkStillApplies({ scope, tool: { connector } }: Call, strategies: InForce[]): Promise<void> {
  for (const strategy of strategies) {
    const table = await connector.tools(scope);
    const byTable = verdicts.get(strategy) ?? new WeakMap<ToolTable, StrategyProblem | null>();
    verdicts.set(strategy, byTable);
    if (!byTable.has(table)) byTable.set(table, (await firstProblem(scope, connector, strategy)) ?? null);
    const problem = byTable.get(table);
    if (!problem) continue;
    throw new Refusal(
      "policy",
      `Writes to ${connector.id} are refused until line ${problem.line} of the ${strategy.whose}'s strategy is corrected: ${problem.message}`,
    );
  }
}

async function firstProblem(
  scope: Scope,
  connector: Connector,
  strategy: InForce,
): Promise<StrategyProblem | undefined> {
  if (strategy.problems?.length) return strategy.problems[0];
  const { connectors, config } = scope.deployment;
  const isRemote = connector.traits.listsLive;
  // The build has checked the operator's rules against every tool but the remote ones.
  const concerns = ({ line }: Rule): boolean => {
    const ids = strategy.about?.[line];
    if (!ids) return isRemote;
    return ids.includes(connector.id) || ids.some((id) => !connectors.some((present) => present.id === id));
  };
  const rules = strategy.rules.filter(concerns);
  if (!rules.some((rule) => "patterns" in rule || "target" in rule)) return undefined;
  const sources = new Set([...connectors.filter(({ traits }) => isRemote || !traits.listsLive), connector]);
  const known = await knownTools(scope, [...sources]);
  const named = rules.every(({ line }) => strategy.about?.[line]?.length === 1);
  const open = !named && (known.open || config.registry !== undefined);
  return checkStrategy({ sections: [], rules }, { ...known, open })[0];
}
