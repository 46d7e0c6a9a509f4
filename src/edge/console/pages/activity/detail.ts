import { type HistoryEntry, historyEntry } from "../../../../pipeline/history.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { type Html, html } from "../../ui/html.ts";
import { card, code, facts, heading, jsonBlock, notice, time, visible } from "../../ui/parts.ts";
import { redirect } from "../../ui/responses.ts";
import { framed, type PageRequest } from "../frame.ts";
import { changesOf, changeTable } from "./change.ts";
import { statusBadge } from "./status.ts";
import { outcomeText, runUndo, undoOffer } from "./undo.ts";

function link(id: string): Html {
  return html`<a href="/console/activity/${id}">${code(id)}</a>`;
}

function summary(entry: HistoryEntry): Html {
  const unknown = entry.status === "unknown" && !entry.in_flight;
  return html`${facts([
    ["Outcome", statusBadge(entry)],
    ["When", time(entry.at)],
    ["Request", entry.request && code(entry.request)],
    ["Connector", entry.connector],
    ["Caller", entry.role === "owner" ? "An owner's key" : "An agent"],
    ["Reason", entry.error && visible(entry.error)],
    ["Upstream status", entry.upstream_status],
    ["Undoes", entry.undoes && link(entry.undoes)],
    ["Request id", code(entry.request_id)],
  ])}
  ${unknown && notice("warn", "This write may have happened. Check at the source before it is tried again.")}
  ${entry.repeat && notice("plain", "Nothing was sent. It repeated an earlier call, and was given that call's result.")}
  <h3>Arguments${"arguments_cut" in entry && " (shortened)"}</h3>${jsonBlock(entry.arguments)}`;
}

export async function attemptPage(request: PageRequest, report?: Html, status?: number): Promise<Response> {
  const { scope, id } = request;
  const attempt = await tenantOf(scope).attempt(id);
  if (!attempt) {
    const body = heading("No such attempt", "It is too old to be kept, or belongs to another account.");
    return framed(request, { section: "Activity", body, status: 404, width: "medium" });
  }
  const entry = historyEntry(attempt);
  const changes = await changesOf(scope, attempt);
  const change =
    changes.length > 0
      ? changeTable(changes)
      : html`<p class="muted">No earlier state was captured for this write.</p>`;
  const undoing = entry.undone_by === undefined ? undefined : await tenantOf(scope).attempt(entry.undone_by);
  const body = [
    heading(visible(entry.tool), code(entry.id)),
    report,
    entry.undone_by &&
      (undoing === undefined || undoing.status === "ok"
        ? notice("good", html`This was undone by ${link(entry.undone_by)}.`)
        : notice("warn", html`An undo was sent as ${link(entry.undone_by)}, and is not known to have finished.`)),
    html`<section class="card" aria-label="The call">${summary(entry)}</section>`,
    entry.is_action && card("Before and after", undefined, change),
    entry.is_action &&
      !entry.undone_by &&
      html`<div id="undo">${card("Undo", undefined, await undoOffer(request))}</div>`,
  ];
  return framed(request, { section: "Activity", title: entry.tool, body, status, width: "medium" });
}

export async function undoAction(request: PageRequest): Promise<Response> {
  const outcome = await runUndo(request);
  if (outcome.status === "ok") return redirect(`/console/activity/${request.id}`);
  const lines = outcomeText(outcome).map((line) => html`<p>${visible(line)}</p>`);
  const accepted = outcome.status === "pending" || outcome.status === "task";
  return attemptPage(request, notice(accepted ? "warn" : "bad", lines), accepted ? 202 : 409);
}
