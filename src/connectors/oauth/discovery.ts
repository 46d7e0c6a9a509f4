import type { AuthorizationServerMetadata } from "@modelcontextprotocol/client";
import { clientSdk } from "../client-sdk.ts";
import { checkedUrl, fetchOnce, guardedFetch, type Reach, SignInError } from "./fetch.ts";

export interface Discovered {
  metadata: AuthorizationServerMetadata;
  /** The resource that tokens are requested for, so that they are good at no other server (RFC 8707). A REST API has none. */
  resource?: string;
  scope?: string;
}

/** Finds who issues a server's tokens, and checks all that it claims. `needed` is scope that calls have lacked. */
export async function discover(reach: Reach, needed: string | undefined): Promise<Discovered> {
  const { server } = reach;
  const { checkResourceAllowed, computeScopeUnion, discoverOAuthServerInfo } = await clientSdk();
  const challenge = await challengeOf(reach);
  const { authorizationServerMetadata: metadata, resourceMetadata } = await discoverOAuthServerInfo(server, {
    resourceMetadataUrl: challenge.resourceMetadataUrl,
    fetchFn: guardedFetch(reach),
  });
  if (!metadata) throw new SignInError("it does not offer OAuth. Store a key for it instead");
  const resource = resourceMetadata?.resource ?? server.replace(/[?#].*/, "");
  if (!checkResourceAllowed({ requestedResource: server, configuredResource: resource }))
    throw new SignInError("its metadata asks for another server's tokens");
  // The SDK assumes PKCE when the metadata does not mention it, and MCP says to refuse such a server.
  if (!metadata.code_challenge_methods_supported?.includes("S256"))
    throw new SignInError("its authorization server does not support PKCE with S256");
  checkedUrl(server, metadata.authorization_endpoint);
  checkedUrl(server, metadata.token_endpoint);

  const scope = computeScopeUnion(challenge.scope ?? resourceMetadata?.scopes_supported?.join(" "), needed);
  const offline = scope && metadata.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  return { metadata: essentialsOf(metadata), resource, scope: computeScopeUnion(scope, offline) };
}

/** Sends a ping with no credential, and reads the `WWW-Authenticate` challenge in the reply. */
async function challengeOf({ server, send }: Reach): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const response = await fetchOnce(send, checkedUrl(server, server), {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await response.body?.cancel();
  return (await clientSdk()).extractWWWAuthenticateParams(response);
}

const ESSENTIALS = [
  "issuer",
  "authorization_endpoint",
  "token_endpoint",
  "registration_endpoint",
  "revocation_endpoint",
  "response_types_supported",
  "token_endpoint_auth_methods_supported",
  "authorization_response_iss_parameter_supported",
  "client_id_metadata_document_supported",
];

/**
 * The parts of the metadata that are stored with the tokens, so that tokens only ever go back to their issuer. The rest
 * is dropped, because the record is in every snapshot of the tenant.
 */
function essentialsOf(metadata: AuthorizationServerMetadata): AuthorizationServerMetadata {
  const kept = Object.entries(metadata).filter(([name]) => ESSENTIALS.includes(name));
  return Object.fromEntries(kept) as AuthorizationServerMetadata;
}
