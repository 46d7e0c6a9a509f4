import { DurableObject } from "cloudflare:workers";
import { activeDeployment } from "../core/active.ts";
import type { Actor } from "../core/actor.ts";
import type { Env } from "../core/env.ts";
import { BoundedMap } from "../lib/bounded-map.ts";
import { MinuteCounter } from "../lib/rate.ts";
import { MINUTE } from "../lib/time.ts";
import { afterChange, type FreezeChange, freezeEvent } from "./freeze.ts";
import { migrate, openStored } from "./migrate.ts";
import { type LoggedEvent, SettingsLog } from "./settings-log.ts";
import { tenantLabel } from "./tenant-id.ts";

// Keys in the object's own key-value store.
const FROZEN = "frozen";
const HELD = "held";
const SESSION = "session:";

type Newcomer = "tenant" | "session" | "registration" | "oauth";

interface ListedTenant {
  id: string;
  createdAt: number;
}

/**
 * What is not any one tenant's. One instance lists the tenants. One holds the deployment's freeze and the operator's
 * sessions. Others, one for each address, count newcomers in memory, and each sign-in that is under way has one for a few
 * minutes. None is on the path of a read.
 */
export class Directory extends DurableObject<Env> {
  readonly #arrivals: Partial<Record<Newcomer, MinuteCounter>> = {};
  readonly #admittedAt = new BoundedMap<string, number>(100);

  add({ id, createdAt }: ListedTenant): void {
    this.#sql().exec("INSERT OR IGNORE INTO tenants (id, created_at) VALUES (?, ?)", id, createdAt);
  }

  remove(id: string): void {
    this.#sql().exec("DELETE FROM tenants WHERE id = ?", id);
  }

  list(after: string, limit: number): ListedTenant[] {
    const query = "SELECT id, created_at AS createdAt FROM tenants WHERE id > ? ORDER BY id LIMIT ?";
    return this.#sql().exec<{ id: string; createdAt: number }>(query, after, limit).toArray();
  }

  markActive(id: string): void {
    this.#sql().exec("UPDATE tenants SET active_at = ? WHERE id = ?", Date.now(), id);
  }

  /** The ids that hold this text, or whose hashes begin with it, the lately active first. */
  async search(text: string, offset: number, limit: number): Promise<{ ids: string[]; total: number }> {
    const sql = this.#sql();
    if (/^[\da-f]{4,12}$/i.test(text)) await this.#fillInHashes();
    const matching =
      "FROM tenants WHERE instr(lower(id), lower(?1)) OR (length(?1) >= 4 AND instr(hash, lower(?1)) = 1)";
    const query = `SELECT id ${matching} ORDER BY coalesce(active_at, created_at) DESC, id LIMIT ?2 OFFSET ?3`;
    return {
      ids: Array.from(sql.exec<{ id: string }>(query, text, limit, offset), ({ id }) => id),
      total: sql.exec<{ total: number }>(`SELECT count(*) AS total ${matching}`, text).one().total,
    };
  }

  /** The patterns of the tools that are frozen for every tenant. */
  frozen(): string[] {
    const { storage } = this.ctx;
    return (openStored(storage, "directory") && storage.kv.get<string[]>(FROZEN)) || [];
  }

  async changeFreeze(change: FreezeChange, by: Actor): Promise<string[]> {
    const before = this.frozen();
    const after = afterChange(before, change);
    if (after.join() === before.join()) return after;
    const events = new SettingsLog(this.#sql());
    this.ctx.storage.kv.put(FROZEN, after);
    events.prune(activeDeployment().limits);
    await events.add(freezeEvent(change, by));
    return after;
  }

  events(limit: number): LoggedEvent[] {
    return new SettingsLog(this.#sql()).list({ limit });
  }

  openSession(id: string, expiresAt: number): void {
    const { kv } = this.ctx.storage;
    for (const [key, end] of [...kv.list<number>({ prefix: SESSION })]) if (end <= Date.now()) kv.delete(key);
    kv.put(SESSION + id, expiresAt);
  }

  hasSession(id: string): boolean {
    return (this.ctx.storage.kv.get<number>(SESSION + id) ?? 0) > Date.now();
  }

  endSession(id: string): void {
    this.ctx.storage.kv.delete(SESSION + id);
  }

  async hold(sealed: string, until: number): Promise<void> {
    this.ctx.storage.kv.put(HELD, { sealed, until });
    await this.ctx.storage.setAlarm(until);
  }

  /** Gives what is held, to one caller only. */
  async release(): Promise<string | undefined> {
    const held = this.ctx.storage.kv.get<{ sealed: string; until: number }>(HELD);
    if (!held) return undefined;
    this.ctx.storage.kv.delete(HELD);
    return held.until > Date.now() ? held.sealed : undefined;
  }

  /** Only an instance that holds a sign-in sets an alarm. */
  override async alarm(): Promise<void> {
    await this.ctx.storage.deleteAll();
  }

  /** A new tenant's first requests may arrive together, and are one arrival. */
  arriveAsTenant(id: string, perMinute: number): number | undefined {
    if ((this.#admittedAt.get(id) ?? 0) > Date.now() - MINUTE) return undefined;
    const wait = this.arrive("tenant", perMinute);
    if (wait === undefined) this.#admittedAt.set(id, Date.now());
    return wait;
  }

  /** Counts a newcomer, or gives the seconds that it must wait. */
  arrive(kind: Newcomer, perMinute: number): number | undefined {
    this.#arrivals[kind] ??= new MinuteCounter();
    return this.#arrivals[kind].take(perMinute);
  }

  async #fillInHashes(): Promise<void> {
    const sql = this.#sql();
    const ids = Array.from(sql.exec<{ id: string }>("SELECT id FROM tenants WHERE hash IS NULL"), ({ id }) => id);
    const hashes = await Promise.all(ids.map(tenantLabel));
    for (const [index, id] of ids.entries()) sql.exec("UPDATE tenants SET hash = ? WHERE id = ?", hashes[index], id);
  }

  #sql(): SqlStorage {
    migrate(this.ctx.storage, "directory");
    return this.ctx.storage.sql;
  }
}
