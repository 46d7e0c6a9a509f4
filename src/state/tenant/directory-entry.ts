import type { Env } from "../../core/env.ts";
import { MINUTE } from "../../lib/time.ts";
import { tenantList } from "../directory-stubs.ts";
import type { Tables } from "./tables.ts";

/** The directory is one object for all tenants, so each tells it of its activity once in a period of this length. */
const PERIOD = 5 * MINUTE;

/** Keeps a tenant's line in the directory. No call waits for any of this. */
export class DirectoryEntry {
  readonly #env: Env;
  readonly #tables: Tables;
  #toldIn: number | undefined;

  constructor(env: Env, tables: Tables) {
    this.#env = env;
    this.#tables = tables;
  }

  /** Says whether it had to be added. */
  async add(): Promise<boolean> {
    const { id, created_at, listed } = this.#tables.profile.get();
    if (!listed) await tenantList(this.#env).add({ id, createdAt: created_at });
    return !listed;
  }

  /** `seq` is that of the attempt which was just made, if it was one. A failure only leaves the order of a list stale. */
  async markActive(seq?: number): Promise<void> {
    const { profile, attempts } = this.#tables;
    const period = Math.floor(Date.now() / PERIOD);
    // An idle object loses its memory within seconds, and the attempt before this one says when it last told.
    if (seq !== undefined) this.#toldIn ??= Math.floor((attempts.where("seq = ?", seq - 1)[0]?.at ?? 0) / PERIOD);
    if (this.#toldIn === period) return;
    this.#toldIn = period;
    await tenantList(this.#env)
      .markActive(profile.get().id)
      .catch(() => {});
  }
}
