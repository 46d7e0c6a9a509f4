import type { ConnectorAccess } from "../core/scope.ts";
import { linesOf } from "../lib/streams.ts";
import type { EventQuery } from "../state/settings-log.ts";
import type { AttemptQuery } from "../state/tenant/search.ts";
import { type TenantRef, tenantOf } from "../state/tenant-stub.ts";
import { historyEntry } from "./history.ts";
import { withChanges } from "./undo/change.ts";

const PAGE = 250;

/** A query whose limit is on the whole export, and may be left out. */
type Unpaged<Query> = Omit<Query, "limit"> & { limit?: number };

/** The history as JSON Lines, newest first. */
export function historyLines(scope: ConnectorAccess, query: Unpaged<AttemptQuery>): ReadableStream<Uint8Array> {
  const read = async (page: Page): Promise<{ id: string }[]> =>
    withChanges(scope, (await tenantOf(scope).attempts({ ...query, ...page })).map(historyEntry));
  return linesOf(pages(query, read));
}

/** The changes of settings as JSON Lines, newest first. */
export function eventLines(ref: TenantRef, query: Unpaged<EventQuery>): ReadableStream<Uint8Array> {
  return linesOf(pages(query, (page) => tenantOf(ref).events({ ...query, ...page })));
}

type Page = { before?: string; limit: number };

async function* pages(
  { before, limit: left = Number.POSITIVE_INFINITY }: Partial<Page>,
  read: (page: Page) => Promise<{ id: string }[]>,
): AsyncGenerator<object[]> {
  while (left > 0) {
    const items = await read({ before, limit: Math.min(left, PAGE) });
    yield items;
    if (items.length < PAGE) return;
    [before, left] = [items.at(-1)?.id, left - items.length];
  }
}
