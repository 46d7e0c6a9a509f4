import type { Approver } from "../core/actor.ts";
import { type JsonObject, parseJson } from "../lib/json.ts";
import type { Status } from "../state/filters.ts";
import { type Attempt, isInDoubt, shownStatus } from "../state/tenant/attempts.ts";
import type { AttemptQuery } from "../state/tenant/search.ts";
import { type TenantRef, tenantOf } from "../state/tenant-stub.ts";
import type { StoredEntry } from "./entry.ts";

/** One attempt, as the history tool, the API and the console all show it. */
export interface HistoryEntry extends StoredEntry {
  id: string;
  at: string;
  tool: string;
  status: Status;
  approved_by?: Approver;
  /** Only `withChanges` adds this, for the owner and the operator. */
  change?: ShownChange;
  /** It changed something, or may have. */
  is_action: boolean;
  /** It has not settled, so its status may still change. */
  in_flight?: true;
  undoable: boolean;
  undoes?: string;
  undone_by?: string;
  /** In place of `undone_by`, an undo that was sent and is not known to have restored it. */
  undo_in_doubt?: string;
  /** For a script: how many writes it made, and how many of those are undone. */
  steps?: Attempt["steps"];
}

/** The fields that a write changed, redacted. A side is absent when it could not be read. */
export type ShownChange = {
  before?: JsonObject;
  after?: JsonObject;
  /** Long values are shortened. */
  cut?: true;
};

export function historyEntry(attempt: Attempt): HistoryEntry {
  const { id, at, tool, status, isAction, entry, approvedBy, hasReversal, undoes, undo, steps } = attempt;
  const waits = status === "input_required" || status === "task";
  return {
    id,
    at: new Date(at).toISOString(),
    tool,
    status: shownStatus(status),
    ...(parseJson(entry) as unknown as StoredEntry),
    only_reads: undefined,
    approved_by: approvedBy,
    is_action: isAction,
    in_flight: waits || status === "sending" ? true : undefined,
    undoable: isAction && hasReversal && (undo === undefined || isInDoubt(undo.status)),
    undoes,
    undone_by: undo?.status === "ok" ? undo.id : undefined,
    undo_in_doubt: undo?.status === "ok" ? undefined : undo?.id,
    steps,
  };
}

/** Newest first. `cursor` is the `before` of the next page. */
export async function historyPage(
  ref: TenantRef,
  query: AttemptQuery,
): Promise<{ items: HistoryEntry[]; cursor?: string }> {
  const attempts = await tenantOf(ref).attempts({ ...query, limit: query.limit + 1 });
  const items = attempts.slice(0, query.limit).map(historyEntry);
  return { items, cursor: attempts.length > query.limit ? items.at(-1)?.id : undefined };
}
