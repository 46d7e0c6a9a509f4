import type { Actor } from "../core/actor.ts";
import { log } from "../core/log.ts";
import { DAY } from "../lib/time.ts";
import { matchesTool } from "../strategy/match.ts";
import { type Filters, mentions } from "./filters.ts";
import { tenantLabel } from "./tenant-id.ts";

/** A change of a setting, or a decision on a request. This is a stored format, and holds no secret. */
export type SettingsEvent = {
  type:
    | "strategy.saved"
    | "key.issued"
    | "key.revoked"
    | "grant.created"
    | "grant.revoked"
    | "credential.stored"
    | "credential.removed"
    | "webhook.set"
    | "webhook.removed"
    | "freeze.set"
    | "freeze.lifted"
    | "tenant.suspended"
    | "tenant.resumed"
    | "approval.approved"
    | "approval.declined"
    | "action.settled";
  by: Actor;
  /** The key or grant that was changed, or whose request was decided. */
  agent?: Actor;
  connector?: string;
  /** Those that were frozen or unfrozen, or the one that a request was for. */
  tools?: string[];
  request?: string;
  action?: string;
  /** The rules that a strategy gained and lost. */
  added?: string[];
  removed?: string[];
};

export type LoggedEvent = SettingsEvent & { id: string; at: string };

export interface EventQuery extends Omit<Filters, "status" | "run"> {
  /** Lists only the events that are older than the one with this id. */
  before?: string;
  limit: number;
}

type Row = { seq: number; at: number; event: string };

/** The `events` table, of a tenant or of the deployment. */
export class SettingsLog {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** The row is written before the first await, and so is committed together with the change that it records. */
  async add(event: SettingsEvent, tenant?: string): Promise<void> {
    this.#sql.exec("INSERT INTO events (at, event) VALUES (?, ?)", Date.now(), JSON.stringify(event));
    const { type, by, agent } = event;
    log("settings", { tenant: tenant && (await tenantLabel(tenant)), type, key: by.key, agent: agent?.key });
  }

  /** Newest first. */
  list({ before, since = 0, until = Number.MAX_SAFE_INTEGER, limit, ...filters }: EventQuery): LoggedEvent[] {
    const below = before === undefined ? Number.MAX_SAFE_INTEGER : Number(/^evt_(\d{1,15})$/.exec(before)?.[1] ?? 0);
    const query = "SELECT seq, at, event FROM events WHERE seq < ? AND at BETWEEN ? AND ? ORDER BY seq DESC";
    const events = Iterator.from(this.#sql.exec<Row>(query, below, since, until)).map(
      ({ seq, at, event }): LoggedEvent => ({ id: `evt_${seq}`, at: new Date(at).toISOString(), ...JSON.parse(event) }),
    );
    return events
      .filter((event) => fits(event, filters))
      .take(limit)
      .toArray();
  }

  /** The newest always stays, so that no id is used twice. */
  prune({ historyDays, historyEntries }: { historyDays: number; historyEntries: number }): void {
    const newest = "(SELECT max(seq) FROM events)";
    const query = `DELETE FROM events WHERE seq < ${newest} AND (at < ? OR seq <= ${newest} - ?)`;
    this.#sql.exec(query, Date.now() - historyDays * DAY, historyEntries);
  }
}

function fits({ at: _at, ...event }: LoggedEvent, { key, tool, q }: Filters): boolean {
  return (
    (key === undefined || key === event.by.key || key === event.agent?.key) &&
    (tool === undefined || (event.tools ?? []).some((name) => matchesTool(`*${tool}*`, name))) &&
    (q === undefined || mentions(event, q))
  );
}
