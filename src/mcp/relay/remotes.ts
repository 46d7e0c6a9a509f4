import {
  type Freshness,
  isRemote,
  type ListKind,
  type RemoteConnector,
  type ServerList,
} from "../../connectors/remote/index.ts";
import { Refusal, SUSPENDED } from "../../core/refusal.ts";
import type { Client, ConnectorAccess, Runtime, Scope, TenantAccess } from "../../core/scope.ts";
import { foldName } from "../../lib/paths.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { checkRate } from "../../state/rate.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import type { ServerSetup } from "../surface.ts";

export interface Gathered {
  lists: { connector: RemoteConnector; list: ServerList }[];
  /** Why the others could not be listed. */
  refusals: Refusal[];
}

export function remotesOf({ deployment }: Pick<Runtime, "deployment">): RemoteConnector[] {
  return deployment.connectors.filter(isRemote);
}

/** A connection that names toolsets gets the resources and prompts of those servers alone. */
export function chosenRemotes(scope: ServerSetup): RemoteConnector[] {
  const toolsets = scope.selectors.toolsets?.map(foldName);
  return remotesOf(scope).filter(({ id }) => !toolsets || toolsets.includes(foldName(id)));
}

/**
 * Refuses a suspended tenant, and counts the request against the rate limit. Every relayed request passes here, since
 * none goes through the pipeline.
 */
export async function checkTenant(scope: TenantAccess): Promise<void> {
  if ((await snapshotOf(scope))?.suspended) throw new Refusal("policy", SUSPENDED);
  checkRate(scope);
}

/** One kind of list from each server, in the config's order. */
export async function gather(scope: Scope, kind: ListKind, freshness: Freshness): Promise<Gathered> {
  const each = await Promise.all(
    chosenRemotes(scope).map((connector) =>
      unlessRefused(async () => ({ connector, list: await connector.list(scope, kind, freshness) })),
    ),
  );
  return {
    lists: each.flatMap((one) => (one instanceof Refusal ? [] : one)),
    refusals: each.filter((one) => one instanceof Refusal),
  };
}

/**
 * The fields that go beside a merged list: its warnings, and a hint no longer than any server's. With nothing else to
 * show, a server that could not be listed is an error, since an empty list would pass for the truth.
 */
export function besideList(
  client: Client | undefined,
  { lists, refusals }: Gathered,
  { hasOwn = false, warnings = lists.flatMap(({ list }) => list.warnings) } = {},
): Record<string, unknown> {
  if (refusals[0] && lists.length === 0 && !hasOwn) throw refusals[0];
  const all = [...refusals.map(({ message }) => message), ...warnings];
  const hints = lists.map(({ list }) => list.ttlMs);
  const ttlMs = refusals.length > 0 || hints.length === 0 ? 0 : Math.min(...hints);
  return {
    ...(client?.generation === "modern" && { ttlMs, cacheScope: "private" }),
    ...(all.length > 0 && { _meta: { "toolweir/warnings": all } }),
  };
}

/** Brings the servers' lists of tools up to date, and gives the fields that go beside ours. */
export async function refreshTools(scope: Scope): Promise<Record<string, unknown>> {
  await checkTenant(scope);
  const gathered = await gather(scope, "tools", "current");
  const hasOwn = scope.deployment.connectors.some(({ traits }) => traits.hasUpstream && !traits.listsLive);
  return besideList(scope.client, gathered, { hasOwn, warnings: await toolWarnings(scope, gathered) });
}

/**
 * Brings the lists of tools up to date after a call named no known tool, and gives their warnings. It counts against
 * the tenant's rate, since it asks the servers.
 */
export async function refreshedWarnings(scope: Scope): Promise<string[]> {
  if (remotesOf(scope).length === 0) return [];
  await checkTenant(scope);
  return toolWarnings(scope, await gather(scope, "tools", "current"));
}

async function toolWarnings(scope: ConnectorAccess, { lists }: Gathered): Promise<string[]> {
  return (await Promise.all(lists.map(({ connector }) => connector.warnings(scope)))).flat();
}

/** Ends the upstream sessions of a client's session that has ended. */
export async function releaseRemotes(scope: ConnectorAccess): Promise<void> {
  await Promise.allSettled(remotesOf(scope).map((connector) => connector.release(scope)));
}
