import { reasonOf } from "../../connectors/remote/oauth/fetch.ts";
import { signInServer } from "../../connectors/remote/oauth/index.ts";
import { beginSignIn, finishSignIn, takeSignIn } from "../../connectors/remote/oauth/sign-in.ts";
import { vault } from "../../connectors/remote/oauth/tokens.ts";
import { connectorNamed } from "../../connectors/vault/connections.ts";
import { MOST_CREDENTIALS, vaultIsFull } from "../../connectors/vault/store.ts";
import { publish } from "../../state/events.ts";
import { takeCall } from "../../state/snapshots.ts";
import { connectionsPage } from "../console/pages/connections/page.ts";
import { finished } from "../console/pages/frame.ts";
import { readForm } from "../console/session/forms.ts";
import { type Owner, signedInOwner } from "../console/session/session.ts";
import { toSignIn } from "../console/session/sign-in.ts";
import { notice } from "../console/ui/parts.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError, readableError } from "../http/http-error.ts";
import { leaveFor } from "./leave.ts";
import { requireMethod } from "./requests.ts";

/** The console's "Sign in" button. Only an owner's own session can press it, so a link to it signs nobody in. */
export function connect(arrival: Arrival): Promise<Response> {
  requireMethod(arrival, "POST");
  return asOwner(arrival, async ({ scope, token }) => {
    const connector = await connectorNamed(scope, (await readForm(arrival, token)).get("connector") ?? "");
    const server = signInServer(scope, connector);
    if (server === undefined)
      throw new HttpError(400, `${connector.id} is not a remote server that you can sign in to.`);
    const wait = takeCall(scope, scope.deployment.limits.callsPerMinute);
    if (wait !== undefined) throw new HttpError(429, `This account has made too many calls. Try again in ${wait} s.`);
    return leaveFor(arrival, await beginSignIn(scope, connector.id, server).catch(failing(connector.id)));
  });
}

/** Where the authorization server sends the person back. The tenant is the session's, and never the URL's. */
export function callback(arrival: Arrival): Promise<Response> {
  requireMethod(arrival, "GET");
  const { searchParams } = arrival.url;
  return asOwner(arrival, async ({ scope }) => {
    const signIn = await takeSignIn(scope, searchParams.get("state") ?? "");
    if (!signIn)
      throw new HttpError(400, "This sign-in has expired, was already used, or was begun by another account.");
    const secret = await finishSignIn(scope, signIn, searchParams).catch(failing(signIn.connector));
    const record = { meta: { kind: "oauth", storedAt: Date.now() } as const, secret };
    if (!(await vault.put(scope, signIn.connector, record, { capacity: MOST_CREDENTIALS }))) throw vaultIsFull();
    await publish(scope, { kind: "tools_list_changed" });
    return finished("Connections", "connected");
  });
}

async function asOwner(arrival: Arrival, step: (owner: Owner) => Promise<Response>): Promise<Response> {
  const owner = await signedInOwner(arrival);
  if (!owner) return toSignIn(arrival);
  return step(owner).catch((error: unknown) => {
    const failure = readableError(error);
    if (!failure) throw error;
    const request = { ...owner, id: "", fields: new URLSearchParams() };
    return connectionsPage(request, notice("bad", `${failure.message} Nothing was stored.`), failure.status);
  });
}

function failing(connector: string): (error: unknown) => never {
  return (error) => {
    throw new HttpError(502, `Could not sign in to ${connector}: ${reasonOf(error)}.`);
  };
}
