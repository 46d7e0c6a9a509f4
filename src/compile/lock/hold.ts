// What a lock does to a description: tools keep their names and effects, and whatever is new is held back.

import type { ConnectorConfig } from "../../core/config/types.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { References } from "../openapi/references.ts";
import type { Definitions } from "../schemas/definitions.ts";
import type { DraftTool } from "../tools/draft.ts";
import { effectOf } from "../tools/effect.ts";
import { templateOf } from "../tools/path-template.ts";
import { rulesOf } from "../tools/selection.ts";
import { someOf } from "../user-error.ts";
import { holdArguments } from "./arguments.ts";
import { isAbove, LOCK_FILE, type LockedConnector, type LockedTool, lockedRoutes, NO_TOOLS } from "./file.ts";

/** By route, the names that the lock keeps, under today's prefix. It keeps none once the config's `names` has changed. */
export function lockedNames(
  locked: LockedConnector | undefined,
  config: ConnectorConfig,
  routes?: string[],
): Map<string, string> {
  if (!locked || locked.names !== config.names) return new Map();
  const kept = lockedRoutes(locked, routes ?? routesOf(Object.values(locked.tools)));
  const local = (name: string): string => name.slice(locked.prefix?.length ?? 0);
  return new Map([...kept].map(([route, { name }]) => [route, (config.prefix ?? "") + local(name)]));
}

/** The config with each effect that a reworded description would lower, since only the config may lower one. */
export function withLockedEffects(
  locked: LockedConnector,
  config: ConnectorConfig,
  operations: ApiOperation[],
  references: References,
): ConnectorConfig {
  const kept = lockedRoutes(locked, routesOf(operations));
  const raised = operations.flatMap((operation) => {
    const rules = rulesOf(config, operation.route);
    const effect = kept.get(operation.route)?.tool.effect ?? "read";
    const isLowered = rules.effect === undefined && isAbove(effect, effectOf(operation, references));
    return isLowered ? [[operation.route, { ...rules, effect }]] : [];
  });
  return { ...config, operations: { ...config.operations, ...Object.fromEntries(raised) } };
}

/** Marks the tools that the lock lacks, and the arguments that it lacks in the others. */
export function holdBack(
  locked: LockedConnector,
  tools: DraftTool[],
  definitions: Definitions,
  warn: (text: string) => void,
): void {
  const kept = lockedRoutes(locked, routesOf(tools));
  const held = tools.flatMap((tool) => {
    const entry = kept.get(tool.route ?? "");
    if (entry) return holdArguments(tool, entry.tool.arguments, definitions).map((path) => `${tool.name}.${path}`);
    tool.isHeld = true;
    return tool.name;
  });
  const what =
    locked === NO_TOOLS ? "every tool, since it has no connector of this id" : `what is new: ${someOf(held)}`;
  if (held.length > 0) warn(`${LOCK_FILE} holds back ${what}. See toolweir diff, and accept it with toolweir lock.`);
}

export function routesOf(list: { route?: string }[]): string[] {
  return list.flatMap(({ route }) => route ?? []);
}

/** By where a parameter goes and what it is called there, the argument name that the lock has for it. */
export function lockedArguments(
  { route: earlier = "", arguments: fields }: LockedTool,
  route: string,
): Map<string, string> {
  const [before, today] = [earlier, route].map((each) =>
    [...templateOf(each).path.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => name),
  );
  const pairs = Object.entries(fields).flatMap(([argument, { in: place, name = argument }]): [string, string][] => {
    const renamed = place === "path" ? today?.[before?.indexOf(name) ?? -1] : undefined;
    return place === undefined ? [] : [[`${place} ${renamed ?? name}`, argument]];
  });
  return new Map(pairs);
}
