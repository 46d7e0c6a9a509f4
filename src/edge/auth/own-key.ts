import { type KeyCheck, verifyKey } from "../../connectors/verify.ts";
import type { Connector } from "../../core/connector.ts";
import { localBridge } from "../../core/local-bridge.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Caller } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { MinuteCounter, secondsUntil } from "../../lib/rate.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import { within } from "../../lib/within.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { isAccount, tenantOfAccount, tenantOfKey } from "../../state/tenant-id.ts";
import { type Arrival, addressOf } from "../http/arrival.ts";
import { HttpError, tooMany } from "../http/http-error.ts";
import { uncheckedClaims } from "./person.ts";
import { forwardedHeaders } from "./visit.ts";

/** How long the upstream's answer about a key is used before it is asked again. */
const KEEP = { valid: 5 * MINUTE, unverified: MINUTE, rejected: 10 * SECOND };
/** How long a signed-in owner waits for the upstream: at first, and once it has been slow about their key. */
const PATIENCE = { first: 2 * SECOND, again: SECOND / 4 };
const SLOW_FOR = MINUTE;

// What the upstream said of each key, by the key's hash, and how many keys it rejected from each address. Neither holds
// a key.
const checks = new BoundedMap<string, { check: KeyCheck; until: number; rejection?: string }>(5000);
const rejections = new BoundedMap<string, MinuteCounter>(1000);
/** Until when the upstream counts as slow about each key, by the same id as `checks`. */
const slow = new BoundedMap<string, number>(1000);

/** The upstream neither accepted a key nor rejected it. */
export class KeyUndecided extends HttpError {
  constructor(message: string) {
    super(503, message, { "retry-after": "5" });
  }
}

/** How a key is checked for one of an owner's requests. */
export interface Recheck {
  /** The request changes something that lasts, so the upstream is asked now and its answer is worth a longer wait. */
  needsCheck: boolean;
  /** The key is that of an open console session, and so has been accepted before. */
  inSession?: boolean;
}

/** What a console session remembers of the owner who signed in. */
export interface Remembered {
  key: string;
  tenant: string;
  vouched?: boolean;
}

function ownerOf(key: string, hashed: string): Omit<Caller, "tenant" | "vouched"> {
  return { role: "owner", kind: "own", key, id: idOf(hashed) };
}

function idOf(hashed: string): string {
  return hashed.slice(-12);
}

/** The caller that an API key was at sign-in, without asking the upstream. */
export async function rememberedCaller({ deployment }: Arrival, { key, tenant, vouched }: Remembered): Promise<Caller> {
  // Only a key that was vouched for can have an account, or can sign in where `verify` is not optional.
  vouched ??= isAccount(tenant) || !deployment.callerConnector?.config.verify?.optional;
  return { ...ownerOf(key, await tenantOfKey(key)), tenant, vouched };
}

/** The caller behind an API key of the upstream's own. */
export async function callerOfOwnKey(
  arrival: Arrival,
  key: string,
  fixedHeaders: Record<string, string> = {},
  recheck?: Recheck,
): Promise<Caller> {
  const hashed = await tenantOfKey(key);
  const caller = ownerOf(key, hashed);
  const connector = arrival.deployment.callerConnector;
  // Whoever runs local servers vouches for their own key. Under `stdio`, any other would reach those servers, and
  // their secrets, with fresh caps and a history of its own.
  const local = localBridge(arrival.env);
  if (local?.isPrivate && local.owner !== hashed)
    throw new HttpError(401, "This server takes only its own client's key.");
  if (!connector?.config.verify) return { ...caller, tenant: hashed, vouched: local?.owner === hashed };
  const forwarded = { ...forwardedHeaders(arrival), ...fixedHeaders };
  // One key may reach several accounts, chosen by a forwarded header.
  const id = hashed + JSON.stringify(forwarded);
  const known = checks.get(id);
  const rejection = known && (await latestRejection(arrival, known.check, hashed));
  if (known && rejection && rejection !== known.rejection) known.until = 0;
  const question = { connector, key, forwarded, id, afresh: recheck?.needsCheck === true };
  const check = await (recheck?.inSession ? recheckKey(arrival, question, recheck) : checkKey(arrival, question));
  const latest = checks.get(id);
  if (latest) latest.rejection = rejection;
  if (check.kind === "rejected") throw new HttpError(401, `The upstream rejected this key (${check.status}).`);
  if (check.kind === "undecided") throw new KeyUndecided(`The key could not be checked: ${check.reason}.`);
  if (check.kind === "unverified") return { ...caller, tenant: hashed, vouched: false };
  return { ...caller, role: check.isOwner ? "owner" : "agent", tenant: tenantIn(check, hashed), vouched: true };
}

function tenantIn({ account }: { account?: string }, hashed: string): string {
  return account === undefined ? hashed : tenantOfAccount(account);
}

/** The tenant's mark of the last call in which the upstream rejected this key. The call may have run in another isolate. */
async function latestRejection({ env }: Arrival, check: KeyCheck, hashed: string): Promise<string | undefined> {
  if (check.kind !== "valid") return undefined;
  return (await snapshotOf({ env, caller: { tenant: tenantIn(check, hashed) } }))?.rejections?.[idOf(hashed)];
}

interface Question {
  connector: Connector;
  key: string;
  forwarded: Record<string, string>;
  /** What the answer is kept under. */
  id: string;
  /** An earlier yes will not do. It is still kept for other requests, should the upstream not answer. */
  afresh: boolean;
}

/** Asks about a session's key without waiting long. An answer that comes too late is kept for the next page. */
async function recheckKey(arrival: Arrival, question: Question, { needsCheck }: Recheck): Promise<KeyCheck> {
  const { id, connector } = question;
  const asked = checkKey(arrival, question, true);
  arrival.waitUntil(asked.catch(() => {}));
  const isSlow = (slow.get(id) ?? 0) > Date.now();
  const answer = await (needsCheck && !isSlow ? asked : within(isSlow ? PATIENCE.again : PATIENCE.first, asked));
  if (!answer) slow.set(id, Date.now() + SLOW_FOR);
  else if (answer.kind !== "undecided") {
    slow.delete(id);
    return answer;
  }
  // An outage does not bring back a key that was last rejected.
  const last = checks.get(id)?.check;
  if (last?.kind === "rejected") return last;
  return answer ?? { kind: "undecided", reason: `${connector.config.verify?.route} is slow to answer` };
}

/** `wasAccepted` says that the key is no guess, so the limit on rejected keys does not hold it up. */
async function checkKey(arrival: Arrival, question: Question, wasAccepted = false): Promise<KeyCheck> {
  const { deployment } = arrival;
  const { connector, key, forwarded, id, afresh } = question;
  const askedAt = Date.now();
  const known = checks.get(id);
  if (known && known.until > askedAt && !(afresh && known.check.kind === "valid")) return known.check;

  // Rejected keys are limited for each address. Otherwise anyone could guess keys through us, and the upstream would
  // block us.
  const address = addressOf(arrival);
  const rejected = rejections.get(address) ?? new MinuteCounter();
  rejected.add(0);
  if (!wasAccepted && known?.check.kind !== "valid" && rejected.count >= deployment.limits.newTenantsPerMinute) {
    throw tooMany("rejected keys", secondsUntil(rejected.endsAt));
  }
  const check = await verifyKey({ ...arrival, forwarded }, connector, key).catch((error: unknown) => {
    throw error instanceof Refusal ? new KeyUndecided(error.message) : error;
  });
  if (check.kind === "undecided") return check;
  if (accountIn(known?.check) && !accountIn(check) && check.kind !== "rejected") {
    // A key that had an account and now has none would become a new tenant, and escape that account's rules.
    return { kind: "undecided", reason: `${connector.config.verify?.route} no longer names its account` };
  }
  if (check.kind === "rejected") rejections.set(address, rejected).get(address)?.add(1);
  // A key that says when it expires is not remembered as good past then.
  const expiry = check.kind === "valid" ? Number(uncheckedClaims(key)?.exp) * SECOND : Number.NaN;
  const until = Math.min(askedAt + KEEP[check.kind], expiry || Number.POSITIVE_INFINITY);
  checks.set(id, { check, until });
  return check;
}

function accountIn(check: KeyCheck | undefined): string | undefined {
  return check?.kind === "valid" ? check.account : undefined;
}
