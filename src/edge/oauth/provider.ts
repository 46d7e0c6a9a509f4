import {
  GrantType,
  OAuthAuthorizationServer,
  OAuthError,
  type TokenExchangeCallbackOptions,
} from "@cloudflare/workers-oauth-provider";
import type { Env } from "../../core/env.ts";
import { OUR_PREFIX } from "../../core/keys.ts";
import { log } from "../../core/log.ts";
import { SUSPENDED } from "../../core/refusal.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { isLocalhost } from "../../lib/hosts.ts";
import { HOUR, SECOND } from "../../lib/time.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { HttpError } from "../http/http-error.ts";
import { IDLE_LIFE, redeemGrant, renewGrant, unredeemGrant } from "./grants.ts";
import { withPatientKv } from "./patient-kv.ts";

/**
 * How our codes and tokens start. The OAuth library begins each with a user id, which we set to this and the grant's
 * id.
 */
export const TOKEN_PREFIX = `${OUR_PREFIX}oauth_`;

export const READ = "read";
export const WRITE = "write";

/** The tenant and grant behind a token. KV holds this encrypted under the token, and it contains no upstream key. */
export interface TokenProps {
  tenant: string;
  grant: string;
}

const providers = new BoundedMap<string, OAuthAuthorizationServer<Env>>(20);

/** The grant whose code a token request has spent. The key is the `env` that `askProvider` made for that request. */
const redeemedWith = new WeakMap<Env, TokenProps>();

/** The audience of every token issued at this origin. */
export function resourceOf({ origin }: URL): string {
  return `${origin}/mcp`;
}

/**
 * The OAuth library's server for an origin. Each host that reaches the Worker is an issuer of its own, and accepts no
 * other's tokens.
 */
export function providerAt(url: URL): OAuthAuthorizationServer<Env> {
  const { origin } = url;
  const known = providers.get(origin);
  if (known) return known;
  if (url.protocol !== "https:" && !isLocalhost(url.hostname)) throw new HttpError(403, "OAuth needs https.");
  const provider = new OAuthAuthorizationServer<Env>({
    issuer: origin,
    resources: [resourceOf(url)],
    authorizeEndpoint: `${origin}/oauth/authorize`,
    tokenEndpoint: `${origin}/oauth/token`,
    clientRegistrationEndpoint: `${origin}/oauth/register`,
    clientIdMetadataDocumentEnabled: true,
    allowPrivateUseRedirectUris: true,
    scopesSupported: [READ, WRITE],
    accessTokenTTL: HOUR / SECOND,
    refreshTokenTTL: IDLE_LIFE / SECOND,
    refreshTokenIdleTTL: IDLE_LIFE / SECOND,
    tokenExchangeCallback: askTenant,
    // By default the library logs the error's description, which can quote the request.
    onError: ({ code, internal }) => log("oauth_refused", { code, reason: internal?.reason }),
  });
  providers.set(origin, provider);
  return provider;
}

/** Has the OAuth library answer a request. If it fails after a code was spent, the client may present that code again. */
export async function askProvider(request: Request, bindings: Env, context: ExecutionContext): Promise<Response> {
  const env = withPatientKv(bindings);
  let response: Response | undefined;
  try {
    response = await providerAt(new URL(request.url)).fetch(request, env, context);
    return response;
  } finally {
    const spent = redeemedWith.get(env);
    if (spent && !response?.ok) await unredeemGrant({ env, caller: spent }, spent.grant);
  }
}

/**
 * Checks the grant with its tenant before any token is issued. On `invalid_grant`, the library also deletes its own
 * copy of the grant.
 */
async function askTenant({ env, grantType, props }: TokenExchangeCallbackOptions<Env>): Promise<void> {
  const { tenant, grant } = props as TokenProps;
  const ref = { env, caller: { tenant } };
  if ((await snapshotOf(ref))?.suspended) throw new OAuthError("access_denied", { description: SUSPENDED });
  const stands = await (grantType === GrantType.AUTHORIZATION_CODE ? redeemGrant : renewGrant)(ref, grant);
  if (!stands) throw new OAuthError("invalid_grant", { description: "This grant has ended. Sign in again." });
  if (grantType === GrantType.AUTHORIZATION_CODE) redeemedWith.set(env, { tenant, grant });
}
