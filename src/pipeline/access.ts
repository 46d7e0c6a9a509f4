import { Refusal, SUSPENDED } from "../core/refusal.ts";
import { checkRate } from "../state/rate.ts";
import { snapshotOf } from "../state/snapshots.ts";
import type { Snapshot } from "../state/tenant/tenant.ts";
import { forbiddenBecause, hiddenBecause } from "./selectors.ts";
import type { Call } from "./types.ts";

/** Whether this caller may call this tool at all, now. */
export async function checkAccess({ scope, tool, via }: Call): Promise<Snapshot> {
  const snapshot = await snapshotOf(scope);
  if (!snapshot) throw new Refusal("unavailable", "This tenant has just been erased.");
  if (snapshot.suspended) throw new Refusal("policy", SUSPENDED);
  if (via === "direct" || via === "lean" || via === "step") checkRate(scope);
  const reason = via === "lookup" ? undefined : (via === "step" ? forbiddenBecause : hiddenBecause)(scope, tool);
  if (reason) throw new Refusal("policy", `${tool.name} is not available: ${reason}.`);
  return snapshot;
}
