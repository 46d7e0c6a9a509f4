import { log } from "../../core/log.ts";
import { randomHex } from "../../lib/crypto.ts";
import { HOUR, MINUTE, SECOND } from "../../lib/time.ts";
import type { Recipient } from "./alert.ts";
import { deliver, type Webhook } from "./webhook.ts";

/** The wait after each failed try. After the last, about a day from the first, the alert is dropped. */
const BACKOFF = [2 * SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 8 * HOUR, 14 * HOUR];
const MOST_WAITING = 500;
/** For each recipient in one alarm, which on the free plan may make 50 requests. */
const MOST_AT_ONCE = 20;

type Row = { seq: number; id: string; body: string; tries: number };

/** The `outbox` table: alerts that wait to be delivered, each at least once. */
export class Outbox {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** When a receiver has been down for long, the oldest alerts make room for the newest. */
  add(recipient: Recipient, body: string): void {
    const row = [`msg_${randomHex(16)}`, recipient, body, Date.now()];
    this.#sql.exec("INSERT INTO outbox (id, recipient, body, due_at) VALUES (?, ?, ?, ?)", ...row);
    const overflow = "SELECT seq FROM outbox WHERE recipient = ? ORDER BY seq DESC LIMIT -1 OFFSET ?";
    this.#sql.exec(`DELETE FROM outbox WHERE seq IN (${overflow})`, recipient, MOST_WAITING);
  }

  nextDue(): number | undefined {
    return this.#sql.exec<{ at: number | null }>("SELECT min(due_at) AS at FROM outbox").one().at ?? undefined;
  }

  /**
   * Sends what is due to one recipient, oldest first. `webhook` is absent when they no longer have one, and a sentence
   * when it cannot be used. `tenant` is for the log.
   */
  async send(recipient: Recipient, webhook: Webhook | string | undefined, tenant: string): Promise<void> {
    if (webhook === undefined) return void this.#sql.exec("DELETE FROM outbox WHERE recipient = ?", recipient);
    const query = "SELECT seq, id, body, tries FROM outbox WHERE recipient = ? AND due_at <= ? ORDER BY seq LIMIT ?";
    for (const { seq, id, body, tries } of this.#sql.exec<Row>(query, recipient, Date.now(), MOST_AT_ONCE).toArray()) {
      const problem = typeof webhook === "string" ? webhook : await deliver(webhook, id, body);
      const wait = problem === undefined ? undefined : BACKOFF[tries];
      if (wait === undefined) this.#sql.exec("DELETE FROM outbox WHERE seq = ?", seq);
      else this.#sql.exec("UPDATE outbox SET tries = ?, due_at = ? WHERE seq = ?", tries + 1, Date.now() + wait, seq);
      if (problem === undefined) continue;
      log("webhook_failed", { tenant, recipient, problem, tries: tries + 1, dropped: wait === undefined });
      // The rest wait a moment too, so that a dead receiver is not sent its whole queue at once.
      const soonest = Date.now() + (BACKOFF[0] ?? 0);
      this.#sql.exec("UPDATE outbox SET due_at = ?1 WHERE recipient = ?2 AND due_at < ?1", soonest, recipient);
      return;
    }
  }
}
