import { oauthClientOf } from "../../core/config/auth.ts";
import type { VaultAccess } from "../../core/scope.ts";
import { randomHex, sha256 } from "../../lib/crypto.ts";
import { DAY, MINUTE } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";
import { clientSdk } from "../client-sdk.ts";
import type { Target } from "../target.ts";
import { issuerOf, ownCallbackPath, reachOf, tokenFetch } from "./by-hand.ts";
import { discover } from "./discovery.ts";
import { errorCode, SignInError } from "./fetch.ts";
import { CALLBACK_PATH, clientFor, keepClient } from "./registration.ts";
import { type Authority, type Tokens, tokensFrom } from "./tokens.ts";

interface Begun {
  connector: string;
  authority: Authority;
  redirectUri: string;
  verifier: string;
  scope?: string;
}

/**
 * Unfinished sign-ins, by the hash of their `state`. They are the tenant's own records, so no other tenant's callback
 * can find one.
 */
const begun = new RecordSet<null, Begun>("oauth_sign_in");
/** By connector: the scope that its next sign-in must add. */
const neededScopes = new RecordSet<string>("oauth_scope");

const SIGN_IN_LIFE = 10 * MINUTE;
const MOST_BEGUN = 20;
const LONGEST_SCOPE = 2000;

/** Gives the authorization server's page, to send the person to. */
export async function beginSignIn(scope: VaultAccess, target: Target): Promise<URL> {
  const connector = target.config.id;
  const [reach, registered] = [reachOf(target), oauthClientOf(target.auth)];
  const needed = (await neededScopes.get(scope, connector))?.meta;
  const found = await (registered ? issuerOf(target, registered, needed) : discover(reach, needed));
  const { metadata, resource } = found;
  const client = registered ? { client_id: registered.clientId } : await clientFor(scope, reach, found);
  const state = randomHex(32);
  const redirectUri = scope.origin + (registered ? ownCallbackPath(connector) : CALLBACK_PATH);
  const { startAuthorization } = await clientSdk();
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, {
    metadata,
    clientInformation: client,
    redirectUrl: redirectUri,
    scope: found.scope,
    state,
    resource,
  });
  const authority: Authority = {
    id: randomHex(8),
    server: reach.server,
    resource,
    metadata,
    client,
    byHand: registered && true,
  };
  const secret = { connector, authority, redirectUri, verifier: codeVerifier, scope: found.scope };
  const record = { meta: null, secret, expiresAt: Date.now() + SIGN_IN_LIFE };
  if (await begun.put(scope, await sha256(state), record, { capacity: MOST_BEGUN })) return authorizationUrl;
  throw new SignInError(`${MOST_BEGUN} sign-ins are unfinished. Try again in ten minutes`);
}

/** Removes and gives the sign-in that this tenant began with this `state`, so that a callback works only once. */
export async function takeSignIn(tenant: TenantRef, state: string): Promise<Begun | undefined> {
  return (await begun.take(tenant, await sha256(state)))?.open();
}

/** Trades the callback's code for tokens, at the endpoint that was recorded when the sign-in began. */
export async function finishSignIn(scope: VaultAccess, target: Target, signIn: Begun, url: URL): Promise<Tokens> {
  const { authority, redirectUri, verifier } = signIn;
  const { resource, metadata, client } = authority;
  if (url.pathname !== new URL(redirectUri).pathname)
    throw new SignInError("the answer is not from the expected issuer");
  const { exchangeAuthorization, validateAuthorizationResponseIssuer } = await clientSdk();
  const callback = url.searchParams;
  const iss = metadata.issuer === "" ? undefined : (callback.get("iss") ?? undefined);
  // The issuer is checked first, because RFC 9207 applies to error responses too.
  validateAuthorizationResponseIssuer({
    iss,
    expectedIssuer: metadata.issuer,
    issParameterSupported: metadata.authorization_response_iss_parameter_supported === true,
  });
  const [code, error] = [callback.get("code"), callback.get("error")];
  if (error !== null || !code) throw new SignInError(`its authorization server answered ${errorCode(error ?? "")}`);
  const reply = await exchangeAuthorization(metadata.issuer, {
    metadata,
    clientInformation: client,
    authorizationCode: code,
    iss,
    codeVerifier: verifier,
    redirectUri,
    resource,
    fetchFn: tokenFetch(target, authority),
  });
  if (!authority.byHand) await keepClient(scope, metadata, client);
  return tokensFrom(reply, authority, signIn.scope);
}

/**
 * Records the scope that the next sign-in must ask for, after an `insufficient_scope` error. Pass what was already
 * granted too, so that the new sign-in loses nothing.
 */
export async function needScope(
  tenant: TenantRef,
  connector: string,
  ...scopes: (string | undefined)[]
): Promise<void> {
  const { computeScopeUnion } = await clientSdk();
  const meta = computeScopeUnion((await neededScopes.get(tenant, connector))?.meta, ...scopes);
  if (meta && meta.length <= LONGEST_SCOPE)
    await neededScopes.put(tenant, connector, { meta, expiresAt: Date.now() + DAY });
}
