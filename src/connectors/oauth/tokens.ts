import type {
  AuthorizationServerMetadata,
  FetchLike,
  OAuthClientInformationMixed,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import { base64 } from "../../lib/bytes.ts";
import { RecordSet } from "../../state/record-set.ts";
import { type CredentialMeta, credentials } from "../../state/vault.ts";
import { clientSdk } from "../client-sdk.ts";
import { type Expiring, HEADER_SAFE, type LeaseMeta, lifeOf } from "../tokens/refresh.ts";
import { SignInError } from "./fetch.ts";

/** Who issues a server's tokens, and who we are to them. It is fixed when a person signs in. */
export interface Authority {
  /** New with each sign-in, which may be to another account. */
  id: string;
  server: string;
  resource?: string;
  metadata: AuthorizationServerMetadata;
  client: OAuthClientInformationMixed;
  /** The client is the one in `auth.oauth`, whose secret is not kept here. */
  byHand?: true;
}

export interface Tokens extends Expiring {
  refreshToken?: string;
  scope?: string;
  authority: Authority;
}

export interface TokensMeta extends CredentialMeta, LeaseMeta {}

/** The same records as `credentials`, typed for those of kind `oauth`. */
export const vault = new RecordSet<TokensMeta, Tokens>(credentials.kind);

export function tokensFrom(reply: OAuthTokens, authority: Authority, askedScope: string | undefined): Tokens {
  if (reply.token_type.toLowerCase() !== "bearer" || !HEADER_SAFE.test(reply.access_token))
    throw new SignInError("its authorization server gave something other than a bearer token");
  return {
    key: reply.access_token,
    refreshToken: reply.refresh_token || undefined,
    life: lifeOf(reply.expires_in),
    scope: reply.scope ?? askedScope,
    authority,
  };
}

/** The secrets of a sign-in. A server that is its own issuer has seen them all, and could echo any. */
export function secretsIn({ key, previousKey, refreshToken, authority }: Tokens): string[] {
  return [key, previousKey, refreshToken, authority.client.client_secret].filter((secret) => secret !== undefined);
}

/**
 * Asks the issuer to revoke a sign-in (RFC 7009). Failure is ignored, because our copy of the tokens is already gone.
 */
export async function revoke(
  { key, refreshToken, authority: { metadata, client } }: Tokens,
  send: FetchLike,
): Promise<void> {
  if (!("revocation_endpoint" in metadata) || typeof metadata.revocation_endpoint !== "string") return;
  const { client_id, client_secret } = client;
  const { selectClientAuthMethod } = await clientSdk();
  const method = selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []);
  const body = new URLSearchParams({ token: refreshToken ?? key });
  const headers = new Headers();
  if (method === "client_secret_basic")
    headers.set("authorization", `Basic ${base64(`${client_id}:${client_secret}`)}`);
  else body.set("client_id", client_id);
  if (method === "client_secret_post" && client_secret) body.set("client_secret", client_secret);
  await send(metadata.revocation_endpoint, { method: "POST", headers, body }).catch(() => {});
}
