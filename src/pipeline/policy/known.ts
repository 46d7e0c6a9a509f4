import { type Connector, namesOf, type Tool } from "../../core/connector.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import type { KnownTools } from "../../strategy/check.ts";

/** The tools of these connectors. If one cannot be listed now, the set is marked open: it may have other names too. */
export async function knownTools(
  scope: ConnectorAccess,
  connectors: Connector[],
  freshness?: "aside",
): Promise<KnownTools & { all: Tool[] }> {
  const tables = await Promise.allSettled(connectors.map(async (connector) => connector.tools(scope, freshness)));
  const all = tables.flatMap((table) => (table.status === "fulfilled" ? [...table.value.values()] : []));
  return knownAmong(
    all,
    tables.some(({ status }) => status === "rejected"),
  );
}

export function knownAmong(all: Tool[], open: boolean): KnownTools & { all: Tool[] } {
  const byName = new Map(all.flatMap((tool) => namesOf(tool).map((name) => [name, tool])));
  return {
    all,
    tools: [...byName.keys()],
    open,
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
