import type { OpenIntent } from "../../core/outcome.ts";
import { DAY, SECOND } from "../../lib/time.ts";
import type { RecordKind } from "../record-kinds.ts";
import { type AttemptRow, type Attempts, idOf, type Settling, seqOf, statusOf } from "./attempts.ts";
import type { Claim, OverQuota, Quotas } from "./quotas.ts";
import type { NewRecord, Records } from "./records.ts";

const REPEAT_WINDOW = 30 * SECOND;
const RECENT = "coalesce(settled_at, deadline) > ?";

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
}

/** An earlier write that stands in the way: its result applies, its key is taken, or nobody knows how it ended. */
export interface Earlier {
  kind: "repeat" | "key_taken" | "unresolved";
  id: string;
}

/** An intent to take up again. `onPurpose` says that the caller has given a key that it did not have before. */
export interface Resumption extends OpenIntent {
  onPurpose: boolean;
}

export interface RecordRef {
  kind: RecordKind;
  id: string;
}

export interface Intent {
  /** Absent for a call that is not a write, whose attempt is then never an action. */
  identity?: Identity;
  tool: string;
  entry: string;
  /** How long it may stay unsettled before it counts as unknown. */
  openForMs: number;
  /** Whether it counts as one of the hour's writes. A run's steps count, and the run itself does not. */
  counted: boolean;
  resumes?: Resumption;
  claim?: Claim;
  /** The confirmation or approval to spend. */
  spend?: RecordRef;
  undoes?: string;
}

export type Admission =
  | { kind: "admitted"; id: string; round: number; reversal?: string }
  | { kind: "over_quota"; quota: OverQuota }
  | { kind: "confirmation_spent" }
  | { kind: "already_undone" }
  | Earlier;

export interface Settlement extends Settling {
  /** A record to store in the same transaction as the settlement. */
  record?: NewRecord;
}

/** Whether a settlement changes anything beside its own attempt's row, and so needs a transaction. */
export function hasSideEffects({ record, status }: Settlement): boolean {
  return record !== undefined || changedNothing(status);
}

function changedNothing(status: Settlement["status"]): boolean {
  return status === "failed" || status === "refused";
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

  earlier(identity: Identity): Earlier | undefined {
    const { fingerprint, formerly, onPurpose, repeatable } = identity;
    const keyed = this.#withKey(identity);
    if (keyed) {
      const isSame = keyed.fingerprint === fingerprint || keyed.fingerprint === formerly;
      return { kind: isSame ? "repeat" : "key_taken", id: idOf(keyed) };
    }
    if (onPurpose || !this.#attempts.hasEither(fingerprint, formerly ?? fingerprint)) return undefined;
    const stored = formerly === undefined ? [fingerprint] : [fingerprint, formerly];
    const unsettled = stored.flatMap((each) => this.#unsettled(each));
    const doubtful = unsettled.find((row) => statusOf(row) === "unknown" || row.status === "partial");
    if (doubtful) return { kind: "unresolved", id: idOf(doubtful) };
    if (repeatable) return undefined;
    const twin = unsettled[0] ?? stored.map((each) => this.#justSucceeded(each)).find(Boolean);
    return twin && { kind: "repeat", id: idOf(twin) };
  }

  /**
   * The identical run that stopped part way, if this call carries one on. A new key does not start it over, since that
   * would send its steps twice. One whose own outcome is unknown goes on only with a new key, as any write would.
   */
  stoppedRun(identity: Identity): Resumption | undefined {
    if (!identity.resumable) return undefined;
    const keyed = this.#withKey(identity);
    const onPurpose = identity.onPurpose && !keyed;
    for (const row of this.#unsettled(identity.fingerprint)) {
      const status = statusOf(row);
      const mayGoOn = status === "partial" || (status === "unknown" && onPurpose);
      const log = mayGoOn && row.undone_by === null && this.#records.get("run", idOf(row));
      if (log && (keyed?.seq ?? row.seq) === row.seq)
        return { id: idOf(row), round: row.round, confirmedBy: JSON.parse(log.meta).confirmedBy, onPurpose };
    }
    return undefined;
  }

  admit(intent: Intent): Admission {
    const { identity, resumes, claim } = intent;
    if (resumes) return this.#resume(intent, resumes);
    const undone = intent.undoes === undefined ? undefined : this.#attempts.row(intent.undoes);
    const earlier = identity && this.earlier(identity);
    if (earlier) return earlier;
    if (intent.undoes !== undefined && !this.#mayUndo(undone, identity)) return { kind: "already_undone" };
    const room = claim && this.#quotas.check(claim);
    if (room && "rule" in room) return { kind: "over_quota", quota: room };
    if (!this.#spend(intent)) return { kind: "confirmation_spent" };
    const at = Date.now();
    const row = this.#attempts.insert({
      at,
      tool: intent.tool,
      status: "sending",
      entry: intent.entry,
      fingerprint: identity?.fingerprint ?? null,
      idempotency_key: identity?.key ?? null,
      counted: Number(intent.counted),
      reserved: room ? this.#quotas.reserve(room) : null,
      deadline: at + intent.openForMs,
      undoes: undone?.seq ?? null,
    });
    if (undone) this.#attempts.update(undone.seq, { undone_by: row.seq });
    if (intent.counted) this.#quotas.countWrite(at);
    return { kind: "admitted", id: idOf(row), round: 0 };
  }

  /**
   * Records how an intent ended. One that is past its deadline can still settle, which replaces `unknown` with the
   * truth.
   */
  settle(id: string, { record, ...settlement }: Settlement): void {
    const row = this.#attempts.settle(id, settlement);
    if (!row) return;
    if (record) this.#records.put(record);
    const { status } = settlement;
    if (!changedNothing(status)) return;
    // The write changed nothing, so its shares of the running limits are given back and its undo is dropped.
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

  /** Takes up an intent that waits for input, or a run that stopped. Of several requests for one round, one gets it. */
  #resume(intent: Intent, { id, round, onPurpose }: Resumption): Admission {
    const row = this.#attempts.row(id);
    const status = row && statusOf(row);
    const waits = status === "input_required" || status === "partial" || (status === "unknown" && onPurpose);
    if (!row || !waits || row.round !== round) return { kind: "repeat", id };
    if (!this.#spend(intent)) return { kind: "confirmation_spent" };
    const now = Date.now();
    this.#attempts.update(row.seq, {
      status: "sending",
      round: round + 1,
      deadline: now + intent.openForMs,
      settled_at: null,
    });
    const key = intent.identity?.key;
    if (key !== undefined && key !== row.idempotency_key)
      this.#records.put({ kind: "run_key", id: key, meta: JSON.stringify(id), sealed: null, expiresAt: now + DAY });
    return { kind: "admitted", id, round: round + 1, reversal: row.reversal ?? undefined };
  }

  #spend({ spend }: Intent): boolean {
    return !spend || this.#records.take(spend.kind, spend.id) !== undefined;
  }

  /** The attempt that has used this idempotency key in the last day. */
  #withKey({ key, resumable }: Identity): AttemptRow | undefined {
    if (key === undefined) return undefined;
    const [row] = this.#attempts.where(
      `idempotency_key = ? AND ${RECENT} ORDER BY seq DESC LIMIT 1`,
      key,
      Date.now() - DAY,
    );
    const resumed = !row && resumable ? this.#records.get("run_key", key) : undefined;
    return resumed ? this.#attempts.row(JSON.parse(resumed.meta)) : row;
  }

  /** The last day's attempts at a write that are still open, or that ended without a plain yes or no. */
  #unsettled(fingerprint: string): AttemptRow[] {
    const condition = `fingerprint = ? AND ${RECENT} AND (status IN ('unknown', 'partial') OR deadline IS NOT NULL)`;
    return this.#attempts.where(condition, fingerprint, Date.now() - DAY);
  }

  /** An undo of unknown outcome is tried again as any write is: with a new key. */
  #mayUndo(action: AttemptRow | undefined, identity?: Identity): boolean {
    if (!action || action.undone_by === null) return action !== undefined;
    const [undo] = this.#attempts.where("seq = ?", action.undone_by);
    return identity?.key !== undefined && undo !== undefined && statusOf(undo) === "unknown";
  }

  /**
   * The identical write that succeeded within the repeat window, unless another write was sent after it. The exception
   * lets pause, resume, pause be three writes.
   */
  #justSucceeded(fingerprint: string): AttemptRow | undefined {
    const [twin] = this.#attempts.where(
      "fingerprint = ? AND status IN ('ok', 'pending') ORDER BY seq DESC LIMIT 1",
      fingerprint,
    );
    if (!twin || (twin.settled_at ?? 0) <= Date.now() - REPEAT_WINDOW) return undefined;
    const since = this.#attempts.where(
      "seq > ? AND +fingerprint != ? AND (counted OR status = 'failed') LIMIT 1",
      twin.settled_after,
      fingerprint,
    );
    return since.length === 0 ? twin : undefined;
  }
}
