import { listKeys } from "../../../auth/issued-keys.ts";
import { form } from "../../session/forms.ts";
import { type Html, html } from "../../ui/html.ts";
import { badge, card, code, empty, field, time, visible } from "../../ui/parts.ts";
import type { PageRequest } from "../frame.ts";
import { ownStrategyField, strategyLink } from "../strategy/own.ts";
import { activityLink, askLink } from "./ask-first.ts";

/** `sent` is a form that was turned down, to be shown again. */
export async function keysCard({ scope, token }: PageRequest, sent?: URLSearchParams): Promise<Html> {
  const about =
    "An agent key calls tools for this account, but cannot approve writes, change the strategy or sign in here.";
  if (!scope.caller.vouched)
    return card(
      "Agent keys",
      about,
      empty("Not available", "This deployment does not verify keys, so it issues none."),
    );
  const rows = (await listKeys(scope)).map(({ id, role, label, createdAt, strategy }) => {
    const name = label || id;
    return html`<li class="item">
      <div><strong>${visible(label) || "No label"}</strong> ${role === "owner" && badge("warn", "Owner")}
        <p class="hint">${code(id)} · issued ${time(createdAt)}</p>
        <p class="hint">${activityLink(id, name)} · ${strategyLink(id, name, strategy)}</p></div>
      ${askLink("revoke", id, name)}
    </li>`;
  });
  const label = html`<input id="label" name="label" maxlength="100" autocomplete="off" placeholder="Work laptop" value="${sent?.get("label") ?? ""}">`;
  const issue = html`${field("label", "Label", label)}${ownStrategyField("this key", sent)}
    <div class="row"><button name="do" value="issue">Issue a key</button></div>`;
  return card("Agent keys", about, [
    form(token, "/console/connections", issue, "stack"),
    scope.caller.kind === "own" &&
      html`<p class="hint">It will act with your own key, which is kept sealed. No other agent's credential changes.</p>`,
    scope.deployment.config.connectors.some(({ credential }) => credential === "signIn") &&
      html`<p class="hint">A key is nobody's sign-in, so it cannot use the tools that act as a person. Connect those with the URL alone.</p>`,
    rows.length > 0 ? html`<ul class="list">${rows}</ul>` : empty("No keys yet", "Issue one for each client."),
  ]);
}
