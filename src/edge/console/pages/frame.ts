import { approvals } from "../../../state/confirmations.ts";
import { reveals } from "../../../state/reveals.ts";
import type { TenantRef } from "../../../state/tenant-stub.ts";
import { form } from "../session/forms.ts";
import type { Owner } from "../session/session.ts";
import { html, type Part } from "../ui/html.ts";
import { page } from "../ui/page.ts";
import { notice } from "../ui/parts.ts";
import { redirect } from "../ui/responses.ts";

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
};

export interface Framed {
  section: keyof typeof SECTIONS;
  title?: string;
  body: Part;
  status?: number;
  width?: "medium";
  /** What the address bar shows after a POST, where that is not the section's first page. */
  address?: string;
}

/** A page with the console's navigation around it. */
export async function framed({ arrival, scope, token }: Owner, content: Framed): Promise<Response> {
  const { section, title = section, body } = content;
  // A page may hold the only copy of a secret, so it is sent even when the counts cannot be had.
  const waiting = await waitingIn(scope).catch(() => undefined);
  const tabs = Object.entries(SECTIONS).map(([name, path]) => {
    const count = waiting?.[name] ?? 0;
    const mark = count > 0 && html` <span class="count">${count}<span class="unseen"> waiting</span></span>`;
    return html`<a href="${path}" ${name === section && html`aria-current="page"`}>${name}${mark}</a>`;
  });
  const header = html`<nav class="tabs" aria-label="Console">${tabs}</nav>
    ${form(token, "/console/sign-out", html`<button class="small">Sign out</button>`)}`;
  const done = Object.entries(DONE).find(([name]) => name === arrival.url.searchParams.get("done"))?.[1];
  const address =
    arrival.request.method === "POST" &&
    html`<span hidden data-address="${content.address ?? SECTIONS[section]}"></span>`;
  return page(arrival, { ...content, title, header, body: [done && notice("good", done), body, address] });
}

async function waitingIn(ref: TenantRef): Promise<Record<string, number>> {
  const [asked, secrets] = await Promise.all([approvals.outline(ref), reveals.outline(ref)]);
  return { Approvals: asked.filter(({ meta }) => meta.state === "waiting").length, Secrets: secrets.length };
}

export function finished(section: keyof typeof SECTIONS, done: keyof typeof DONE): Response {
  return redirect(`${SECTIONS[section]}?done=${done}`);
}
