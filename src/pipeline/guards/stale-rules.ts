import type { Connector, ToolTable } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import { checkStrategy } from "../../strategy/check.ts";
import type { InForce, Rule, StrategyProblem } from "../../strategy/types.ts";
import { knownTools } from "../policy/known.ts";
import type { Call } from "../types.ts";
import type { RequestGuard } from "./guard.ts";

/** The first problem of each strategy against each table of tools, so that it is looked for once. */
const problems = new WeakMap<InForce, WeakMap<ToolTable, StrategyProblem | null>>();

/** A rule whose tool or argument has gone guards nothing, while its author believes that it does. */
export const staleRules: RequestGuard = {
  async check({ call, strategies }) {
    const { effect, connector } = call.tool;
    if (effect === "read" || !connector.traits.hasUpstream) return undefined;
    for (const strategy of strategies) {
      const table = await connector.tools(call.scope);
      const byTable = problems.get(strategy) ?? new WeakMap<ToolTable, StrategyProblem | null>();
      problems.set(strategy, byTable);
      if (!byTable.has(table)) byTable.set(table, (await firstProblem(call, connector, strategy)) ?? null);
      const problem = byTable.get(table);
      if (!problem) continue;
      throw new Refusal(
        "policy",
        `Writes to ${connector.id} are refused until line ${problem.line} of the ${strategy.whose}'s strategy is corrected: ${problem.message}`,
      );
    }
    return undefined;
  },
};

async function firstProblem(
  { scope }: Call,
  connector: Connector,
  strategy: InForce,
): Promise<StrategyProblem | undefined> {
  if (strategy.problems?.length) return strategy.problems[0];
  const { connectors, config } = scope.deployment;
  const isLive = connector.traits.listsLive;
  // The build has checked the operator's rules against every tool but the remote ones.
  const concerns = ({ line }: Rule): boolean => {
    const ids = strategy.about?.[line];
    if (!ids) return isLive;
    return ids.includes(connector.id) || ids.some((id) => !connectors.some((present) => present.id === id));
  };
  // A watched rule guards nothing anyway, and a list of what is allowed still holds when one of its tools has gone.
  const rules = strategy.rules.filter((rule) => !rule.watch && rule.key !== "allowed_operations" && concerns(rule));
  if (!rules.some((rule) => "patterns" in rule || "target" in rule)) return undefined;
  // Listing the others may start their programs, and is needed only for a rule that this connector's tools do not fit.
  if (checkStrategy({ sections: [], rules }, await knownTools(scope, [connector])).length === 0) return undefined;
  const sources = new Set([...connectors.filter(({ traits }) => isLive || !traits.listsLive), connector]);
  const known = await knownTools(scope, [...sources], "aside");
  const named = rules.every(({ line }) => strategy.about?.[line]?.length === 1);
  const open = !named && (known.open || config.registry !== undefined);
  return checkStrategy({ sections: [], rules }, { ...known, open })[0];
}
