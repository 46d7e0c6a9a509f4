import { reveals } from "../../../state/reveals.ts";
import { form } from "../session/forms.ts";
import { html } from "../ui/html.ts";
import { card, code, copyable, empty, facts, heading, notice, time, visible } from "../ui/parts.ts";
import { type Framed, framed, type PageRequest } from "./frame.ts";

const GONE: Framed = {
  section: "Secrets",
  status: 404,
  width: "medium",
  body: heading(
    "This secret is gone",
    "It has been revealed, is over ten minutes old, or belongs to another account. If you never saw it, replace it at its source.",
  ),
};

export async function secretsPage(request: PageRequest): Promise<Response> {
  const kept = (await reveals.outline(request.scope)).sort((a, b) => (b.expiresAt ?? 0) - (a.expiresAt ?? 0));
  const rows = kept.map(
    ({ id, meta, expiresAt = 0 }) => html`<li class="item">
      <div><span class="name">${visible(meta.tool)}</span><p class="hint">Kept until ${time(expiresAt)}</p></div>
      <a class="button small" href="/console/secrets/${id}">Open<span class="unseen"> the secret from ${meta.tool}</span></a>
    </li>`,
  );
  const list =
    rows.length === 0
      ? empty("No new secrets", "When a write's reply holds a secret that the agent may not see, it waits here.")
      : html`<ul class="list">${rows}</ul>`;
  const body = [
    heading("New secrets", "Each is kept for ten minutes, and can be revealed once."),
    html`<div class="card">${list}</div>`,
  ];
  return framed(request, { section: "Secrets", body });
}

/**
 * The page that offers to reveal a secret. Opening it reveals nothing, because chat apps fetch links to preview them.
 */
export async function secretPage(request: PageRequest): Promise<Response> {
  const kept = await reveals.get(request.scope, request.id);
  if (!kept) return framed(request, GONE);
  const { tool, action } = kept.meta;
  const body = html`${heading("A new secret", "The reply to a write held a secret, which your agent did not get.")}
    <div class="card">
      ${facts([
        ["Tool", code(tool)],
        ["Action", html`<a href="/console/activity/${action}">${code(action)}</a>`],
        ["Kept until", time(kept.expiresAt ?? 0)],
      ])}
      <p>It is shown once and then deleted, so have somewhere ready to put it.</p>
      ${form(request.token, `/console/secrets/${kept.id}`, html`<button class="primary">Reveal the secret</button>`)}
    </div>`;
  return framed(request, { section: "Secrets", title: "A new secret", body, width: "medium" });
}

export async function reveal(request: PageRequest): Promise<Response> {
  const kept = await reveals.take(request.scope, request.id);
  const secrets = await kept?.open();
  if (!kept || !secrets) return framed(request, GONE);
  const body = [
    heading("A new secret", html`From ${code(kept.meta.tool)}.`),
    notice("warn", "Copy it now. It has been deleted here, and cannot be shown again."),
    secrets.map(({ name, value }) => card(visible(name) || "Secret", undefined, copyable(name, value))),
  ];
  return framed(request, { section: "Secrets", title: "A new secret", body, width: "medium" });
}
