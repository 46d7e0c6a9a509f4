import { activeDeployment } from "../../core/active.ts";
import { DAY } from "../../lib/time.ts";
import { type Attempts, seqOf } from "./attempts.ts";
import type { Quotas } from "./quotas.ts";
import type { Records } from "./records.ts";

/** Prunes a tenant's tables as they grow, and sets the alarm that prunes them when they do not. */
export class Upkeep {
  readonly #storage: DurableObjectStorage;
  readonly #attempts: Attempts;
  readonly #quotas: Quotas;
  readonly #records: Records;
  #alarmAt: number | null | undefined;
  #pruneFrom = 0;

  constructor(storage: DurableObjectStorage, attempts: Attempts, quotas: Quotas, records: Records) {
    this.#storage = storage;
    this.#attempts = attempts;
    this.#quotas = quotas;
    this.#records = records;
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
      this.prune();
      // The guards may keep many more rows than that, and a write's share of the pruning must not grow with them.
      this.#pruneFrom = seq + Math.floor(this.#attempts.count() / 10);
    }
    await this.wakeBy(Date.now() + DAY);
  }

  prune(): void {
    this.#attempts.prune(activeDeployment().limits);
    this.#quotas.prune();
    this.#records.prune();
  }

  /** Setting an alarm is billed as a row written, so it is only ever brought forward. */
  async wakeBy(time: number): Promise<void> {
    if (this.#alarmAt === undefined) this.#alarmAt = await this.#storage.getAlarm();
    if (this.#alarmAt !== null && this.#alarmAt <= time) return;
    this.#alarmAt = time;
    await this.#storage.setAlarm(time);
  }
}
