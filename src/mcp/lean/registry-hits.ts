import {
  ifSoon,
  isRegistryName,
  type RegistryEntry,
  type RegistryHit,
  searchRegistry,
  usableFirst,
} from "../../connectors/remote/index.ts";
import { Refusal } from "../../core/refusal.ts";
import type { VaultAccess } from "../../core/scope.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { rankServers } from "./rank.ts";
import { isStopWord } from "./search/words.ts";

interface RegistryHits {
  hits: RegistryHit[];
  /** A registry that is down or slow is named, and the rest of the search still counts. */
  problem?: string;
}

const SLOW = "The registry is slow: for its servers, repeat this search in 30 s.";

/**
 * Best first, with those that can be mounted ahead of the rest. Nothing is sent to any of them. A search that
 * `hasOtherHits` does not wait for a slow registry.
 */
export async function registryHits(
  scope: VaultAccess,
  query: string,
  limit: number,
  { hasOtherHits = false }: { hasOtherHits?: boolean } = {},
): Promise<RegistryHits> {
  const { registry } = scope.deployment.config;
  if (!registry) return { hits: [] };
  const asking = unlessRefused(() => searchRegistry(registry.url, query, isStopWord));
  // A query that is a server's name is meant for the registry, whichever tools its words happen to match.
  const entries = await (hasOtherHits && !isRegistryName(query) ? ifSoon(scope, asking) : asking);
  if (entries === undefined) return { hits: [], problem: SLOW };
  if (entries instanceof Refusal) return { hits: [], problem: entries.message };
  const exact = entries.filter(({ name }) => name === query);
  const describe = ({ name, title, description }: RegistryEntry): { name: string; description: string } => ({
    name: name.replace(/^(io\.github|com|io|org|net)\./, ""),
    description: `${title} ${description}`,
  });
  const ranked = exact.length > 0 ? exact : query === "" ? entries : rankServers(entries, describe, query);
  return { hits: await usableFirst(scope, ranked, limit) };
}
