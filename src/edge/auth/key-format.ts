import { base64url } from "jose";
import { OUR_PREFIX } from "../../core/keys.ts";
import { randomHex, sha256 } from "../../lib/crypto.ts";

const ISSUED_KEY = /^tw_([\w-]+)_[\da-f]{64}$/;

/**
 * A new key. It names its tenant, so that checking it needs no global object. The format cannot change, since issued
 * keys have it.
 */
export function newKey(tenant: string): string {
  return `${OUR_PREFIX}${base64url.encode(tenant)}_${randomHex(32)}`;
}

/** The tenant that a key names. Anyone can write such a key, so this does not authenticate it. */
export function tenantInKey(key: string): string | undefined {
  const encoded = ISSUED_KEY.exec(key)?.[1];
  try {
    return encoded && new TextDecoder().decode(base64url.decode(encoded));
  } catch {
    return undefined;
  }
}

/**
 * A key's hash and its public id. The id is the start of the hash, so whoever finds a leaked key can say which one to
 * revoke.
 */
export async function digestOf(key: string): Promise<{ id: string; hash: string }> {
  const hash = await sha256(key);
  return { id: hash.slice(0, 16), hash };
}
