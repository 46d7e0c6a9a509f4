import type { ToolRules } from "../../core/config/types.ts";
import { type Done, type Failed, isDone, withNotes } from "../../core/outcome.ts";
import { isObject, type Json } from "../../lib/json.ts";
import { splitPath, valueAt, withValueAt } from "../../lib/paths.ts";

type Paging = NonNullable<ToolRules["paginate"]>;

/** Reads page after page into one list. A page that fails fails the call, so that part never passes for the whole. */
export async function joinPages(
  paging: Paging,
  url: string,
  read: (url: string) => Promise<Done | Failed>,
): Promise<Done | Failed> {
  const itemsPath = splitPath(paging.items);
  const next = new URL(url);
  const first = Number(next.searchParams.get(paging.query) ?? 0);
  let items: Json[] = [];
  for (let count = 1; ; count++) {
    const page = await read(count === 1 ? url : next.href);
    if (!isDone(page)) return count === 1 ? page : withNotes(page, `This was page ${first + count - 1} of the list.`);
    const found = valueAt(page.data, itemsPath);
    if (!isObject(page.data) || !Array.isArray(found)) {
      if (count === 1) return page;
      const message = `Page ${first + count - 1} of the list could not be read.`;
      return { status: "failed", cause: "transport", problem: { message }, notes: page.notes };
    }
    items = items.concat(found);
    const more = valueAt(page.data, splitPath(paging.more)) === true;
    if (!more || found.length === 0 || count >= paging.maxPages) {
      const stopped = `The list stops after ${count} pages (${items.length} items), and there are more from page ${first + count}.`;
      return withNotes({ ...page, data: withValueAt(page.data, itemsPath, items) }, more ? stopped : undefined);
    }
    next.searchParams.set(paging.query, String(first + count));
  }
}
