import { areApart, reverserOf, type Written } from "../../core/writes/reverses.ts";
import { HOUR, MINUTE } from "../../lib/time.ts";
import { type AttemptRow, type AttemptStatus, type Attempts, isWithin, statusOf, writtenOf } from "./attempts.ts";

/** How long after a write was given up as unknown the upstream may still be working on it. */
const LINGERS = MINUTE;

/** A moment in the ledger. This is a stored format. */
export interface Mark {
  /** The seq of the newest attempt. */
  newest: number;
  /** Those that might still have been applied after it. */
  open: number[];
}

/** Another write to the same record. `isApart` says that it set only other fields. */
export type Overlap = Written & { isApart: boolean };

function related(own: Written, others: Written[]): Overlap[] {
  return others.filter(reverserOf(own)).map((other) => ({ ...other, isApart: areApart(own, other) }));
}

/** Tells which writes overlapped in time, since what was read of a record beside another write to it may be stale. */
export class InFlight {
  readonly #attempts: Attempts;
  /** Read once, when first asked for, so that no write has to pay for an index of the open ones. */
  #open: Set<number> | undefined;
  readonly #undoing = new Set<number>();

  constructor(attempts: Attempts) {
    this.#attempts = attempts;
  }

  /** With `isUndo`, its record is closed to other writes until it ends. */
  began(seq: number, isUndo = false): void {
    this.#open?.add(seq);
    if (isUndo) this.#undoing.add(seq);
  }

  ended(seq: number, status: AttemptStatus): void {
    if (status !== "unknown") this.#open?.delete(seq);
    this.#undoing.delete(seq);
  }

  /** Whether an undo that is being sent could overwrite this write, since it was checked before the write came. */
  isBeingUndone({ tool, entry }: Pick<AttemptRow, "tool" | "entry">): boolean {
    return this.#among([...this.#undoing]).some((undo) => {
      if (statusOf(undo) !== "sending") this.#undoing.delete(undo.seq);
      return (
        this.#undoing.has(undo.seq) &&
        related(this.#attempts.written(undo), [writtenOf({ tool, entry })]).some(({ isApart }) => !isApart)
      );
    });
  }

  mark(): Mark {
    const lastHour = "seq > coalesce((SELECT seq FROM attempts WHERE at <= ? ORDER BY seq DESC LIMIT 1), 0)";
    const rows = this.#open
      ? this.#among([...this.#open])
      : this.#attempts.where(`${lastHour} AND status IN ('sending', 'unknown')`, Date.now() - HOUR);
    const open = rows.filter((row) => (row.status === "sending" || row.status === "unknown") && isWithin(LINGERS, row));
    this.#open = new Set(open.map(({ seq }) => seq));
    return { newest: this.#attempts.newestSeq(), open: [...this.#open] };
  }

  /**
   * The writes that ran at any time since `mark`, did not fail, and may have changed what the write `id` did. Its own
   * other tries and undos are left out.
   */
  overlapping(id: string, { newest, open }: Mark): Overlap[] {
    const own = this.#attempts.row(id);
    if (!own) return [];
    const others = [...this.#among(open), ...this.#attempts.where("seq > ?", newest)].filter((row) => {
      const isOwnTry = row.fingerprint === own.fingerprint && statusOf(row) === "unknown";
      return row.counted && row.seq !== own.seq && row.undoes !== own.seq && !isOwnTry;
    });
    if (others.length === 0) return [];
    return related(
      this.#attempts.written(own),
      others.map((row) => this.#attempts.written(row)),
    );
  }

  #among(seqs: number[]): AttemptRow[] {
    return seqs.length === 0 ? [] : this.#attempts.where("seq IN (SELECT value FROM json_each(?))", `[${seqs}]`);
  }
}
