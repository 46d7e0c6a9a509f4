import { DAY, SECOND } from "../../lib/time.ts";
import { type AttemptRow, type Attempts, type Ending, idOf, seqOf, statusOf } from "./attempts.ts";
import type { Claim, OverQuota, Quotas } from "./quotas.ts";
import type { NewRecord, Records } from "./records.ts";

const REPEAT_WINDOW = 30 * SECOND;

/** What makes two writes the same write. */
export interface Identity {
  fingerprint: string;
  /** The hash of the caller's `_idempotency_key`. */
  key?: string;
  /** Without a key, an identical write is still a new one. */
  repeatable: boolean;
}

/** An earlier write that stands in the way: its result applies, its key is taken, or nobody knows how it ended. */
export interface Earlier {
  kind: "repeat" | "key_taken" | "unresolved";
  id: string;
}

export interface RecordRef {
  kind: string;
  id: string;
}

export interface Intent extends Identity {
  tool: string;
  entry: string;
  /** How long it may stay unsettled before it counts as unknown. */
  openForMs: number;
  claim: Claim;
  /** Whether it counts as one of the hour's writes. A code tool's steps count, and the tool itself does not. */
  counted: boolean;
  /** The confirmation or approval to spend. */
  spend?: RecordRef;
  undoes?: string;
}

export type Admission =
  | { kind: "admitted"; id: string }
  | { kind: "over_quota"; quota: OverQuota }
  | { kind: "confirmation_spent" }
  | { kind: "already_undone" }
  | Earlier;

export interface Settlement extends Ending {
  /** Stored in the same transaction. */
  record?: NewRecord;
}

/** The life of an intent: admitted before the send, settled after it. Every method is one synchronous step. */
export class Ledger {
  readonly #attempts: Attempts;
  readonly #quotas: Quotas;
  readonly #records: Records;

  constructor(attempts: Attempts, quotas: Quotas, records: Records) {
    this.#attempts = attempts;
    this.#quotas = quotas;
    this.#records = records;
  }

  earlier({ fingerprint, key, repeatable }: Identity): Earlier | undefined {
    const recent = "coalesce(settled_at, deadline) > ?";
    const dayAgo = Date.now() - DAY;
    if (key !== undefined) {
      const [first] = this.#attempts.where(`idempotency_key = ? AND ${recent} ORDER BY seq DESC LIMIT 1`, key, dayAgo);
      return first && { kind: first.fingerprint === fingerprint ? "repeat" : "key_taken", id: idOf(first) };
    }
    if (!this.#attempts.hasFingerprint(fingerprint)) return undefined;
    const unsettled = this.#attempts.where(
      `fingerprint = ? AND ${recent} AND (status = 'unknown' OR deadline IS NOT NULL)`,
      fingerprint,
      dayAgo,
    );
    const unknown = unsettled.find((row) => statusOf(row) === "unknown");
    if (unknown) return { kind: "unresolved", id: idOf(unknown) };
    if (repeatable) return undefined;
    const twin = unsettled[0] ?? this.#justSucceeded(fingerprint);
    return twin && { kind: "repeat", id: idOf(twin) };
  }

  admit(intent: Intent): Admission {
    const undone = intent.undoes === undefined ? undefined : this.#attempts.row(intent.undoes);
    const earlier = this.earlier(intent);
    if (earlier) return earlier;
    if (intent.undoes !== undefined && !this.#mayUndo(undone, intent)) return { kind: "already_undone" };
    const quota = this.#quotas.exceeded(intent.claim);
    if (quota) return { kind: "over_quota", quota };
    if (intent.spend && !this.#records.take(intent.spend.kind, intent.spend.id)) return { kind: "confirmation_spent" };
    const at = Date.now();
    const row = this.#attempts.insert({
      at,
      tool: intent.tool,
      status: "sending",
      entry: intent.entry,
      fingerprint: intent.fingerprint,
      idempotency_key: intent.key ?? null,
      counted: Number(intent.counted),
      reserved: this.#quotas.reserve(intent.claim),
      deadline: at + intent.openForMs,
      undoes: undone?.seq ?? null,
    });
    if (undone) this.#attempts.update(undone.seq, { undone_by: row.seq });
    if (intent.counted) this.#quotas.countWrite(at);
    return { kind: "admitted", id: idOf(row) };
  }

  /** Starts the next round of an intent that waits for input. Of several who answer one round, one gets `true`. */
  resume(id: string, round: number, openForMs: number): boolean {
    const row = this.#attempts.row(id);
    if (!row || statusOf(row) !== "input_required" || row.round !== round) return false;
    this.#attempts.update(row.seq, { status: "sending", round: round + 1, deadline: Date.now() + openForMs });
    return true;
  }

  /** An intent that has passed its deadline can still settle: late news is better than none. */
  settle(id: string, { record, ...settlement }: Settlement): void {
    const row = this.#attempts.settle(id, settlement);
    if (!row) return;
    if (record) this.#records.put(record);
    const { status } = settlement;
    if (status !== "failed" && status !== "refused") return;
    // It changed nothing, so it gives back all that it held.
    const key = status === "refused" && { idempotency_key: null };
    this.#attempts.update(seqOf(id), { reversal: null, counted: 0, reserved: null, ...key });
    this.#quotas.release(row.reserved);
    if (row.counted) this.#quotas.uncountWrite(row.at);
    this.disownUndo(id);
  }

  /** Lets an action be undone again, because this attempt at it did not work. */
  disownUndo(id: string): void {
    const undoes = this.#attempts.row(id)?.undoes;
    if (typeof undoes === "number") this.#attempts.update(undoes, { undone_by: null });
  }

  /** An undo of unknown outcome is tried again as any write is: with a new key. */
  #mayUndo(action: AttemptRow | undefined, { key }: Identity): boolean {
    if (!action || action.undone_by === null) return action !== undefined;
    const [undo] = this.#attempts.where("seq = ?", action.undone_by);
    return key !== undefined && undo !== undefined && statusOf(undo) === "unknown";
  }

  /** After pause, resume, a second pause is a new write: something else was admitted since the first one settled. */
  #justSucceeded(fingerprint: string): AttemptRow | undefined {
    const [twin] = this.#attempts.where(
      "fingerprint = ? AND status IN ('ok', 'pending') ORDER BY seq DESC LIMIT 1",
      fingerprint,
    );
    if (!twin || (twin.settled_at ?? 0) <= Date.now() - REPEAT_WINDOW) return undefined;
    const since = this.#attempts.where("seq > ? AND +fingerprint != ? LIMIT 1", twin.settled_after, fingerprint);
    return since.length === 0 ? twin : undefined;
  }
}
