import { clip } from "../../../../lib/text.ts";
import { historyLines } from "../../../../pipeline/export.ts";
import { historyEntry } from "../../../../pipeline/history.ts";
import type { Attempt } from "../../../../state/tenant/attempts.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { type Html, html } from "../../ui/html.ts";
import { badge, code, empty, heading, time, visible } from "../../ui/parts.ts";
import { PRIVATE } from "../../ui/responses.ts";
import { framed, type PageRequest } from "../frame.ts";
import { changeLines, changesOf } from "./change.ts";
import { chart } from "./chart.ts";
import { filterForm, filtersIn, queryOf } from "./filters.ts";
import { statusBadge, watchedRules } from "./status.ts";

const PAGE_SIZE = 25;

async function row({ scope }: PageRequest, attempt: Attempt): Promise<Html> {
  const entry = historyEntry(attempt);
  const path = `/console/activity/${entry.id}`;
  const tag = [
    entry.undone_by && badge("plain", "Undone"),
    entry.undo_in_doubt && badge("warn", "Undo in doubt"),
    entry.undoes && badge("plain", "An undo"),
    entry.watched && badge("warn", "Watched"),
  ];
  return html`<li class="attempt">
    <span>${statusBadge(entry)}</span>
    <div class="what">
      <a class="name" href="${path}">${visible(entry.tool)}</a> ${tag}
      ${entry.request && html`<p class="muted">${code(clip(entry.request, 160))}</p>`}
      ${entry.error && html`<p>${visible(clip(entry.error, 240))}</p>`}
      ${entry.watched && html`<p class="hint">Would have been stopped by ${watchedRules(entry)}</p>`}
      ${changeLines(await changesOf(scope, attempt))}
    </div>
    ${time(entry.at, "hint")}
    ${entry.undoable && html`<a class="button small" href="${path}#undo">${entry.undo_in_doubt ? "Retry undo" : "Undo"}<span class="unseen"> ${entry.tool}</span></a>`}
  </li>`;
}

export async function activityPage(request: PageRequest): Promise<Response> {
  const { scope, fields } = request;
  const filters = filtersIn(fields);
  const before = fields.get("before") || undefined;
  const found = await tenantOf(scope).attempts({ ...queryOf(filters), before, limit: PAGE_SIZE + 1 });
  const attempts = found.slice(0, PAGE_SIZE);
  const older = found.length > PAGE_SIZE ? attempts.at(-1)?.id : undefined;
  const link = (path: string, text: string, more: Record<string, string> = {}): Html =>
    html`<a class="button" href="${path}?${new URLSearchParams({ ...filters, ...more }).toString()}">${text}</a>`;

  const nothing =
    before || Object.keys(filters).length > 0
      ? empty("Nothing matches", "Try a wider filter.")
      : empty(
          "No activity yet",
          html`<a href="/">Connect a client</a>, and every write that it tries will appear here.`,
        );
  const rows = await Promise.all(attempts.map((attempt) => row(request, attempt)));
  const pages = [before && link("/console", "Newest"), older && link("/console", "Older", { before: older })];
  const tools = attempts.map(({ tool }) => tool);
  const body = html`<div class="item">
      ${heading("Activity", "What your agent changed, and what it was stopped from doing.")}
      ${link("/console/activity.jsonl", "Export")}
    </div>
    ${await chart(scope)}
    <section class="card" aria-label="Attempts">
      ${filterForm(filters, tools)}
      ${rows.length === 0 ? nothing : html`<ol class="list">${rows}</ol>`}
    </section>
    ${(before || older) && html`<nav class="row" aria-label="Pages">${pages}</nav>`}`;
  return framed(request, { section: "Activity", body });
}

/** Everything that the filters match, and not only one page of it. */
export function exportActivity({ scope, fields }: PageRequest): Response {
  const headers = {
    ...PRIVATE,
    "content-type": "application/x-ndjson; charset=utf-8",
    "content-disposition": 'attachment; filename="activity.jsonl"',
  };
  return new Response(historyLines(scope, queryOf(filtersIn(fields))), { headers });
}
