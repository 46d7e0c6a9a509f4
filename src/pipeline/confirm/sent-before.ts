import type { SentBefore } from "../../state/tenant/repeats.ts";

/** How an identical write ended, to finish a sentence that says when it was sent. */
export function howItEnded({ status }: SentBefore): string {
  if (status === "ok") return "went through";
  if (status === "pending") return "was accepted";
  return status === "partial" ? "partly went through" : "may have gone through";
}

/** For whoever is asked to agree, since a yes would make the same write a second time. */
export function warningOf(before: SentBefore): string {
  const seconds = Math.max(0, Math.round((Date.now() - before.at) / 1000));
  const when = seconds < 120 ? `${seconds} s ago` : `at ${new Date(before.at).toISOString()}`;
  return `An identical request was already sent ${when} (${before.id}), and ${howItEnded(before)}.`;
}
