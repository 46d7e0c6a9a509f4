// The operator's OpenID Connect provider, as its client sees it.

import * as oauth from "oauth4webapi";
import type { SignIn } from "../../core/config/types.ts";
import { type Env, secretOf } from "../../core/env.ts";
import { isLocalhost } from "../../lib/hosts.ts";
import { type Json, toText } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { oneLine } from "../../lib/text.ts";
import { HOUR, SECOND } from "../../lib/time.ts";
import { basicOf, mayWantForm } from "../tokens/client-auth.ts";

/** A refresh is at most four requests, and must fit in its lease. */
const TIMEOUT = 4.5 * SECOND;
const METADATA_LIFE = HOUR;

/** A step with the provider did not work. The message is a clause that holds no secret. */
export class ProviderError extends Error {
  /** The provider's own code, such as `invalid_grant`. */
  readonly code: string | undefined;

  constructor(message: string, code?: string) {
    super(message);
    this.code = code;
  }
}

export interface Provider {
  server: oauth.AuthorizationServer;
  client: oauth.Client;
  /** For each request to it. */
  options: oauth.HttpRequestOptions<string, unknown>;
}

let known: { issuer: string; server: oauth.AuthorizationServer; until: number } | undefined;

/** Metadata that has aged is used for as long as newer cannot be had. */
export async function providerOf({ issuer, clientId }: SignIn): Promise<Provider> {
  const url = new URL(issuer);
  const options = {
    signal: () => AbortSignal.timeout(TIMEOUT),
    [oauth.allowInsecureRequests]: isLocalhost(url.hostname),
  };
  if (known?.issuer !== issuer || known.until <= Date.now()) {
    const earlier = known?.issuer === issuer ? known.server : undefined;
    const server = await oauth
      .discoveryRequest(url, options)
      .then((response) => oauth.processDiscoveryResponse(url, response))
      .catch((error: unknown) => earlier ?? Promise.reject(discoveryError(error)));
    known = { issuer, server, until: Date.now() + METADATA_LIFE };
  }
  return { server: known.server, client: { client_id: clientId }, options };
}

function discoveryError(error: unknown): ProviderError {
  const isOther = error instanceof oauth.OperationProcessingError && error.code === oauth.JSON_ATTRIBUTE_COMPARISON;
  if (!isOther) return new ProviderError("its /.well-known/openid-configuration could not be read");
  const named = oneLine(toText(valueAt(error.cause as Json, ["body", "issuer"])), 200);
  return new ProviderError(`its metadata names the issuer ${named}, and signIn.issuer must be exactly that`);
}

/**
 * Sends a token request with the client's secret. A provider's metadata does not say which way this client is
 * registered to send it, so a refusal of Basic is followed by the form.
 */
export async function asClient(
  env: Env,
  { clientId: id, clientSecret }: SignIn,
  { server }: Provider,
  send: (auth: oauth.ClientAuth) => Promise<Response>,
): Promise<Response> {
  if (!clientSecret) return send(oauth.None());
  const secret = await secretOf(env, clientSecret.secret);
  if (secret === undefined) throw new ProviderError(`the operator has not set ${clientSecret.secret}`);
  if (server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") !== false) {
    // The library's own Basic also escapes `-` and `_`, which many providers do not undo.
    const first = await send((_server, _client, _body, headers) =>
      headers.set("authorization", `Basic ${basicOf({ id, secret })}`),
    );
    if (!(await mayWantForm(first))) return first;
  }
  return send(oauth.ClientSecretPost(secret));
}

/** The library's errors carry whole replies, which may hold tokens, so only a code or its own fixed words go on. */
export function providerError(error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  if (error instanceof oauth.ResponseBodyError || error instanceof oauth.AuthorizationResponseError) {
    const code = /^[a-z_]{1,40}$/.test(error.error) ? error.error : undefined;
    return new ProviderError(
      `it answered ${code ?? "with an error"}`,
      "status" in error && error.status === 429 ? undefined : code,
    );
  }
  if (error instanceof oauth.WWWAuthenticateChallengeError)
    return new ProviderError("it did not accept this deployment's clientId and clientSecret");
  if (error instanceof oauth.OperationProcessingError || error instanceof oauth.UnsupportedOperationError)
    return new ProviderError(`its answer was not valid: ${error.message}`);
  return new ProviderError("it did not answer");
}
