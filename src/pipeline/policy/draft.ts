import { namesOf } from "../../core/connector.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { byteLength } from "../../lib/bytes.ts";
import { checkStrategy } from "../../strategy/check.ts";
import { misfits } from "../../strategy/fit.ts";
import { namesTool } from "../../strategy/match.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import { withStrays } from "../../strategy/stray.ts";
import type { Strategy, StrategyProblem } from "../../strategy/types.ts";
import { knownTools } from "./known.ts";
import type { StoredStrategy } from "./strategies.ts";

export const LARGEST_STRATEGY = 32_000;
/** A key's own strategy has a lower limit, because the tenant's snapshot holds those of all its keys. */
const LARGEST_OWN_STRATEGY = 8000;

/** A strategy that has been read and checked against the tools, and is not yet in force. */
export interface Draft {
  strategy: Strategy;
  problems: StrategyProblem[];
  /** What to store, if there are no problems. */
  stored: string;
}

export async function draftOf(scope: ConnectorAccess, text: string, whose: "tenant" | "key"): Promise<Draft> {
  const largest = whose === "key" ? LARGEST_OWN_STRATEGY : LARGEST_STRATEGY;
  if (byteLength(text) > largest) {
    const message = `A ${whose === "key" ? "key's " : ""}strategy may hold at most ${largest} bytes.`;
    return { strategy: { sections: [], rules: [] }, problems: [{ line: 1, message }], stored: "" };
  }
  const { connectors, config } = scope.deployment;
  const { strategy, problems: unread } = parseStrategy(text);
  const known = await knownTools(scope, connectors);
  const problems = [
    ...withStrays(text, strategy, unread),
    ...checkStrategy(strategy, { ...known, open: known.open || config.registry !== undefined }),
    ...misfits(strategy, known),
  ].sort((a, b) => a.line - b.line);
  const stored: StoredStrategy = { text, about: {} };
  for (const rule of strategy.rules) {
    const named = known.all.filter((tool) => namesOf(tool).some((name) => namesTool(rule, name)));
    const ids = new Set(named.map(({ connector }) => connector.id));
    if (ids.size > 0) stored.about[rule.line] = [...ids];
  }
  return { strategy, problems, stored: text.trim() === "" ? "" : JSON.stringify(stored) };
}

/** Such as "undefined", a URL or an error page, which a script sends by mistake. */
export function isNoStrategy({ strategy, stored }: Draft): boolean {
  return stored !== "" && strategy.rules.length === 0 && strategy.sections.length === 0;
}
