// The strategy of one issued key or grant. It is in that record's `meta`, so the two begin and end together.

import type { Caller } from "../core/scope.ts";
import type { StoredRecord } from "./tenant/records.ts";

/** The kinds of record that can have one. */
export const AGENT_KINDS = ["key", "grant"] as const;

const stored = new WeakMap<StoredRecord, string>();

export function ownStrategyOf(record: StoredRecord): string {
  const strategy = stored.get(record) ?? (JSON.parse(record.meta) as { strategy?: string }).strategy ?? "";
  stored.set(record, strategy);
  return strategy;
}

export function withOwnStrategy(record: StoredRecord, strategy: string): StoredRecord {
  return { ...record, meta: JSON.stringify({ ...JSON.parse(record.meta), strategy: strategy || undefined }) };
}

export function agentsIn(records: StoredRecord[]): StoredRecord[] {
  return records.filter((record) => AGENT_KINDS.some((kind) => kind === record.kind));
}

/** The key or grant with this id. */
export function agentIn(records: StoredRecord[], id: string): StoredRecord | undefined {
  return agentsIn(records).find((record) => record.id === id);
}

/** Empty for a caller that has none, and `undefined` when the caller's record is not among these. */
export function ownStrategyIn(records: StoredRecord[], wanted: Caller["record"]): string | undefined {
  if (!wanted) return "";
  const record = records.find(({ kind, id }) => kind === wanted.kind && id === wanted.id);
  return record && ownStrategyOf(record);
}
