// The engine does not yield while it works, so a tenant that has had much of an isolate's time waits for its next turn.

import { BoundedMap } from "../../../lib/bounded-map.ts";
import { SECOND } from "../../../lib/time.ts";
import { BOUNDS } from "../bounds.ts";

/** How long it takes a tenant to earn one script's bound on work. Using that much takes a quarter to a half of this. */
const EARNED_IN = 1.5 * SECOND;
/** How far a tenant's work may run ahead of what it has earned before it must wait. */
const CREDIT = 2 * EARNED_IN;

const paidOffAt = new BoundedMap<string, number>(2000);

export function charge(tenant: string, work: number): void {
  paidOffAt.set(tenant, Math.max(paidOffAt.get(tenant) ?? 0, Date.now()) + (work / BOUNDS.work) * EARNED_IN);
}

/** Runs `work` when the tenant's turn has come, with no gap in which another of its scripts could take that turn. */
export async function inTurn<T>(tenant: string, work: () => T): Promise<T> {
  const wait = (): number => (paidOffAt.get(tenant) ?? 0) - CREDIT - Date.now();
  while (wait() > 0) await scheduler.wait(Math.min(wait(), EARNED_IN));
  return work();
}
