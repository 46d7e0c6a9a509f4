import { BoundedMap } from "../lib/bounded-map.ts";
import { MinuteCounter } from "../lib/rate.ts";
import { SECOND } from "../lib/time.ts";
import type { Snapshot } from "./tenant/tenant.ts";
import { type TenantRef, tenantOf } from "./tenant-stub.ts";

/** A change must apply within five seconds. One second is left for the object's answer to arrive and be acted on. */
export const MAX_AGE = 4 * SECOND;

interface Known {
  snapshot?: Snapshot;
  askedAt: number;
  /** Rises when this isolate changes the tenant, so that an answer already on its way is not kept. */
  changes: number;
  calls: MinuteCounter;
  unreported: number;
}

const known = new BoundedMap<string, Known>(2000);

function knownOf({ caller }: TenantRef): Known {
  let entry = known.get(caller.tenant);
  if (!entry) {
    entry = { askedAt: 0, changes: 0, calls: new MinuteCounter(), unreported: 0 };
    known.set(caller.tenant, entry);
  }
  const { endsAt } = entry.calls;
  entry.calls.add(0);
  // Calls from a minute that has ended must not be charged to the next.
  if (entry.calls.endsAt !== endsAt) entry.unreported = 0;
  return entry;
}

/** The tenant as it was at most five seconds ago, or `undefined` when there is no such tenant. */
export async function snapshotOf(ref: TenantRef): Promise<Snapshot | undefined> {
  const entry = knownOf(ref);
  const askedAt = Date.now();
  if (entry.snapshot && askedAt - entry.askedAt < MAX_AGE) return entry.snapshot;
  const { changes, unreported } = entry;
  entry.unreported = 0;
  const snapshot = await tenantOf(ref).snapshot(unreported);
  if (changes === entry.changes && askedAt >= entry.askedAt) Object.assign(entry, { snapshot, askedAt });
  if (snapshot && snapshot.calls.count + entry.unreported > entry.calls.count) {
    entry.calls.count = snapshot.calls.count + entry.unreported;
    entry.calls.endsAt = snapshot.calls.endsAt;
  }
  return snapshot;
}

/** Call after changing a tenant, so that this isolate sees the change at once. */
export function forgetSnapshot(ref: TenantRef): void {
  const entry = knownOf(ref);
  entry.snapshot = undefined;
  entry.changes++;
}

/**
 * Counts a call, or gives the seconds to wait. Each isolate counts its own and trades totals with the tenant when it
 * fetches a snapshot, so a read costs no object call and the limit can be overrun for a few seconds at most.
 */
export function takeCall(ref: TenantRef, perMinute: number): number | undefined {
  const entry = knownOf(ref);
  const wait = entry.calls.take(perMinute);
  if (wait === undefined) entry.unreported++;
  return wait;
}
