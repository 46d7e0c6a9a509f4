import { clip } from "../../../lib/text.ts";
import { decideApproval } from "../../../pipeline/confirm/decide.ts";
import { howItEnded } from "../../../pipeline/confirm/sent-before.ts";
import { requestLine } from "../../../pipeline/preview.ts";
import { type ApprovalMeta, approvals } from "../../../state/confirmations.ts";
import { tenantOf } from "../../../state/tenant-stub.ts";
import { form } from "../session/forms.ts";
import { actorName } from "../ui/actor.ts";
import { type Html, html } from "../ui/html.ts";
import { badge, card, code, empty, heading, hidden, notice, time, visible } from "../ui/parts.ts";
import { redirect } from "../ui/responses.ts";
import { framed, type PageRequest } from "./frame.ts";
import { requestView } from "./request.ts";

/** How many rows of the list show their request's summary. Each must be unsealed for that, and can be a megabyte. */
const MOST_OPENED = 12;

const BADGES: Record<ApprovalMeta["state"], Html> = {
  waiting: badge("warn", "Waiting"),
  approved: badge("good", "Approved"),
  declined: badge("plain", "Declined"),
};

export async function approvalsPage(request: PageRequest): Promise<Response> {
  const { scope } = request;
  const waits = ({ state }: ApprovalMeta): number => Number(state === "waiting");
  const asked = (await approvals.outline(scope)).sort(
    ({ meta: a }, { meta: b }) => waits(b) - waits(a) || b.askedAt - a.askedAt,
  );
  const rows = asked.map(async ({ id, meta }, index) => {
    const opened = index < MOST_OPENED ? await (await approvals.get(scope, id))?.open() : undefined;
    return html`<li class="attempt">
      <span>${BADGES[meta.state]}</span>
      <div class="what"><span class="name">${visible(meta.tool)}</span>
        ${opened && html`<p class="muted">${code(clip(requestLine(opened), 200))}</p>`}
        ${meta.askedBy && html`<p class="muted">Asked by ${actorName(meta.askedBy)}</p>`}</div>
      ${time(meta.askedAt, "hint")}
      <a class="button small" href="/console/approvals/${id}">Review<span class="unseen"> ${meta.tool}</span></a>
    </li>`;
  });
  const list =
    rows.length === 0
      ? empty("Nothing is waiting", "When your agent needs your approval, it gives you a link to this page.")
      : html`<ul class="list">${await Promise.all(rows)}</ul>`;
  const body = [
    heading(
      "Approvals",
      "Writes that the agent may not make alone. Each approval allows exactly the requests that it shows, once.",
    ),
    html`<div class="card">${list}</div>`,
  ];
  return framed(request, { section: "Approvals", body });
}

export async function approvalPage(request: PageRequest, problem?: string): Promise<Response> {
  const kept = await approvals.get(request.scope, request.id);
  const asked = await kept?.open();
  if (!kept || !asked) {
    const about = html`It has been used, has expired, or belongs to another account. <a href="/console">Activity</a> shows what was sent.`;
    const body = heading("This request is no longer waiting", about);
    return framed(request, { section: "Approvals", body, status: 404, width: "medium" });
  }
  const { state, tool, askedAt, askedBy, write = kept.id } = kept.meta;
  const before = await tenantOf(request.scope).sentBefore({ fingerprint: write, formerly: kept.id });
  const warning =
    before &&
    html`An identical request was already sent on ${time(before.at)}, and ${howItEnded(before)}. Approving this one would
      send it again. <a href="/console/activity/${before.id}">See that request</a>.`;
  const until = time(kept.expiresAt ?? askedAt);
  const decisionNotice = {
    waiting: undefined,
    approved: notice("good", html`Approved. Tell your agent to repeat the call. It can do so once, until ${until}.`),
    declined: notice("plain", html`Declined. If the agent repeats the call before ${until}, it is told so.`),
  }[state];
  const buttons = html`${hidden("version", kept.version)}
    ${state !== "approved" && html`<button class="primary" name="decision" value="approve">Approve</button>`}
    ${state !== "declined" && html`<button class="danger" name="decision" value="decline">${state === "approved" ? "Withdraw approval" : "Decline"}</button>`}`;
  const decisionForm = form(request.token, `/console/approvals/${kept.id}`, buttons, "row");
  // The button that reverses a decision is folded away, or the second click of a double click could land on it.
  const folded = html`<details><summary>Change this decision</summary>${decisionForm}</details>`;
  const body = [
    heading(
      `Allow ${visible(tool)}?`,
      html`Asked by ${askedBy ? actorName(askedBy) : "your agent"} on ${time(askedAt)}.${!before && " Nothing has been sent."}`,
    ),
    warning && notice("warn", warning),
    problem === undefined ? decisionNotice : [notice("bad", problem), decisionNotice],
    card(asked.writes ? "The exact requests" : "The exact request", undefined, [
      requestView(tool, asked),
      state === "waiting" ? decisionForm : folded,
    ]),
  ];
  const status = problem === undefined ? 200 : 409;
  return framed(request, { section: "Approvals", title: "Approve a request", body, status, width: "medium" });
}

/**
 * Records an approval or a refusal. It applies only to the version that was on the screen, so an old tab cannot approve
 * a newer request.
 */
export async function decide(request: PageRequest): Promise<Response> {
  const { scope, id, fields } = request;
  const kept = await approvals.get(scope, id);
  const secret = await kept?.open();
  if (!kept || !secret) return approvalPage(request);
  const state = fields.get("decision") === "approve" ? "approved" : "declined";
  const stored = await decideApproval(
    scope,
    { ...kept, request: secret },
    { state, version: fields.get("version") ?? "" },
  );
  return stored
    ? redirect(`/console/approvals/${kept.id}`)
    : approvalPage(request, "This request changed after the page was loaded, so that decision was not recorded.");
}
