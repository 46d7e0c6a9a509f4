// Callers for whom the operator's provider vouches.

import { decodeJwt } from "jose";
import { membershipOf } from "../../connectors/sign-in/claims.ts";
import { claimsOf } from "../../connectors/sign-in/exchange.ts";
import { BadToken, verifiedClaims } from "../../connectors/sign-in/jwt.ts";
import { ProviderError, providerOf } from "../../connectors/sign-in/provider.ts";
import { tokensOf, userIdOf } from "../../connectors/sign-in/users.ts";
import type { SignIn } from "../../core/config/types.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Caller, UserRef } from "../../core/scope.ts";
import { sha256 } from "../../lib/crypto.ts";
import { toText } from "../../lib/json.ts";
import { surelyHolds } from "../../lib/results/select.ts";
import { SECOND } from "../../lib/time.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { bearerToken } from "./presented-key.ts";

const LONGEST_JWT = 16_000;

/** What a key says of itself, if it is a JWT. Nothing in it has been checked. */
export function uncheckedClaims(key: string): ReturnType<typeof decodeJwt> | undefined {
  try {
    return key.length <= LONGEST_JWT && key.includes(".") ? decodeJwt(key) : undefined;
  } catch {
    return undefined;
  }
}

/** Someone who has signed in, as they are now, or `undefined` once that has ended or their claims name another tenant. */
export async function callerOfUser(arrival: Arrival, tenant: string, user: UserRef): Promise<Caller | undefined> {
  const { signIn } = arrival.deployment.config;
  const caller: Caller = { tenant, role: "agent", id: user.id.slice(0, 12), kind: "provider", vouched: true };
  const tokens = await tokensOf({ ...arrival, caller }, user).catch((error: unknown) => {
    throw error instanceof Refusal ? unavailable(error.message) : error;
  });
  const claims = tokens && claimsOf(tokens);
  const membership = signIn && claims && membershipOf(signIn, claims);
  if (!tokens || !claims || membership?.tenant !== tenant) return undefined;
  const isInDoubt = tokens.isUserinfoOld && signIn?.owner !== undefined && !surelyHolds(tokens.idClaims, signIn.owner);
  const role = isInDoubt ? "agent" : membership.role;
  return { ...caller, role, person: { name: membership.user, claims, signedIn: user } };
}

/**
 * Whether a key must be judged as the provider's JWT. One that is, or that is meant for us, is never taken for a key
 * of the API's, which would send it upstream and could make its holder an owner.
 */
export function isForProvider({ deployment: { config, callerConnector } }: Arrival, key: string): boolean {
  const claims = config.signIn && uncheckedClaims(key);
  if (!config.signIn || !claims) return false;
  const { issuer, audience } = config.signIn;
  if (URL.parse(String(claims.iss))?.href === new URL(issuer).href) return true;
  return audience !== undefined && ([claims.aud].flat().includes(audience) || !callerConnector?.config.verify);
}

/** The agent behind one of the provider's own JWTs. It is an agent whatever its claims say. */
export async function callerOfJwt(arrival: Arrival, token: string): Promise<Caller> {
  const signIn = arrival.deployment.config.signIn as SignIn;
  if (signIn.audience === undefined)
    throw new HttpError(
      401,
      "This deployment does not take its provider's tokens. Connect with the URL alone, and sign in.",
    );
  if (bearerToken(arrival.request) !== token)
    throw new HttpError(401, 'Send a token as "Authorization: Bearer <token>", and in no other way.');
  try {
    const claims = await verifiedClaims(await providerOf(signIn), token, signIn.audience);
    const membership = membershipOf(signIn, claims);
    if (!membership) throw new BadToken("its claims name no tenant");
    // One person's apps are told apart, as their grants would be.
    const app = claims.client_id ?? claims.azp ?? claims.cid ?? "";
    const id = (await sha256(JSON.stringify([await userIdOf(signIn, toText(claims.sub)), app]))).slice(0, 12);
    const [person, expiresAt] = [{ name: membership.user, claims }, Number(toText(claims.exp)) * SECOND];
    return {
      tenant: membership.tenant,
      role: "agent",
      id,
      kind: "provider",
      vouched: true,
      key: token,
      person,
      expiresAt,
    };
  } catch (error) {
    if (error instanceof BadToken) throw new HttpError(401, `This token was refused: ${error.message}.`);
    throw error instanceof ProviderError
      ? unavailable(`The token could not be checked with the provider: ${error.message}.`)
      : error;
  }
}

function unavailable(message: string): HttpError {
  return new HttpError(503, message, { "retry-after": "5" });
}
