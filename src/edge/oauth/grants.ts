import { extendUser } from "../../connectors/sign-in/users.ts";
import { actorOf } from "../../core/actor.ts";
import type { UserRef } from "../../core/scope.ts";
import { randomHex } from "../../lib/crypto.ts";
import { DAY, MINUTE } from "../../lib/time.ts";
import { agentNamed } from "../../state/agents.ts";
import { type Kept, RecordSet } from "../../state/record-set.ts";
import { forgetSnapshot, snapshotOf } from "../../state/snapshots.ts";
import type { Acting, TenantRef } from "../../state/tenant-stub.ts";
import { HttpError } from "../http/http-error.ts";

/** What an owner agreed to on the consent page. The client chose `client` and `host`, so neither is to be trusted. */
interface Consent {
  client: string;
  host: string;
  readonly: boolean;
  /** The grant's own strategy, in the stored form. */
  strategy?: string;
  /** The person who signed in at the operator's provider to allow it. */
  user?: UserRef & { name: string };
}

export interface Grant extends Consent {
  id: string;
  createdAt: number;
  /** When the client last got a token. Absent until it has spent its code. */
  renewedAt?: number;
}

/** What a grant sends upstream that a hosted client cannot. */
interface Carried {
  /** The headers that chose the account. */
  forwarded?: Record<string, string>;
  /** The API key that was given for it, where that is not the vault's. */
  apiKey?: string;
}

/** When `carries` is set, the sealed part is a `Carried`. A grant stored without it seals only the forwarded headers. */
type GrantMeta = Omit<Grant, "id"> & { carries?: true };
type Sealed = Carried | Record<string, string>;

/**
 * The grants that each tenant holds. KV takes a minute or more to forget a token, so a token is accepted only while its
 * grant is here.
 */
const grants = new RecordSet<GrantMeta, Sealed>("grant");

/** How long a grant outlives its client's last refresh. */
export const IDLE_LIFE = 30 * DAY;
const CODE_LIFE = 10 * MINUTE;
/** Every grant is in its tenant's snapshot, which must stay small. */
const MOST_GRANTS = 100;
/** A tenant whose people sign in needs more, but no one of them may use them all up. */
const MOST_WITH_PEOPLE = 1000;
const MOST_FOR_ONE_PERSON = 20;

/** Stores a grant and gives its id. */
export async function createGrant(ref: Acting, consent: Consent, carried: Carried): Promise<string> {
  const { user, client } = consent;
  const theirs = user ? (await listGrants(ref)).filter((grant) => grant.user?.id === user.id) : [];
  const idlest = theirs.sort((a, b) => (b.renewedAt ?? b.createdAt) - (a.renewedAt ?? a.createdAt));
  for (const { id } of idlest.slice(MOST_FOR_ONE_PERSON - 1)) await revokeGrant(ref, id);
  const id = randomHex(8);
  const record = {
    meta: { ...consent, createdAt: Date.now(), carries: true as const },
    secret: (carried.forwarded ?? carried.apiKey) ? carried : undefined,
    expiresAt: Date.now() + CODE_LIFE,
  };
  const event = {
    type: "grant.created",
    by: actorOf(ref.caller),
    agent: { key: id, app: client, user: user?.name },
  } as const;
  const capacity = user ? MOST_WITH_PEOPLE : MOST_GRANTS;
  if (await grants.put(ref, id, record, { capacity, event })) return id;
  throw new HttpError(409, `This account has its limit of ${capacity} apps. Revoke one in the console first.`);
}

export async function carriedBy({ meta, open }: Kept<GrantMeta, Sealed>): Promise<Carried> {
  const sealed = await open();
  return (meta.carries ? sealed : { forwarded: sealed as Carried["forwarded"] }) ?? {};
}

/**
 * Finds a grant, as it was at most five seconds ago. A new one may be missing from this isolate's snapshot, so the
 * tenant is then asked.
 */
export async function findGrant(ref: TenantRef, id: string): Promise<Kept<GrantMeta, Sealed> | undefined> {
  const known = grants.inSnapshot(ref, await snapshotOf(ref), id);
  if (known) return known;
  const fresh = await grants.get(ref, id);
  if (fresh) forgetSnapshot(ref);
  return fresh;
}

/**
 * Marks a grant's code as used, since KV cannot ensure that it is used only once. A second use ends the grant (OAuth
 * 2.1, section 4.1.3).
 */
export async function redeemGrant(ref: TenantRef, id: string): Promise<boolean> {
  const kept = await grants.get(ref, id);
  if (kept && kept.meta.renewedAt === undefined && (await extend(ref, kept))) return true;
  await revokeGrant(ref, id);
  return false;
}

/** Lets a grant's code be used again, after an exchange that failed on our side and gave out no token. */
export async function unredeemGrant(ref: TenantRef, id: string): Promise<void> {
  const kept = await grants.get(ref, id);
  if (!kept) return;
  const { meta, version, open } = kept;
  const record = {
    meta: { ...meta, renewedAt: undefined },
    secret: await open(),
    expiresAt: meta.createdAt + CODE_LIFE,
  };
  await grants.put(ref, id, record, { ifVersion: version });
}

/** Extends a grant's life on a refresh, and says whether it still exists. When two refreshes race, both succeed. */
export async function renewGrant(ref: TenantRef, id: string): Promise<boolean> {
  const kept = await grants.get(ref, id);
  if (kept?.meta.user && !(await extendUser(ref, kept.meta.user))) {
    await revokeGrant(ref, id);
    return false;
  }
  return kept !== undefined && ((await extend(ref, kept)) || (await grants.get(ref, id)) !== undefined);
}

/** The tenant's grants, oldest first. */
export async function listGrants(ref: TenantRef): Promise<Grant[]> {
  return (await grants.list(ref)).map(({ id, meta }) => ({ id, ...meta })).sort((a, b) => a.createdAt - b.createdAt);
}

/** Ends a grant, and says whether it existed. When `ref` names only a tenant, the event names the grant as the actor. */
export async function revokeGrant(ref: TenantRef | Acting, id: string): Promise<boolean> {
  const agent = await agentNamed(ref, id);
  const by = "id" in ref.caller ? actorOf(ref.caller) : agent;
  return (await grants.take(ref, id, { type: "grant.revoked", by, agent })) !== undefined;
}

/** Extends a grant's life, but only if it has not changed since it was read, so that a revoked one cannot come back. */
async function extend(ref: TenantRef, { id, meta, version, open }: Kept<GrantMeta, Sealed>): Promise<boolean> {
  const record = { meta: { ...meta, renewedAt: Date.now() }, secret: await open(), expiresAt: Date.now() + IDLE_LIFE };
  return (await grants.put(ref, id, record, { ifVersion: version })) !== undefined;
}
