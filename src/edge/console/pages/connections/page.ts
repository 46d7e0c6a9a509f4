import { removeCredential, storeCredential } from "../../../../connectors/vault/store.ts";
import { issueAgentKey, revokeKey } from "../../../auth/issued-keys.ts";
import { HttpError } from "../../../http/http-error.ts";
import { revokeGrant } from "../../../oauth/grants.ts";
import { type Html, html } from "../../ui/html.ts";
import { copyable, heading, notice } from "../../ui/parts.ts";
import { finished, framed, type PageRequest } from "../frame.ts";
import { appsCard } from "./apps.ts";
import { removePage, revokePage } from "./ask-first.ts";
import { credentialCards } from "./credentials.ts";
import { failureOf } from "./failure.ts";
import { keysCard } from "./keys.ts";

export function connectionsPage(request: PageRequest): Promise<Response> {
  const [revoke, remove] = [request.fields.get("revoke"), request.fields.get("remove")];
  if (revoke !== null) return revokePage(request, revoke);
  return remove === null ? connectionsList(request) : removePage(request, remove);
}

/** With a `status`, the form in `request.fields` was not acted on, and is filled in again. */
export async function connectionsList(request: PageRequest, report?: Html, status?: number): Promise<Response> {
  const body = html`${heading("Connections", "Credentials are sealed when you store them. They go to their own API, and never to the agent.")}
    ${report}
    <div class="columns">
      <section class="stack"><h2 class="unseen">Credentials</h2>${await credentialCards(request)}</section>
      <div class="stack">${await keysCard(request, status === undefined ? undefined : request.fields)}${await appsCard(request)}</div>
    </div>`;
  return framed(request, { section: "Connections", body, status });
}

export function changeConnections(request: PageRequest): Promise<Response> {
  return change(request).catch((error: unknown) => {
    const { message, status } = failureOf(error);
    return connectionsList(request, notice("bad", message), status);
  });
}

async function change(request: PageRequest): Promise<Response> {
  const { scope, fields } = request;
  const sent = (name: string): string => fields.get(name) ?? "";
  switch (sent("do")) {
    case "store":
      await storeCredential(scope, sent("connector"), sent("credential"));
      return finished("Connections", "stored");
    case "remove":
      await removeCredential(scope, sent("connector"));
      return finished("Connections", "removed");
    case "issue": {
      const { key } = await issueAgentKey(scope, sent("label"), sent("strategy"));
      const report = html`<p><strong>Copy the new key now.</strong> It cannot be shown again.</p>${copyable("the new key", key)}`;
      return connectionsList(request, notice("good", report));
    }
    case "revoke":
      await revokeKey(scope, sent("key"));
      return finished("Connections", "revoked");
    case "revoke_grant":
      await revokeGrant(scope, sent("grant"));
      return finished("Connections", "revoked");
    default:
      throw new HttpError(400, "The form did not say what to do.");
  }
}
