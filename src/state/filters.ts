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

/**
 * Only values are searched, since every entry has the same field names. A number is matched whole, so that `p4` does not
 * find `p42`.
 */
export function mentions(value: Json, text: string): boolean {
  const pattern = new RegExp(
    `${/^\d/.test(text) ? "(?<!\\d)" : ""}${RegExp.escape(text)}${/\d$/.test(text) ? "(?!\\d)" : ""}`,
    "iu",
  );
  return scalarsIn(value).some(([scalar]) => pattern.test(scalar));
}
