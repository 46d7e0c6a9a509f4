import { OAuthError, refreshAuthorization } from "@modelcontextprotocol/client";
import { log } from "../../../core/log.ts";
import type { Runtime, Visit } from "../../../core/scope.ts";
import { SECOND } from "../../../lib/time.ts";
import { forgetSnapshot } from "../../../state/snapshots.ts";
import { tenantLabel } from "../../../state/tenant-id.ts";
import type { Acting, TenantRef } from "../../../state/tenant-stub.ts";
import { guardedFetch, reasonOf, TIMEOUT } from "./fetch.ts";
import { type Tokens, type TokensMeta, tokensFrom, vault } from "./tokens.ts";

/** The request that refreshes a tenant's tokens. It must be able to finish that after its client has hung up. */
export type Refresher = Acting & Pick<Runtime, "waitUntil"> & Pick<Visit, "requestId">;

/**
 * What came of a refresh. After `ended`, a person must sign in again. After `failed`, the tokens are still stored and a
 * later try may work.
 */
export type Refreshed = { kind: "fresh"; tokens: Tokens } | { kind: "ended" } | { kind: "failed"; problem: string };

/**
 * How long one caller has the sole right to refresh. It is longer than the request can take, so a lease runs out only
 * when its holder has died.
 */
const LEASE = 2 * TIMEOUT;
/**
 * The least time between refreshes, so that neither an outage nor a server that rejects every token causes one for each
 * call.
 */
const REST = 5 * SECOND;
const POLL = 100;
const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client"];

/**
 * Gives tokens newer than `stale`. Issuers end a grant whose refresh token is used twice, so of all the callers in all
 * isolates only one asks: the one whose lease is written over the version that it read. The others wait for its result.
 */
export async function refreshOnce(scope: Refresher, id: string, stale: Tokens): Promise<Refreshed> {
  const giveUpAt = Date.now() + LEASE + SECOND;
  for (let round = 1; Date.now() < giveUpAt; round++) {
    const kept = await vault.get(scope, id);
    const tokens = kept?.meta.kind === "oauth" ? await kept.open() : undefined;
    if (!kept || tokens?.authority.server !== stale.authority.server) return ended(scope);
    const isNewer = tokens.key !== stale.key || tokens.life?.endsAt !== stale.life?.endsAt;
    if (isNewer) {
      forgetSnapshot(scope);
      return { kind: "fresh", tokens };
    }
    if (tokens.refreshToken === undefined) return { kind: "ended" };
    const { leasedUntil = 0, attempt } = kept.meta;
    const isResting = attempt !== undefined && Date.now() < attempt.at + REST;
    if (isResting && (attempt.problem || !isDue(tokens)))
      return { kind: "failed", problem: attempt.problem ?? "it rejects the token that it has just issued" };
    if (Date.now() < leasedUntil) {
      await new Promise((resolve) => setTimeout(resolve, Math.min(round * POLL, SECOND)));
      continue;
    }
    const work = underLease(scope, id, kept, tokens, tokens.refreshToken);
    // A rotated refresh token must be stored even if the client has hung up.
    scope.waitUntil(work.catch(() => {}));
    const refreshed = await work;
    if (refreshed) return refreshed;
  }
  return { kind: "failed", problem: "another refresh is still under way" };
}

export function isDue({ life }: Tokens): boolean {
  return life !== undefined && Date.now() >= life.refreshAt;
}

/**
 * Takes the lease, asks the issuer and stores the result. Gives `undefined` when another caller got the lease, or a
 * person replaced or removed the credential meanwhile.
 */
async function underLease(
  scope: Refresher,
  id: string,
  { meta: { kind, storedAt }, version }: { meta: TokensMeta; version: string },
  tokens: Tokens,
  refreshToken: string,
): Promise<Refreshed | undefined> {
  const leased = { meta: { kind, storedAt, leasedUntil: Date.now() + LEASE }, secret: tokens };
  const lease = await vault.put(scope, id, leased, { ifVersion: version });
  if (lease === undefined) return undefined;
  const result = await askIssuer(tokens, refreshToken);
  const who = { tenant: await tenantLabel(scope.caller.tenant), key: scope.caller.id };
  log("oauth_refresh", { ...who, connector: id, result: result.kind, request_id: scope.requestId });
  const attempt = { at: Date.now(), problem: result.kind === "failed" ? result.problem : undefined };
  const meta = { kind, storedAt, attempt };
  // An ended sign-in is removed by writing an expired record. That write checks the version, so it cannot remove a
  // newer sign-in.
  const record =
    result.kind === "ended"
      ? { meta, expiresAt: storedAt }
      : { meta, secret: result.kind === "fresh" ? result.tokens : tokens };
  return (await vault.put(scope, id, record, { ifVersion: lease })) === undefined ? undefined : result;
}

async function askIssuer({ key, scope, authority }: Tokens, refreshToken: string): Promise<Refreshed> {
  const { server, resource, metadata, client } = authority;
  try {
    const request = { metadata, clientInformation: client, refreshToken, resource, fetchFn: guardedFetch(server) };
    const reply = await refreshAuthorization(metadata.issuer, request);
    return { kind: "fresh", tokens: { ...tokensFrom(reply, authority, scope), previousKey: key } };
  } catch (error) {
    const isFinal = error instanceof OAuthError && FINAL.includes(error.code);
    return isFinal ? { kind: "ended" } : { kind: "failed", problem: reasonOf(error) };
  }
}

function ended(scope: TenantRef): Refreshed {
  forgetSnapshot(scope);
  return { kind: "ended" };
}
