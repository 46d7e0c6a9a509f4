import { type KeyCheck, verifyKey } from "../../connectors/verify.ts";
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

/** How long the upstream's answer about a key is used before it is asked again. */
const KEEP = { valid: 5 * MINUTE, unverified: MINUTE, rejected: 10 * SECOND };

// What the upstream said of each key, by the key's hash, and how many keys it rejected from each address. Neither holds
// a key.
const checks = new BoundedMap<string, { check: KeyCheck; until: number }>(5000);
const rejections = new BoundedMap<string, MinuteCounter>(1000);

/** The caller behind an API key of the upstream's own. */
export async function callerOfOwnKey(
  arrival: Arrival,
  key: string,
  fixedHeaders: Record<string, string> = {},
): Promise<Caller> {
  const hashed = await tenantOfKey(key);
  const caller = { role: "owner", kind: "own", key, id: hashed.slice(-12) } as const;
  const connector = arrival.deployment.callerConnector;
  if (!connector?.config.verify) return { ...caller, tenant: hashed, vouched: false };
  const check = await checkKey(arrival, connector, key, hashed, { ...forwardedHeaders(arrival), ...fixedHeaders });
  if (check.kind === "rejected") throw new HttpError(401, `The upstream rejected this key (${check.status}).`);
  if (check.kind === "undecided")
    throw new HttpError(503, `The key could not be checked: ${check.reason}.`, { "retry-after": "5" });
  if (check.kind === "unverified") return { ...caller, tenant: hashed, vouched: false };
  return {
    ...caller,
    tenant: check.account === undefined ? hashed : tenantOfAccount(check.account),
    vouched: true,
  };
}

async function checkKey(
  arrival: Arrival,
  connector: Connector,
  key: string,
  hashed: string,
  forwarded: Record<string, string>,
): Promise<KeyCheck> {
  const { deployment } = arrival;
  // One key may reach several accounts, chosen by a forwarded header.
  const id = hashed + JSON.stringify(forwarded);
  const askedAt = Date.now();
  const known = checks.get(id);
  if (known && known.until > askedAt) return known.check;

  // Rejected keys are limited for each address. Otherwise anyone could guess keys through us, and the upstream would
  // block us.
  const address = addressOf(arrival);
  const rejected = rejections.get(address) ?? new MinuteCounter();
  rejected.add(0);
  if (known?.check.kind !== "valid" && rejected.count >= deployment.limits.newTenantsPerMinute) {
    throw tooMany("rejected keys", secondsUntil(rejected.endsAt));
  }
  const check = await verifyKey({ ...arrival, forwarded }, connector, key).catch((error: unknown) => {
    throw error instanceof Refusal ? new HttpError(503, error.message) : error;
  });
  if (accountIn(known?.check) && !accountIn(check) && check.kind !== "rejected" && check.kind !== "undecided") {
    // A key that had an account and now has none would become a new tenant, and escape that account's rules.
    return { kind: "undecided", reason: `${connector.config.verify?.route} no longer names its account` };
  }
  if (check.kind === "rejected") rejections.set(address, rejected).get(address)?.add(1);
  if (check.kind !== "undecided") checks.set(id, { check, until: askedAt + KEEP[check.kind] });
  return check;
}

function accountIn(check: KeyCheck | undefined): string | undefined {
  return check?.kind === "valid" ? check.account : undefined;
}
