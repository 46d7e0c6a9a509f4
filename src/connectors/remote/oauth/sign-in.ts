import {
  computeScopeUnion,
  exchangeAuthorization,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import type { VaultAccess } from "../../../core/scope.ts";
import { randomHex, sha256 } from "../../../lib/crypto.ts";
import { DAY, MINUTE } from "../../../lib/time.ts";
import { RecordSet } from "../../../state/record-set.ts";
import type { TenantRef } from "../../../state/tenant-stub.ts";
import { discover } from "./discovery.ts";
import { errorCode, guardedFetch, SignInError } from "./fetch.ts";
import { CALLBACK_PATH, clientFor, keepClient } from "./registration.ts";
import { type Authority, type Tokens, tokensFrom } from "./tokens.ts";

export interface Begun {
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
export async function beginSignIn(scope: VaultAccess, connector: string, server: string): Promise<URL> {
  const found = await discover(server, (await neededScopes.get(scope, connector))?.meta);
  const { metadata, resource } = found;
  const client = await clientFor(scope, server, found);
  const state = randomHex(32);
  const redirectUri = scope.origin + CALLBACK_PATH;
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, {
    metadata,
    clientInformation: client,
    redirectUrl: redirectUri,
    scope: found.scope,
    state,
    resource,
  });
  const authority = { id: randomHex(8), server, resource, metadata, client };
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
export async function finishSignIn(scope: VaultAccess, signIn: Begun, callback: URLSearchParams): Promise<Tokens> {
  const { authority, redirectUri, verifier } = signIn;
  const { server, resource, metadata, client } = authority;
  const iss = callback.get("iss") ?? undefined;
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
    fetchFn: guardedFetch(server),
  });
  await keepClient(scope, metadata, client);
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
  const meta = computeScopeUnion((await neededScopes.get(tenant, connector))?.meta, ...scopes);
  if (meta && meta.length <= LONGEST_SCOPE)
    await neededScopes.put(tenant, connector, { meta, expiresAt: Date.now() + DAY });
}
