import type { RequestGuard } from "./guard.ts";

/** Admission looks again, in its transaction, so two identical writes that both pass here are still sent once. */
export const repeat: RequestGuard = {
  check({ call, tenant: { earlier, stopped } }) {
    // The rounds of one call are one intent, which was admitted on the first.
    const open = call.scope.client?.round?.state.intent;
    if (open) return { resumes: { ...open, onPurpose: false } };
    if (call.previewOnly) return undefined;
    if (stopped) return { resumes: stopped };
    return earlier && { earlier };
  },
  // Only the tenant knows whether a run has stopped part way, and a later round is rare enough to ask too.
  asks: ({ call, identity }) => identity?.resumable === true || call.scope.client?.round?.state.intent !== undefined,
};
