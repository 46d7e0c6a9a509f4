// How a project with local servers differs, when it is served, from one without.

import { mountsPackages, programOf } from "../../core/config/local.ts";
import type { Config } from "../../core/config/types.ts";
import type { Project } from "../source.ts";

/** Whether the Worker needs the bridge. A client's file always does, because its remote servers hold the user's keys too. */
export function needsBridge({ config, isImported }: Project): boolean {
  return isImported || mountsPackages(config) || config.connectors.some(programOf);
}

/** The config that the Worker gets for a client's file. It has no use for a program's arguments and variables. */
export function withoutLaunches(config: Config): Config {
  const connectors = config.connectors.map((each) => (programOf(each) ? { ...each, mcp: { command: each.id } } : each));
  return { ...config, connectors };
}

/** A client's file cannot name a strategy, so the user is told whether one was found. */
export function rulesNotice({ config, baseDir }: Project): string {
  return config.strategy
    ? `The rules are those in ${config.strategy}.`
    : `There are no rules yet. To add some, write STRATEGY.md in ${baseDir}.`;
}
