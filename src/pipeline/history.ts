import { parseJson } from "../lib/json.ts";
import { type Attempt, type AttemptQuery, isInDoubt } from "../state/tenant/attempts.ts";
import { type TenantRef, tenantOf } from "../state/tenant-stub.ts";
import type { StoredEntry } from "./entry.ts";

/** One attempt, as the history tool, the API and the console all show it. */
export interface HistoryEntry extends StoredEntry {
  id: string;
  at: string;
  tool: string;
  status: "ok" | "pending" | "partial" | "refused" | "failed" | "unknown";
  /** It changed something, or may have. */
  is_action: boolean;
  /** It has not settled, so its status may still change. */
  in_flight?: true;
  undoable: boolean;
  undoes?: string;
  undone_by?: string;
  /** In place of `undone_by`, an undo that was sent and is not known to have restored it. */
  undo_in_doubt?: string;
}

const EXPORT_PAGE = 500;

export function historyEntry(attempt: Attempt): HistoryEntry {
  const { id, at, tool, status, isAction, entry, hasReversal, undoes, undo } = attempt;
  const waits = status === "input_required" || status === "task";
  return {
    id,
    at: new Date(at).toISOString(),
    tool,
    status: waits ? "pending" : status === "sending" ? "unknown" : status,
    ...(parseJson(entry) as unknown as StoredEntry),
    is_action: isAction,
    in_flight: waits || status === "sending" ? true : undefined,
    undoable: isAction && hasReversal && (undo === undefined || isInDoubt(undo.status)),
    undoes,
    undone_by: undo?.status === "ok" ? undo.id : undefined,
    undo_in_doubt: undo?.status === "ok" ? undefined : undo?.id,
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

/** The history as JSON Lines, fetched a page at a time as the reader takes it. */
export function historyLines(
  ref: TenantRef,
  query: Omit<AttemptQuery, "limit"> & { limit?: number },
): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  let { before, limit: left = Number.POSITIVE_INFINITY } = query;
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const { items, cursor } = await historyPage(ref, { ...query, before, limit: Math.min(left, EXPORT_PAGE) });
      controller.enqueue(encoder.encode(items.map((item) => `${JSON.stringify(item)}\n`).join("")));
      [before, left] = [cursor, left - items.length];
      if (cursor === undefined || left <= 0) controller.close();
    },
  });
}
