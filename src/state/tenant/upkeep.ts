import { activeDeployment } from "../../core/active.ts";
import { DAY, HOUR } from "../../lib/time.ts";
import { seqOf } from "./attempts.ts";
import type { Tables } from "./tables.ts";

/** Prunes a tenant's tables as they grow, and sets the alarm that prunes them when they do not. */
export class Upkeep {
  readonly #storage: DurableObjectStorage;
  readonly #tables: Tables;
  #alarmAt: number | null | undefined;
  #pruneFrom = 0;

  constructor(storage: DurableObjectStorage, tables: Tables) {
    this.#storage = storage;
    this.#tables = tables;
  }

  /** The alarm has gone off, so none is set. */
  woke(): void {
    this.#alarmAt = null;
  }

  async grew(id: string): Promise<void> {
    // Pruning reads the whole table, so it runs only after a tenth of `historyEntries` new rows.
    const interval = Math.ceil(activeDeployment().limits.historyEntries / 10);
    const seq = seqOf(id);
    if (seq % interval === 0 && seq >= this.#pruneFrom) {
      this.#prune();
      // The guards may keep many more rows than that, and a write's share of the pruning must not grow with them.
      this.#pruneFrom = seq + Math.floor(this.#tables.attempts.count() / 10);
    }
    await this.wakeBy(Date.now() + DAY);
  }

  /** Alerts may set the alarm off every few seconds, and the history is too long to read through that often. */
  pruneOnWaking(): void {
    const { profile, records } = this.#tables;
    if (Math.abs(Date.now() - profile.get().pruned_at) < HOUR) records.prune();
    else {
      this.#prune();
      profile.set("pruned_at", Date.now());
    }
  }

  #prune(): void {
    const { attempts, events, quotas, records } = this.#tables;
    const { limits } = activeDeployment();
    attempts.prune(limits);
    events.prune(limits);
    quotas.prune();
    records.prune();
  }

  /** Setting an alarm is billed as a row written, so it is only ever brought forward. */
  async wakeBy(time: number): Promise<void> {
    if (this.#alarmAt === undefined) this.#alarmAt = await this.#storage.getAlarm();
    if (this.#alarmAt !== null && this.#alarmAt <= time) return;
    this.#alarmAt = time;
    await this.#storage.setAlarm(time);
  }
}
