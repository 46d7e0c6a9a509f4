import { completeSignIn, SignInFailed, startSignIn } from "../../connectors/oauth/connect.ts";
import { canSignIn } from "../../connectors/oauth/credential.ts";
import { connectorNamed } from "../../connectors/vault/connections.ts";
import { takeCall } from "../../state/snapshots.ts";
import { failureOf } from "../console/pages/connections/failure.ts";
import { connectionsList } from "../console/pages/connections/page.ts";
import { finished, type PageRequest } from "../console/pages/frame.ts";
import { forOwner } from "../console/serve.ts";
import { notice } from "../console/ui/parts.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { leaveFor } from "./leave.ts";

/** The console's "Sign in" button. Only an owner's own session can press it, so a link to it signs nobody in. */
export function connect(arrival: Arrival): Promise<Response> {
  return asOwner(arrival, async ({ scope, fields }) => {
    const connector = await connectorNamed(scope, fields.get("connector") ?? "");
    if (!canSignIn(scope, connector))
      throw new HttpError(400, `${connector.id} is not a remote server that you can sign in to.`);
    const wait = takeCall(scope, scope.deployment.limits.callsPerMinute);
    if (wait !== undefined) throw new HttpError(429, `This account has made too many calls. Try again in ${wait} s.`);
    return leaveFor(arrival, await startSignIn(scope, connector).catch(asBadGateway));
  });
}

/**
 * Where the authorization server sends the person back. The tenant comes from the console session and never from the
 * URL, so a forged callback cannot choose one.
 */
export function callback(arrival: Arrival): Promise<Response> {
  return asOwner(arrival, async ({ scope }) => {
    if (!(await completeSignIn(scope, arrival.url).catch(asBadGateway)))
      throw new HttpError(400, "This sign-in has expired, was already used, or was begun by another account.");
    return finished("Connections", "connected");
  });
}

function asOwner(arrival: Arrival, step: (request: PageRequest) => Promise<Response>): Promise<Response> {
  const page = (request: PageRequest): Promise<Response> =>
    step(request).catch((error: unknown) => {
      const failure = failureOf(error);
      const report = notice("bad", `${failure.message} Nothing was stored.`);
      return connectionsList({ ...request, fields: new URLSearchParams() }, report, failure.status);
    });
  return forOwner(page, { changesOnGet: true })({ arrival, params: {} });
}

function asBadGateway(error: unknown): never {
  throw error instanceof SignInFailed ? new HttpError(502, error.message) : error;
}
