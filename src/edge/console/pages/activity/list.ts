import type { Scope } from "../../../../core/scope.ts";
import { eventLines, historyLines } from "../../../../pipeline/export.ts";
import { historyEntry } from "../../../../pipeline/history.ts";
import { withChanges } from "../../../../pipeline/undo/change.ts";
import { actorIn } from "../../../../state/agents.ts";
import type { Filters } from "../../../../state/filters.ts";
import { agentsIn } from "../../../../state/own-strategy.ts";
import { snapshotOf } from "../../../../state/snapshots.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { checkFitsEvents } from "../../../history.ts";
import { HttpError } from "../../../http/http-error.ts";
import { type Html, html } from "../../ui/html.ts";
import { code, empty, heading, notice, visible } from "../../ui/parts.ts";
import { PRIVATE } from "../../ui/responses.ts";
import { baseOf, isOperator } from "../base.ts";
import { framed, type PageRequest } from "../frame.ts";
import { chart } from "./chart.ts";
import { eventRow } from "./events.ts";
import { type Chosen, chosenIn, filterForm, filtersOf, pathWith } from "./filters.ts";
import { attemptRow } from "./row.ts";
import { askedStates } from "./status.ts";
import { writersCard } from "./writers.ts";

const PAGE_SIZE = 25;

interface Listed {
  rows: Html[];
  /** The id of the last row, when there are older ones. */
  older?: string;
}

function queryOf(chosen: Chosen): Filters & { all: boolean } {
  const filters = filtersOf(chosen);
  if (chosen.show === "events") checkFitsEvents(filters);
  return { ...filters, all: chosen.show === undefined };
}

async function listed(scope: Scope, chosen: Chosen, before: string | undefined): Promise<Listed> {
  const query = { ...queryOf(chosen), before, limit: PAGE_SIZE + 1 };
  const olderThan = (found: { id: string }[]): string | undefined => found[PAGE_SIZE] && found[PAGE_SIZE - 1]?.id;
  if (chosen.show === "events") {
    const events = await tenantOf(scope).events(query);
    return { rows: events.slice(0, PAGE_SIZE).map(eventRow), older: olderThan(events) };
  }
  // A script is one item, unless the filters look for something that its steps may have.
  const withoutSteps = [query.run, query.tool, query.status, query.q].every((filter) => filter === undefined);
  const [found, askedState] = await Promise.all([
    tenantOf(scope).attempts({ ...query, withoutSteps }),
    askedStates(scope),
  ]);
  const entries = await withChanges(scope, found.slice(0, PAGE_SIZE).map(historyEntry));
  return { rows: entries.map((entry) => attemptRow(scope, entry, askedState)), older: olderThan(found) };
}

export async function activityPage(request: PageRequest): Promise<Response> {
  const { scope, fields } = request;
  const base = baseOf(scope);
  const chosen = chosenIn(fields);
  const before = fields.get("before") || undefined;
  const isNarrowed = before !== undefined || Object.keys(chosen).length > 0;
  const [found, { tools, writers }, snapshot, graph] = await Promise.all([
    listed(scope, chosen, before).catch((error: unknown) =>
      error instanceof HttpError ? error : Promise.reject(error),
    ),
    tenantOf(scope).participants(),
    snapshotOf(scope),
    !isNarrowed && chart(scope),
  ]);
  const agents = agentsIn(snapshot?.records ?? []).map(actorIn);
  const { rows, older }: Listed = found instanceof HttpError ? { rows: [] } : found;
  const link = (text: string, more: Chosen = {}): Html =>
    html`<a class="button" href="${pathWith(base, { ...chosen, ...more })}">${text}</a>`;
  const pages = [before && link("Newest"), older && link("Older", { before: older })];
  const nothing = found instanceof HttpError ? notice("bad", found.message) : nothingYet(scope, isNarrowed);
  const body = html`<div class="item">${headingOf(scope)}
      <a class="button danger" href="${base}/freeze">${isOperator(scope) ? "Stop" : "Freeze"}…</a>
    </div>
    ${graph}
    ${!isNarrowed && writersCard(scope, writers, new Set(agents.map(({ key }) => key)))}
    <section class="card" aria-label="Attempts">
      ${filterForm(base, chosen, { tools, actors: [...writers.map(({ by }) => by), ...agents] })}
      ${chosen.run && notice("plain", html`Only the run ${code(chosen.run)} and its steps.`)}
      ${rows.length === 0 ? nothing : html`<ol class="list">${rows}</ol>`}
    </section>
    ${(before || older) && html`<nav class="row" aria-label="Pages">${pages}</nav>`}`;
  return framed(request, { section: "Activity", body, status: found instanceof HttpError ? found.status : undefined });
}

function headingOf(scope: Scope): Html {
  const { tenant } = scope.caller;
  return isOperator(scope)
    ? heading(visible(tenant), "What this tenant's agents changed, and what they were stopped from doing.")
    : heading("Activity", "What your agents changed, and what they were stopped from doing.");
}

function nothingYet(scope: Scope, isNarrowed: boolean): Html {
  if (isNarrowed) return empty("Nothing matches", "Try a wider filter.");
  if (isOperator(scope)) return empty("No activity yet", "Every write that this tenant tries will appear here.");
  return empty(
    "No activity yet",
    html`<a href="/">Connect a client</a>, and every write that it tries will appear here.`,
  );
}

/** Everything that the filters match, and not only one page of it. */
export function exportActivity({ scope, fields }: PageRequest): Response {
  const chosen = chosenIn(fields);
  const lines = (chosen.show === "events" ? eventLines : historyLines)(scope, queryOf(chosen));
  const headers = {
    ...PRIVATE,
    "content-type": "application/x-ndjson; charset=utf-8",
    "content-disposition": 'attachment; filename="activity.jsonl"',
  };
  return new Response(lines, { headers });
}
