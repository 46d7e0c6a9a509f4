import { log } from "../../core/log.ts";
import type { Runtime, Visit } from "../../core/scope.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import type { Kept, RecordSet } from "../../state/record-set.ts";
import { forgetSnapshot } from "../../state/snapshots.ts";
import { tenantLabel } from "../../state/tenant-id.ts";
import type { Acting } from "../../state/tenant-stub.ts";

/** The request that refreshes a tenant's tokens. It must be able to finish that after its client has hung up. */
export type Refresher = Acting & Pick<Runtime, "waitUntil"> & Pick<Visit, "requestId">;

/** An access token, and when to replace it. */
export interface Expiring {
  /** The access token. */
  key: string;
  /** The access token before this one, which may still be good. */
  previousKey?: string;
  /** Absent when the issuer gave no lifetime. Then only a 401 causes a refresh. */
  life?: { refreshAt: number; endsAt: number };
}

export interface LeaseMeta {
  /** Someone is refreshing, until this time at the latest. */
  leasedUntil?: number;
  /** The last refresh, and why it failed if it did. */
  attempt?: { at: number; problem?: string };
}

/**
 * What came of a refresh. After `ended`, a person must sign in again. After `failed`, the tokens are still stored and a
 * later try may work.
 */
export type Refreshed<T> = { kind: "fresh"; tokens: T } | { kind: "ended" } | { kind: "failed"; problem: string };

/** Where one set of tokens is kept, and how to get the next. */
export interface Renewal<Meta extends LeaseMeta, T extends Expiring> {
  records: RecordSet<Meta, T>;
  id: string;
  /** What the log calls them. */
  name: string;
  /** Whether what is stored may stand in for the caller's tokens. It may be another sign-in's by now. */
  isOurs(meta: Meta, tokens: T): boolean;
  /** Whether there is any way to get new ones. */
  canAsk(tokens: T): boolean;
  /** Asks the issuer, within `ISSUER_TIMEOUT`. It never rejects. */
  ask(tokens: T): Promise<Refreshed<T>>;
}

/** An access token that can be sent in a header. */
export const HEADER_SAFE = /^[\x21-\x7e]{1,16000}$/;

export const ISSUER_TIMEOUT = 10 * SECOND;
/**
 * How long one caller has the sole right to refresh. It is longer than the request can take, so a lease runs out only
 * when its holder has died.
 */
const LEASE = 2 * ISSUER_TIMEOUT;
/**
 * The least time between refreshes, so that neither an outage nor a server that rejects every token causes one for each
 * call.
 */
const REST = 5 * SECOND;
const POLL = 100;

/** `expiresIn` is in seconds, as an issuer gives it. */
export function lifeOf(expiresIn: number | undefined): Expiring["life"] {
  const length = (expiresIn ?? 0) * SECOND;
  const endsAt = Date.now() + length;
  return length > 0 ? { refreshAt: endsAt - Math.min(MINUTE, length / 2), endsAt } : undefined;
}

export function isDue({ life }: Expiring): boolean {
  return life !== undefined && Date.now() >= life.refreshAt;
}

/**
 * Gives tokens newer than `stale`. Issuers end a grant whose refresh token is used twice, so of all the callers in all
 * isolates only one asks: the one whose lease is written over the version that it read. The others wait for its result.
 */
export async function refreshOnce<Meta extends LeaseMeta, T extends Expiring>(
  scope: Refresher,
  renewal: Renewal<Meta, T>,
  stale: Expiring,
): Promise<Refreshed<T>> {
  const giveUpAt = Date.now() + LEASE + SECOND;
  for (let round = 1; Date.now() < giveUpAt; round++) {
    const kept = await renewal.records.get(scope, renewal.id);
    const tokens = await kept?.open();
    const isOurs = kept && tokens && renewal.isOurs(kept.meta, tokens);
    if (!isOurs || tokens.key !== stale.key || tokens.life?.endsAt !== stale.life?.endsAt) {
      forgetSnapshot(scope);
      return isOurs ? { kind: "fresh", tokens } : { kind: "ended" };
    }
    if (!renewal.canAsk(tokens)) return { kind: "ended" };
    const { leasedUntil = 0, attempt } = kept.meta;
    const isResting = attempt !== undefined && Date.now() < attempt.at + REST;
    if (isResting && (attempt.problem || !isDue(tokens)))
      return { kind: "failed", problem: attempt.problem ?? "it rejects the token that it has just issued" };
    if (Date.now() < leasedUntil) {
      await new Promise((resolve) => setTimeout(resolve, Math.min(round * POLL, SECOND)));
      continue;
    }
    const work = underLease(scope, renewal, kept, tokens);
    // A rotated refresh token must be stored even if the client has hung up.
    scope.waitUntil(work.catch(() => {}));
    const refreshed = await work;
    if (refreshed) return refreshed;
  }
  return { kind: "failed", problem: "another refresh is still under way" };
}

/**
 * Takes the lease, asks the issuer and stores the result. Gives `undefined` when another caller got the lease, or a
 * person replaced or removed the tokens meanwhile.
 */
async function underLease<Meta extends LeaseMeta, T extends Expiring>(
  scope: Refresher,
  { records, id, name, ask }: Renewal<Meta, T>,
  { meta: before, version, expiresAt }: Kept<Meta, T>,
  tokens: T,
): Promise<Refreshed<T> | undefined> {
  const leased = {
    meta: { ...before, attempt: undefined, leasedUntil: Date.now() + LEASE },
    secret: tokens,
    expiresAt,
  };
  const lease = await records.put(scope, id, leased, { ifVersion: version });
  if (lease === undefined) return undefined;
  const result = await ask(tokens);
  const who = { tenant: await tenantLabel(scope.caller.tenant), key: scope.caller.id };
  log("oauth_refresh", { ...who, connector: name, result: result.kind, request_id: scope.requestId });
  const attempt = { at: Date.now(), problem: result.kind === "failed" ? result.problem : undefined };
  const meta = { ...before, attempt, leasedUntil: undefined };
  // An ended sign-in is removed by writing an expired record. That write checks the version, so it cannot remove a
  // newer sign-in.
  const record =
    result.kind === "ended"
      ? { meta, expiresAt: Date.now() - MINUTE }
      : { meta, secret: result.kind === "fresh" ? result.tokens : tokens, expiresAt };
  return (await records.put(scope, id, record, { ifVersion: lease })) === undefined ? undefined : result;
}
