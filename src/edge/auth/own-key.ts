import { type Verdict, verifyKey } from "../../connectors/verify.ts";
import type { Connector } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Caller } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { MinuteCounter, secondsUntil } from "../../lib/rate.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import { tenantOfAccount, tenantOfKey } from "../../state/tenant-id.ts";
import { type Arrival, addressOf } from "../http/arrival.ts";
import { HttpError, tooMany } from "../http/http-error.ts";
import { forwardedHeaders } from "./visit.ts";

const KEEP = { valid: 5 * MINUTE, unverified: MINUTE, rejected: 10 * SECOND };

// Both are by hash or address, and hold no key.
const verdicts = new BoundedMap<string, { verdict: Verdict; until: number }>(5000);
const rejections = new BoundedMap<string, MinuteCounter>(1000);

/** The caller behind an API key of the upstream's own. */
export async function callerOfOwnKey(
  arrival: Arrival,
  key: string,
  fixedHeaders: Record<string, string> = {},
): Promise<Caller> {
  const hashed = await tenantOfKey(key);
  const caller = { role: "owner", kind: "own", key } as const;
  const connector = arrival.deployment.callerConnector;
  if (!connector?.config.verify) return { ...caller, tenant: hashed, vouched: false };
  const verdict = await verdictOn(arrival, connector, key, hashed, { ...forwardedHeaders(arrival), ...fixedHeaders });
  if (verdict.kind === "rejected") throw new HttpError(401, `The upstream rejected this key (${verdict.status}).`);
  if (verdict.kind === "undecided")
    throw new HttpError(503, `The key could not be checked: ${verdict.reason}.`, { "retry-after": "5" });
  if (verdict.kind === "unverified") return { ...caller, tenant: hashed, vouched: false };
  return {
    ...caller,
    tenant: verdict.account === undefined ? hashed : tenantOfAccount(verdict.account),
    vouched: true,
  };
}

async function verdictOn(
  arrival: Arrival,
  connector: Connector,
  key: string,
  hashed: string,
  forwarded: Record<string, string>,
): Promise<Verdict> {
  const { deployment } = arrival;
  // One key may reach several accounts, chosen by a forwarded header.
  const id = hashed + JSON.stringify(forwarded);
  const askedAt = Date.now();
  const known = verdicts.get(id);
  if (known && known.until > askedAt) return known.verdict;

  // Otherwise we would be a way to guess keys, and the upstream would block us for it.
  const address = addressOf(arrival);
  const rejected = rejections.get(address) ?? new MinuteCounter();
  rejected.add(0);
  if (known?.verdict.kind !== "valid" && rejected.count >= deployment.limits.newTenantsPerMinute) {
    throw tooMany("rejected keys", secondsUntil(rejected.endsAt));
  }
  const verdict = await verifyKey({ ...arrival, forwarded }, connector, key).catch((error: unknown) => {
    throw error instanceof Refusal ? new HttpError(503, error.message) : error;
  });
  if (accountIn(known?.verdict) && !accountIn(verdict) && verdict.kind !== "rejected" && verdict.kind !== "undecided") {
    // As a tenant of its own, the key would be out from under its account's rules.
    return { kind: "undecided", reason: `${connector.config.verify?.route} no longer names its account` };
  }
  if (verdict.kind === "rejected") rejections.set(address, rejected).get(address)?.add(1);
  if (verdict.kind !== "undecided") verdicts.set(id, { verdict, until: askedAt + KEEP[verdict.kind] });
  return verdict;
}

function accountIn(verdict: Verdict | undefined): string | undefined {
  return verdict?.kind === "valid" ? verdict.account : undefined;
}
