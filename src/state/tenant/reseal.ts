import type { Env } from "../../core/env.ts";
import { reseal } from "../seal.ts";

export interface Resealed {
  resealed: number;
  /** How many values were sealed with a secret that is no longer listed. They are left as they are. */
  unreadable: number;
}

const SEALED_COLUMNS = [
  { table: "records", column: "sealed", key: "kind || '/' || id" },
  { table: "attempts", column: "result", key: "seq" },
  { table: "attempts", column: "reversal", key: "seq" },
];

/**
 * Seals every value again with the newest secret. One that is rewritten meanwhile is skipped, since it has that secret.
 */
export async function resealAll(sql: SqlStorage, env: Env): Promise<Resealed> {
  const counts = { resealed: 0, unreadable: 0 };
  for (const { table, column, key } of SEALED_COLUMNS) {
    const rows = sql.exec<{ key: string }>(`SELECT ${key} AS key FROM ${table} WHERE ${column} IS NOT NULL`).toArray();
    for (const row of rows) {
      const query = `SELECT ${column} AS old FROM ${table} WHERE ${key} = ?`;
      const old = sql.exec<{ old: string | null }>(query, row.key).toArray()[0]?.old;
      if (!old) continue;
      const fresh = await reseal(env, old);
      if (fresh) sql.exec(`UPDATE ${table} SET ${column} = ? WHERE ${key} = ? AND ${column} = ?`, fresh, row.key, old);
      counts[fresh ? "resealed" : "unreadable"]++;
    }
  }
  return counts;
}
