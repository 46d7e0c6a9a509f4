// Getting a person's tokens and claims from the provider.

import { decodeProtectedHeader } from "jose";
import * as oauth from "oauth4webapi";
import type { SignIn } from "../../core/config/types.ts";
import type { Env } from "../../core/env.ts";
import { log } from "../../core/log.ts";
import { type JsonObject, toText } from "../../lib/json.ts";
import { HOUR, SECOND } from "../../lib/time.ts";
import { type Expiring, HEADER_SAFE, lifeOf } from "../tokens/refresh.ts";
import { BadToken, verifiedClaims } from "./jwt.ts";
import { asClient, type Provider, ProviderError, providerError, providerOf } from "./provider.ts";

const ASSUMED_LIFE = HOUR;
const DEFAULT_SCOPES = ["openid", "profile", "email", "offline_access"];

/** What the provider has given for one person. This is a stored format. */
export interface UserTokens extends Expiring {
  refreshToken?: string;
  /** Those of the latest ID token, and of the userinfo endpoint. */
  idClaims: JsonObject;
  userinfo?: JsonObject;
  /** The endpoint failed at the last refresh. What it said before still names the tenant, but makes nobody an owner. */
  isUserinfoOld?: true;
}

/** What must be kept while the person is away at the provider. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
  redirectUri: string;
}

export function claimsOf({ idClaims, userinfo }: UserTokens): JsonObject {
  return { ...idClaims, ...userinfo };
}

/** Gives the provider's page, to send the person to. */
export async function challengeFor(config: SignIn, redirectUri: string): Promise<{ url: URL; challenge: Challenge }> {
  const { server } = await providerOf(config);
  const url = URL.parse(server.authorization_endpoint ?? "");
  if (!url || !/^https?:$/.test(url.protocol)) throw new ProviderError("its metadata names no page to sign in at");
  const [state, nonce] = [oauth.generateRandomState(), oauth.generateRandomNonce()];
  const verifier = oauth.generateRandomCodeVerifier();
  const offered = (scope: string): boolean => server.scopes_supported?.includes(scope) ?? true;
  const scopes = new Set(["openid", ...(config.scopes ?? DEFAULT_SCOPES.filter(offered))]);
  const query = {
    response_type: "code",
    client_id: config.clientId,
    redirect_uri: redirectUri,
    scope: [...scopes].join(" "),
    state,
    nonce,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
    // A provider must otherwise ignore offline_access (OpenID Connect Core, section 11).
    ...(scopes.has("offline_access") && needsPrompt(url) && { prompt: "consent" }),
  };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return { url, challenge: { state, nonce, verifier, redirectUri } };
}

/**
 * Whether to send `prompt=consent`. Entra gives a refresh token without it, and with it turns away anyone who may not
 * consent for themselves.
 */
function needsPrompt({ hostname }: URL): boolean {
  return !/(^|\.)(microsoftonline\.(com|us)|ciamlogin\.com)$/.test(hostname);
}

/** Checks the callback's `state` and `iss`, trades its code, and checks the ID token. Throws a `ProviderError`. */
export async function redeem(
  env: Env,
  config: SignIn,
  challenge: Challenge,
  callback: URLSearchParams,
): Promise<UserTokens> {
  try {
    const provider = await providerOf(config);
    const { server, client, options } = provider;
    const { state, nonce, verifier, redirectUri } = challenge;
    const checked = oauth.validateAuthResponse(server, client, callback, state);
    const response = await asClient(env, config, provider, (auth) =>
      oauth.authorizationCodeGrantRequest(server, client, auth, checked, redirectUri, verifier, options),
    );
    const reply = await oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: nonce });
    await checkSignature(provider, reply.id_token ?? "");
    return await tokensIn(provider, reply);
  } catch (error) {
    throw error instanceof BadToken
      ? new ProviderError(`its ID token was refused: ${error.message}`)
      : providerError(error);
  }
}

/** Throws a `ProviderError`. The claims are read anew, since the person may have lost a role or left the tenant. */
export async function refresh(env: Env, config: SignIn, old: UserTokens): Promise<UserTokens> {
  try {
    const provider = await providerOf(config);
    const { server, client, options } = provider;
    const response = await asClient(env, config, provider, (auth) =>
      oauth.refreshTokenGrantRequest(server, client, auth, old.refreshToken ?? "", options),
    );
    return await tokensIn(provider, await oauth.processRefreshTokenResponse(server, client, response), old);
  } catch (error) {
    throw providerError(error);
  }
}

/** An ID token that is signed with the client's secret is not checked: it came straight from the provider, over TLS. */
async function checkSignature(provider: Provider, idToken: string): Promise<void> {
  if (!decodeProtectedHeader(idToken).alg?.startsWith("HS"))
    await verifiedClaims(provider, idToken, provider.client.client_id);
}

async function tokensIn(provider: Provider, reply: oauth.TokenEndpointResponse, old?: UserTokens): Promise<UserTokens> {
  const { access_token: key, token_type, refresh_token = old?.refreshToken, expires_in } = reply;
  if (token_type !== "bearer" || !HEADER_SAFE.test(key))
    throw new ProviderError("it gave something other than a bearer token");
  const newClaims = oauth.getValidatedIdTokenClaims(reply) as JsonObject | undefined;
  const idClaims = newClaims ?? old?.idClaims ?? {};
  if (old && idClaims.sub !== old.idClaims.sub) throw new ProviderError("it named another person", "invalid_grant");
  // Without a lifetime, nothing else would ever show that the person has been removed.
  const life = lifeOf(expires_in ?? (refresh_token === undefined ? undefined : ASSUMED_LIFE / SECOND));
  const tokens = { key, refreshToken: refresh_token, previousKey: old?.key, life };
  const userinfo = await userinfoOf(provider, key, toText(idClaims.sub));
  if (!userinfo && old?.userinfo)
    return { ...tokens, idClaims, userinfo: without(old.userinfo, newClaims), isUserinfoOld: true };
  // What userinfo said before and no longer says has been taken away, whatever the first ID token says.
  return { ...tokens, idClaims: newClaims ?? { ...without(idClaims, old?.userinfo), sub: idClaims.sub }, userinfo };
}

/** Older claims, less those that newer ones speak of. */
function without(older: JsonObject | undefined, newer: JsonObject = {}): JsonObject | undefined {
  return older && Object.fromEntries(Object.entries(older).filter(([name]) => !Object.hasOwn(newer, name)));
}

/** Some providers give most claims only here. Others refuse a token that is for an API, so a failure is no error. */
async function userinfoOf(
  { server, client, options }: Provider,
  key: string,
  subject: string,
): Promise<JsonObject | undefined> {
  if (server.userinfo_endpoint === undefined) return undefined;
  return oauth
    .userInfoRequest(server, client, key, options)
    .then(async (response) => (await oauth.processUserInfoResponse(server, client, subject, response)) as JsonObject)
    .catch((error: unknown) => void log("sign_in", { problem: `userinfo: ${providerError(error).message}` }));
}
