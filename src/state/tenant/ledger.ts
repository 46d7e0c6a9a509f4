import type { Approver } from "../../core/actor.ts";
import { DAY } from "../../lib/time.ts";
import type { RecordKind } from "../record-kinds.ts";
import { type AttemptRow, type Attempts, idOf, isInDoubt, type Settling, seqOf, statusOf } from "./attempts.ts";
import { InFlight, type Mark } from "./in-flight.ts";
import type { Claim, OverQuota, Quotas } from "./quotas.ts";
import type { NewRecord, Records } from "./records.ts";
import { type Earlier, type Identity, Repeats, type Resumption } from "./repeats.ts";
import { Runners } from "./runners.ts";

/** More attempts than a tenant can make between two tries of one call. */
const RECENT = 5000;

export interface RecordRef {
  kind: RecordKind;
  id: string;
}

export interface Intent {
  /** Part of its id. By this, a retry finds the admission whose answer was lost. */
  nonce: string;
  isRetry?: boolean;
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
  /** For an undo that has read its record: the ledger just before that read. */
  readAt?: Mark;
  approvedBy?: Approver;
  /** It is an undo that this person asked for themselves. */
  undoFor?: "owner" | "operator";
  /** The names under which a freeze stops it. Absent when no freeze does. */
  freezableAs?: string[];
  /** This deployment's address, for the link in an alert about it. */
  origin?: string;
  /** For a script: the plan that has been agreed to, which moves from the script's record to its run's. */
  plan?: Pick<NewRecord, "meta" | "expiresAt">;
}

export type Admission =
  | { kind: "admitted"; id: string; round: number; reversal?: string; resends?: string; watched?: number[] }
  | { kind: "over_quota"; quota: OverQuota }
  | { kind: "confirmation_spent" }
  | { kind: "already_undone" }
  | { kind: "busy" }
  | Earlier;

export interface Settlement extends Settling {
  /** A record to store in the same transaction as the settlement. */
  record?: NewRecord;
  /** For a script: the round that ends, since a later request may have taken the run over, and whether it wrote at all. */
  script?: { round: number; hasWritten: boolean };
}

/**
 * Whether a settlement stores a record or gives shares back, and so needs a transaction. Dropping a run's log and
 * marking a first try as sent again go without one: writes with no await between them are committed together.
 */
export function hasSideEffects({ record, script, status }: Settlement): boolean {
  return record !== undefined || script !== undefined || changedNothing(status);
}

function changedNothing(status: Settlement["status"]): boolean {
  return status === "failed" || status === "refused";
}

/** The life of an intent: admitted before the send, settled after it. Every method is one synchronous step. */
export class Ledger {
  readonly inFlight: InFlight;
  readonly runners = new Runners();
  readonly #attempts: Attempts;
  readonly #quotas: Quotas;
  readonly #records: Records;

  constructor(attempts: Attempts, quotas: Quotas, records: Records) {
    this.#attempts = attempts;
    this.#quotas = quotas;
    this.#records = records;
    this.inFlight = new InFlight(attempts);
  }

  repeatsOf(identity: Identity): Repeats {
    return new Repeats(this.#attempts, this.#records, identity);
  }

  /** The admission that an earlier try of this very call made. */
  admitted({ nonce, entry }: Intent): Admission | undefined {
    const [row] = this.#attempts.where(
      "seq > ? AND nonce = ? AND entry = ?",
      this.#attempts.newestSeq() - RECENT,
      nonce,
      entry,
    );
    return row && { kind: "admitted", id: idOf(row), round: 0, resends: row.resends ?? undefined };
  }

  admit(intent: Intent): Admission {
    const { identity, resumes, claim } = intent;
    if (resumes) return this.#resume(intent, resumes);
    const undone = intent.undoes === undefined ? undefined : this.#attempts.row(intent.undoes);
    const repeats = identity && this.repeatsOf(identity);
    const earlier = repeats?.earlier();
    if (earlier) return earlier;
    if (intent.undoes !== undefined && !this.#mayUndo(undone, identity)) return { kind: "already_undone" };
    const { undoes, readAt } = intent;
    const isStale =
      undoes !== undefined && readAt && this.inFlight.overlapping(undoes, readAt).some(({ isApart }) => !isApart);
    if (isStale || (intent.counted && this.inFlight.isBeingUndone(intent))) return { kind: "busy" };
    const room = claim && this.#quotas.check(claim);
    if (room && "retryAfter" in room) return { kind: "over_quota", quota: room };
    if (!this.#spend(intent)) return { kind: "confirmation_spent" };
    const at = Date.now();
    const resends = repeats?.resends();
    const row = this.#attempts.insert({
      nonce: intent.nonce,
      at,
      tool: intent.tool,
      status: "sending",
      entry: intent.entry,
      fingerprint: identity?.fingerprint ?? null,
      idempotency_key: identity?.key ?? null,
      counted: Number(intent.counted),
      reserved: room ? this.#quotas.reserve(room, at) : null,
      deadline: at + intent.openForMs,
      undoes: undone?.seq ?? null,
      ...(intent.approvedBy && { approved_by: JSON.stringify(intent.approvedBy) }),
      ...(intent.undoFor && { is_owners_undo: 1 }),
      ...(repeats?.hasTwin && { is_twin: 1, resends: resends ?? null }),
    });
    this.inFlight.began(row.seq, readAt !== undefined);
    if (identity?.isScript) this.#beginScript(idOf(row), identity, intent.plan);
    if (undone) this.#attempts.update(undone.seq, { undone_by: row.seq });
    if (intent.counted && !intent.undoFor) this.#quotas.countWrite(at);
    return { kind: "admitted", id: idOf(row), round: 0, resends, watched: room?.watched };
  }

  /**
   * Records how an intent ended. One that is past its deadline can still settle, which replaces `unknown` with the
   * truth.
   */
  settle(id: string, { record, script, ...settlement }: Settlement): void {
    if (script && !this.isRunBy(id, script.round)) return;
    const row = this.#attempts.settle(id, settlement);
    if (!row) return;
    const { status } = settlement;
    this.inFlight.ended(seqOf(id), status);
    if (record) this.#records.put(record);
    // A run's log goes only now. Were it gone before the run had settled, a crash would let the run start over.
    if (!row.counted && status !== "input_required" && !isInDoubt(status)) this.#dropLog(id);
    // A script that wrote nothing is no action, and its result must not stand in for that of an identical one.
    if (script?.hasWritten === false && status !== "input_required")
      this.#attempts.update(seqOf(id), { fingerprint: null, idempotency_key: null });
    if (row.resends !== null && (status === "ok" || status === "pending" || status === "partial"))
      this.#attempts.update(seqOf(row.resends), { resent_by: seqOf(id) });
    if (!changedNothing(status)) return;
    // The write changed nothing, so its shares of the running limits are given back and its undo is dropped.
    const key = status === "refused" && { idempotency_key: null };
    this.#attempts.update(seqOf(id), { reversal: null, counted: 0, reserved: null, ...key });
    this.#quotas.release(row.reserved, row.at);
    if (row.counted && !row.is_owners_undo) this.#quotas.uncountWrite(row.at);
    // An undo that did not work leaves its action as any other try has left it.
    const undoes = this.#attempts.row(id)?.undoes;
    if (typeof undoes !== "number") return;
    const [other] = this.#attempts.where("seq > ?1 AND undoes = ?1 AND counted ORDER BY seq DESC LIMIT 1", undoes);
    this.#attempts.update(undoes, { undone_by: other?.seq ?? null });
  }

  /** Whether the request that was admitted in this round still has the run. */
  isRunBy(id: string, round: number): boolean {
    const row = this.#attempts.row(id);
    return row?.status === "sending" && row.round === round;
  }

  #beginScript(id: string, { fingerprint }: Identity, plan: Intent["plan"]): void {
    this.runners.heardFrom(id);
    this.#records.take("script", fingerprint);
    if (plan) this.#records.put({ kind: "run_plan", id, sealed: null, ...plan });
  }

  #dropLog(run: string): void {
    this.#records.take("run", run);
    this.#records.take("run_plan", run);
    this.#records.dropUnder("run_part", run);
  }

  /** Replaces `unknown` with what has since been found out, and says whether the write was still unknown. */
  resolve(id: string, settlement: Settlement & { status: "ok" | "failed" }): boolean {
    const row = this.#attempts.row(id);
    // An undo that was partly done can turn out to have been finished.
    const isOpenToIt = row?.undoes === null ? statusOf(row) === "unknown" : row && isInDoubt(statusOf(row));
    if (!row?.fingerprint || !isOpenToIt) return false;
    // A run that started afresh would send again the steps that succeeded, so it is left to go on from its log.
    const goesOn = settlement.status === "failed" && this.#records.get("run", id) !== undefined;
    const status = goesOn ? "partial" : settlement.status;
    this.#attempts.update(row.seq, { deadline: Date.now() });
    this.settle(id, { ...settlement, status, undelivered: status === "ok" });
    // The writes that came after it may have reversed it. And one that did not happen has not used its key up.
    const key = status === "failed" && { idempotency_key: null };
    this.#attempts.update(row.seq, { settled_after: row.settled_after ?? row.seq, ...key });
    return true;
  }

  /** The repeat window of a result that was kept for a retry starts when the retry gets it. */
  setDelivered(id: string, isDelivered: boolean): void {
    const row = this.#attempts.row(id);
    if (!row?.settled_at || Boolean(row.undelivered) !== isDelivered) return;
    const restart = isDelivered && { settled_at: Date.now(), settled_after: this.#attempts.newestSeq() };
    this.#attempts.update(row.seq, { undelivered: Number(!isDelivered), ...restart });
  }

  /** Takes up an intent that waits for input, or a run that stopped. Of several requests for one round, one gets it. */
  #resume(intent: Intent, { id, round, onPurpose, isAbandoned }: Resumption): Admission {
    const row = this.#attempts.row(id);
    const status = row && statusOf(row);
    const waits = status === "input_required" || status === "partial" || (status === "unknown" && onPurpose);
    if (!row || !(waits || (isAbandoned && ["sending", "unknown"].includes(row.status))) || row.round !== round)
      return { kind: "repeat", id };
    if (!this.#spend(intent)) return { kind: "confirmation_spent" };
    const now = Date.now();
    // The write that was in flight when the run was cut off is unknown from now on, unless it does settle after all.
    for (const step of row.status === "sending" && isAbandoned ? this.#attempts.stepsOf(id) : [])
      if (statusOf(step) === "sending") this.#attempts.update(step.seq, { deadline: now });
    this.#attempts.update(row.seq, {
      status: "sending",
      round: round + 1,
      deadline: now + intent.openForMs,
      settled_at: null,
      ...(intent.spend && intent.approvedBy && { approved_by: JSON.stringify(intent.approvedBy) }),
    });
    this.inFlight.began(row.seq);
    if (intent.identity?.isScript) this.#beginScript(id, intent.identity, intent.plan);
    const key = intent.identity?.key;
    if (key !== undefined && key !== row.idempotency_key)
      this.#records.put({ kind: "run_key", id: key, meta: JSON.stringify(id), sealed: null, expiresAt: now + DAY });
    const reversal = this.#attempts.sealed(row.seq, "reversal");
    return { kind: "admitted", id, round: round + 1, reversal, resends: row.resends ?? undefined };
  }

  #spend({ spend }: Intent): boolean {
    return !spend || this.#records.take(spend.kind, spend.id) !== undefined;
  }

  /** An undo that ended in doubt is tried again as any write is: with a new key. */
  #mayUndo(action: AttemptRow | undefined, identity?: Identity): boolean {
    if (!action || action.undone_by === null) return action !== undefined;
    const [undo] = this.#attempts.where("seq = ?", action.undone_by);
    return identity?.key !== undefined && undo !== undefined && isInDoubt(statusOf(undo));
  }
}
