import { clashesWith, type Written } from "../../core/writes/reverses.ts";
import { HOUR } from "../../lib/time.ts";
import { type AttemptRow, type Attempts, statusOf, writtenOf } from "./attempts.ts";

/** A moment in the ledger. This is a stored format. */
export interface Mark {
  /** The seq of the newest attempt. */
  newest: number;
  /** Those that were being sent. */
  sending: number[];
}

/** Tells which writes overlapped in time, since what was read of a record beside another write to it may be stale. */
export class InFlight {
  readonly #attempts: Attempts;
  /** Read once, when first asked for, so that no write has to pay for an index of the open ones. */
  #sending: Set<number> | undefined;
  readonly #undoing = new Set<number>();

  constructor(attempts: Attempts) {
    this.#attempts = attempts;
  }

  /** With `isUndo`, its record is closed to other writes until it ends. */
  began(seq: number, isUndo = false): void {
    this.#sending?.add(seq);
    if (isUndo) this.#undoing.add(seq);
  }

  ended(seq: number): void {
    this.#sending?.delete(seq);
    this.#undoing.delete(seq);
  }

  /** Whether an undo that is being sent could overwrite this write, since it was checked before the write came. */
  isBeingUndone({ tool, entry }: Pick<AttemptRow, "tool" | "entry">): boolean {
    return this.#among([...this.#undoing]).some((undo) => {
      if (statusOf(undo) !== "sending") this.#undoing.delete(undo.seq);
      return this.#undoing.has(undo.seq) && clashesWith(this.#attempts.written(undo))(writtenOf({ tool, entry }));
    });
  }

  mark(): Mark {
    const lastHour = "seq > coalesce((SELECT seq FROM attempts WHERE at <= ? ORDER BY seq DESC LIMIT 1), 0)";
    const rows = this.#sending
      ? this.#among([...this.#sending])
      : this.#attempts.where(`${lastHour} AND status = 'sending'`, Date.now() - HOUR);
    this.#sending = new Set(rows.filter((row) => statusOf(row) === "sending").map(({ seq }) => seq));
    return { newest: this.#attempts.newestSeq(), sending: [...this.#sending] };
  }

  /** The other writes that ran at any time since `mark`, did not fail, and may have changed what the write `id` did. */
  overlapping(id: string, { newest, sending }: Mark): Written[] {
    const own = this.#attempts.row(id);
    const others = [...this.#among(sending), ...this.#attempts.where("seq > ?", newest)].filter(
      ({ seq, counted }) => counted && seq !== own?.seq,
    );
    if (!own || others.length === 0) return [];
    return others.map((row) => this.#attempts.written(row)).filter(clashesWith(this.#attempts.written(own)));
  }

  #among(seqs: number[]): AttemptRow[] {
    return seqs.length === 0 ? [] : this.#attempts.where("seq IN (SELECT value FROM json_each(?))", `[${seqs}]`);
  }
}
