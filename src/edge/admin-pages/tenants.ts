import type { Env } from "../../core/env.ts";
import { counted } from "../../lib/text.ts";
import { operatorsWebhook } from "../../state/alerts/webhook.ts";
import { deploymentSettings, tenantList } from "../../state/directory-stubs.ts";
import { frozenIn, frozenText } from "../../state/freeze.ts";
import type { Overview } from "../../state/tenant/tenant.ts";
import { tenantLabel } from "../../state/tenant-id.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { pathWith } from "../console/pages/activity/filters.ts";
import { adminPathOf } from "../console/pages/base.ts";
import { type Html, html } from "../console/ui/html.ts";
import { badge, code, empty, field, heading, notice, time, visible } from "../console/ui/parts.ts";
import { doubtAbout } from "../freeze.ts";
import { type OperatorRequest, operatorsPage } from "./serve.ts";

/** The directory finds and orders the tenants, so a page asks only this many objects however many there are. */
const PAGE_SIZE = 25;

interface Line {
  id: string;
  hash: string;
  /** Absent when the tenant did not answer. */
  overview?: Overview;
}

export async function tenantsPage(request: OperatorRequest): Promise<Response> {
  const { env } = request.arrival;
  const q = request.fields.get("q")?.trim().slice(0, 200) ?? "";
  const from = Number(/^\d{1,9}$/.exec(request.fields.get("from") ?? "")?.[0] ?? 0);
  const [{ ids, total }, frozen] = await Promise.all([
    tenantList(env).search(q, from, PAGE_SIZE),
    deploymentSettings(env).frozen(),
  ]);
  // The directory knows of activity only to within minutes.
  const activeAt = ({ overview }: Line): number => overview?.lastAt ?? overview?.createdAt ?? 0;
  const lines = (await Promise.all(ids.map((id) => lineOf(env, id)))).sort((a, b) => activeAt(b) - activeAt(a));
  const link = (text: string, start: number): Html =>
    html`<a class="button" href="${pathWith("/admin", { ...(q && { q }), from: String(start) })}">${text}</a>`;
  const pages = [
    from > 0 && link("Previous", Math.max(0, from - PAGE_SIZE)),
    from + PAGE_SIZE < total && link("Next", from + PAGE_SIZE),
  ];
  const search = html`<input id="q" name="q" type="search" value="${q}" placeholder="An account, a name, or a hash from the logs" autocapitalize="off" spellcheck="false">`;
  const webhook = operatorsWebhook(env);
  const nothing = q
    ? empty("No tenant matches", "Try a part of its id.")
    : empty("No tenants yet", "One appears with its first request.");
  const body = html`${frozen.length > 0 && notice("warn", html`<strong>You have frozen ${frozenText(frozen)}, for every tenant.</strong> ${doubtAbout(request.arrival.deployment, frozen)} <a href="/admin/freeze">Details</a>`)}
    ${typeof webhook === "string" && notice("bad", `Your alerts are not being sent. ${webhook}`)}
    <div class="item">${heading("Tenants", "Those that have lately tried a write come first.")}
      <a class="button danger" href="/admin/freeze">Freeze all…</a></div>
    <section class="card" aria-label="Tenants">
      <form class="inline" action="/admin" role="search">${field("q", "Search", search)}<button class="primary">Search</button>
        ${q && html`<a class="button" href="/admin">Clear</a>`}</form>
      ${lines.length === 0 ? nothing : html`<p class="hint">${from + 1} to ${from + lines.length} of ${total.toLocaleString("en")}</p><ol class="list">${lines.map(row)}</ol>`}
    </section>
    ${pages.some(Boolean) && html`<nav class="row" aria-label="Pages">${pages}</nav>`}`;
  return operatorsPage(request, { title: "Tenants", body });
}

/** A tenant that an agent has overloaded is the one that the operator is looking for, so it is listed all the same. */
async function lineOf(env: Env, id: string): Promise<Line> {
  const overview = await tenantOf({ env, caller: { tenant: id } })
    .overview()
    .catch(() => undefined);
  return { id, hash: await tenantLabel(id), overview };
}

function row({ id, hash, overview }: Line): Html {
  const marks = overview
    ? [
        overview.suspended && badge("bad", "Suspended"),
        frozenIn(overview.freezes).length > 0 && badge("warn", "Frozen"),
      ]
    : badge("bad", "Not answering");
  const activity =
    overview &&
    html`<p>${counted(overview.writes, "write")} and ${counted(overview.refusals, "refusal")} in the last hour</p>
      <p class="hint">${overview.lastAt === null ? "No write yet" : html`Latest ${time(overview.lastAt)}`}</p>`;
  return html`<li class="item tenant">
    <div><a class="name" href="${adminPathOf(id)}">${visible(id)}</a> ${marks}
      <p class="hint">${code(hash)} in the logs${overview && html` · since ${time(overview.createdAt)}`}</p></div>
    <div>${activity}</div>
  </li>`;
}
