import { servesOAuth } from "../../core/config/credentials.ts";
import type { Caller } from "../../core/scope.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { findGrant } from "./grants.ts";
import { providerAt, resourceOf, TOKEN_PREFIX, type TokenProps, WRITE } from "./provider.ts";

/**
 * The form of our tokens. A longer one is refused before it is looked up, since KV would throw and the caller would get
 * a 503.
 */
const TOKEN = new RegExp(`^${TOKEN_PREFIX}[\\w:-]{1,200}$`);

export function isOAuthToken(key: string): boolean {
  return key.startsWith(TOKEN_PREFIX);
}

/** The caller behind an access token. Expired, revoked, forged and foreign ones all get the same answer. */
export async function callerOfToken({ deployment, env, request, url }: Arrival, token: string): Promise<Caller> {
  if (!servesOAuth(deployment.config))
    throw new HttpError(401, "This is an OAuth token, and this deployment has OAuth off.");
  if (!request.headers.get("authorization")?.endsWith(token))
    throw new HttpError(401, 'Send an OAuth token as "Authorization: Bearer <token>", and in no other way.');
  const valid = TOKEN.test(token) && (await providerAt(url).validateToken<TokenProps>(resourceOf(url), token, env));
  const grant = valid && (await findGrant({ env, caller: valid.props }, valid.props.grant));
  if (!valid || !grant) throw new HttpError(401, "This token has expired, was revoked, or is for another server.");
  return {
    tenant: valid.props.tenant,
    role: "agent",
    id: grant.id,
    label: grant.meta.client,
    kind: "oauth",
    vouched: true,
    key: token,
    record: { kind: "grant", id: grant.id },
    readonly: grant.meta.readonly || !valid.scope.includes(WRITE),
    forwarded: await grant.open(),
  };
}
