import { servesOAuth } from "../../../../core/config/credentials.ts";
import { listGrants } from "../../../oauth/grants.ts";
import { type Html, html } from "../../ui/html.ts";
import { badge, card, code, empty, time, visible } from "../../ui/parts.ts";
import type { PageRequest } from "../frame.ts";
import { strategyLink } from "../strategy/own.ts";
import { activityLink, askLink } from "./ask-first.ts";

/**
 * The card that lists OAuth grants. A client chooses its own name, so the host of its redirect URI is shown as well.
 */
export async function appsCard({ scope }: PageRequest): Promise<Html | undefined> {
  const grants = await listGrants(scope);
  if (grants.length === 0 && !servesOAuth(scope.deployment.config)) return undefined;
  const rows = grants.map(({ id, client, host, readonly, createdAt, renewedAt, strategy, user }) => {
    return html`<li class="item">
      <div><strong>${visible(client)}</strong> ${readonly && badge("plain", "Read only")}
        <p class="hint">${code(host)} · allowed ${user && html`by ${visible(user.name)} on `}${time(createdAt)}${renewedAt === undefined && " · not yet signed in"}</p>
        <p class="hint">${code(id)}</p>
        <p class="hint">${activityLink(id, client)} · ${strategyLink(id, client, strategy)}</p></div>
      ${askLink("revoke", id, client)}
    </li>`;
  });
  return card(
    "Apps",
    "Clients that you have allowed to act as your agent.",
    rows.length > 0 ? html`<ul class="list">${rows}</ul>` : empty("No apps yet", "One appears when you allow it."),
  );
}
