import type { Json } from "../lib/json.ts";
import { scalarsIn } from "../lib/strings.ts";

/** How the history shows that an attempt ended. */
export const STATUSES = ["ok", "pending", "partial", "refused", "failed", "unknown"] as const;

export type Status = (typeof STATUSES)[number];

/** What narrows the history. The API, the export, the pages and a rollback all take these. */
export interface Filters {
  /** A tool's name, a part of one, or a pattern with `*`, in any letter case. */
  tool?: string;
  /** A call that was not sent because it repeated another is a `repeat`, and has no other status here. */
  status?: Status | "repeat";
  key?: string;
  /** A run's id, which finds the run and its steps. */
  run?: string;
  /** Both ends are included. */
  since?: number;
  until?: number;
  /** Text to find, in any letter case. */
  q?: string;
}

/** Only values are searched. Every entry has the same field names, so a word among those would find them all. */
export function mentions(value: Json, text: string): boolean {
  const wanted = text.toLowerCase();
  return scalarsIn(value).some(([scalar]) => scalar.toLowerCase().includes(wanted));
}
