import { servesOAuth } from "../../../core/config/credentials.ts";
import type { Arrival } from "../../http/arrival.ts";
import { HttpError } from "../../http/http-error.ts";
import { html } from "../ui/html.ts";
import { page } from "../ui/page.ts";
import { card, code, copyable } from "../ui/parts.ts";
import { KEY, setUps } from "./clients.ts";

export function frontPage(arrival: Arrival): Promise<Response> {
  const { deployment, url } = arrival;
  const { catalog, config, callerConnector } = deployment;
  const about = catalog.connectors.length === 1 ? catalog.connectors[0]?.about : undefined;
  const key = callerConnector ? `your ${callerConnector.id} API key, or an agent key` : "a key from the operator";
  const how = servesOAuth(config)
    ? "Your client opens a page where you sign in, so no key goes in its settings."
    : html`Replace ${code(KEY)} with ${key}.`;
  const clients = setUps(deployment, url.origin).map(
    ({ client, steps, snippet }, index) =>
      html`<li><details class="client" name="client" ${index === 0 && "open"}>
        <summary>${client}</summary>
        <div class="stack"><p class="muted">${steps}</p>${copyable(`the set-up for ${client}`, snippet)}</div>
      </details></li>`,
  );
  const body = html`<div class="heading hero">
      <h1>Connect to ${catalog.name}</h1>
      <p>${about || `An MCP server for ${new Intl.ListFormat("en").format(catalog.connectors.map(({ id }) => id)) || "your agent"}.`}</p>
    </div>
    ${card("MCP URL", undefined, copyable("the MCP URL", `${url.origin}/mcp`))}
    ${card("Set up your client", how, html`<ul class="list">${clients}</ul>`)}
    <p class="muted">Every write is checked and recorded. In the <a href="/console">console</a> you can see what your
      agent did, undo it, and set its limits.</p>
    <p class="hint">Version ${catalog.version}</p>`;
  const header = html`<a class="button small" href="/console">Console</a>`;
  return page(arrival, { title: "Connect", body, header, width: "medium" });
}

/** Answers any other method at `/`, which most often comes from an MCP client whose URL lacks `/mcp`. */
export function refuseAtFrontPage(): never {
  throw new HttpError(405, "This is the front page. The MCP endpoint is /mcp.", { allow: "GET, HEAD" });
}
