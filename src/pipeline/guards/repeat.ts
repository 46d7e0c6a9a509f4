import type { Earlier } from "../../state/tenant/repeats.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { keyOf } from "../entry.ts";
import type { Case, Held, RequestGuard } from "./guard.ts";
import { guardsOf } from "./hooks.ts";

/** Admission looks again, in its transaction, so two identical writes that both pass here are still sent once. */
export const repeat: RequestGuard = {
  check(judged) {
    const {
      call,
      tenant: { earlier, stopped },
    } = judged;
    // The rounds of one call are one intent, which was admitted on the first.
    const open = call.scope.client?.round?.state.intent;
    if (open) return { resumes: { ...open, onPurpose: false } };
    if (call.previewOnly) return undefined;
    if (stopped) return { resumes: stopped };
    return earlier && heldBy(judged, earlier);
  },
  // Only the tenant knows whether a run has stopped part way, and a later round is rare enough to ask too.
  asks: ({ call, identity }) => identity?.resumable === true || call.scope.client?.round?.state.intent !== undefined,
};

/** Another key's result is no way round this one's rules, so those are left to judge the call first. */
async function heldBy({ call, rulings }: Case, earlier: Earlier): Promise<Held | undefined> {
  const isForbidden = rulings.some((ruling) => "refuse" in ruling && ruling.strategy.whose === "key");
  if (!isForbidden && guardsOf(call.tool).length === 0) return { earlier };
  const first = await tenantOf(call.scope).attempt(earlier.id);
  const key = first && keyOf(first);
  return key === undefined || key === call.scope.caller.id ? { earlier } : undefined;
}
