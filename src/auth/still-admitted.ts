import type { Scope } from "../core/scope.ts";
import { snapshotOf } from "../state/snapshots.ts";
import { digestOf } from "./key-format.ts";
import { grantIdIn } from "./oauth/provider.ts";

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
  const { kind, key = "" } = scope.caller;
  const snapshot = await snapshotOf(scope);
  if (!snapshot || snapshot.suspended) return false;
  if (kind !== "oauth" && kind !== "issued") return true;
  const [recordKind, id] = kind === "oauth" ? ["grant", grantIdIn(key)] : ["key", (await digestOf(key)).id];
  return snapshot.records.some((record) => record.kind === recordKind && record.id === id);
}
