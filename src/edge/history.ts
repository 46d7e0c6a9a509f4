import type { ConnectorAccess } from "../core/scope.ts";
import { eventLines, historyLines } from "../pipeline/export.ts";
import type { Filters } from "../state/filters.ts";
import { checkParameters, FILTERS, filtersIn, flagIn } from "./filters.ts";
import { HttpError } from "./http/http-error.ts";
import { jsonLines } from "./http/plain.ts";

/** `GET /api/v1/history`. */
export function serveHistory(scope: ConnectorAccess, query: URLSearchParams): Response {
  checkParameters(query, [...FILTERS, "attempts", "events", "limit", "cursor"]);
  const filters = filtersIn(query);
  const limit = query.get("limit");
  if (limit !== null && !/^[1-9]\d{0,8}$/.test(limit))
    throw new HttpError(400, "limit must be a whole number above 0.");
  const wantsEvents = flagIn(query, "events");
  const before = query.get("cursor") || undefined;
  if (before && !(wantsEvents ? /^evt_\d+$/ : /^act_\d/).test(before))
    throw new HttpError(400, "cursor must be the id of the last entry that was read.");
  const page = { ...filters, before, limit: limit === null ? undefined : Number(limit) };
  if (wantsEvents) checkFitsEvents(filters);
  // Asking for a status is asking for refusals and failures too.
  const all = query.has("attempts") ? /^(|true|1)$/i.test(query.get("attempts") ?? "") : filters.status !== undefined;
  return jsonLines(wantsEvents ? eventLines(scope, page) : historyLines(scope, { ...page, all }));
}

export function checkFitsEvents({ status, run }: Filters): void {
  if (status !== undefined || run !== undefined)
    throw new HttpError(400, `Changes of settings have no ${status === undefined ? "run" : "status"} to filter by.`);
}
