import { type RegistryEntry, type RegistryHit, searchRegistry, usableFirst } from "../../connectors/remote/index.ts";
import { Refusal } from "../../core/refusal.ts";
import type { VaultAccess } from "../../core/scope.ts";
import { rankServers } from "./rank.ts";
import { isStopWord } from "./search/words.ts";

export interface RegistryHits {
  hits: RegistryHit[];
  /** A registry that is down is named, and the rest of the search still counts. */
  problem?: string;
}

/** Best first, with those that can be mounted ahead of the rest. Nothing is sent to any of them. */
export async function registryHits(scope: VaultAccess, query: string, limit: number): Promise<RegistryHits> {
  const { registry } = scope.deployment.config;
  if (!registry) return { hits: [] };
  const entries = await searchRegistry(registry.url, query, isStopWord).catch((error: unknown) =>
    error instanceof Refusal ? error : Promise.reject(error),
  );
  if (entries instanceof Refusal) return { hits: [], problem: entries.message };
  const exact = entries.filter(({ name }) => name === query);
  const describe = ({ name, title, description }: RegistryEntry): { name: string; description: string } => ({
    name: name.replace(/^(io\.github|com|io|org|net)\./, ""),
    description: `${title} ${description}`,
  });
  const ranked = exact.length > 0 ? exact : query === "" ? entries : rankServers(entries, describe, query);
  return { hits: await usableFirst(scope, ranked, limit) };
}
