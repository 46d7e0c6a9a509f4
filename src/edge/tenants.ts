import { historyLines } from "../pipeline/history.ts";
import { readStored } from "../pipeline/policy/strategies.ts";
import type { Snapshot } from "../state/tenant/tenant.ts";
import type { TenantRef } from "../state/tenant-stub.ts";
import { credentials } from "../state/vault.ts";
import { listKeys, shownKey } from "./auth/issued-keys.ts";

export function tenantSummary(id: string, { createdAt, suspended, records }: Snapshot): Record<string, unknown> {
  const count = (kind: string): number => records.filter((record) => record.kind === kind).length;
  return {
    id,
    created_at: new Date(createdAt).toISOString(),
    suspended,
    keys: count("key"),
    credentials: count("credential"),
  };
}

/**
 * JSON Lines: the tenant, then its history, newest first. Fields are picked one by one, so that nothing sealed and no
 * key's hash is ever among them.
 */
export async function exportTenant(ref: TenantRef, snapshot: Snapshot): Promise<ReadableStream<Uint8Array>> {
  const [keys, stored] = await Promise.all([listKeys(ref), credentials.list(ref)]);
  const tenant = {
    ...tenantSummary(ref.caller.tenant, snapshot),
    strategy: readStored(snapshot.strategy).text,
    keys: keys.map(shownKey),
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
