import { Refusal } from "../../core/refusal.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import type { Snapshot } from "../../state/tenant/tenant.ts";
import type { CallRequest, Ended } from "../types.ts";
import { readsBeforeWriting } from "../undo/capture.ts";
import type { Case, Held, Stale, Terms } from "./guard.ts";
import { CALLER_GUARDS, REQUEST_GUARDS } from "./index.ts";

const callerGuards = Object.values(CALLER_GUARDS);
const requestGuards = Object.values(REQUEST_GUARDS);

/** Gives the snapshot that the caller was judged by. */
export async function guardCaller(request: CallRequest): Promise<Snapshot> {
  const snapshot = await snapshotOf(request.scope);
  if (!snapshot) throw new Refusal("unavailable", "This tenant has just been erased.");
  for (const guard of callerGuards) guard(request, snapshot);
  return snapshot;
}

/** Gives the terms of all the guards, or the answer of the first that has one. */
export async function guardRequest(judged: Case): Promise<Terms | Ended | Held | Stale> {
  let terms: Terms = {};
  for (const guard of requestGuards) {
    const checked = guard.check(judged, terms);
    const verdict = checked instanceof Promise ? await checked : checked;
    if (verdict === "stale" || (verdict && ("outcome" in verdict || "earlier" in verdict))) return verdict;
    if (verdict) terms = { ...terms, ...verdict };
  }
  return terms;
}

/** Whether nothing would be asked of the client or the upstream before the call is admitted. */
export function mayJudgeBySnapshot(judged: Case): boolean {
  const captures = judged.identity !== undefined && readsBeforeWriting(judged.call.tool);
  return !captures && !requestGuards.some((guard) => guard.asks?.(judged));
}
