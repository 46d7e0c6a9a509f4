import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { JsonObject } from "../../lib/json.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import { type Provider, ProviderError } from "./provider.ts";

/** None is symmetric, since anyone who can check such a signature can also make one. */
const ALGORITHMS = ["RS", "PS", "ES"]
  .flatMap((family) => [256, 384, 512].map((bits) => family + bits))
  .concat("EdDSA", "Ed25519");
/** A key that the provider has withdrawn is trusted for this long at most. */
const KEYS_LIFE = 5 * MINUTE;
/** A token with an unknown key makes us look for new keys, but not more often than this. */
const KEYS_REST = SECOND;
const CLOCK_TOLERANCE_SECONDS = 5;

/** The token is not good. The message is a clause that says why, and quotes nothing from it. */
export class BadToken extends Error {}

let known: { url: string; keys: JWTVerifyGetKey } | undefined;

/** The claims of a token that the provider signed for this audience. Throws `BadToken`, or `ProviderError` if it cannot tell. */
export async function verifiedClaims({ server }: Provider, token: string, audience: string): Promise<JsonObject> {
  const url = server.jwks_uri;
  if (url === undefined) throw new ProviderError("its metadata names no keys");
  if (known?.url !== url)
    known = { url, keys: createRemoteJWKSet(new URL(url), { cacheMaxAge: KEYS_LIFE, cooldownDuration: KEYS_REST }) };
  try {
    const { payload } = await jwtVerify(token, known.keys, {
      issuer: server.issuer,
      audience,
      algorithms: ALGORITHMS,
      requiredClaims: ["exp", "sub"],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: new Date(Date.now()),
    });
    return payload as JsonObject;
  } catch (error) {
    const reason = reasonOf(error);
    throw reason === undefined ? new ProviderError("its keys could not be read") : new BadToken(reason);
  }
}

function reasonOf(error: unknown): string | undefined {
  if (error instanceof errors.JWTExpired) return "it has expired";
  if (error instanceof errors.JWTClaimValidationFailed)
    return (
      { iss: "it is from another issuer", aud: "it is for another audience" }[error.claim] ??
      `its ${error.claim} claim is missing or wrong`
    );
  const unsigned = [
    errors.JOSEAlgNotAllowed,
    errors.JOSENotSupported,
    errors.JWKSNoMatchingKey,
    errors.JWKSMultipleMatchingKeys,
    errors.JWSSignatureVerificationFailed,
    errors.JWSInvalid,
    errors.JWTInvalid,
  ];
  return unsigned.some((kind) => error instanceof kind) ? "it is not signed by the provider" : undefined;
}
