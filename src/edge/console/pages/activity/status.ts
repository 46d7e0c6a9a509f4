import type { HistoryEntry } from "../../../../pipeline/history.ts";
import type { Html } from "../../ui/html.ts";
import { badge } from "../../ui/parts.ts";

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
