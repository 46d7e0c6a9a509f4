import type { Operation } from "../../../index.ts";
import { onePage } from "../replies.ts";

export type Operations = Record<string, Operation>;

/** The most that the incident list allows. */
export const PAGE_SIZE = 200;
export const MAX_PAGES = 10;

/** A list with no paging parameters. Its reply can still say `hasNext`, which is followed. */
export function list(operation: Operation): Operation {
  return { ...operation, paginate: { query: "page", items: "data", more: "hasNext", maxPages: MAX_PAGES } };
}

/** A list that takes a `pageable`, joined across pages. `page` is where to start, for going on past the bound. */
export function joinedList(operation: Operation): Operation {
  return list({ ...pageable(operation), force: { "pageable.size": PAGE_SIZE }, defaults: { page: 0 } });
}

/** A list that takes a `pageable`, one page a call. */
export function pagedList(size: number, operation: Operation): Operation {
  const paged = pageable({ ...operation, arguments: { ...operation.arguments, size: "pageable.size" } });
  return { ...paged, defaults: { page: 0, size }, present: onePage };
}

/** The description marks `sort` as required, but DevHelm's own client never sends it. */
function pageable(operation: Operation): Operation {
  return { ...operation, arguments: { ...operation.arguments, page: "pageable.page" }, hide: ["pageable.sort"] };
}

/** Records that an agent made the resource. */
export const CLAIMS_OWNERSHIP: Operation = { force: { "body.managedBy": "MCP" } };

/** Forcing the field on an update would take a resource away from Terraform. */
export const KEEPS_OWNER: Operation = { hide: ["body.managedBy"] };
