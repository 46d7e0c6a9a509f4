import { DurableObject } from "cloudflare:workers";
import { activeDeployment } from "../../core/active.ts";
import type { Env } from "../../core/env.ts";
import { MinuteCounter } from "../../lib/rate.ts";
import { DAY, MINUTE } from "../../lib/time.ts";
import { tenantList } from "../directory-stubs.ts";
import { migrate, openStored } from "../migrate.ts";
import { AGENT_KINDS, ownStrategyOf, withOwnStrategy } from "../own-strategy.ts";
import { type RecordKind, SNAPSHOT_KINDS } from "../record-kinds.ts";
import {
  type Attempt,
  type AttemptQuery,
  type AttemptStatus,
  Attempts,
  type DayCount,
  idOf,
  statusOf,
} from "./attempts.ts";
import type { Mark, Overlap } from "./in-flight.ts";
import { type Admission, hasSideEffects, type Intent, Ledger, type RecordRef, type Settlement } from "./ledger.ts";
import { ProfileRow } from "./profile.ts";
import { type Claim, type OverQuota, Quotas } from "./quotas.ts";
import { type NewRecord, type PutOptions, Records, type StoredRecord } from "./records.ts";
import {
  type Earlier,
  type Fingerprints,
  type Identity,
  type Resumption,
  type SentBefore,
  sentBefore,
} from "./repeats.ts";
import { type Resealed, resealAll } from "./reseal.ts";
import { Upkeep } from "./upkeep.ts";

/** What a read needs to know of its tenant. */
export interface Snapshot {
  createdAt: number;
  used: boolean;
  suspended: boolean;
  strategy: string;
  /** The tenant's issued keys, grants and stored credentials. */
  records: StoredRecord[];
  tasks: number;
  /** This minute's calls, from every isolate that has reported. */
  calls: { count: number; endsAt: number };
}

/** What the guards need to know of a tenant, for one call. */
export interface TenantNow {
  suspended: boolean;
  strategy: string;
  /** The strategy of the caller's key or grant. Absent when that has been revoked. */
  own?: string;
  earlier?: Earlier;
  stopped?: Resumption;
  /** For a write: the ledger as it was before anything was read on that write's behalf. */
  mark?: Mark;
  /** The confirmation and the approval that the call offers, if they exist. */
  offered: StoredRecord[];
}

export interface KeptResult {
  status: AttemptStatus;
  /** Sealed. */
  result?: string;
  undelivered: boolean;
}

/** One tenant's state. Every method is short and local: this object never waits on an upstream. */
export class Tenant extends DurableObject<Env> {
  #exists = openStored(this.ctx.storage, "tenant");
  #profile = new ProfileRow(this.ctx.storage.sql);
  readonly #attempts = new Attempts(this.ctx.storage.sql);
  #quotas = new Quotas(this.ctx.storage.sql);
  readonly #records = new Records(this.ctx.storage.sql);
  #ledger = new Ledger(this.#attempts, this.#quotas, this.#records);
  readonly #calls = new MinuteCounter();
  readonly #waiting = new Map<string, PromiseWithResolvers<void>>();
  #upkeep = new Upkeep(this.ctx.storage, this.#attempts, this.#quotas, this.#records);

  /** `undefined` for a tenant that was never created, so that inventing a key stores nothing. */
  snapshot(newCalls: number): Snapshot | undefined {
    if (!this.#exists) return undefined;
    this.#calls.add(newCalls);
    const { created_at, used, suspended, strategy } = this.#profile.get();
    return {
      createdAt: created_at,
      used: used === 1,
      suspended: suspended === 1,
      strategy,
      records: SNAPSHOT_KINDS.flatMap((kind) => this.#records.list(kind)),
      tasks: this.#records.count("task"),
      calls: { count: this.#calls.count, endsAt: this.#calls.endsAt },
    };
  }

  async create(id: string, used: boolean): Promise<void> {
    if (this.#exists) return;
    migrate(this.ctx.storage, "tenant");
    this.#profile.create(id);
    this.#profile.set("used", Number(used));
    this.#exists = true;
    await this.#upkeep.wakeBy(Date.now() + Math.min(DAY, activeDeployment().limits.unusedTenantMs));
    // Adding the tenant to the directory is not awaited, so that a newcomer's first call does not depend on that one
    // global object. If it fails, the alarm tries again.
    this.ctx.waitUntil(this.#list().catch(() => this.#upkeep.wakeBy(Date.now() + MINUTE)));
  }

  markUsed(): void {
    if (this.#exists) this.#profile.set("used", 1);
  }

  setSuspended(suspended: boolean): void {
    if (this.#exists) this.#profile.set("suspended", Number(suspended));
  }

  /** Sets the tenant's strategy, or that of the key or grant with this id, if it has not been revoked. */
  setStrategy(text: string, key?: string): void {
    if (key === undefined) this.#profile.set("strategy", text);
    else
      for (const record of AGENT_KINDS.flatMap((kind) => this.#records.get(kind, key) ?? []))
        this.#records.put(withOwnStrategy(record, text));
  }

  async erase(): Promise<void> {
    if (!this.#exists) return;
    const { id } = this.#profile.get();
    await this.ctx.blockConcurrencyWhile(async () => {
      await tenantList(this.env).remove(id);
      await this.ctx.storage.deleteAll();
      this.#exists = false;
      this.#profile = new ProfileRow(this.ctx.storage.sql);
      this.#quotas = new Quotas(this.ctx.storage.sql);
      this.#ledger = new Ledger(this.#attempts, this.#quotas, this.#records);
      this.#upkeep = new Upkeep(this.ctx.storage, this.#attempts, this.#quotas, this.#records);
    });
    for (const socket of this.ctx.getWebSockets()) socket.close();
  }

  async reseal(): Promise<Resealed> {
    return this.#exists ? resealAll(this.ctx.storage.sql, this.env) : { resealed: 0, unreadable: 0 };
  }

  now(identity: Identity | undefined, offered: RecordRef[], caller?: RecordRef): TenantNow {
    const { suspended, strategy } = this.#profile.get();
    const repeats = identity && this.#ledger.repeatsOf(identity);
    return {
      suspended: suspended === 1,
      strategy,
      own: this.#ownStrategy(caller),
      earlier: repeats?.earlier(),
      stopped: repeats?.stoppedRun(),
      mark: identity && this.mark(),
      offered: offered.flatMap(({ kind, id }) => this.#records.get(kind, id) ?? []),
    };
  }

  #ownStrategy(caller: RecordRef | undefined): string | undefined {
    const record = caller && this.#records.get(caller.kind, caller.id);
    return caller ? record && ownStrategyOf(record) : "";
  }

  mark(): Mark {
    return this.#ledger.inFlight.mark();
  }

  overlapping(id: string, since: Mark): Overlap[] {
    return this.#ledger.inFlight.overlapping(id, since);
  }

  sentBefore(write: Fingerprints): SentBefore | undefined {
    return sentBefore(this.#attempts.twinsOf(write));
  }

  /**
   * Checks the running limits and reserves nothing, so that nobody is asked to confirm a write that they would refuse.
   */
  overQuota(claim: Claim): OverQuota | undefined {
    const found = this.#quotas.check(claim);
    return "retryAfter" in found ? found : undefined;
  }

  /**
   * Stores a write's intent, unless the tenant's strategy or the key's own is no longer the text that the guards judged
   * it by.
   */
  async admit(
    intent: Intent,
    strategy: string,
    own?: { record: RecordRef; strategy?: string },
  ): Promise<Admission | { kind: "settings_changed" }> {
    const profile = this.#profile.get();
    const isOwnStale = own !== undefined && this.#ownStrategy(own.record) !== own.strategy;
    if (profile.suspended || profile.strategy !== strategy || isOwnStale) return { kind: "settings_changed" };
    const admission = this.ctx.storage.transactionSync(() => this.#ledger.admit(intent));
    if (admission.kind === "admitted" && !intent.resumes) await this.#upkeep.grew(admission.id);
    return admission;
  }

  async settle(id: string, settlement: Settlement): Promise<void> {
    // One statement is atomic already, and a transaction round it would add two more to every write.
    if (hasSideEffects(settlement)) this.ctx.storage.transactionSync(() => this.#ledger.settle(id, settlement));
    else this.#ledger.settle(id, settlement);
    this.#waiting.get(id)?.resolve();
    if (settlement.record?.expiresAt) await this.#upkeep.wakeBy(settlement.record.expiresAt + MINUTE);
  }

  resolve(id: string, settlement: Settlement & { status: "ok" | "failed" }): boolean {
    return this.ctx.storage.transactionSync(() => this.#ledger.resolve(id, settlement));
  }

  setDelivered(id: string, isDelivered: boolean): void {
    this.#ledger.setDelivered(id, isDelivered);
  }

  /** An intent's sealed result, after waiting up to `patienceMs` for one that is being sent. */
  async resultOf(id: string, patienceMs: number): Promise<KeptResult | undefined> {
    const open = this.#attempts.row(id);
    if (open && statusOf(open) === "sending") {
      const settled = this.#waiting.get(id) ?? Promise.withResolvers<void>();
      this.#waiting.set(id, settled);
      const timer = setTimeout(settled.resolve, Math.min(patienceMs, (open.deadline ?? 0) - Date.now() + 1));
      await settled.promise;
      clearTimeout(timer);
      this.#waiting.delete(id);
    }
    const row = this.#attempts.row(id);
    if (!row) return undefined;
    const status = statusOf(row);
    const result = status === row.status && status !== "sending" ? this.#attempts.sealed(row.seq, "result") : undefined;
    return { status, result, undelivered: row.undelivered === 1 };
  }

  /** Records an attempt that was never admitted: a refusal, a suppressed repeat or an audited read. */
  async note(tool: string, status: AttemptStatus, entry: string): Promise<void> {
    await this.#upkeep.grew(idOf(this.#attempts.insert({ tool, status, entry })));
  }

  attempt(id: string): (Attempt & { reversal?: string }) | undefined {
    return this.#exists ? this.#attempts.get(id) : undefined;
  }

  attempts(query: AttemptQuery): Attempt[] {
    if (!this.#exists) return [];
    const retained = Date.now() - activeDeployment().limits.historyDays * DAY;
    return this.#attempts.list({ ...query, since: Math.max(query.since ?? 0, retained) });
  }

  countByDay(since: number): DayCount[] {
    return this.#exists ? this.#attempts.countByDay(since) : [];
  }

  getRecord(kind: RecordKind, id: string): StoredRecord | undefined {
    return this.#exists ? this.#records.get(kind, id) : undefined;
  }

  listRecords(kind: RecordKind, withSealed = true): StoredRecord[] {
    return this.#exists ? this.#records.list(kind, withSealed) : [];
  }

  takeRecord(kind: RecordKind, id: string): StoredRecord | undefined {
    return this.#exists ? this.#records.take(kind, id) : undefined;
  }

  async putRecord(record: NewRecord, options: PutOptions): Promise<string | undefined> {
    const version = this.#records.put(record, options);
    if (record.expiresAt !== null) await this.#upkeep.wakeBy(record.expiresAt + MINUTE);
    return version;
  }

  /** Opens a hibernatable socket on which `publish` is heard, so that an idle listener keeps nothing awake. */
  override fetch(): Response {
    const [theirs, ours] = Object.values(new WebSocketPair()) as [WebSocket, WebSocket];
    this.ctx.acceptWebSocket(ours);
    return new Response(null, { status: 101, webSocket: theirs });
  }

  publish(event: string): void {
    for (const socket of this.ctx.getWebSockets()) if (socket.readyState === WebSocket.OPEN) socket.send(event);
  }

  override async alarm(): Promise<void> {
    this.#upkeep.woke();
    if (!this.#exists) return;
    const { used, suspended, strategy, created_at } = this.#profile.get();
    const now = Date.now();
    // Erasing a tenant that has rules would let its next call through without them.
    const isKept = used || suspended || strategy !== "";
    const expiresAt = isKept ? undefined : created_at + activeDeployment().limits.unusedTenantMs;
    // A write of unknown outcome must still be remembered, though no call has succeeded.
    const mayHaveWritten = this.#attempts.list({ since: now - DAY, limit: 1 }).length > 0;
    if (expiresAt !== undefined && expiresAt <= now && !mayHaveWritten) return this.erase();
    await this.#list();
    this.#upkeep.prune();
    const nextRecord = this.#records.nextExpiry();
    if (nextRecord !== undefined) await this.#upkeep.wakeBy(nextRecord + MINUTE);
    if (expiresAt !== undefined && expiresAt > now) await this.#upkeep.wakeBy(expiresAt);
    if (this.#attempts.newestSeq() > 0) await this.#upkeep.wakeBy(now + DAY);
  }

  async #list(): Promise<void> {
    const { id, created_at, listed } = this.#profile.get();
    if (listed) return;
    await tenantList(this.env).add({ id, createdAt: created_at });
    if (this.#exists) this.#profile.set("listed", 1);
  }
}
