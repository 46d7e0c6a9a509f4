// A client that the operator registered by hand, and named in `auth.oauth`.

import type { AuthorizationServerMetadata, FetchLike } from "@modelcontextprotocol/client";
import { oauthClientOf } from "../../core/config/auth.ts";
import type { OAuthClient } from "../../core/config/types.ts";
import { secretOf } from "../../core/env.ts";
import { clientSdk } from "../client-sdk.ts";
import { endpointUrl, issuerCarrierOf, type Target, upstreamUrl } from "../target.ts";
import { postAsClient } from "../tokens/client-auth.ts";
import { type Discovered, discover } from "./discovery.ts";
import { guardedFetch, type Reach, SignInError } from "./fetch.ts";
import { CALLBACK_PATH } from "./registration.ts";
import type { Authority } from "./tokens.ts";

/**
 * The shared callback also serves issuers that we do not trust, and many honest ones send no `iss`. A path for each
 * connector shows which issuer a code is from, so that it is never redeemed at another.
 *
 * @see https://www.rfc-editor.org/rfc/rfc9700#section-4.4.2.2
 */
export function ownCallbackPath(connectorId: string): string {
  return `${CALLBACK_PATH}/${connectorId}`;
}

export function reachOf(target: Target): Reach {
  const { tokenUrl } = oauthClientOf(target.auth) ?? {};
  const trusted = tokenUrl === undefined ? [] : [endpointUrl(target, tokenUrl)];
  return { server: upstreamUrl(target), trusted, send: issuerCarrierOf(target) };
}

/** The issuer as the config or the description gives it. A remote server is asked for whatever they leave out. */
export async function issuerOf(target: Target, client: OAuthClient, needed: string | undefined): Promise<Discovered> {
  const [authorize, token] = [client.authorizeUrl, client.tokenUrl].map((url) => url && endpointUrl(target, url));
  const endpoints = {
    ...(authorize && { authorization_endpoint: authorize }),
    ...(token && { token_endpoint: token }),
  };
  const { computeScopeUnion } = await clientSdk();
  const scope = computeScopeUnion(client.scopes?.join(" "), needed);
  if (authorize && token) {
    // The issuer's own name is not known, so `iss` cannot be checked. The callback's path does that job.
    const metadata = { issuer: "", response_types_supported: ["code"], ...endpoints } as AuthorizationServerMetadata;
    return { metadata, scope, resource: target.config.mcp && upstreamUrl(target).replace(/[?#].*/, "") };
  }
  const found = await discover(reachOf(target), needed);
  return { ...found, metadata: { ...found.metadata, ...endpoints }, scope: client.scopes ? scope : found.scope };
}

/** Whether a sign-in was made to this upstream, and through the client and token endpoint that the config has now. */
export function isCurrent(target: Target, { server, byHand, client, metadata }: Authority): boolean {
  if (server !== upstreamUrl(target)) return false;
  const { clientId, tokenUrl } = oauthClientOf(target.auth) ?? {};
  const isSameEndpoint = tokenUrl === undefined || endpointUrl(target, tokenUrl) === metadata.token_endpoint;
  return !byHand || (clientId === client.client_id && isSameEndpoint);
}

export async function clientSecretOf({ env, auth }: Target): Promise<string | undefined> {
  const name = oauthClientOf(auth)?.clientSecret?.secret;
  return name && secretOf(env, name);
}

/**
 * The fetch for a sign-in's token requests. The operator's client secret is added here and is never stored with a
 * tenant's tokens, so a new one applies at once.
 */
export function tokenFetch(target: Target, authority: Authority): FetchLike {
  const send = guardedFetch({ ...reachOf(target), server: authority.server });
  if (!authority.byHand) return send;
  return async (url, init) => {
    if (!isCurrent(target, authority)) throw new SignInError("its settings have changed since the sign-in began");
    const secret = await clientSecretOf(target);
    if (secret === undefined) return send(url, init);
    const fields = new URLSearchParams(init?.body as URLSearchParams);
    return postAsClient(send, String(url), fields, { id: authority.client.client_id, secret });
  };
}
