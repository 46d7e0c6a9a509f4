import type { ToolRules } from "../../core/config/types.ts";
import { type Done, type Failed, isDone, withNotes } from "../../core/outcome.ts";
import { canonicalJson, isObject, type Json, objectOf } from "../../lib/json.ts";
import { foldName, splitPath, valueAt, withValueAt } from "../../lib/paths.ts";

type Paging = NonNullable<ToolRules["paginate"]>;

/** Reads page after page into one list. A page that fails fails the call, so that part never passes for the whole. */
export async function joinPages(
  paging: Paging,
  url: string,
  read: (url: string) => Promise<Done | Failed>,
): Promise<Done | Failed> {
  const itemsPath = splitPath(paging.items);
  const next = new URL(url);
  let page = await read(url);
  const start = isDone(page) ? valueAt(page.data, itemsPath) : undefined;
  if (!isDone(page) || !isObject(page.data) || !Array.isArray(start)) return page;
  // The page that comes unasked is 0 on some APIs and 1 on others.
  let number = Number(next.searchParams.get(paging.query)) || (saysPageOne(page.data, paging) ? 1 : 0);
  let [items, found] = [start, start];
  for (let count = 1; ; count++) {
    const more = valueAt(page.data, splitPath(paging.more)) === true;
    if (!more || found.length === 0 || count >= paging.maxPages) {
      const from = number === 0 ? "" : ` from page ${number + 1}`;
      const stopped = `The list stops after ${count} pages (${items.length} items), and there are more${from}.`;
      const data = withValueAt(objectOf(page.data), itemsPath, items);
      return withNotes({ ...page, data }, more ? stopped : undefined);
    }
    next.searchParams.set(paging.query, String(++number));
    page = await read(next.href);
    if (!isDone(page)) return withNotes(page, `This was page ${number} of the list.`);
    const listed = valueAt(page.data, itemsPath);
    if (!isObject(page.data) || !Array.isArray(listed)) {
      const message = `Page ${number} of the list could not be read.`;
      return { status: "failed", cause: "transport", problem: { message }, notes: page.notes };
    }
    found = listed;
    const isFirstAgain = number === 1 && isSamePage(start, found);
    items = isFirstAgain ? found : items.concat(found);
    if (isFirstAgain) count--;
  }
}

/** Whether the reply gives its own page's number as 1, beside `more` or at its top. */
function saysPageOne(reply: Json, { query, more }: Paging): boolean {
  const names = [foldName(query), "page", "currentpage", "pagenumber"];
  return [reply, valueAt(reply, splitPath(more).slice(0, -1))].some(
    (holder) =>
      isObject(holder) && Object.keys(holder).some((name) => names.includes(foldName(name)) && holder[name] === 1),
  );
}

/** Most of the items are the same ones. The list may have moved a little between the two reads. */
function isSamePage(first: Json[], second: Json[]): boolean {
  const keyOf = (item: Json): string => canonicalJson(valueAt(item, ["id"]) ?? item);
  const seen = new Set(first.map(keyOf));
  return second.length > 0 && second.filter((item) => seen.has(keyOf(item))).length * 2 >= second.length;
}
