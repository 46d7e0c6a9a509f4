import { servesOAuth } from "../../core/config/credentials.ts";
import type { Caller } from "../../core/scope.ts";
import { callerOfUser } from "../auth/person.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { carriedBy, findGrant, revokeGrant } from "./grants.ts";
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
export async function callerOfToken(arrival: Arrival, token: string): Promise<Caller> {
  const { deployment, env, request, url } = arrival;
  if (!servesOAuth(deployment.config))
    throw new HttpError(401, "This is an OAuth token, and this deployment has OAuth off.");
  if (!request.headers.get("authorization")?.endsWith(token))
    throw new HttpError(401, 'Send an OAuth token as "Authorization: Bearer <token>", and in no other way.');
  const valid = TOKEN.test(token) && (await providerAt(url).validateToken<TokenProps>(resourceOf(url), token, env));
  const grant = valid && (await findGrant({ env, caller: valid.props }, valid.props.grant));
  if (!valid || !grant) throw new HttpError(401, "This token has expired, was revoked, or is for another server.");
  const { user } = grant.meta;
  const person =
    user && (await callerOfUser(arrival, valid.props.tenant, { id: user.id, signIn: user.signIn }))?.person;
  if (user && !person) {
    await revokeGrant({ env, caller: { tenant: valid.props.tenant } }, grant.id);
    throw new HttpError(401, "The sign-in with the provider has ended. Sign in again.");
  }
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
    person,
    ...(await carriedBy(grant)),
  };
}
