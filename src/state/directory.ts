import { DurableObject } from "cloudflare:workers";
import type { Env } from "../core/env.ts";
import { BoundedMap } from "../lib/bounded-map.ts";
import { MinuteCounter } from "../lib/rate.ts";
import { MINUTE } from "../lib/time.ts";
import { migrate } from "./migrate.ts";

type Newcomer = "tenant" | "session" | "registration" | "oauth";

export interface DirectoryEntry {
  id: string;
  createdAt: number;
}

/**
 * Who has arrived. One instance lists the tenants, and is written once for each. Others, one for each address, count
 * newcomers in memory and store nothing. Neither is on the path of an ordinary call.
 */
export class Directory extends DurableObject<Env> {
  readonly #arrivals: Partial<Record<Newcomer, MinuteCounter>> = {};
  readonly #admittedAt = new BoundedMap<string, number>(100);

  add({ id, createdAt }: DirectoryEntry): void {
    this.#sql().exec("INSERT OR IGNORE INTO tenants (id, created_at) VALUES (?, ?)", id, createdAt);
  }

  remove(id: string): void {
    this.#sql().exec("DELETE FROM tenants WHERE id = ?", id);
  }

  list(after: string, limit: number): DirectoryEntry[] {
    const query = "SELECT id, created_at AS createdAt FROM tenants WHERE id > ? ORDER BY id LIMIT ?";
    return this.#sql().exec<{ id: string; createdAt: number }>(query, after, limit).toArray();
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

  #sql(): SqlStorage {
    migrate(this.ctx.storage, "directory");
    return this.ctx.storage.sql;
  }
}
