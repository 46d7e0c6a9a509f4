import { isOn, variable } from "../../core/env.ts";
import { isUsableKey, OUR_PREFIX } from "../../core/keys.ts";
import { SUSPENDED } from "../../core/refusal.ts";
import type { Caller } from "../../core/scope.ts";
import { sameSecret } from "../../lib/crypto.ts";
import { arrivalsFrom } from "../../state/directory-stubs.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { ANONYMOUS_TENANT } from "../../state/tenant-id.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { type Arrival, addressOf } from "../http/arrival.ts";
import { HttpError, tooMany } from "../http/http-error.ts";
import { callerOfToken, isOAuthToken } from "../oauth/caller.ts";
import { callerOfIssuedKey } from "./issued-keys.ts";
import { callerOfOwnKey, KeyUndecided, type Recheck, type Remembered, rememberedCaller } from "./own-key.ts";
import { callerOfJwt, isForProvider } from "./person.ts";
import { checkSameAccount } from "./same-account.ts";

/**
 * Finds who is calling, and creates their tenant on its first request. It runs on every request, since no session
 * stores a key.
 */
export async function authenticate(arrival: Arrival, key: string | undefined, recheck?: Recheck): Promise<Caller> {
  const caller = await callerOf(arrival, key, recheck);
  await admitTenant(arrival, caller, recheck);
  return caller;
}

/** Refuses a tenant that is suspended or erased, and creates one that is new. */
export async function admitTenant(arrival: Arrival, caller: Caller, recheck?: Recheck): Promise<void> {
  const ref = { env: arrival.env, caller };
  const snapshot = await snapshotOf(ref);
  if (snapshot?.suspended) throw new HttpError(403, SUSPENDED);
  if (caller.kind === "issued" || caller.kind === "oauth") {
    if (!snapshot) throw new HttpError(401, "This key's tenant has been erased.");
    await checkSameAccount(arrival, caller, recheck);
  } else if (!snapshot) {
    const wait = await arrivalsFrom(arrival.env, addressOf(arrival)).arriveAsTenant(
      caller.tenant,
      arrival.deployment.limits.newTenantsPerMinute,
    );
    if (wait !== undefined) throw tooMany("new tenants", wait);
    await tenantOf(ref).create(caller.tenant, caller.vouched);
  }
}

/** Lets in only an owner. The console and the owner's API need that, or an agent could change its own rules. */
export async function authenticateOwner(arrival: Arrival, key: string | undefined, recheck?: Recheck): Promise<Caller> {
  if (key === undefined) throw new HttpError(401, "Send an owner's key.");
  const caller = await authenticate(arrival, key, recheck);
  return requireOwner(caller);
}

/**
 * Checks again the key of an owner who has signed in. When the upstream cannot say, the owner is taken to be who they
 * were then, so that an outage does not keep them from stopping an agent. What we know ourselves still applies.
 */
export async function reauthenticateOwner(
  arrival: Arrival,
  signedIn: Remembered,
  recheck: Recheck,
): Promise<{ caller: Caller; isUnverified: boolean }> {
  const { key } = signedIn;
  try {
    return { caller: await authenticateOwner(arrival, key, { ...recheck, inSession: true }), isUnverified: false };
  } catch (error) {
    if (!(error instanceof KeyUndecided)) throw error;
  }
  const caller = await (key.startsWith(OUR_PREFIX)
    ? callerOfIssuedKey(arrival, key)
    : rememberedCaller(arrival, signedIn));
  if ((await snapshotOf({ env: arrival.env, caller }))?.suspended) throw new HttpError(403, SUSPENDED);
  return { caller: requireOwner(caller), isUnverified: true };
}

export function requireOwner(caller: Caller): Caller {
  if (caller.role !== "owner") throw new HttpError(403, "This needs an owner's key, and that is an agent's.");
  return caller;
}

async function callerOf(arrival: Arrival, key: string | undefined, recheck?: Recheck): Promise<Caller> {
  if (key === undefined) return anonymousCaller(arrival);
  if (isForProvider(arrival, key)) return callerOfJwt(arrival, key);
  if (!isUsableKey(key)) throw new HttpError(401, "A key must be printable ASCII, of at most 4096 characters.");
  if (isOAuthToken(key)) return callerOfToken(arrival, key);
  if (key.startsWith(OUR_PREFIX)) return callerOfIssuedKey(arrival, key);
  const adminToken = variable(arrival.env, "TOOLWEIR_ADMIN_TOKEN");
  // The admin token is refused here, because it would otherwise be taken for an upstream key and sent upstream.
  if (adminToken?.length === key.length && (await sameSecret(key, adminToken)))
    throw new HttpError(401, "The admin token is not a key. `toolweir keys create` issues one.");
  const { config, callerConnector } = arrival.deployment;
  if (config.signIn && !callerConnector)
    throw new HttpError(401, "This deployment takes no API key. Connect with the URL alone, and sign in.");
  return callerOfOwnKey(arrival, key, {}, recheck);
}

/**
 * The caller of a request with no key, where the config allows one. Such a caller is never lent a key of the
 * operator's.
 */
function anonymousCaller({ deployment, env }: Arrival): Caller {
  const { anonymous, keyHeader } = deployment.callerConnector?.config ?? {};
  if (anonymous && (anonymous.ifEnv === undefined || isOn(env, anonymous.ifEnv))) {
    return { tenant: ANONYMOUS_TENANT, role: "agent", id: ANONYMOUS_TENANT, kind: "anonymous", vouched: false };
  }
  if (deployment.config.signIn && !deployment.callerConnector)
    throw new HttpError(401, "Sign in. An MCP client that supports OAuth does that with this URL alone.");
  throw new HttpError(
    401,
    `Send your key ${keyHeader ? `in ${keyHeader}, ` : ""}as "Authorization: Bearer <key>", or in the path as /<key>/mcp.`,
  );
}
