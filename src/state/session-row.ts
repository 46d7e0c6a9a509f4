import { activeDeployment } from "../core/active.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { migrate, openStored } from "./migrate.ts";

type Row = { id: string; tenant: string; handshake: string; state: string; seen_at: number };

/** The time of last use is written only once in this share of the idle limit, so that reads write next to nothing. */
const SLACK = 0.1;

/** All that a session stores. */
export class SessionRow {
  readonly #storage: DurableObjectStorage;
  #row: Row | undefined;
  #usedAt: number | undefined;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    if (openStored(storage, "session")) this.#row = storage.sql.exec<Row>("SELECT * FROM session").toArray()[0];
  }

  async create({ id, tenant }: { id: string; tenant: string }, handshake: JsonObject): Promise<void> {
    migrate(this.#storage, "session");
    this.#usedAt = Date.now();
    this.#row = { id, tenant, handshake: JSON.stringify(handshake), state: "{}", seen_at: this.#usedAt };
    this.#storage.sql.exec(
      "INSERT INTO session (id, tenant, handshake, state, seen_at) VALUES (?, ?, ?, ?, ?)",
      ...Object.values(this.#row),
    );
    await this.scheduleExpiry();
  }

  owner(): { id: string; tenant: string } | undefined {
    return this.#row;
  }

  handshake(): JsonObject {
    return JSON.parse(this.#row?.handshake ?? "{}");
  }

  state(): JsonObject {
    return JSON.parse(this.#row?.state ?? "{}");
  }

  set(name: string, value: Json | undefined): void {
    const state = JSON.stringify({ ...this.state(), [name]: value });
    if (!this.#row || state === this.#row.state) return;
    this.#row.state = state;
    this.#storage.sql.exec("UPDATE session SET state = ?", state);
  }

  /** Notes a use, and says whether there is a session. */
  touch(): boolean {
    if (!this.#row) return false;
    this.#usedAt = Date.now();
    if (this.#usedAt - this.#row.seen_at > SLACK * idleLimit()) {
      this.#row.seen_at = this.#usedAt;
      this.#storage.sql.exec("UPDATE session SET seen_at = ?", this.#usedAt);
    }
    return true;
  }

  hasExpired(): boolean {
    return this.#row !== undefined && this.#expiresAt(this.#row) <= Date.now();
  }

  async scheduleExpiry(): Promise<void> {
    if (this.#row) await this.#storage.setAlarm(this.#expiresAt(this.#row));
  }

  async delete(): Promise<void> {
    this.#row = undefined;
    await this.#storage.deleteAll();
  }

  #expiresAt({ seen_at }: Row): number {
    return (this.#usedAt ?? seen_at + SLACK * idleLimit()) + idleLimit();
  }
}

function idleLimit(): number {
  return activeDeployment().limits.sessionIdleMs;
}
