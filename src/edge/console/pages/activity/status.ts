import type { HistoryEntry } from "../../../../pipeline/history.ts";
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

export function statusBadge({ status, in_flight, repeat }: HistoryEntry): Html {
  if (repeat) return badge("plain", "Repeat");
  return in_flight ? badge("plain", "Running") : BADGES[status];
}

export function watchedRules({ watched = [] }: HistoryEntry): Html {
  return html`${watched.map((rule, index) => html`${index > 0 && ", "}${code(rule)}`)}`;
}
