import type { Actor } from "../../../../core/actor.ts";
import { clip, counted } from "../../../../lib/text.ts";
import type { RollbackLine } from "../../../../pipeline/undo/rollback.ts";
import type { RollbackStatus } from "../../../../pipeline/undo/verdict.ts";
import { actorIn } from "../../../../state/agents.ts";
import type { Filters } from "../../../../state/filters.ts";
import { agentIn } from "../../../../state/own-strategy.ts";
import { snapshotOf } from "../../../../state/snapshots.ts";
import { seqOf } from "../../../../state/tenant/attempts.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { HttpError } from "../../../http/http-error.ts";
import { checkNarrowed, isNarrowed, rollBack } from "../../../rollback.ts";
import { form } from "../../session/forms.ts";
import { actorName } from "../../ui/actor.ts";
import { type Html, html, type Part } from "../../ui/html.ts";
import { badge, code, empty, facts, heading, hidden, notice, type Tone, time, visible } from "../../ui/parts.ts";
import { baseOf, revokePath } from "../base.ts";
import { framed, type PageRequest } from "../frame.ts";
import { changeLines } from "./change.ts";
import { type Chosen, chosenIn, filtersOf, pathWith } from "./filters.ts";

/** Each status's tone, its badge, and the words that follow its count in the summary. */
const STATUSES: Record<RollbackStatus, [tone: Tone, badge: string, summary: string]> = {
  planned: ["plain", "To undo", "will be undone, newest first"],
  undone: ["good", "Undone", "undone"],
  conflict: ["warn", "Conflict", "skipped, because the record has changed since"],
  no_reversal: ["warn", "No reversal", "with no reversal of their own, to be checked by hand"],
  refused: ["warn", "Refused", "refused"],
  failed: ["bad", "Failed", "failed"],
  unknown: ["bad", "Unknown", "in doubt, to be checked at the source"],
};

type Counts = Partial<Record<RollbackStatus, number>>;

/** What a plan or a rollback is about. */
interface Selection {
  filters: Filters;
  /** The same as a query. "The last hour" has become a time, so that it means the same when the plan is applied. */
  chosen: Chosen;
  actions: string[];
  /** The key or grant that the filters name, if it has not been revoked. */
  agent?: Actor;
}

async function selectionOf({ scope, fields }: PageRequest): Promise<Selection> {
  const { show: _show, period, ...chosen } = chosenIn(fields);
  const filters = filtersOf({ ...chosen, ...(period && { period }) });
  if (filters.since !== undefined) chosen.since = new Date(filters.since).toISOString();
  const record = filters.key === undefined ? undefined : agentIn((await snapshotOf(scope))?.records ?? [], filters.key);
  const actions = isNarrowed(filters) ? await tenantOf(scope).toRollBack(filters) : [];
  return { filters, chosen, actions, agent: record && actorIn(record) };
}

export async function planPage(request: PageRequest): Promise<Response> {
  const selection = await selectionOf(request);
  const { chosen, actions } = selection;
  const action = `${baseOf(request.scope)}/rollback`;
  return show(request, selection, false, ({ planned }) => {
    const fields = Object.entries({ ...chosen, newest: actions[0] ?? "" }).map(([name, value]) => hidden(name, value));
    const button = html`<button class="primary">Undo ${counted(planned ?? 0, "action")}</button>`;
    if (!planned) return html`<p class="muted">There is nothing here that can be undone.</p>`;
    return [
      html`<p class="muted">Nothing has changed yet. Each action is checked again before it is undone.</p>`,
      form(request.token, action, [fields, button], "row"),
    ];
  });
}

/** Applies the plan that was on the screen, and nothing that has been written since. It can be sent any number of times. */
export async function applyPlan(request: PageRequest): Promise<Response> {
  const { scope, fields } = request;
  const selection = await selectionOf(request);
  const { filters, chosen, agent } = selection;
  checkNarrowed(filters);
  const newest = seqOf(fields.get("newest") ?? "");
  if (newest === 0) throw new HttpError(400, "The form did not say which plan to apply.");
  const actions = selection.actions.filter((id) => seqOf(id) <= newest);
  const base = baseOf(scope);
  const later = selection.actions.length - actions.length;
  return show(request, { ...selection, actions }, true, ({ failed, unknown, refused }) => [
    later > 0 &&
      notice(
        "warn",
        `${counted(later, "action")} came after the plan was made, and ${later === 1 ? "was" : "were"} left.`,
      ),
    html`<div class="row spread"><a class="button" href="${base}">Back to the activity</a><div class="row">
      ${Boolean(failed ?? unknown ?? refused ?? later) && html`<a class="button" href="${pathWith(`${base}/rollback`, chosen)}">Plan again</a>`}
      ${agent && html`<a class="button danger" href="${revokePath(scope, agent.key)}">Revoke its key…</a>`}
    </div></div>`,
  ]);
}

/** The page is sent as the lines come, so it shows its progress with no script. */
function show(
  request: PageRequest,
  selection: Selection,
  apply: boolean,
  ending: (counts: Counts) => Part,
): Promise<Response> {
  const { scope } = request;
  const { filters, chosen, actions } = selection;
  const base = baseOf(scope);
  async function* more(): AsyncGenerator<Html> {
    const counts: Counts = {};
    let done = 0;
    yield html`<ol class="card list lines">${progress(apply, 0, actions.length)}`;
    for await (const lines of rollBack(scope, actions, apply)) {
      for (const { status } of lines) counts[status] = (counts[status] ?? 0) + 1;
      done += lines.length;
      yield html`${lines.map((line) => lineRow(base, line))}${progress(apply, done, actions.length)}`;
    }
    const totals = Object.entries(STATUSES).map(([status, [, , words]]) => {
      const count = counts[status as RollbackStatus];
      const already = status === "undone" && !apply && " already";
      return count && html`<li><strong>${count}</strong> ${words}${already}</li>`;
    });
    yield html`</ol><section class="card summary" role="status"><h2>${apply ? "The rollback has finished" : "The plan"}</h2>
      <ul>${totals}</ul>${ending(counts)}</section>`;
  }
  const nothing = isNarrowed(filters)
    ? empty("No action matches", "Refused calls and your own undos are never rolled back.")
    : empty("Choose what to roll back", "Filter the activity by a key, a time or a tool first.");
  const body = [
    html`<div class="item">${heading("Roll back", "Restores what these actions changed, and skips a record where it finds someone else's change.")}
      ${!apply && html`<a class="button" href="${pathWith(base, chosen)}">Change filters</a>`}</div>`,
    isNarrowed(filters) && html`<section class="card" aria-label="Filters">${filterFacts(selection)}</section>`,
    actions.length === 0 && html`<div class="card">${nothing}</div>`,
  ];
  const address = pathWith(`${base}/rollback`, chosen);
  const content = { body, more: actions.length > 0 ? more() : undefined, address };
  return framed(request, { ...content, section: "Activity", title: "Roll back", width: "medium" });
}

function filterFacts({ filters: { key, since, until, tool, status, run, q }, agent, actions }: Selection): Html {
  return facts([
    ["By", key === undefined ? html`<strong>Any key</strong>` : actorName(agent ?? { key })],
    ["Since", since === undefined ? "The start of the history" : time(since)],
    ["Until", until !== undefined && time(until)],
    ["Tool", tool && code(tool)],
    ["Outcome", status],
    ["Run", run && code(run)],
    ["Search", q && code(q)],
    ["Actions", actions.length],
  ]);
}

/** The stylesheet shows only the latest of these, and none once the summary has come. */
function progress(apply: boolean, done: number, total: number): Html {
  const advice = apply && " Keep this page open. If it stops, load it again: nothing is undone twice.";
  return html`<li class="progress"><label>${apply ? "Undoing" : "Checking"}: ${done} of ${total}.${advice}
    <progress value="${done}" max="${total}"></progress></label></li>`;
}

function lineRow(base: string, { action, status, tool, request, reason, reversal, change }: RollbackLine): Html {
  const [tone, text] = STATUSES[status];
  // The line shows what the undo does, which is the action's change the other way.
  const restores = status === "planned" || status === "undone";
  return html`<li class="attempt line">
    <span>${badge(tone, text)}</span>
    <div class="what"><a class="name" href="${base}/activity/${action}">${visible(tool ?? action)}</a>
      ${request && html`<p class="muted">${code(clip(request, 160))}</p>`}
      ${restores && reversal && html`<p>${status === "planned" ? "Will send" : "Sent"} <strong>${code(clip(reversal, 160))}</strong></p>`}
      ${restores && change && changeLines({ before: change.after, after: change.before })}
      ${reason?.split("\n").map((line) => html`<p>${visible(clip(line, 600))}</p>`)}</div>
  </li>`;
}
