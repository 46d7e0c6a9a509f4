import { operatorIn } from "../core/actor.ts";
import type { Scope } from "../core/scope.ts";
import { clip } from "../lib/text.ts";
import { historyLines } from "../pipeline/export.ts";
import { readStored } from "../pipeline/policy/strategies.ts";
import { tenantList } from "../state/directory-stubs.ts";
import { frozenIn } from "../state/freeze.ts";
import { agentsIn, ownStrategyOf } from "../state/own-strategy.ts";
import type { Snapshot } from "../state/tenant/tenant.ts";
import { ANONYMOUS_TENANT, tenantLabel, tenantNamed } from "../state/tenant-id.ts";
import type { TenantRef } from "../state/tenant-stub.ts";
import { credentials } from "../state/vault.ts";
import { listKeys, shownKey } from "./auth/issued-keys.ts";
import { scopeOf } from "./auth/visit.ts";
import type { Routed } from "./http/dispatch.ts";
import { HttpError } from "./http/http-error.ts";
import { decodeSegment } from "./http/plain.ts";

const FULL_ID = /^(key|account|named|user):\P{Cc}{1,500}$/u;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.@+ -]{0,99}$/u;

/** The operator's scope in the tenant that the path names, by a name or by a full id as `tenants list` prints it. */
export function operatorScope({ params, arrival }: Routed): Scope {
  const given = decodeSegment(params.tenant);
  const isFull = FULL_ID.test(given) || given === ANONYMOUS_TENANT;
  if (!isFull && !NAME.test(given))
    throw new HttpError(400, "A tenant is a name of up to 100 letters, digits and _.@+-, or an id such as account:42.");
  const { url, requestId } = arrival;
  const caller = operatorIn(isFull ? given : tenantNamed(given));
  return scopeOf(arrival, { caller, selectors: {}, forwarded: {}, origin: url.origin, requestId });
}

/** What was typed may be an account's id without its prefix, or the hash from a log line. */
export async function noSuchTenant({ env, caller: { tenant } }: TenantRef): Promise<HttpError> {
  const { ids } = await tenantList(env).search(tenant.slice(tenant.indexOf(":") + 1), 0, 3);
  const hint = ids.length > 0 ? ` Did you mean ${ids.map((id) => clip(id, 80)).join(" or ")}?` : "";
  return new HttpError(404, `There is no tenant ${clip(tenant, 120)}.${hint}`);
}

export async function tenantSummary(id: string, snapshot: Snapshot): Promise<Record<string, unknown>> {
  const { createdAt, suspended, freezes, records } = snapshot;
  const count = (kind: string): number => records.filter((record) => record.kind === kind).length;
  return {
    id,
    hash: await tenantLabel(id),
    created_at: new Date(createdAt).toISOString(),
    suspended,
    frozen: frozenIn(freezes),
    keys: count("key"),
    credentials: count("credential"),
  };
}

/**
 * JSON Lines: the tenant, then its history, newest first. Fields are picked one by one, so that nothing sealed and no
 * key's hash is ever among them.
 */
export async function exportTenant(ref: Scope, snapshot: Snapshot): Promise<ReadableStream<Uint8Array>> {
  const [keys, stored] = await Promise.all([listKeys(ref), credentials.list(ref)]);
  const tenant = {
    ...(await tenantSummary(ref.caller.tenant, snapshot)),
    strategy: readStored(snapshot.strategy).text,
    keys: keys.map(shownKey),
    grants: agentsIn(snapshot.records)
      .filter((record) => record.kind === "grant" && ownStrategyOf(record) !== "")
      .map((record) => ({ id: record.id, strategy: readStored(ownStrategyOf(record)).text })),
    credentials: stored.map(({ id, meta }) => ({
      connector: id,
      kind: meta.kind,
      stored_at: new Date(meta.storedAt).toISOString(),
    })),
  };
  const first = new TextEncoder().encode(`${JSON.stringify(tenant)}\n`);
  return historyLines(ref, { all: true }).pipeThrough(
    new TransformStream({ start: (controller) => controller.enqueue(first) }),
  );
}
