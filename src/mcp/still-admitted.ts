import type { TenantAccess } from "../core/scope.ts";
import { snapshotOf } from "../state/snapshots.ts";

/**
 * Checks the caller again before each item of a long-lived stream, since its key may be revoked after the stream opens.
 * Items are delivered in order while the key or grant stands and the tenant is not suspended. Otherwise `end` runs.
 */
export function whileAdmitted<T>(
  listener: TenantAccess,
  deliver: (item: T) => void,
  end: () => void,
): (item: T) => void {
  let queue = Promise.resolve();
  return (item) => {
    queue = queue.then(async () => ((await isAdmitted(listener)) ? deliver(item) : end())).catch(end);
  };
}

async function isAdmitted(listener: TenantAccess): Promise<boolean> {
  const { record, expiresAt = Number.POSITIVE_INFINITY } = listener.caller;
  const snapshot = await snapshotOf(listener);
  if (!snapshot || snapshot.suspended || expiresAt <= Date.now()) return false;
  return !record || snapshot.records.some(({ kind, id }) => kind === record.kind && id === record.id);
}
