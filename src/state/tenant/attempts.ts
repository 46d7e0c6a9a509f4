import type { Approver } from "../../core/actor.ts";
import type { Limits } from "../../core/config/limits.ts";
import { RUN_TOOL } from "../../core/own-names.ts";
import type { Written } from "../../core/writes/reverses.ts";
import { randomHex } from "../../lib/crypto.ts";
import { parseJson } from "../../lib/json.ts";
import { DAY, HOUR, MINUTE } from "../../lib/time.ts";
import type { Status } from "../filters.ts";

/** `sending`, `input_required` and `task` are open: the intent has not settled. */
export type AttemptStatus =
  "sending" | "input_required" | "task" | "ok" | "pending" | "partial" | "failed" | "unknown" | "refused";

/** A row of `attempts`, without its two sealed columns, which can be large. The migrations describe the columns. */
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
  has_reversal: number;
  undoes: number | null;
  undone_by: number | null;
  is_twin: number;
  undelivered: number;
  resends: string | null;
  resent_by: number | null;
  approved_by: string | null;
  is_owners_undo: number;
};

type Sealed = { result: string | null; reversal: string | null };

type Columns = Omit<AttemptRow, "has_reversal"> & Sealed;

export interface Attempt {
  id: string;
  at: number;
  tool: string;
  status: AttemptStatus;
  /** It changed something, or may have. */
  isAction: boolean;
  entry: string;
  approvedBy?: Approver;
  hasReversal: boolean;
  undoes?: string;
  /** The undo that was sent for it, unless that failed. One that is no longer kept counts as `ok`. */
  undo?: { id: string; status: AttemptStatus };
  /** For a script: how many writes it made, and how many of those are undone. */
  steps?: { writes: number; undone: number };
}

/** What a tenant has tried lately, for the operator's list. */
export type Recent = { writes: number; refusals: number; lastAt: number | null };

export interface Settling {
  status: Exclude<AttemptStatus, "sending">;
  /** Replaces the history's entry. */
  entry?: string;
  result: string;
  /** Replaces the sealed undo that an earlier request of the intent stored. `null` removes it. */
  reversal?: string | null;
  /** How long the intent stays open, when the status is one that does not settle it. */
  openForMs?: number;
  /** The client may not get this result. */
  undelivered?: boolean;
}

/** `by` is an actor, as JSON. */
type KeyCount = { by: string; hour: number; day: number; lastAt: number };

export type DayCount = { day: number; writes: number; refusals: number };

const MAY_HAVE_CHANGED: AttemptStatus[] = ["sending", "ok", "pending", "partial", "unknown"];

// These take the time as ?1. An open intent past its deadline is unknown without anyone having to write that down.
const STATUS = "CASE WHEN deadline <= ?1 THEN 'unknown' ELSE status END";
const IS_ACTION = `(fingerprint IS NOT NULL AND ${STATUS} IN (${MAY_HAVE_CHANGED.map((status) => `'${status}'`)}))`;
const LARGE_RESULT = 4000;
const LARGE_ANSWER = 2_000_000;
const COLUMNS = `seq, nonce, at, tool, status, entry, fingerprint, idempotency_key, counted, reserved, round, deadline,
  settled_at, settled_after, typeof(reversal) = 'text' AS has_reversal, undoes, undone_by, is_twin, undelivered, resends,
  resent_by, approved_by, is_owners_undo`;
const TWINS = "SELECT seq FROM attempts INDEXED BY attempts_twins WHERE is_twin AND fingerprint = ?1";
/** The first row with a fingerprint, the last to end in each way that matters, and the open ones newer than ?2. */
const TELLING_TWINS = `seq IN (SELECT min(seq) FROM attempts INDEXED BY attempts_by_fingerprint WHERE fingerprint = ?1
  UNION ALL SELECT (${TWINS} AND status = value ORDER BY coalesce(settled_at, deadline) DESC, seq DESC LIMIT 1)
    FROM json_each('["ok", "pending", "partial", "unknown"]')
  UNION ALL ${TWINS} AND status IN ('sending', 'input_required', 'task') AND coalesce(settled_at, deadline) > ?2)`;

export function idOf({ seq, nonce }: Pick<AttemptRow, "seq" | "nonce">): string {
  return `act_${seq}_${nonce}`;
}

export function statusOf({ status, deadline }: AttemptRow): AttemptStatus {
  return deadline !== null && deadline <= Date.now() ? "unknown" : status;
}

/** An intent that waits is pending, and nobody knows yet what has come of one that is being sent. */
export function shownStatus(status: AttemptStatus): Status {
  if (status === "input_required" || status === "task") return "pending";
  return status === "sending" ? "unknown" : status;
}

export function isAction(row: AttemptRow): boolean {
  return row.fingerprint !== null && MAY_HAVE_CHANGED.includes(statusOf(row));
}

export function isInDoubt(status: AttemptStatus | undefined): boolean {
  return status === "unknown" || status === "partial";
}

/** Whether it ended less than `ms` ago, or has not ended. */
export function isWithin(ms: number, { settled_at, deadline }: AttemptRow): boolean {
  return (settled_at ?? deadline ?? 0) > Date.now() - ms;
}

export function writtenOf({ tool, entry }: Pick<AttemptRow, "tool" | "entry">): Written {
  return { ...(parseJson(entry) as unknown as Written), tool };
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

  insert(row: Pick<AttemptRow, "tool" | "status" | "entry"> & Partial<Columns>): Pick<AttemptRow, "seq" | "nonce"> {
    const values = { at: Date.now(), ...row, nonce: row.nonce ?? randomHex(4) };
    const columns = Object.keys(values);
    const query = `INSERT INTO attempts (${columns}) VALUES (${columns.map(() => "?")}) RETURNING seq`;
    return { seq: this.#sql.exec<{ seq: number }>(query, ...Object.values(values)).one().seq, nonce: values.nonce };
  }

  update(seq: number, changes: Partial<Columns>): void {
    const assignments = Object.keys(changes).map((column) => `${column} = ?`);
    this.#sql.exec(`UPDATE attempts SET ${assignments} WHERE seq = ?`, ...Object.values(changes), seq);
  }

  /** Stores an intent's new status. Returns its shares of the running limits, or `undefined` when it is not open. */
  settle(
    id: string,
    { status, entry, result, reversal, openForMs, undelivered }: Settling,
  ): Pick<AttemptRow, "at" | "counted" | "reserved" | "resends" | "is_owners_undo"> | undefined {
    const times =
      openForMs === undefined
        ? "deadline = NULL, settled_at = ?, settled_after = (SELECT max(seq) FROM attempts)"
        : "deadline = ?";
    const query = `UPDATE attempts SET status = ?, result = ?, entry = coalesce(?, entry), reversal = iif(?, ?, reversal),
      undelivered = ?, ${times} WHERE seq = ? AND nonce = ? AND deadline IS NOT NULL
      RETURNING at, counted, reserved, resends, is_owners_undo`;
    const values = [
      status,
      result,
      entry ?? null,
      Number(reversal !== undefined),
      reversal ?? null,
      Number(undelivered === true),
      Date.now() + (openForMs ?? 0),
    ];
    return this.#sql.exec<AttemptRow>(query, ...values, seqOf(id), id.slice(id.lastIndexOf("_") + 1)).toArray()[0];
  }

  row(id: string): AttemptRow | undefined {
    const [row] = this.where("seq = ?", seqOf(id));
    return row && idOf(row) === id ? row : undefined;
  }

  where(condition: string, ...values: SqlStorageValue[]): AttemptRow[] {
    return this.each(condition, ...values).toArray();
  }

  /** The same rows, each read when it is asked for. */
  each(condition: string, ...values: SqlStorageValue[]): SqlStorageCursor<AttemptRow> {
    return this.#sql.exec<AttemptRow>(`SELECT ${COLUMNS} FROM attempts WHERE ${condition}`, ...values);
  }

  sealed(seq: number, column: keyof Sealed): string | undefined {
    return (
      this.#sql.exec<Partial<Sealed>>(`SELECT ${column} FROM attempts WHERE seq = ?`, seq).one()[column] ?? undefined
    );
  }

  /** The few identical writes that can decide a repeat, newest first, at a cost that does not grow with the rest. */
  twinsOf({ fingerprint, formerly = fingerprint }: { fingerprint: string; formerly?: string }): AttemptRow[] {
    // Most writes are new, which this finds from the index alone. With `IN`, SQLite would build a temporary table.
    const match = "SELECT 1 FROM attempts WHERE fingerprint = ?";
    if (this.#sql.exec(`${match} UNION ALL ${match} LIMIT 1`, fingerprint, formerly).raw().next().done) return [];
    const rows = [...new Set([fingerprint, formerly])].flatMap((each) =>
      this.where(TELLING_TWINS, each, Date.now() - DAY),
    );
    return rows.sort((a, b) => b.seq - a.seq);
  }

  /** What a write acted on. An undo's own entry holds no arguments, and it acts on what its action did. */
  written(row: AttemptRow): Written {
    const [acted = row] = row.undoes === null ? [] : this.where("seq = ?", row.undoes);
    return writtenOf(acted);
  }

  count(): number {
    return this.#sql.exec<{ count: number }>("SELECT count(*) AS count FROM attempts").one().count;
  }

  newestSeq(): number {
    return this.#sql.exec<{ seq: number | null }>("SELECT max(seq) AS seq FROM attempts").one().seq ?? 0;
  }

  /** One attempt, with its sealed undo. */
  get(id: string): (Attempt & { reversal?: string }) | undefined {
    const row = this.row(id);
    return row && { ...this.describe(row), reversal: this.sealed(row.seq, "reversal") };
  }

  /** The actions in a span of time, or with `all` every attempt, each read when it is asked for. */
  newestFirst(span: { all?: boolean; before?: string; since: number; until?: number }): SqlStorageCursor<AttemptRow> {
    const { all, before, since, until = Number.MAX_SAFE_INTEGER } = span;
    const below = before === undefined ? Number.MAX_SAFE_INTEGER : seqOf(before);
    const condition = `seq < ?2 AND at BETWEEN ?3 AND ?4 AND (?5 OR ${IS_ACTION}) ORDER BY seq DESC`;
    return this.each(condition, Date.now(), below, since, until, all ? 1 : 0);
  }

  /** The attempts that are steps of a run, oldest first. A step may itself be a run. */
  stepsOf(run: string, until = Number.MAX_SAFE_INTEGER): (AttemptRow & { run: string })[] {
    const runs = new Set([run]);
    const steps = [];
    for (const row of this.each(`seq > ? AND seq <= ? AND instr(entry, '"run":') ORDER BY seq`, seqOf(run), until)) {
      const parent = String(JSON.parse(row.entry).run);
      if (!runs.has(parent)) continue;
      runs.add(idOf(row));
      steps.push({ ...row, run: parent });
    }
    return steps;
  }

  /** What a run has written. A step that is a run stands for its own steps when it has a reversal, and else they for it. */
  writesOf(run: AttemptRow): AttemptRow[] {
    const covering = new Set<string>();
    return this.stepsOf(idOf(run), (run.settled_at && run.settled_after) ?? undefined).filter((step) => {
      if (step.has_reversal || covering.has(step.run)) covering.add(idOf(step));
      return isAction(step) && !covering.has(step.run) && Boolean(step.counted || step.has_reversal);
    });
  }

  tools(): string[] {
    return Array.from(this.#sql.exec<{ tool: string }>("SELECT DISTINCT tool FROM attempts"), ({ tool }) => tool);
  }

  /** The sealed undos of these actions, in order, for as many as one answer should carry. */
  reversals(ids: string[]): (string | undefined)[] {
    const found: (string | undefined)[] = [];
    let size = 0;
    for (const id of ids) {
      const row = this.row(id);
      found.push(row && this.sealed(row.seq, "reversal"));
      size += found.at(-1)?.length ?? 0;
      if (size > LARGE_ANSWER) break;
    }
    return found;
  }

  recent(since: number): Recent {
    const query = `SELECT coalesce(sum(${IS_ACTION}), 0) AS writes, coalesce(sum(status = 'refused'), 0) AS refusals,
      (SELECT at FROM attempts ORDER BY seq DESC LIMIT 1) AS lastAt
      FROM attempts WHERE seq > coalesce((SELECT seq FROM attempts WHERE at <= ?2 ORDER BY seq DESC LIMIT 1), 0)`;
    return this.#sql.exec<Recent>(query, Date.now(), since).one();
  }

  countByKey(hourAgo: number, dayAgo: number): KeyCount[] {
    const writes = `counted AND NOT is_owners_undo AND ${IS_ACTION}`;
    const query = `SELECT json_extract(entry, '$.by') AS "by", sum(at > ?2 AND ${writes}) AS hour,
      sum(at > ?3 AND ${writes}) AS day, max(at) AS lastAt FROM attempts WHERE "by" IS NOT NULL
      GROUP BY json_extract(entry, '$.by.key') ORDER BY hour DESC, day DESC, lastAt DESC LIMIT 200`;
    return this.#sql.exec<KeyCount>(query, Date.now(), hourAgo, dayAgo).toArray();
  }

  countByDay(since: number): DayCount[] {
    const query = `SELECT CAST(at / ${DAY} AS INTEGER) AS day, sum(${IS_ACTION}) AS writes,
      sum(status = 'refused') AS refusals FROM attempts WHERE at >= ?2 GROUP BY day ORDER BY day`;
    return this.#sql.exec<DayCount>(query, Date.now(), since).toArray();
  }

  /** Actions and other attempts are capped apart, so that a flood of refusals cannot push an action out. */
  prune({ historyDays, historyEntries, repeatWindowMs }: Limits): void {
    const now = Date.now();
    const guardsNeed = `((reserved IS NOT NULL AND at > ?1 - ${HOUR}) OR fingerprint IS NOT NULL AND (at > ?1 - ${HOUR} OR coalesce(deadline, 0) > ?1
      OR (status IN ('ok', 'pending') AND settled_at > ?1 - ${repeatWindowMs})
      OR (coalesce(settled_at, deadline) > ?1 - ${DAY}
        AND (idempotency_key IS NOT NULL OR undelivered OR ${STATUS} IN ('unknown', 'partial')))))`;
    for (const kind of [IS_ACTION, `NOT ${IS_ACTION}`]) {
      const overflow = `SELECT seq FROM attempts WHERE ${kind} ORDER BY seq DESC LIMIT 1 OFFSET ?2`;
      const expired = `(at < ?3 OR seq <= coalesce((${overflow}), 0))`;
      const query = `DELETE FROM attempts WHERE ${kind} AND ${expired} AND NOT ${guardsNeed}`;
      this.#sql.exec(query, now, historyEntries, now - historyDays * DAY);
    }
    // A result is kept only for repeats. A small one costs less to keep for a day than to rewrite at once.
    this.#sql.exec(
      `UPDATE attempts SET result = NULL WHERE result IS NOT NULL AND deadline IS NULL
        AND settled_at < ?1 - ${repeatWindowMs} AND (settled_at < ?1 - ${DAY}
        OR (idempotency_key IS NULL AND NOT undelivered AND settled_at < ?1 - ${5 * MINUTE} AND length(result) > ${LARGE_RESULT}))`,
      now,
    );
  }

  describe(row: AttemptRow): Attempt {
    return {
      id: idOf(row),
      at: row.at,
      tool: row.tool,
      status: statusOf(row),
      isAction: isAction(row),
      entry: row.entry,
      approvedBy: row.approved_by === null ? undefined : JSON.parse(row.approved_by),
      hasReversal: row.has_reversal === 1,
      undoes: this.#linked(row.undoes)?.id,
      undo: this.#linked(row.undone_by),
      ...(row.tool === RUN_TOOL && this.#asRun(row)),
    };
  }

  /** A script has no reversal but those of its steps. */
  #asRun(row: AttemptRow): Partial<Attempt> {
    const writes = this.writesOf(row);
    const undos = writes.map(({ undone_by }) => this.#linked(undone_by));
    const undone = undos.filter((undo) => undo?.status === "ok");
    return {
      hasReversal: writes.some((write, index) => write.has_reversal && undos[index]?.status !== "ok"),
      undo: undone.length === writes.length ? undone[0] : undefined,
      steps: { writes: writes.length, undone: undone.length },
    };
  }

  #linked(seq: number | null): Attempt["undo"] {
    if (seq === null) return undefined;
    const [row] = this.where("seq = ?", seq);
    return { id: idOf(row ?? { seq, nonce: "expired" }), status: row ? statusOf(row) : "ok" };
  }
}
