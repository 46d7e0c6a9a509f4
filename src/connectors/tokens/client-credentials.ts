// The tokens that client credentials are exchanged for, kept for each tenant and credential.

import { Refusal } from "../../core/refusal.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { DAY, SECOND } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { Credential } from "../credential.ts";
import { withSecretHalf } from "../present.ts";
import type { Target } from "../target.ts";
import { basicOf } from "./client-auth.ts";
import { type Grant, grantOf, REJECTED, requestToken } from "./client-grant.ts";
import {
  type Expiring,
  ISSUER_TIMEOUT,
  isDue,
  type LeaseMeta,
  type Refreshed,
  type Refresher,
  type Renewal,
  refreshOnce,
} from "./refresh.ts";

type Token = Expiring;

/** The token endpoint will not take this key, or it is not `id:secret` at all. */
export class RejectedKey extends Refusal {
  constructor(message: string) {
    super("credential_required", message);
  }
}

const records = new RecordSet<LeaseMeta, Token>("access_token");
const RECORD_LIFE = 7 * DAY;
const MOST_RECORDS = 400;
/** What a record starts with, so that a first token is fetched under the same lease as any later one. */
const NO_TOKEN: Token = { key: "", life: { refreshAt: 0, endsAt: 0 } };

/** By tenant and grant, so that a read with a good token asks no object. */
const recent = new BoundedMap<string, Token>(2000);

/**
 * The exchanges made to verify keys, by grant. One without a result is under way. Requests poll for the result, because
 * Workers ties a promise's I/O to the request that began it.
 */
const verifying = new BoundedMap<string, { until: number; result?: Refreshed<Token>; isKept?: true }>(1000);
/** How long the result serves the other requests of a burst, and the call that the key came with. */
const SHARED_FOR = 2 * SECOND;
const POLL = 20;

/** The tenant's token for a key. Throws a `Refusal` when there is none to be had. */
export async function clientCredential(scope: Refresher, target: Target, key: string): Promise<Credential> {
  const grant = await requireGrant(target, key);
  const credentialOf = (token: Token): Credential => ({
    ...bearer(grant, key, token),
    renew: async () => credentialOf(tokenIn(target, await replace(scope, target, grant, token))),
  });
  const known = (await keepVerified(scope, grant)) ?? recent.get(cacheKey(scope, grant));
  if (known && !isDue(known)) return credentialOf(known);
  const next = await replace(scope, target, grant, known ?? NO_TOKEN);
  // A token that is due has not expired yet, and serves through an outage until it does.
  const last = recent.get(cacheKey(scope, grant));
  const isStillGood = next.kind === "failed" && last !== undefined && Date.now() < (last.life?.endsAt ?? 0);
  return credentialOf(isStillGood ? last : tokenIn(target, next));
}

/** A token for a key that is being verified. A kept one would not show that the secret is still good. */
export async function freshClientCredential(target: Target, key: string): Promise<Credential> {
  const grant = await requireGrant(target, key);
  for (;;) {
    const other = verifying.get(grant.id);
    if (!other || other.until <= Date.now()) break;
    if (other.result) return bearer(grant, key, tokenIn(target, other.result));
    await new Promise((wake) => setTimeout(wake, POLL));
  }
  verifying.set(grant.id, { until: Date.now() + ISSUER_TIMEOUT });
  const result = await requestToken(grant);
  verifying.set(grant.id, { until: Date.now() + SHARED_FOR, result });
  return bearer(grant, key, tokenIn(target, result));
}

/**
 * Makes a token that was just fetched for `verify` the tenant's. That saves an exchange, and some issuers end a client's
 * earlier token when they issue another.
 */
async function keepVerified(scope: Refresher, grant: Grant): Promise<Token | undefined> {
  const verified = verifying.get(grant.id);
  if (verified?.result?.kind !== "fresh" || verified.isKept || verified.until <= Date.now()) return undefined;
  verified.isKept = true;
  const token = { ...verified.result.tokens, previousKey: recent.get(cacheKey(scope, grant))?.key };
  recent.set(cacheKey(scope, grant), token);
  const record = { meta: {}, secret: token, expiresAt: Date.now() + RECORD_LIFE };
  await records.put(scope, grant.id, record, { capacity: MOST_RECORDS });
  return token;
}

/** Gives a token other than `stale`: one that another request has stored, or else a new one. */
async function replace(scope: Refresher, { config }: Target, grant: Grant, stale: Token): Promise<Refreshed<Token>> {
  const renewal: Renewal<LeaseMeta, Token> = {
    records,
    id: grant.id,
    name: config.id,
    isOurs: () => true,
    canAsk: () => true,
    ask: (last) => ask(grant, last),
  };
  let next = await refreshOnce(scope, renewal, stale);
  if (next.kind === "ended") {
    // There is no record, or its secret has been retired. Of the requests that find that, one makes a new record.
    const kept = await records.get(scope, grant.id);
    const empty = { meta: {}, secret: NO_TOKEN, expiresAt: Date.now() + RECORD_LIFE };
    if (!(await kept?.open()))
      await records.put(scope, grant.id, empty, { ifVersion: kept?.version ?? null, capacity: MOST_RECORDS });
    next = await refreshOnce(scope, renewal, NO_TOKEN);
  }
  if (next.kind === "fresh" && isDue(next.tokens)) {
    recent.set(cacheKey(scope, grant), next.tokens);
    next = await refreshOnce(scope, renewal, next.tokens);
  }
  // A tenant with no room for another record still gets its token, and only this isolate keeps it.
  if (next.kind === "ended") next = await ask(grant, stale);
  if (next.kind === "fresh") recent.set(cacheKey(scope, grant), next.tokens);
  else if (next.kind === "failed" && next.problem === REJECTED) recent.delete(cacheKey(scope, grant));
  return next;
}

async function ask(grant: Grant, last: Token): Promise<Refreshed<Token>> {
  const result = await requestToken(grant);
  return result.kind === "fresh" ? { ...result, tokens: { ...result.tokens, previousKey: last.key } } : result;
}

async function requireGrant(target: Target, key: string): Promise<Grant> {
  const grant = await grantOf(target, key);
  if (grant) return grant;
  throw new RejectedKey(`The key for ${target.config.id} must be a client id and its secret, as id:secret.`);
}

function tokenIn({ config: { id } }: Target, result: Refreshed<Token>): Token {
  if (result.kind === "fresh") return result.tokens;
  const problem = result.kind === "failed" ? result.problem : REJECTED;
  const message = `No access token could be had for ${id}: ${problem}.`;
  throw problem === REJECTED ? new RejectedKey(message) : new Refusal("unavailable", message, { retryAfter: 5 });
}

function bearer(grant: Grant, key: string, token: Token): Credential {
  return {
    headers: { authorization: `Bearer ${token.key}` },
    secrets: [token.key, token.previousKey ?? "", ...withSecretHalf(key), basicOf(grant.client)].filter(Boolean),
    identity: grant.id,
  };
}

function cacheKey({ caller }: Refresher, { id }: Grant): string {
  return `${id}${caller.tenant}`;
}
