import type { Connector } from "../../../core/connector.ts";
import type { VaultAccess } from "../../../core/scope.ts";
import type { RegistryEntry } from "./entry.ts";
import { connectorFor, wayTo } from "./servers.ts";

/** A server that a search of the registry found. It has either a connector, or the reason that it cannot be used. */
export interface RegistryHit {
  entry: RegistryEntry;
  connector?: Connector;
  obstacle?: string;
}

/** The first `limit` of these entries, after moving those that can be used to the front. Nothing is sent to any. */
export function usableFirst(scope: VaultAccess, entries: RegistryEntry[], limit: number): Promise<RegistryHit[]> {
  const judged = entries.map((entry) => ({ entry, way: wayTo(scope, entry) }));
  judged.sort((a, b) => Number(typeof a.way === "string") - Number(typeof b.way === "string"));
  const hits = judged
    .slice(0, limit)
    .map(async ({ entry, way }) =>
      typeof way === "string" ? { entry, obstacle: way } : { entry, connector: await connectorFor(scope, entry, way) },
    );
  return Promise.all(hits);
}
