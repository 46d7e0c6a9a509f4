import type { Config } from "../core/config/types.ts";
import { HISTORY_TOOL, RUN_TOOL, TASK_TOOL, UNDO_TOOL } from "../core/own-names.ts";
import { checkStrategy, type KnownInput, type KnownTools } from "../strategy/check.ts";
import { misfits } from "../strategy/fit.ts";
import { parseStrategy } from "../strategy/parse.ts";
import { isMangled, withStrays } from "../strategy/stray.ts";
import type { StrategyProblem } from "../strategy/types.ts";
import type { CompiledConnector } from "./connector.ts";
import { decodeText, readBytes } from "./read.ts";
import { UserError } from "./user-error.ts";

const BUILT_IN_TOOLS = [HISTORY_TOOL, UNDO_TOOL, TASK_TOOL];

/** The text of the operator's STRATEGY.md, once every rule in it is known to guard something. */
export async function readStrategy(
  path: string,
  config: Config,
  connectors: CompiledConnector[],
  warnings: string[],
): Promise<string> {
  const text = decodeText(await readBytes(path), path);
  const inputs = new Map<string, KnownInput>();
  for (const { listed, definitions } of connectors) {
    for (const { name, detail, code, rules } of listed) {
      inputs.set(name, {
        schema: detail.input,
        definitions: (definition) => definitions.get(definition),
        openBody: code?.request !== undefined,
        forced: Object.keys(rules.force ?? {}),
      });
    }
  }
  const { strategy, problems } = parseStrategy(text);
  const known: KnownTools = {
    tools: [
      ...connectors.flatMap(({ entry }) => entry.tools.map(({ name }) => name)),
      ...BUILT_IN_TOOLS,
      ...(config.scripts ? [RUN_TOOL] : []),
    ],
    inputOf: (name) => inputs.get(name),
    open: config.registry !== undefined || config.connectors.some(({ mcp }) => mcp !== undefined),
  };
  const located = ({ line, message }: StrategyProblem): string => `${path}, line ${line}: ${message}`;
  // A strategy that has rules, or only prose, may have been deployed as it is, and must go on building.
  const strays = withStrays(text, strategy, problems);
  const unread = strategy.rules.length === 0 && strays.some(isMangled) ? strays : problems;
  const all = [...unread, ...checkStrategy(strategy, known), ...misfits(strategy, known)].sort(
    (a, b) => a.line - b.line,
  );
  if (all.length > 0) throw new UserError(all.map(located).join("\n"));
  warnings.push(...strays.map(located));
  return text;
}
