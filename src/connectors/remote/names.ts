import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { ConnectorConfig, Effect } from "../../core/config/types.ts";
import { effectOf, localNameOf, operationOf } from "./tool.ts";

/** The prefix of toolweir's own tools, which no server's tool may have. */
export const OURS = /^toolweir_/i;

/** The name that the config gives a server's tool. The tool gets it unless another tool has it first. */
export function configuredName(config: ConnectorConfig, upstreamName: string): string {
  return (config.prefix ?? "") + localNameOf(config, upstreamName);
}

/** The name and effect that the config gives a tool which its server lists, or `undefined` if the config hides it. */
export function servedAs(config: ConnectorConfig, tool: ListedTool): { name: string; effect: Effect } | undefined {
  const operation = operationOf(config, tool.name);
  if (operation === false) return undefined;
  return { name: configuredName(config, tool.name), effect: operation.effect ?? effectOf(tool, config) };
}

/** A name for a tool or prompt whose own is taken: `<connector>_<name>`, with a number added if that is taken too. */
export function nameApart(connectorId: string, name: string, isTaken: (name: string) => boolean): string {
  const qualified = `${connectorId.toLowerCase().replace(/[^a-z0-9_]/g, "_")}_${name}`.replace(OURS, "remote_$&");
  for (let count = 1; ; count++) {
    const candidate = count === 1 ? qualified : `${qualified}_${count}`;
    if (!isTaken(candidate)) return candidate;
  }
}
