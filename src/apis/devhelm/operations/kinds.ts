import type { Operation } from "../../../index.ts";
import { onePage } from "../replies.ts";

export type Operations = Record<string, Operation>;

/** The page size that we ask for. It is the largest that DevHelm's incident list accepts. */
export const PAGE_SIZE = 200;
export const MAX_PAGES = 10;

/** Joins the pages of a list. Even a route that declares no paging parameters can answer `hasNext`. */
export function list(operation: Operation): Operation {
  return { ...operation, paginate: { query: "page", items: "data", more: "hasNext", maxPages: MAX_PAGES } };
}

/**
 * Joins the pages of a list that takes DevHelm's `pageable` parameter. The `page` argument says where to start, so that
 * a caller can go on after `MAX_PAGES`.
 */
export function joinedList(operation: Operation): Operation {
  return list({ ...pageable(operation), force: { "pageable.size": PAGE_SIZE }, defaults: { page: 0 } });
}

/** A list that takes DevHelm's `pageable` parameter and returns one page for each call. */
export function pagedList(size: number, operation: Operation): Operation {
  const paged = pageable({ ...operation, arguments: { ...operation.arguments, size: "pageable.size" } });
  return { ...paged, defaults: { page: 0, size }, present: onePage };
}

/**
 * Publishes `pageable.page` as `page`, and hides `pageable.sort`: the description marks it as required, but DevHelm's
 * own client never sends it.
 */
function pageable(operation: Operation): Operation {
  return { ...operation, arguments: { ...operation.arguments, page: "pageable.page" }, hide: ["pageable.sort"] };
}

/** For a create: sets `managedBy`, so that DevHelm records that an agent made the resource. */
export const CLAIMS_OWNERSHIP: Operation = { force: { "body.managedBy": "MCP" } };

/** For an update: leaves `managedBy` alone, because setting it would take a resource away from Terraform. */
export const KEEPS_OWNER: Operation = { hide: ["body.managedBy"] };
