import { randomHex } from "../../lib/crypto.ts";
import type { RecordKind } from "../record-kinds.ts";

/** One small thing that a tenant keeps. Its JSON is opaque here: `RecordSet` gives it types. */
export type StoredRecord = {
  kind: RecordKind;
  id: string;
  meta: string;
  sealed: string | null;
  /** Changes each time that the record is stored, so that a conditional write can notice a race. */
  version: string;
  expiresAt: number | null;
};

export type NewRecord = Omit<StoredRecord, "version">;

export interface PutOptions {
  /** Write only over this version, or with `null` only where there is no record. */
  ifVersion?: string | null;
  /** Refuse a new record when the kind already has this many. */
  capacity?: number;
}

const COLUMNS = "kind, id, meta, sealed, version, expires_at AS expiresAt";
const LIVE = "(expires_at IS NULL OR expires_at > ?)";
/** A semicolon is the character after a colon. */
const UNDER = "kind = ?1 AND id > ?2 || ':' AND id < ?2 || ';'";

export class Records {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get(kind: RecordKind, id: string): StoredRecord | undefined {
    const query = `SELECT ${COLUMNS} FROM records WHERE kind = ? AND id = ? AND ${LIVE}`;
    return this.#sql.exec<StoredRecord>(query, kind, id, Date.now()).toArray()[0];
  }

  list(kind: RecordKind, withSealed = true): StoredRecord[] {
    const columns = withSealed ? COLUMNS : COLUMNS.replace("sealed", "NULL AS sealed");
    const query = `SELECT ${columns} FROM records WHERE kind = ? AND ${LIVE} ORDER BY id`;
    return this.#sql.exec<StoredRecord>(query, kind, Date.now()).toArray();
  }

  /** The records whose ids are `parent`, a colon and something more. */
  listUnder(kind: RecordKind, parent: string): StoredRecord[] {
    const query = `SELECT ${COLUMNS} FROM records WHERE ${UNDER} AND ${LIVE} ORDER BY id`;
    return this.#sql.exec<StoredRecord>(query, kind, parent, Date.now()).toArray();
  }

  dropUnder(kind: RecordKind, parent: string): void {
    this.#sql.exec(`DELETE FROM records WHERE ${UNDER}`, kind, parent);
  }

  /** Gives the new version, or `undefined` when a condition did not hold. */
  put(record: NewRecord, { ifVersion, capacity }: PutOptions = {}): string | undefined {
    const { kind, id, meta, sealed, expiresAt } = record;
    const current = ifVersion === undefined && capacity === undefined ? undefined : this.get(kind, id);
    if (ifVersion !== undefined && ifVersion !== (current?.version ?? null)) return undefined;
    if (!current && capacity !== undefined && this.count(kind) >= capacity) return undefined;
    const version = randomHex(8);
    this.#sql.exec(
      "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)",
      kind,
      id,
      meta,
      sealed,
      version,
      expiresAt,
    );
    return version;
  }

  /** Removes a record and gives it, to one caller only. */
  take(kind: RecordKind, id: string): StoredRecord | undefined {
    const record = this.get(kind, id);
    if (record) this.#sql.exec("DELETE FROM records WHERE kind = ? AND id = ?", kind, id);
    return record;
  }

  /** The next time that `prune` would have something to do. */
  nextExpiry(): number | undefined {
    return this.#sql.exec<{ at: number | null }>("SELECT min(expires_at) AS at FROM records").one().at ?? undefined;
  }

  prune(): void {
    this.#sql.exec("DELETE FROM records WHERE expires_at <= ?", Date.now());
  }

  count(kind: RecordKind): number {
    const query = `SELECT count(*) AS count FROM records WHERE kind = ? AND ${LIVE}`;
    return this.#sql.exec<{ count: number }>(query, kind, Date.now()).one().count;
  }
}
