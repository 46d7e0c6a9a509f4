import { searchRegistry } from "../../connectors/remote/registry/api.ts";
import { endpointOf } from "../../connectors/remote/registry/endpoint.ts";
import type { Entry } from "../../connectors/remote/registry/entry.ts";
import { connectorFor } from "../../connectors/remote/registry/servers.ts";
import type { Connector } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { rankServers } from "./rank.ts";
import { isStopWord } from "./search/words.ts";

/** It has either a connector, or the reason that it cannot be mounted. */
export interface RegistryHit {
  entry: Entry;
  connector?: Connector;
  obstacle?: string;
}

export interface RegistryHits {
  hits: RegistryHit[];
  /** A registry that is down is named, and the rest of the search still counts. */
  problem?: string;
}

/** Best first, with those that can be mounted ahead of the rest. Nothing is sent to any of them. */
export async function registryHits(scope: Scope, query: string, limit: number): Promise<RegistryHits> {
  const { registry } = scope.deployment.config;
  if (!registry) return { hits: [] };
  const entries = await searchRegistry(registry.url, query, isStopWord).catch((error: unknown) =>
    error instanceof Refusal ? error : Promise.reject(error),
  );
  if (entries instanceof Refusal) return { hits: [], problem: entries.message };
  const exact = entries.filter(({ name }) => name === query);
  const describe = ({ name, title, description }: Entry): { name: string; description: string } => ({
    name: name.replace(/^(io\.github|com|io|org|net)\./, ""),
    description: `${title} ${description}`,
  });
  const ranked = exact.length > 0 ? exact : query === "" ? entries : rankServers(entries, describe, query);
  const judged = ranked.map((entry) => ({ entry, endpoint: endpointOf(scope, entry) }));
  judged.sort((a, b) => Number(typeof a.endpoint === "string") - Number(typeof b.endpoint === "string"));
  const hits = judged
    .slice(0, limit)
    .map(async ({ entry, endpoint }) =>
      typeof endpoint === "string"
        ? { entry, obstacle: endpoint }
        : { entry, connector: await connectorFor(scope, entry, endpoint) },
    );
  return { hits: await Promise.all(hits) };
}
