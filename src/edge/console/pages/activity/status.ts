import type { HistoryEntry } from "../../../../pipeline/history.ts";
import { inOwnersWords } from "../../../../pipeline/owners-words.ts";
import { type ApprovalMeta, approvals } from "../../../../state/confirmations.ts";
import type { TenantRef } from "../../../../state/tenant-stub.ts";
import { type Html, html } from "../../ui/html.ts";
import { badge, code } from "../../ui/parts.ts";

const BADGES: Record<HistoryEntry["status"], Html> = {
  ok: badge("good", "Done"),
  pending: badge("plain", "Pending"),
  partial: badge("bad", "Partly done"),
  refused: badge("warn", "Refused"),
  failed: badge("bad", "Failed"),
  unknown: badge("bad", "Unknown"),
};

const ASKED: Record<ApprovalMeta["state"], Html> = {
  waiting: badge("warn", "Waiting"),
  approved: badge("plain", "Approved"),
  declined: badge("plain", "Declined"),
};

/** How the request stands that an entry put before the owner, for as long as it is kept. */
export type AskedState = (entry: HistoryEntry) => ApprovalMeta["state"] | undefined;

export async function askedStates(ref: TenantRef): Promise<AskedState> {
  const kept = new Map((await approvals.outline(ref)).map(({ id, meta }) => [id, meta]));
  return ({ approval, at }) => {
    const meta = kept.get(approval ?? "");
    // The same call has the same id each time, and an older entry was about an earlier asking.
    return meta && Date.parse(at) >= meta.askedAt ? meta.state : undefined;
  };
}

export function statusBadge(entry: HistoryEntry, asked?: ApprovalMeta["state"]): Html {
  if (entry.repeat) return badge("plain", "Repeat");
  if (asked) return ASKED[asked];
  if (entry.code === "confirmation_required") return badge("plain", "Not agreed");
  return entry.in_flight ? badge("plain", "Running") : BADGES[entry.status];
}

/** An upstream's error is shown as it came. */
export function reasonFor({ error, code }: HistoryEntry): string | undefined {
  return error && (code !== undefined || error.startsWith("A step was refused") ? inOwnersWords(error) : error);
}

export function watchedRules({ watched = [] }: HistoryEntry): Html {
  return html`${watched.map((rule, index) => html`${index > 0 && ", "}${code(rule)}`)}`;
}
