import { actorOf } from "../../../core/actor.ts";
import type { Scope } from "../../../core/scope.ts";
import { approvals } from "../../../state/confirmations.ts";
import { reveals } from "../../../state/reveals.ts";
import type { TenantRef } from "../../../state/tenant-stub.ts";
import { form } from "../session/forms.ts";
import type { Owner } from "../session/session.ts";
import { actorName } from "../ui/actor.ts";
import { type Html, html, type Part } from "../ui/html.ts";
import { type Page, page } from "../ui/page.ts";
import { code, notice, visible } from "../ui/parts.ts";
import { redirect } from "../ui/responses.ts";
import { accountName, baseOf, isOperator } from "./base.ts";
import { stoppedBanner, stopsOf } from "./stopped.ts";

/** What a page's handler is given. */
export interface PageRequest extends Owner {
  /** The path's `:id`. */
  id: string;
  /** A GET's query, or the fields of a POST that has passed the CSRF check. */
  fields: URLSearchParams;
}

const SECTIONS = {
  Activity: "/console",
  Approvals: "/console/approvals",
  Secrets: "/console/secrets",
  Strategy: "/console/strategy",
  Connections: "/console/connections",
};

/**
 * The notices that `?done=` can show. The URL holds only a name from here, so a link cannot put its own words on our
 * page.
 */
const DONE = {
  saved: "Saved. It applies from the next call.",
  stored: "The credential is stored.",
  connected: "You are signed in. Its tools work from the next call.",
  removed: "The credential is removed.",
  revoked: "Revoked. It stops working within five seconds.",
  lifted: "The freeze is lifted.",
  resumed: "The suspension is lifted.",
};

export interface Framed extends Pick<Page, "body" | "more" | "status"> {
  section: keyof typeof SECTIONS;
  title?: string;
  width?: "medium";
  /** What the address bar shows after a POST, where that is not the section's first page. */
  address?: string;
}

/** A tenant's page with the navigation around it, for its owner or for the operator. */
export async function framed(owner: Owner, content: Framed): Promise<Response> {
  const { arrival, scope, token, isUnverified } = owner;
  const { section, title = section, body } = content;
  const byOperator = isOperator(scope);
  // A page may hold the only copy of a secret, so it is sent even when these cannot be had.
  const [waiting, stops] = await Promise.all([
    byOperator ? undefined : waitingIn(scope).catch(() => undefined),
    stopsOf(scope).catch(() => undefined),
  ]);
  const header = byOperator ? operatorsHeader(token) : ownersHeader(token, section, waiting);
  const address =
    arrival.request.method === "POST" &&
    html`<span hidden data-address="${content.address ?? (byOperator ? baseOf(scope) : SECTIONS[section])}"></span>`;
  const unverified =
    isUnverified &&
    notice("warn", "The API is not answering, so your key cannot be checked. You can still look, freeze and revoke.");
  const above = [stops && stoppedBanner(scope, stops), unverified, doneNotice(arrival.url)];
  return page(arrival, { ...content, title, header, whose: whose(scope), body: [above, body, address] });
}

export function doneNotice({ searchParams }: URL): Part {
  const done = Object.entries(DONE).find(([name]) => name === searchParams.get("done"))?.[1];
  return done && notice("good", done);
}

export function operatorsHeader(token: string): Html {
  return html`<nav class="tabs" aria-label="Operator"><a href="/admin" aria-current="page">Tenants</a></nav>
    ${form(token, "/admin/sign-out", html`<button class="small">Sign out</button>`)}`;
}

function ownersHeader(token: string, section: string, waiting: Record<string, number> | undefined): Html {
  const tabs = Object.entries(SECTIONS).map(([name, path]) => {
    const count = waiting?.[name] ?? 0;
    const mark = count > 0 && html` <span class="count">${count}<span class="unseen"> waiting</span></span>`;
    return html`<a href="${path}" ${name === section && html`aria-current="page"`}>${name}${mark}</a>`;
  });
  return html`<nav class="tabs" aria-label="Console">${tabs}</nav>
    ${form(token, "/console/sign-out", html`<button class="small">Sign out</button>`)}`;
}

function whose(scope: Scope): Html {
  const { caller } = scope;
  if (isOperator(scope))
    return html`Signed in as the operator, looking at <a href="${baseOf(scope)}">${code(caller.tenant)}</a>`;
  const name = accountName(caller.tenant);
  return html`Signed in ${name !== undefined && html`to the account <strong>${visible(name)}</strong> `}${caller.person ? "as" : "with"} ${actorName(actorOf(caller))}`;
}

async function waitingIn(ref: TenantRef): Promise<Record<string, number>> {
  const [asked, secrets] = await Promise.all([approvals.outline(ref), reveals.outline(ref)]);
  return { Approvals: asked.filter(({ meta }) => meta.state === "waiting").length, Secrets: secrets.length };
}

export function finished(section: keyof typeof SECTIONS, done: keyof typeof DONE): Response {
  return redirect(`${SECTIONS[section]}?done=${done}`);
}
