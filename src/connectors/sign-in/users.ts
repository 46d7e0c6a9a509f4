// The people who have signed in, each with their own tokens, in their tenant.

import type { SignIn } from "../../core/config/types.ts";
import { log } from "../../core/log.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Runtime, UserRef } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { randomHex, sha256 } from "../../lib/crypto.ts";
import { toText } from "../../lib/json.ts";
import { DAY, MINUTE } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import { MAX_AGE } from "../../state/snapshots.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";
import type { Credential } from "../credential.ts";
import { isDue, type LeaseMeta, type Refreshed, type Refresher, type Renewal, refreshOnce } from "../tokens/refresh.ts";
import { membershipOf } from "./claims.ts";
import { claimsOf, refresh, type UserTokens } from "./exchange.ts";
import { providerError } from "./provider.ts";

interface UserMeta extends LeaseMeta {
  /** Lasts from a person's first sign-in until the provider ends it. Apps and sessions from an earlier one stay ended. */
  signIn: string;
}

type UserAccess = Refresher & Pick<Runtime, "deployment">;

const users = new RecordSet<UserMeta, UserTokens>("user");

/** A day longer than an app can stay idle. */
const USER_LIFE = 31 * DAY;
/** How long a person is let in past their token's end, while the provider cannot be reached. */
const GRACE = DAY;
/**
 * Providers say in many ways that a refresh token is dead, so any refusal but these ends the sign-in. A wrong client
 * secret is the operator's fault.
 */
const PASSING = ["invalid_client", "server_error", "temporarily_unavailable", "slow_down"];

/** A tenant may have thousands of people, so they are not in its snapshot. */
const recent = new BoundedMap<string, { tokens: UserTokens; until: number }>(2000);

/** The same for one person whichever way they come. Another issuer's subjects are other people. */
export async function userIdOf({ issuer }: SignIn, subject: string): Promise<string> {
  return (await sha256(JSON.stringify([new URL(issuer).href, subject]))).slice(0, 32);
}

/** Stores the tokens of someone who has just signed in. Their apps and sessions all use the newest. */
export async function keepUser(ref: TenantRef, config: SignIn, tokens: UserTokens): Promise<UserRef> {
  const id = await userIdOf(config, toText(tokens.idClaims.sub));
  for (;;) {
    const earlier = await users.get(ref, id);
    const user = { id, signIn: earlier?.meta.signIn ?? randomHex(8) };
    // Some providers give a refresh token only at the first consent.
    const refreshToken = tokens.refreshToken ?? (await earlier?.open())?.refreshToken;
    const record = {
      meta: { signIn: user.signIn },
      secret: { ...tokens, refreshToken },
      expiresAt: Date.now() + USER_LIFE,
    };
    recent.delete(cacheKey(ref, user));
    if (await users.put(ref, id, record, { ifVersion: earlier?.version ?? null })) return user;
  }
}

/** Keeps a person's tokens for as long as an app of theirs is in use, and says whether they are still signed in. */
export async function extendUser(ref: TenantRef, { id, signIn }: UserRef): Promise<boolean> {
  const kept = await users.get(ref, id);
  const secret = await kept?.open();
  if (!secret || kept?.meta.signIn !== signIn) return false;
  // A write during a refresh would make that refresh lose the token that it has rotated.
  if ((kept.meta.leasedUntil ?? 0) <= Date.now())
    await users.put(
      ref,
      id,
      { meta: kept.meta, secret, expiresAt: Date.now() + USER_LIFE },
      { ifVersion: kept.version },
    );
  return true;
}

/** A person's tokens, refreshed if they are due, or `undefined` once their sign-in has ended. It may throw a `Refusal`. */
export async function tokensOf(scope: UserAccess, user: UserRef): Promise<UserTokens | undefined> {
  const known = recent.get(cacheKey(scope, user));
  const tokens = known && known.until > Date.now() ? known.tokens : await load(scope, user);
  if (!tokens || !isDue(tokens)) return tokens;
  const endsAt = tokens.life?.endsAt ?? 0;
  if (tokens.refreshToken === undefined) {
    const isNeeded = scope.deployment.config.connectors.some(({ credential }) => credential === "signIn");
    // This isolate's copy may be older than a sign-in that has been made since.
    if (!isNeeded || Date.now() < endsAt) return tokens;
    const latest = await load(scope, user);
    return latest && Date.now() < (latest.life?.endsAt ?? 0) ? latest : undefined;
  }
  const refreshed = await refreshUser(scope, user, tokens);
  if (refreshed.kind !== "failed") return refreshed.kind === "fresh" ? refreshed.tokens : undefined;
  if (Date.now() < endsAt + GRACE) return tokens;
  throw notRenewed(refreshed.problem);
}

/** The caller's own access token, for a connector whose credential is `signIn`. */
export async function userCredential(scope: UserAccess, connector: string): Promise<Credential> {
  const { person } = scope.caller;
  if (!person?.signedIn) {
    const why = `${connector} acts as the person who signed in, and this connection was not made by signing in.`;
    throw new Refusal("credential_required", `${why} Ask the user to connect again with the URL alone.`);
  }
  const tokens = await tokensOf(scope, person.signedIn);
  if (!tokens) throw signInEnded();
  if (Date.now() >= (tokens.life?.endsAt ?? Number.POSITIVE_INFINITY))
    throw notRenewed("the provider has given no new token");
  return credentialOf(scope, person.signedIn, tokens);
}

function credentialOf(scope: UserAccess, user: UserRef, tokens: UserTokens): Credential {
  const { key, previousKey, refreshToken } = tokens;
  const credential = {
    headers: { authorization: `Bearer ${key}` },
    secrets: [key, previousKey, refreshToken].filter((secret) => secret !== undefined),
    identity: `${user.id}:${user.signIn}`,
  };
  // One route's 401 need not be about the token, and this sign-in will end with it anyway.
  if (refreshToken === undefined && tokens.life) return credential;
  return {
    ...credential,
    async renew(): Promise<Credential> {
      const refreshed = await refreshUser(scope, user, tokens);
      if (refreshed.kind === "fresh") return credentialOf(scope, user, refreshed.tokens);
      if (refreshed.kind === "failed") throw notRenewed(refreshed.problem);
      // A token that is rejected and cannot be refreshed is the end of the sign-in too.
      const kept = await users.get(scope, user.id);
      if (kept?.meta.signIn === user.signIn)
        await users.put(
          scope,
          user.id,
          { meta: kept.meta, expiresAt: Date.now() - MINUTE },
          { ifVersion: kept.version },
        );
      throw signInEnded();
    },
  };
}

async function load(ref: TenantRef, user: UserRef): Promise<UserTokens | undefined> {
  const kept = await users.get(ref, user.id);
  return remember(ref, user, kept?.meta.signIn === user.signIn ? await kept.open() : undefined);
}

async function refreshUser(scope: UserAccess, user: UserRef, stale: UserTokens): Promise<Refreshed<UserTokens>> {
  const renewal: Renewal<UserMeta, UserTokens> = {
    records: users,
    id: user.id,
    name: "signIn",
    isOurs: ({ signIn }) => signIn === user.signIn,
    canAsk: ({ refreshToken }) => refreshToken !== undefined,
    ask: (tokens) => askProvider(scope, tokens),
  };
  const refreshed = await refreshOnce(scope, renewal, stale);
  if (refreshed.kind !== "failed") remember(scope, user, refreshed.kind === "fresh" ? refreshed.tokens : undefined);
  return refreshed;
}

async function askProvider({ env, deployment, caller }: UserAccess, old: UserTokens): Promise<Refreshed<UserTokens>> {
  const config = deployment.config.signIn;
  if (!config) return { kind: "ended" };
  try {
    const tokens = await refresh(env, config, old);
    return membershipOf(config, claimsOf(tokens))?.tenant === caller.tenant
      ? { kind: "fresh", tokens }
      : { kind: "ended" };
  } catch (error) {
    const { code, message } = providerError(error);
    log("sign_in", { problem: `refresh: ${message}` });
    return code === undefined || PASSING.includes(code) ? { kind: "failed", problem: message } : { kind: "ended" };
  }
}

function remember(ref: TenantRef, user: UserRef, tokens: UserTokens | undefined): UserTokens | undefined {
  if (tokens) recent.set(cacheKey(ref, user), { tokens, until: Date.now() + MAX_AGE });
  else recent.delete(cacheKey(ref, user));
  return tokens;
}

function cacheKey({ caller }: TenantRef, { id, signIn }: UserRef): string {
  return JSON.stringify([caller.tenant, id, signIn]);
}

function signInEnded(): Refusal {
  return new Refusal("credential_required", "The sign-in has ended. Ask the user to sign in again in their client.");
}

function notRenewed(problem: string): Refusal {
  return new Refusal("unavailable", `The sign-in could not be renewed just now: ${problem}.`, { retryAfter: 5 });
}
