import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthClientMetadata,
} from "@modelcontextprotocol/client";
import type { VaultAccess } from "../../core/scope.ts";
import { sha256 } from "../../lib/crypto.ts";
import { isLocalhost } from "../../lib/hosts.ts";
import { DAY, SECOND } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import { clientSdk } from "../client-sdk.ts";
import type { Discovered } from "./discovery.ts";
import { guardedFetch, type Reach, SignInError } from "./fetch.ts";

export const CALLBACK_PATH = "/oauth/callback";
export const CLIENT_DOCUMENT_PATH = "/oauth/client.json";

const registrations = new RecordSet<null, OAuthClientInformationMixed>("oauth_client");
const MOST_REGISTRATIONS = 200;
const LONGEST_KEPT = 90 * DAY;

/** How this gateway describes itself to an authorization server. */
export function clientMetadata(name: string, origin: string): OAuthClientMetadata {
  return {
    client_name: name,
    client_uri: origin,
    redirect_uris: [origin + CALLBACK_PATH],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
    application_type: isLocalhost(new URL(origin).hostname) ? "native" : "web",
  };
}

/**
 * Who we are to this issuer. A registration is taken out for the sign-in and put back when it succeeds: an issuer that
 * has forgotten us says so only to the person's browser, and their next try must register afresh.
 */
export async function clientFor(
  scope: VaultAccess,
  reach: Reach,
  found: Discovered,
): Promise<OAuthClientInformationMixed> {
  const { origin, deployment } = scope;
  const { metadata } = found;
  if (metadata.client_id_metadata_document_supported && origin.startsWith("https:"))
    return { client_id: origin + CLIENT_DOCUMENT_PATH, token_endpoint_auth_method: "none" };
  const earlier = await (await registrations.take(scope, await idOf(scope.origin, metadata)))?.open();
  if (earlier && covers(earlier, found.scope)) return earlier;
  if (!metadata.registration_endpoint)
    throw new SignInError(
      "its authorization server does not let new clients register. Store a token for it, or ask the operator to register a client",
    );

  const methods = metadata.token_endpoint_auth_methods_supported ?? ["none"];
  const method = ["none", "client_secret_basic", "client_secret_post"].find((known) => methods.includes(known));
  const { registerClient } = await clientSdk();
  const { client_id, client_secret, client_secret_expires_at, token_endpoint_auth_method } = await registerClient(
    metadata.issuer,
    {
      metadata,
      clientMetadata: { ...clientMetadata(deployment.catalog.name, origin), token_endpoint_auth_method: method },
      scope: found.scope,
      fetchFn: guardedFetch(reach),
    },
  );
  return { client_id, client_secret, client_secret_expires_at, token_endpoint_auth_method, scope: found.scope };
}

export async function keepClient(
  scope: VaultAccess,
  metadata: AuthorizationServerMetadata,
  client: OAuthClientInformationMixed,
): Promise<void> {
  const expiresAt = Math.min(Date.now() + LONGEST_KEPT, (client.client_secret_expires_at || Infinity) * SECOND);
  const record = { meta: null, secret: client, expiresAt };
  await registrations.put(scope, await idOf(scope.origin, metadata), record, { capacity: MOST_REGISTRATIONS });
}

/**
 * The id of a stored registration. It depends on the issuer, so that one issuer's secret never goes to another, and on
 * our origin, which is part of the redirect URI.
 */
function idOf(origin: string, { issuer }: AuthorizationServerMetadata): Promise<string> {
  return sha256(JSON.stringify([issuer, origin]));
}

/**
 * Whether a registration was made with all of this scope. An issuer may refuse a client any scope that it did not
 * register with.
 */
function covers(client: OAuthClientInformationMixed, scope: string | undefined): boolean {
  const registered = ("scope" in client && client.scope?.split(" ")) || [];
  return (scope?.split(" ") ?? []).every((each) => registered.includes(each));
}
