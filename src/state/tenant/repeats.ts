import { activeDeployment } from "../../core/active.ts";
import type { OpenIntent } from "../../core/outcome.ts";
import { isAddition, reverserOf } from "../../core/writes/reverses.ts";
import { DAY } from "../../lib/time.ts";
import { type AttemptRow, type AttemptStatus, type Attempts, idOf, isAction, isWithin, statusOf } from "./attempts.ts";
import type { Records } from "./records.ts";
import type { Runners } from "./runners.ts";

/** What makes two writes the same write. */
export interface Identity {
  fingerprint: string;
  /** The hash of the write's tool and arguments. Rows stored by the first release have this as their fingerprint. */
  formerly?: string;
  /** The hash of its idempotency key. */
  key?: string;
  /** The caller chose the idempotency key, so a new key means that they want an identical write sent again. */
  onPurpose: boolean;
  /** An identical write that has no idempotency key is sent again, as for a tool marked `repeatable`. */
  repeatable: boolean;
  /** The write is a run, so an identical call carries on one that stopped part way. */
  resumable: boolean;
  /** The run is a script, whose replay is exact. So an identical call also carries on one that was cut off. */
  isScript?: boolean;
}

export type Fingerprints = Pick<Identity, "fingerprint" | "formerly">;

/**
 * An earlier write that stands in the way: its result applies, its key is taken, nobody knows how it ended, or only
 * part of it was done. `undecided` is a write that is still running, and that would reverse the identical one.
 */
export interface Earlier {
  kind: "repeat" | "key_taken" | "unresolved" | "partial" | "undecided" | "finished_in_doubt";
  id: string;
  /** A write of unknown outcome has since been sent again, and that try succeeded. */
  isResent?: boolean;
}

/** An intent to take up again. `onPurpose` says that the caller has given a key that it did not have before. */
export interface Resumption extends OpenIntent {
  onPurpose: boolean;
  /** It is a script that no request is working on. */
  isAbandoned?: boolean;
}

/** An identical write that happened, or may have. */
export interface SentBefore {
  id: string;
  at: number;
  status: AttemptStatus;
}

/** What the ledger knows of the writes that are identical to one. It is good only in the synchronous step that made it. */
export class Repeats {
  readonly #attempts: Attempts;
  readonly #records: Records;
  readonly #identity: Identity;
  /** Newest first. */
  readonly #twins: AttemptRow[];

  constructor(attempts: Attempts, records: Records, identity: Identity) {
    this.#attempts = attempts;
    this.#records = records;
    this.#identity = identity;
    this.#twins = attempts.twinsOf(identity);
  }

  get hasTwin(): boolean {
    return this.#twins.length > 0;
  }

  earlier(): Earlier | undefined {
    const { fingerprint, formerly, onPurpose, repeatable } = this.#identity;
    const keyed = this.#withKey();
    if (keyed) {
      const isSame = keyed.fingerprint === fingerprint || keyed.fingerprint === formerly;
      return { kind: isSame ? "repeat" : "key_taken", id: idOf(keyed) };
    }
    const inDoubt = this.#finishedInDoubt();
    if (inDoubt) return { kind: onPurpose ? "finished_in_doubt" : "repeat", id: idOf(inDoubt) };
    if (onPurpose) return undefined;
    const [unknown] = this.#recent("unknown");
    if (unknown) return { kind: "unresolved", id: idOf(unknown), isResent: this.#isResent(unknown) };
    const partial = this.#recent("partial").find((row) => !this.#isWhollyUndone(row));
    if (partial) return { kind: "partial", id: idOf(partial) };
    if (repeatable) return undefined;
    const [open] = this.#recent("sending", "input_required", "task");
    return open ? { kind: "repeat", id: idOf(open) } : this.#justSucceeded();
  }

  #isWhollyUndone(run: AttemptRow): boolean {
    return this.#identity.isScript === true && this.#attempts.describe(run).undo !== undefined;
  }

  /** A script that caught an unknown write invites a retry, which would send all of its other writes again. */
  #finishedInDoubt(): AttemptRow | undefined {
    const [run] = this.#identity.isScript ? this.#recent("ok") : [];
    return run && this.#attempts.writesOf(run).some((step) => statusOf(step) === "unknown" && !this.#isResent(step))
      ? run
      : undefined;
  }

  /**
   * The identical run that stopped part way, if this call carries one on. A new key does not start it over, since that
   * would send its steps twice. One whose own outcome is unknown goes on only with a new key, as any write would.
   */
  stoppedRun(runners: Runners): Resumption | undefined {
    if (!this.#identity.resumable) return undefined;
    const keyed = this.#withKey();
    const onPurpose = this.#identity.onPurpose && !keyed;
    const abandoned = this.#identity.isScript ? this.#twins.filter((row) => isLeftOpen(row, runners)) : [];
    for (const row of [...abandoned, ...(onPurpose ? this.#recent("partial", "unknown") : this.#recent("partial"))]) {
      const [id, isAbandoned] = [idOf(row), abandoned.includes(row)];
      if (this.#isUndone(row) || (keyed?.seq ?? row.seq) !== row.seq) continue;
      const log = this.#records.get("run", id);
      // A script that was cut off before its first write has no log yet.
      if (log || (isAbandoned && row.at > Date.now() - DAY))
        return { id, round: row.round, confirmedBy: log && JSON.parse(log.meta).confirmedBy, onPurpose, isAbandoned };
    }
    return undefined;
  }

  /** A replay would take a step that has been undone for one that is still in effect. */
  #isUndone(run: AttemptRow): boolean {
    const steps = this.#identity.isScript ? this.#attempts.writesOf(run) : [];
    return [run, ...steps].some(({ undone_by }) => undone_by !== null);
  }

  /** The first try of the write of unknown outcome that this one sends again, unless another try has succeeded since. */
  resends(): string | undefined {
    const [unknown] = this.#recent("unknown");
    if (!unknown || this.#isResent(unknown)) return undefined;
    // After pause, resume, the upstream would take a pause with the first one's key for a retry, and ignore it.
    return isAddition(this.#attempts.written(unknown)) || !this.#reversal(unknown)
      ? (unknown.resends ?? idOf(unknown))
      : undefined;
  }

  #isResent({ resends, resent_by }: AttemptRow): boolean {
    return Boolean(resends === null ? resent_by : this.#attempts.row(resends)?.resent_by);
  }

  #recent(...statuses: AttemptStatus[]): AttemptRow[] {
    return this.#twins.filter((row) => statuses.includes(statusOf(row)) && isWithin(DAY, row));
  }

  /** The attempt that has used this idempotency key in the last day. */
  #withKey(): AttemptRow | undefined {
    const { key, resumable } = this.#identity;
    if (key === undefined) return undefined;
    const condition = "idempotency_key = ? AND coalesce(settled_at, deadline) > ? ORDER BY seq DESC LIMIT 1";
    const [row] = this.#attempts.where(condition, key, Date.now() - DAY);
    const resumed = !row && resumable ? this.#records.get("run_key", key) : undefined;
    return resumed ? this.#attempts.row(JSON.parse(resumed.meta)) : row;
  }

  /**
   * The identical write that succeeded within the repeat window, or whose result is still to be delivered, unless a
   * later write may have reversed it. The exception lets pause, resume, pause be three writes.
   */
  #justSucceeded(): Earlier | undefined {
    const { repeatWindowMs } = activeDeployment().limits;
    const twin = this.#twins.find(
      (row) =>
        (row.status === "ok" || row.status === "pending") &&
        isWithin(row.undelivered ? Math.max(DAY, repeatWindowMs) : repeatWindowMs, row),
    );
    if (!twin) return undefined;
    const reversal = this.#reversal(twin);
    if (!reversal) return { kind: "repeat", id: idOf(twin) };
    return statusOf(reversal) === "sending" ? { kind: "undecided", id: idOf(reversal) } : undefined;
  }

  /** A later write that may have reversed this one. One that is still running is given only if there is no other. */
  #reversal(twin: AttemptRow): AttemptRow | undefined {
    const reverses = this.#reverserOf(twin);
    let running: AttemptRow | undefined;
    // A write that failed is no longer counted, and one that waits for input has done nothing yet.
    const since = "seq > ? AND counted AND status != 'input_required' AND +fingerprint != ?";
    for (const row of this.#attempts.each(since, twin.settled_after ?? twin.seq, twin.fingerprint)) {
      if (!reverses(row)) continue;
      if (statusOf(row) !== "sending") return row;
      running = row;
    }
    return running;
  }

  #reverserOf(twin: AttemptRow): (later: AttemptRow) => boolean {
    // A run is reversed by whatever reverses one of its steps.
    const during = "seq > ? AND seq <= ? AND counted AND entry ->> 'via' IN ('step', 'script')";
    const steps = this.#identity.resumable ? this.#attempts.where(during, twin.seq, twin.settled_after) : [];
    const parts = steps.length > 0 ? steps : [twin];
    const tests = parts.map((row) => reverserOf(this.#attempts.written(row), !twin.undelivered));
    return (later) => {
      if ([twin, ...steps].some(({ seq }) => seq === later.undoes)) return true;
      const written = this.#attempts.written(later);
      return tests.some((mayReverse) => mayReverse(written));
    };
  }
}

/** A script's own outcome is unknown only through one of its steps, which a replay does not send again unasked. */
function isLeftOpen(row: AttemptRow, runners: Runners): boolean {
  const isLeft =
    row.status === "sending" ? !runners.isAlive(idOf(row)) : ["input_required", "unknown"].includes(row.status);
  return isLeft && isWithin(DAY, row);
}

export function sentBefore(twins: AttemptRow[]): SentBefore | undefined {
  const row = twins.find(isAction);
  return row && { id: idOf(row), at: row.at, status: statusOf(row) };
}
