import type { Limits } from "../../core/config/limits.ts";
import { randomHex } from "../../lib/crypto.ts";
import { DAY, HOUR, MINUTE } from "../../lib/time.ts";

/** `sending`, `input_required` and `task` are open: the intent has not settled. */
export type AttemptStatus =
  "sending" | "input_required" | "task" | "ok" | "pending" | "partial" | "failed" | "unknown" | "refused";

/** A row of `attempts`. The migration describes the columns. */
export type AttemptRow = {
  seq: number;
  nonce: string;
  at: number;
  tool: string;
  status: AttemptStatus;
  entry: string;
  fingerprint: string | null;
  idempotency_key: string | null;
  counted: number;
  reserved: string | null;
  round: number;
  deadline: number | null;
  settled_at: number | null;
  settled_after: number | null;
  result: string | null;
  reversal: string | null;
  undoes: number | null;
  undone_by: number | null;
};

export interface Attempt {
  id: string;
  at: number;
  tool: string;
  status: AttemptStatus;
  /** It changed something, or may have. */
  isAction: boolean;
  entry: string;
  reversal?: string;
  undoes?: string;
  undoneBy?: string;
}

export interface AttemptQuery {
  /** Lists refusals, failures and repeats as well as actions. */
  all?: boolean;
  /** Lists only the attempts that are older than the one with this id. */
  before?: string;
  since?: number;
  tool?: string;
  status?: AttemptStatus;
  limit: number;
}

export interface Settling {
  status: Exclude<AttemptStatus, "sending">;
  /** Replaces the history's entry. */
  entry?: string;
  result: string;
  /** Replaces the sealed undo that an earlier request of the intent stored. `null` removes it. */
  reversal?: string | null;
  /** How long the intent stays open, when the status is one that does not settle it. */
  openForMs?: number;
}

export type DayCount = { day: number; writes: number; refusals: number };

const MAY_HAVE_CHANGED: AttemptStatus[] = ["sending", "ok", "pending", "partial", "unknown"];

// These take the time as ?1. An open intent past its deadline is unknown without anyone having to write that down.
const STATUS = "CASE WHEN deadline <= ?1 THEN 'unknown' ELSE status END";
const IS_ACTION = `(fingerprint IS NOT NULL AND ${STATUS} IN (${MAY_HAVE_CHANGED.map((status) => `'${status}'`)}))`;
const LARGE_RESULT = 4000;

export function idOf({ seq, nonce }: Pick<AttemptRow, "seq" | "nonce">): string {
  return `act_${seq}_${nonce}`;
}

export function statusOf({ status, deadline }: AttemptRow): AttemptStatus {
  return deadline !== null && deadline <= Date.now() ? "unknown" : status;
}

export function seqOf(id: string): number {
  return Number(/^act_(\d{1,15})_/.exec(id)?.[1] ?? 0);
}

/** The table behind both the history and the ledger. */
export class Attempts {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  insert(row: Pick<AttemptRow, "tool" | "status" | "entry"> & Partial<AttemptRow>): Pick<AttemptRow, "seq" | "nonce"> {
    const values = { nonce: randomHex(4), at: Date.now(), ...row };
    const columns = Object.keys(values);
    const query = `INSERT INTO attempts (${columns}) VALUES (${columns.map(() => "?")}) RETURNING seq`;
    return { seq: this.#sql.exec<{ seq: number }>(query, ...Object.values(values)).one().seq, nonce: values.nonce };
  }

  update(seq: number, changes: Partial<AttemptRow>): void {
    const assignments = Object.keys(changes).map((column) => `${column} = ?`);
    this.#sql.exec(`UPDATE attempts SET ${assignments} WHERE seq = ?`, ...Object.values(changes), seq);
  }

  /** Stores an intent's new status. Returns its shares of the running limits, or `undefined` when it is not open. */
  settle(
    id: string,
    { status, entry, result, reversal, openForMs }: Settling,
  ): Pick<AttemptRow, "at" | "counted" | "reserved"> | undefined {
    const times =
      openForMs === undefined
        ? "deadline = NULL, settled_at = ?, settled_after = (SELECT max(seq) FROM attempts)"
        : "deadline = ?";
    const query = `UPDATE attempts SET status = ?, result = ?, entry = coalesce(?, entry), reversal = iif(?, ?, reversal),
      ${times} WHERE seq = ? AND nonce = ? AND deadline IS NOT NULL RETURNING at, counted, reserved`;
    const values = [
      status,
      result,
      entry ?? null,
      Number(reversal !== undefined),
      reversal ?? null,
      Date.now() + (openForMs ?? 0),
    ];
    return this.#sql.exec<AttemptRow>(query, ...values, seqOf(id), id.slice(id.lastIndexOf("_") + 1)).toArray()[0];
  }

  row(id: string): AttemptRow | undefined {
    const [row] = this.where("seq = ?", seqOf(id));
    return row && idOf(row) === id ? row : undefined;
  }

  where(condition: string, ...values: SqlStorageValue[]): AttemptRow[] {
    return this.#sql.exec<AttemptRow>(`SELECT * FROM attempts WHERE ${condition}`, ...values).toArray();
  }

  /** A quick test that reads the index alone. Most writes are new, and so need no further query. */
  hasEither(fingerprint: string, other: string): boolean {
    // With `IN`, SQLite would build a temporary table for each call.
    const match = "SELECT 1 FROM attempts WHERE fingerprint = ?";
    return !this.#sql.exec(`${match} UNION ALL ${match} LIMIT 1`, fingerprint, other).raw().next().done;
  }

  newestSeq(): number {
    return this.#sql.exec<{ seq: number | null }>("SELECT max(seq) AS seq FROM attempts").one().seq ?? 0;
  }

  get(id: string): Attempt | undefined {
    const row = this.row(id);
    return row && this.#describe(row);
  }

  /** Newest first. */
  list({ all, before, since = 0, tool, status, limit }: AttemptQuery): Attempt[] {
    const condition = `seq < ?2 AND at >= ?3 AND (?4 OR ${IS_ACTION}) AND (?5 IS NULL OR tool = ?5)
      AND (?6 IS NULL OR ${STATUS} = ?6) ORDER BY seq DESC LIMIT ?7`;
    const below = before === undefined ? Number.MAX_SAFE_INTEGER : seqOf(before);
    const rows = this.where(condition, Date.now(), below, since, all ? 1 : 0, tool ?? null, status ?? null, limit);
    return rows.map((row) => this.#describe(row));
  }

  countByDay(since: number): DayCount[] {
    const query = `SELECT CAST(at / ${DAY} AS INTEGER) AS day, sum(${IS_ACTION}) AS writes,
      sum(status = 'refused') AS refusals FROM attempts WHERE at >= ?2 GROUP BY day ORDER BY day`;
    return this.#sql.exec<DayCount>(query, Date.now(), since).toArray();
  }

  /** Actions and other attempts are capped apart, so that a flood of refusals cannot push an action out. */
  prune({ historyDays, historyEntries }: Limits): void {
    const now = Date.now();
    const guardsNeed = `(fingerprint IS NOT NULL AND (at > ?1 - ${HOUR} OR coalesce(deadline, 0) > ?1
      OR (coalesce(settled_at, deadline) > ?1 - ${DAY} AND (idempotency_key IS NOT NULL OR ${STATUS} IN ('unknown', 'partial')))))`;
    for (const kind of [IS_ACTION, `NOT ${IS_ACTION}`]) {
      const overflow = `SELECT seq FROM attempts WHERE ${kind} ORDER BY seq DESC LIMIT 1 OFFSET ?2`;
      const expired = `(at < ?3 OR seq <= coalesce((${overflow}), 0))`;
      const query = `DELETE FROM attempts WHERE ${kind} AND ${expired} AND NOT ${guardsNeed}`;
      this.#sql.exec(query, now, historyEntries, now - historyDays * DAY);
    }
    // A result is kept only for repeats. A small one costs less to keep for a day than to rewrite at once.
    this.#sql.exec(
      `UPDATE attempts SET result = NULL WHERE result IS NOT NULL AND deadline IS NULL AND (settled_at < ?1 - ${DAY}
        OR (idempotency_key IS NULL AND settled_at < ?1 - ${5 * MINUTE} AND length(result) > ${LARGE_RESULT}))`,
      now,
    );
  }

  #describe(row: AttemptRow): Attempt {
    const status = statusOf(row);
    return {
      id: idOf(row),
      at: row.at,
      tool: row.tool,
      status,
      isAction: row.fingerprint !== null && MAY_HAVE_CHANGED.includes(status),
      entry: row.entry,
      reversal: row.reversal ?? undefined,
      undoes: this.#idAt(row.undoes),
      undoneBy: this.#idAt(row.undone_by),
    };
  }

  #idAt(seq: number | null): string | undefined {
    if (seq === null) return undefined;
    const [row] = this.where("seq = ?", seq);
    return idOf(row ?? { seq, nonce: "expired" });
  }
}
