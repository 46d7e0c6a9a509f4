import { passOnOwnKey } from "../../connectors/vault/store.ts";
import { requireVouched } from "../../connectors/vault/vouched.ts";
import { actorOf } from "../../core/actor.ts";
import type { Caller, ConnectorAccess, Role } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { MinuteCounter } from "../../lib/rate.ts";
import { readStored } from "../../pipeline/policy/strategies.ts";
import { agentNamed } from "../../state/agents.ts";
import { type Kept, RecordSet } from "../../state/record-set.ts";
import { forgetSnapshot, snapshotOf } from "../../state/snapshots.ts";
import type { Acting, TenantRef } from "../../state/tenant-stub.ts";
import { type Arrival, addressOf } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { firstStrategy } from "../strategies.ts";
import { digestOf, newKey, tenantInKey } from "./key-format.ts";

export interface IssuedKey {
  id: string;
  role: Role;
  label: string;
  createdAt: number;
  /** Its own strategy, in the stored form. */
  strategy?: string;
}

type KeyMeta = Omit<IssuedKey, "id"> & { hash: string };

/** Issued keys. A record's sealed part, if it has one, is an API key that is sent upstream in place of the vault's. */
const keys = new RecordSet<KeyMeta, string>("key");

/** Every key is in its tenant's snapshot, which must stay small. */
const MOST_KEYS = 100;
const LONGEST_LABEL = 100;
const LOOKUPS_PER_MINUTE = 60;

/** How often each address has made us ask a tenant for a key that was not in its snapshot. */
const lookups = new BoundedMap<string, MinuteCounter>(1000);

/** Issues a key for a tenant that exists. Only its hash is stored, so this is the one time that it can be shown. */
export async function issueKey(
  ref: Acting,
  role: Role,
  label: string,
  { strategy, apiKey }: { strategy?: string; apiKey?: string } = {},
): Promise<{ id: string; key: string }> {
  const key = newKey(ref.caller.tenant);
  const { id, hash } = await digestOf(key);
  const meta = { hash, role, label: checkedLabel(label), createdAt: Date.now(), strategy };
  const event = {
    type: "key.issued",
    by: actorOf(ref.caller),
    agent: { key: id, label: meta.label || undefined },
  } as const;
  if (await keys.put(ref, id, { meta, secret: apiKey }, { capacity: MOST_KEYS, event })) return { id, key };
  throw new HttpError(409, `This tenant has its limit of ${MOST_KEYS} keys. Revoke one first.`);
}

/**
 * Issues an agent's key, which acts for the owner's tenant but neither reveals the upstream's key nor can change the
 * rules.
 */
export async function issueAgentKey(
  scope: ConnectorAccess,
  label: string,
  strategy: string,
): Promise<{ id: string; key: string }> {
  if (scope.caller.role !== "owner") throw new HttpError(403, "Only an owner can issue keys.");
  requireVouched(scope, "Issuing keys");
  const checked = { label: checkedLabel(label), strategy: await firstStrategy(scope, strategy) };
  return issueKey(scope, "agent", checked.label, { strategy: checked.strategy, apiKey: await passOnOwnKey(scope) });
}

/** The tenant's issued keys, oldest first. */
export async function listKeys(ref: TenantRef): Promise<IssuedKey[]> {
  return (await keys.list(ref))
    .map(({ id, meta: { role, label, createdAt, strategy } }) => ({ id, role, label, createdAt, strategy }))
    .sort((a, b) => a.createdAt - b.createdAt);
}

/** A key's details, as the owner's and the operator's APIs show them. */
export function shownKey({ createdAt, strategy, ...key }: IssuedKey): Record<string, string | undefined> {
  return { ...key, created_at: new Date(createdAt).toISOString(), strategy: strategy && readStored(strategy).text };
}

export async function revokeKey(ref: Acting, id: string): Promise<void> {
  const event = { type: "key.revoked", by: actorOf(ref.caller), agent: await agentNamed(ref, id) } as const;
  if (!(await keys.take(ref, id, event)))
    throw new HttpError(404, "There is no such key. It may have been revoked already.");
}

/** The caller behind a key that we issued. A forged one stores nothing, and gets the same answer as a revoked one. */
export async function callerOfIssuedKey(arrival: Arrival, key: string): Promise<Caller> {
  const tenant = tenantInKey(key);
  const { id, hash } = await digestOf(key);
  const kept = tenant ? await findKey(arrival, tenant, id) : undefined;
  if (!tenant || kept?.meta.hash !== hash) throw new HttpError(401, "This key is not valid. It may have been revoked.");
  const { role, label } = kept.meta;
  return {
    tenant,
    role,
    id,
    label: label || undefined,
    kind: "issued",
    vouched: true,
    key,
    apiKey: await kept.open(),
    record: { kind: "key", id },
  };
}

/**
 * Finds a key's record. A new key may be missing from this isolate's snapshot, so the tenant is then asked, but only so
 * often for each address, so that forged keys cannot overload it.
 */
async function findKey(arrival: Arrival, tenant: string, id: string): Promise<Kept<KeyMeta, string> | undefined> {
  const ref = { env: arrival.env, caller: { tenant } };
  const snapshot = await snapshotOf(ref);
  const known = keys.inSnapshot(ref, snapshot, id);
  if (known || !snapshot) return known;
  const address = addressOf(arrival);
  const counter = lookups.get(address) ?? new MinuteCounter();
  lookups.set(address, counter);
  if (counter.take(LOOKUPS_PER_MINUTE) !== undefined) return undefined;
  const fresh = await keys.get(ref, id);
  if (fresh) forgetSnapshot(ref);
  return fresh;
}

export function checkedLabel(given: string): string {
  const label = given.trim();
  if (label.length > LONGEST_LABEL || /\p{Cc}/u.test(label))
    throw new HttpError(400, `A label is one line of at most ${LONGEST_LABEL} characters.`);
  return label;
}
