import { type Approver, OPERATOR } from "../../../../core/actor.ts";
import type { Confirmer } from "../../../../core/outcome.ts";
import type { Scope } from "../../../../core/scope.ts";
import { type HistoryEntry, historyEntry } from "../../../../pipeline/history.ts";
import { resolveUnknown } from "../../../../pipeline/resolve.ts";
import { withChanges } from "../../../../pipeline/undo/change.ts";
import { openUndo } from "../../../../pipeline/undo/stored.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { HttpError } from "../../../http/http-error.ts";
import { form } from "../../session/forms.ts";
import { actorName } from "../../ui/actor.ts";
import { type Html, html } from "../../ui/html.ts";
import { card, code, facts, heading, jsonBlock, notice, time, visible } from "../../ui/parts.ts";
import { redirect } from "../../ui/responses.ts";
import { baseOf, isOperator } from "../base.ts";
import { framed, type PageRequest } from "../frame.ts";
import { changeTable } from "./change.ts";
import { pathWith } from "./filters.ts";
import { runCard } from "./run.ts";
import { type AskedState, askedStates, reasonFor, statusBadge, watchedRules } from "./status.ts";
import { outcomeText, runUndo, undoOffer } from "./undo.ts";

const AGREED: Record<Confirmer, string> = {
  caller: "with a token, which shows only that the agent had the preview",
  person: "by a yes in the client",
  owner: "as the owner",
};

function link(base: string, id: string): Html {
  return html`<a href="${base}/activity/${id}">${code(id)}</a>`;
}

function approver({ as, key, ...names }: Approver): Html {
  return html`${key !== undefined && html`${actorName({ key, ...names })}, `}${AGREED[as]}`;
}

function isUnknown({ status, in_flight }: HistoryEntry): boolean {
  return status === "unknown" && !in_flight;
}

function settleCard({ token, id }: PageRequest): Html {
  const buttons = html`<button name="outcome" value="done">It was done</button>
    <button name="outcome" value="not_done">It was not done</button>`;
  const about = `Once you have checked, say what you found. A write that was not done can be sent again, and its share of the
    totals is given back. One that was done keeps its share, and the agent's retry is told so. This cannot be changed.`;
  return card("Settle it", about, form(token, `/console/activity/${id}/outcome`, buttons, "row"));
}

function summary(scope: Scope, entry: HistoryEntry, asked: ReturnType<AskedState>): Html {
  const base = baseOf(scope);
  const reason = reasonFor(entry);
  const review =
    asked && !isOperator(scope) && html` <a href="/console/approvals/${entry.approval}">Review the request</a>`;
  return html`${facts([
    ["Outcome", html`${statusBadge(entry, asked)}${review}`],
    ["When", time(entry.at)],
    ["Request", entry.request && code(entry.request)],
    ["Connector", entry.connector],
    ["Caller", entry.by?.key !== OPERATOR && (entry.role === "owner" ? "An owner's key" : "An agent")],
    ["By", entry.by && html`<a href="${pathWith(base, { key: entry.by.key })}">${actorName(entry.by)}</a>`],
    ["Agreed to by", entry.approved_by && approver(entry.approved_by)],
    [
      "Step of",
      entry.run &&
        html`${link(base, entry.run)} · <a href="${pathWith(base, { run: entry.run })}">all of its steps</a>`,
    ],
    ["Would have been stopped by", entry.watched && watchedRules(entry)],
    ["Reason", reason && visible(reason)],
    ["Upstream status", entry.upstream_status],
    ["Undoes", entry.undoes && link(base, entry.undoes)],
    ["Request id", code(entry.request_id)],
  ])}
  ${isUnknown(entry) && notice("warn", "This write may have happened. Check at the source before it is tried again.")}
  ${entry.settled_by === "owner" && notice("plain", "Its outcome was unknown, and the owner has settled it.")}
  ${entry.repeat && notice("plain", "Nothing was sent. It repeated an earlier call, and was given that call's result.")}
  ${!entry.steps && html`<h3>Arguments${"arguments_cut" in entry && " (shortened)"}</h3>${jsonBlock(entry.arguments)}`}`;
}

export async function attemptPage(request: PageRequest, report?: Html, status?: number): Promise<Response> {
  const { scope, id } = request;
  const attempt = await tenantOf(scope).attempt(id);
  if (!attempt) {
    const body = heading("No such attempt", "It is too old to be kept, or belongs to another account.");
    return framed(request, { section: "Activity", body, status: 404, width: "medium" });
  }
  const base = baseOf(scope);
  const [[entry = historyEntry(attempt)], askedState] = await Promise.all([
    withChanges(scope, [historyEntry(attempt)]),
    askedStates(scope),
  ]);
  const change = entry.change
    ? changeTable(entry.change)
    : html`<p class="muted">No earlier state was captured for this write.</p>`;
  const isWrite = entry.is_action && !entry.steps;
  const body = [
    heading(visible(entry.tool), code(entry.id)),
    report,
    entry.undone_by &&
      ((await openUndo(scope, attempt))?.isIncomplete
        ? notice("warn", html`Part of this was reversed by ${link(base, entry.undone_by)}. The rest cannot be.`)
        : notice("good", html`This was undone by ${link(base, entry.undone_by)}.`)),
    entry.undo_in_doubt &&
      notice(
        "warn",
        html`The undo is in doubt. It was sent as ${link(base, entry.undo_in_doubt)}, and is not known to have finished.`,
      ),
    html`<section class="card" aria-label="The call">${summary(scope, entry, askedState(entry))}</section>`,
    entry.steps && runCard(scope, entry),
    isWrite && isUnknown(entry) && !isOperator(scope) && settleCard(request),
    isWrite && card("Before and after", undefined, change),
    isWrite && !entry.undone_by && html`<div id="undo">${card("Undo", undefined, await undoOffer(request))}</div>`,
  ];
  return framed(request, {
    section: "Activity",
    title: entry.tool,
    body,
    status,
    width: "medium",
    address: `${base}/activity/${entry.id}`,
  });
}

export async function settleAction(request: PageRequest): Promise<Response> {
  const { scope, id, fields } = request;
  const outcome = fields.get("outcome");
  if (outcome !== "done" && outcome !== "not_done") throw new HttpError(400, "outcome must be done or not_done.");
  if (await resolveUnknown(scope, id, { happened: outcome === "done", by: "owner" }))
    return redirect(`${baseOf(request.scope)}/activity/${id}`);
  return attemptPage(request, notice("bad", "This write's outcome is not unknown, so nothing was changed."), 409);
}

export async function undoAction(request: PageRequest): Promise<Response> {
  const outcome = await runUndo(request);
  if (outcome.status === "ok") return redirect(`${baseOf(request.scope)}/activity/${request.id}`);
  const lines = outcomeText(outcome).map((line) => html`<p>${visible(line)}</p>`);
  const accepted = outcome.status === "pending" || outcome.status === "task";
  return attemptPage(request, notice(accepted ? "warn" : "bad", lines), accepted ? 202 : 409);
}
