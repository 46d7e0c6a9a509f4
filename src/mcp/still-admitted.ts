import type { Scope } from "../core/scope.ts";
import { snapshotOf } from "../state/snapshots.ts";

/**
 * For a stream, which outlives the request that was authenticated. Each item is delivered, in order, only while the
 * caller's key or grant stands and its tenant is not suspended; otherwise `end` runs. An idle stream costs nothing.
 */
export function whileAdmitted<T>(scope: Scope, deliver: (item: T) => void, end: () => void): (item: T) => void {
  let queue = Promise.resolve();
  return (item) => {
    queue = queue.then(async () => ((await isAdmitted(scope)) ? deliver(item) : end())).catch(end);
  };
}

async function isAdmitted(scope: Scope): Promise<boolean> {
  const { record } = scope.caller;
  const snapshot = await snapshotOf(scope);
  if (!snapshot || snapshot.suspended) return false;
  return !record || snapshot.records.some(({ kind, id }) => kind === record.kind && id === record.id);
}
