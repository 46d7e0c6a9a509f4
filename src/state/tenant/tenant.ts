import { DurableObject } from "cloudflare:workers";
import { activeDeployment } from "../../core/active.ts";
import { type Actor, OPERATOR } from "../../core/actor.ts";
import type { Env } from "../../core/env.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { randomHex } from "../../lib/crypto.ts";
import { sameJson } from "../../lib/json.ts";
import { MinuteCounter } from "../../lib/rate.ts";
import { DAY, HOUR, MINUTE } from "../../lib/time.ts";
import type { Alert, Recipient } from "../alerts/alert.ts";
import { tenantList } from "../directory-stubs.ts";
import type { Filters } from "../filters.ts";
import { afterChangeBy, type FreezeChange, type Freezes, freezeEvent, frozenIn, isFrozen } from "../freeze.ts";
import { migrate, openStored } from "../migrate.ts";
import { AGENT_KINDS, ownStrategyOf, withOwnStrategy } from "../own-strategy.ts";
import { type RecordKind, SNAPSHOT_KINDS } from "../record-kinds.ts";
import { secretIdsOf } from "../seal.ts";
import type { EventQuery, LoggedEvent, SettingsEvent } from "../settings-log.ts";
import { Alerts } from "./alerts.ts";
import {
  type Attempt,
  type AttemptStatus,
  type DayCount,
  idOf,
  isInDoubt,
  type Recent,
  seqOf,
  statusOf,
} from "./attempts.ts";
import { DirectoryEntry } from "./directory-entry.ts";
import type { Mark, Overlap } from "./in-flight.ts";
import { type Admission, hasSideEffects, type Intent, Ledger, type RecordRef, type Settlement } from "./ledger.ts";
import type { Claim, OverQuota } from "./quotas.ts";
import type { NewRecord, PutOptions, StoredRecord } from "./records.ts";
import {
  type Earlier,
  type Fingerprints,
  type Identity,
  type Resumption,
  type SentBefore,
  sentBefore,
} from "./repeats.ts";
import { type Resealed, resealAll } from "./reseal.ts";
import { type AttemptQuery, Search } from "./search.ts";
import { type Tables, tablesIn } from "./tables.ts";
import { Upkeep } from "./upkeep.ts";

/** What a read needs to know of its tenant. For minutes after a deploy, an object on older code leaves new fields out. */
export interface Snapshot {
  createdAt: number;
  used: boolean;
  suspended: boolean;
  freezes: Freezes;
  strategy: string;
  /** The tenant's issued keys, grants and stored credentials. */
  records: StoredRecord[];
  tasks: number;
  /** By key id: a value that changes each time the upstream rejects that key in a call. */
  rejections?: Record<string, string>;
  /** This minute's calls, from every isolate that has reported. */
  calls: { count: number; endsAt: number };
}

/** What the guards need to know of a tenant, for one call. */
export interface TenantNow {
  suspended: boolean;
  freezes: Freezes;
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

/** A tenant's line in the operator's list. Its counts are of the last hour. */
export type Overview = Pick<Snapshot, "createdAt" | "suspended" | "freezes"> & Recent;

interface KeptResult {
  status: AttemptStatus;
  /** Sealed. */
  result?: string;
  undelivered: boolean;
}

/** One tenant's state. Every method is short and local. Only the alarm waits on another server, to deliver alerts. */
export class Tenant extends DurableObject<Env> {
  #exists = openStored(this.ctx.storage, "tenant");
  #tables!: Tables;
  #ledger!: Ledger;
  #upkeep!: Upkeep;
  #alerts!: Alerts;
  #entry!: DirectoryEntry;
  readonly #rejections = new BoundedMap<string, string>(50);
  readonly #calls = new MinuteCounter();
  readonly #waiting = new Map<string, PromiseWithResolvers<void>>();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    this.#forget();
  }

  /** Starts with nothing in memory. */
  #forget(): void {
    const { storage } = this.ctx;
    const tables = tablesIn(storage.sql);
    this.#tables = tables;
    this.#ledger = new Ledger(tables.attempts, tables.quotas, tables.records);
    this.#upkeep = new Upkeep(storage, tables);
    this.#alerts = new Alerts(this.env, storage.sql, tables);
    this.#entry = new DirectoryEntry(this.env, tables);
  }

  /** `undefined` for a tenant that was never created, so that inventing a key stores nothing. */
  snapshot(newCalls: number): Snapshot | undefined {
    if (!this.#exists) return undefined;
    this.#calls.add(newCalls);
    const { created_at, used, suspended, strategy } = this.#tables.profile.get();
    return {
      createdAt: created_at,
      used: used === 1,
      suspended: suspended === 1,
      freezes: this.#freezes(),
      strategy,
      records: SNAPSHOT_KINDS.flatMap((kind) => this.#tables.records.list(kind)),
      tasks: this.#tables.records.count("task"),
      rejections: Object.fromEntries(this.#rejections),
      calls: { count: this.#calls.count, endsAt: this.#calls.endsAt },
    };
  }

  async create(id: string, used: boolean): Promise<void> {
    if (this.#exists) return;
    migrate(this.ctx.storage, "tenant");
    this.#tables.profile.create(id);
    this.#tables.profile.set("used", Number(used));
    this.#exists = true;
    await this.#upkeep.wakeBy(Date.now() + Math.min(DAY, activeDeployment().limits.unusedTenantMs));
    // Adding the tenant to the directory is not awaited, so that a newcomer's first call does not depend on that one
    // global object. If it fails, the alarm tries again.
    this.ctx.waitUntil(this.#list().catch(() => this.#upkeep.wakeBy(Date.now() + MINUTE)));
  }

  /** Notes that the upstream rejected a key. Memory is enough: if the note is lost, the key's next call makes it again. */
  noteRejection(key: string): void {
    this.#rejections.set(key, randomHex(4));
  }

  markUsed(): void {
    if (this.#exists) this.#tables.profile.set("used", 1);
  }

  async setSuspended(suspended: boolean): Promise<void> {
    if (!this.#exists || this.#tables.profile.get().suspended === Number(suspended)) return;
    this.#tables.profile.set("suspended", Number(suspended));
    await this.#record({ type: suspended ? "tenant.suspended" : "tenant.resumed", by: { key: OPERATOR } });
  }

  /** Sets or lifts the freeze of whoever asks. The operator lifts the owner's too. Gives what is frozen afterwards. */
  async changeFreeze(change: FreezeChange, by: Actor): Promise<Freezes> {
    const before = this.#freezes();
    const after = afterChangeBy(before, change, by);
    if (sameJson({ ...before }, { ...after })) return before;
    this.#tables.profile.set("freezes", JSON.stringify(after));
    await this.#record(freezeEvent(change, by));
    return after;
  }

  /** Sets the tenant's strategy, or that of the key or grant with this id, if it has not been revoked. */
  async setStrategy(text: string, key?: string, event?: SettingsEvent): Promise<void> {
    const { profile, records } = this.#tables;
    if (key === undefined) profile.set("strategy", text);
    else
      for (const record of AGENT_KINDS.flatMap((kind) => records.get(kind, key) ?? []))
        records.put(withOwnStrategy(record, text));
    await this.#record(event);
  }

  async erase(): Promise<void> {
    if (!this.#exists) return;
    const { id } = this.#tables.profile.get();
    await this.ctx.blockConcurrencyWhile(async () => {
      await tenantList(this.env).remove(id);
      await this.ctx.storage.deleteAll();
      this.#exists = false;
      this.#forget();
    });
    for (const socket of this.ctx.getWebSockets()) socket.close();
  }

  /**
   * After a deploy an object can run on with its old variables for minutes. So it is told which secret is the newest,
   * and gives `undefined` and changes nothing when its own is another.
   */
  async reseal(newest: string): Promise<(Resealed & { secret: string }) | undefined> {
    if ((await secretIdsOf(this.env))[0] !== newest) return undefined;
    const counts = this.#exists ? await resealAll(this.ctx.storage.sql, this.env) : { resealed: 0, unreadable: 0 };
    return { ...counts, secret: newest };
  }

  now(identity: Identity | undefined, offered: RecordRef[], caller?: RecordRef): TenantNow {
    const { suspended, strategy } = this.#tables.profile.get();
    const repeats = identity && this.#ledger.repeatsOf(identity);
    return {
      suspended: suspended === 1,
      freezes: this.#freezes(),
      strategy,
      own: this.#ownStrategy(caller),
      earlier: repeats?.earlier(),
      stopped: repeats?.stoppedRun(this.#ledger.runners),
      mark: identity && this.mark(),
      offered: offered.flatMap(({ kind, id }) => this.#tables.records.get(kind, id) ?? []),
    };
  }

  #ownStrategy(caller: RecordRef | undefined): string | undefined {
    const record = caller && this.#tables.records.get(caller.kind, caller.id);
    return caller ? record && ownStrategyOf(record) : "";
  }

  mark(): Mark {
    return this.#ledger.inFlight.mark();
  }

  overlapping(id: string, since: Mark): Overlap[] {
    return this.#ledger.inFlight.overlapping(id, since);
  }

  sentBefore(write: Fingerprints): SentBefore | undefined {
    return sentBefore(this.#tables.attempts.twinsOf(write));
  }

  /**
   * Checks the running limits and reserves nothing, so that nobody is asked to confirm a write that they would refuse.
   */
  overQuota(claim: Claim): OverQuota | undefined {
    const found = this.#tables.quotas.check(claim);
    return "retryAfter" in found ? found : undefined;
  }

  /**
   * Stores a write's intent, unless it has been stopped since the guards judged it, or the tenant's strategy or the key's
   * own is no longer the text that they judged it by.
   */
  async admit(
    intent: Intent,
    strategy: string,
    own?: { record: RecordRef; strategy?: string },
  ): Promise<Admission | { kind: "settings_changed" } | { kind: "frozen"; freezes: Freezes }> {
    const admitted = intent.isRetry && this.#ledger.admitted(intent);
    if (admitted) return admitted;
    const profile = this.#tables.profile.get();
    const isOwnStale = own !== undefined && this.#ownStrategy(own.record) !== own.strategy;
    const isSuspended = profile.suspended === 1 && intent.undoFor !== "operator";
    if (isSuspended || profile.strategy !== strategy || isOwnStale) return { kind: "settings_changed" };
    const freezes = this.#freezes();
    if (isFrozen(frozenIn(freezes), intent.freezableAs ?? [])) return { kind: "frozen", freezes };
    const admission = this.ctx.storage.transactionSync(() => this.#ledger.admit(intent));
    if (admission.kind !== "admitted") return admission;
    if (intent.origin !== undefined && this.#alerts.began(admission.id, intent.origin))
      await this.#upkeep.wakeBy(Date.now() + intent.openForMs);
    if (!intent.resumes) await this.#grew(admission.id);
    return admission;
  }

  async settle(id: string, settlement: Settlement): Promise<void> {
    const open = isInDoubt(settlement.status) ? this.#tables.attempts.row(id) : undefined;
    // One statement is atomic already, and a transaction round it would add two more to every write.
    if (hasSideEffects(settlement)) this.ctx.storage.transactionSync(() => this.#ledger.settle(id, settlement));
    else this.#ledger.settle(id, settlement);
    this.#waiting.get(id)?.resolve();
    const settled = open?.fingerprint && open.deadline !== null ? this.#tables.attempts.row(id) : undefined;
    if (settled && this.#alerts.inDoubt(settled)) await this.#upkeep.wakeBy(Date.now());
    if (settlement.record?.expiresAt) await this.#upkeep.wakeBy(settlement.record.expiresAt + MINUTE);
  }

  /** Stores a script's log, and says that its request is alive. Gives `false` when a later request has taken it over. */
  keepRun(id: string, round: number, log: NewRecord[] = []): boolean {
    if (!this.#ledger.isRunBy(id, round)) return false;
    this.#ledger.runners.heardFrom(id);
    for (const record of log) this.#tables.records.put(record);
    return true;
  }

  /** All that `keepRun` and the admission have stored for a script. */
  runRecords(id: string): { log?: StoredRecord; plan?: StoredRecord; parts: StoredRecord[] } {
    const { records } = this.#tables;
    return { log: records.get("run", id), plan: records.get("run_plan", id), parts: records.listUnder("run_part", id) };
  }

  async resolve(
    id: string,
    settlement: Settlement & { status: "ok" | "failed" },
    event?: SettingsEvent,
  ): Promise<boolean> {
    const wasInDoubt = this.ctx.storage.transactionSync(() => this.#ledger.resolve(id, settlement));
    if (wasInDoubt) await this.#record(event);
    return wasInDoubt;
  }

  /** Queues an alert for whoever has a webhook. One with the `topic` of another in the last hour is dropped. */
  async alert(alert: Alert, origin: string, topic?: string, only?: Recipient): Promise<void> {
    const { records } = this.#tables;
    if (!this.#exists || (topic !== undefined && records.get("alerted", topic))) return;
    if (!this.#alerts.raise(alert, origin, only)) return;
    if (topic !== undefined)
      records.put({ kind: "alerted", id: topic, meta: "null", sealed: null, expiresAt: Date.now() + HOUR });
    await this.#upkeep.wakeBy(Date.now());
  }

  setDelivered(id: string, isDelivered: boolean): void {
    this.#ledger.setDelivered(id, isDelivered);
  }

  /** An intent's sealed result, after waiting up to `patienceMs` for one that is being sent. */
  async resultOf(id: string, patienceMs: number): Promise<KeptResult | undefined> {
    const open = this.#tables.attempts.row(id);
    if (open && statusOf(open) === "sending") {
      const settled = this.#waiting.get(id) ?? Promise.withResolvers<void>();
      this.#waiting.set(id, settled);
      const timer = setTimeout(settled.resolve, Math.min(patienceMs, (open.deadline ?? 0) - Date.now() + 1));
      await settled.promise;
      clearTimeout(timer);
      this.#waiting.delete(id);
    }
    const row = this.#tables.attempts.row(id);
    if (!row) return undefined;
    const status = statusOf(row);
    const result =
      status === row.status && status !== "sending" ? this.#tables.attempts.sealed(row.seq, "result") : undefined;
    return { status, result, undelivered: row.undelivered === 1 };
  }

  /** Records an attempt that was never admitted: a refusal, a suppressed repeat or an audited read. */
  async note(tool: string, status: AttemptStatus, entry: string): Promise<void> {
    await this.#grew(idOf(this.#tables.attempts.insert({ tool, status, entry })));
  }

  attempt(id: string): (Attempt & { reversal?: string }) | undefined {
    return this.#exists ? this.#tables.attempts.get(id) : undefined;
  }

  attempts(query: AttemptQuery): Attempt[] {
    return this.#exists ? new Search(this.#tables.attempts).list(query) : [];
  }

  participants(): ReturnType<Search["participants"]> {
    return this.#exists ? new Search(this.#tables.attempts).participants() : { tools: [], writers: [] };
  }

  toRollBack(filters: Filters): string[] {
    return this.#exists ? new Search(this.#tables.attempts).toRollBack(filters) : [];
  }

  writesOf(run: string): Attempt[] {
    return new Search(this.#tables.attempts).writesOf(run);
  }

  laterWrites(id: string): Attempt[] {
    return new Search(this.#tables.attempts).laterWrites(id);
  }

  writesOfOthers(id: string, reversal: Pick<Attempt, "tool" | "entry">): string[] {
    return new Search(this.#tables.attempts).writesOfOthers(id, reversal);
  }

  reversals(ids: string[]): (string | undefined)[] {
    return this.#exists ? this.#tables.attempts.reversals(ids) : ids.map(() => undefined);
  }

  events(query: EventQuery): LoggedEvent[] {
    return this.#exists ? this.#tables.events.list(query) : [];
  }

  overview(): Overview | undefined {
    if (!this.#exists) return undefined;
    const { created_at, suspended } = this.#tables.profile.get();
    const lastHour = this.#tables.attempts.recent(Date.now() - HOUR);
    return { createdAt: created_at, suspended: suspended === 1, freezes: this.#freezes(), ...lastHour };
  }

  countByDay(since: number): DayCount[] {
    return this.#exists ? this.#tables.attempts.countByDay(since) : [];
  }

  getRecord(kind: RecordKind, id: string): StoredRecord | undefined {
    return this.#exists ? this.#tables.records.get(kind, id) : undefined;
  }

  listRecords(kind: RecordKind, withSealed = true): StoredRecord[] {
    return this.#exists ? this.#tables.records.list(kind, withSealed) : [];
  }

  async takeRecord(kind: RecordKind, id: string, event?: SettingsEvent): Promise<StoredRecord | undefined> {
    const record = this.#exists ? this.#tables.records.take(kind, id) : undefined;
    if (kind === "webhook") this.#alerts.webhookChanged();
    if (record) await this.#record(event);
    return record;
  }

  async putRecord(record: NewRecord, options: PutOptions, event?: SettingsEvent): Promise<string | undefined> {
    const version = this.#tables.records.put(record, options);
    if (record.kind === "webhook") this.#alerts.webhookChanged();
    if (version !== undefined) await this.#record(event);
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
    const nextAlert = this.#exists ? await this.#alerts.work() : undefined;
    if (!this.#exists) return;
    if (nextAlert !== undefined) await this.#upkeep.wakeBy(nextAlert);
    const { used, suspended, strategy, freezes, created_at } = this.#tables.profile.get();
    const now = Date.now();
    // Erasing a tenant that has rules would let its next call through without them, and nobody would be told of it.
    const isKept =
      used || suspended || strategy !== "" || freezes !== "{}" || this.#tables.records.count("webhook") > 0;
    const expiresAt = isKept ? undefined : created_at + activeDeployment().limits.unusedTenantMs;
    // A write of unknown outcome must still be remembered, though no call has succeeded.
    const mayHaveWritten = this.attempts({ since: now - DAY, limit: 1 }).length > 0;
    if (expiresAt !== undefined && expiresAt <= now && !mayHaveWritten) return this.erase();
    await this.#list();
    this.#upkeep.pruneOnWaking();
    const nextRecord = this.#tables.records.nextExpiry();
    if (nextRecord !== undefined) await this.#upkeep.wakeBy(nextRecord + MINUTE);
    if (expiresAt !== undefined && expiresAt > now) await this.#upkeep.wakeBy(expiresAt);
    if (this.#tables.attempts.newestSeq() > 0) await this.#upkeep.wakeBy(now + DAY);
  }

  async #list(): Promise<void> {
    if ((await this.#entry.add()) && this.#exists) this.#tables.profile.set("listed", 1);
  }

  #freezes(): Freezes {
    return JSON.parse(this.#tables.profile.get().freezes);
  }

  async #grew(id: string): Promise<void> {
    this.ctx.waitUntil(this.#entry.markActive(seqOf(id)));
    await this.#upkeep.grew(id);
  }

  async #record(event: SettingsEvent | undefined): Promise<void> {
    if (!event) return;
    this.ctx.waitUntil(this.#entry.markActive());
    await this.#tables.events.add(event, this.#tables.profile.get().id);
    await this.#upkeep.wakeBy(Date.now() + DAY);
  }
}
