import type { Env } from "../../core/env.ts";
import { type Alert, bodyOf, type Recipient } from "../alerts/alert.ts";
import { Outbox } from "../alerts/outbox.ts";
import { hasOperatorsWebhook, operatorsWebhook, WEBHOOK_ID, webhooks } from "../alerts/webhook.ts";
import { tenantLabel } from "../tenant-id.ts";
import { type AttemptRow, idOf, seqOf, statusOf } from "./attempts.ts";
import type { Tables } from "./tables.ts";

const NO_RESULT = "No result was recorded in time.";

/** Queues a tenant's alerts, and delivers them from its alarm, where no call waits for them. */
export class Alerts {
  readonly #env: Env;
  readonly #tables: Tables;
  readonly #outbox: Outbox;
  #ownerListens: boolean | undefined;

  constructor(env: Env, sql: SqlStorage, tables: Tables) {
    this.#env = env;
    this.#tables = tables;
    this.#outbox = new Outbox(sql);
  }

  webhookChanged(): void {
    this.#ownerListens = undefined;
  }

  /** Says whether anyone is to be told. */
  raise(alert: Alert, origin?: string, only?: Recipient): boolean {
    const recipients = this.#recipients().filter((each) => each === (only ?? each));
    if (recipients.length === 0) return false;
    const { profile } = this.#tables;
    if (origin !== undefined) profile.set("origin", origin);
    const source = { tenant: profile.get().id, origin: profile.get().origin };
    for (const recipient of recipients) this.#outbox.add(recipient, bodyOf(alert, recipient, source));
    return true;
  }

  /** Keeps an eye on a write, because one whose Worker dies never settles. Says whether anyone would be told. */
  began(id: string, origin: string): boolean {
    if (this.#recipients().length === 0) return false;
    const { profile } = this.#tables;
    const { open_from } = profile.get();
    if (open_from === null) profile.set("looked_at", Date.now());
    profile.set("open_from", Math.min(open_from ?? seqOf(id), seqOf(id)));
    profile.set("origin", origin);
    return true;
  }

  /** Tells of a write that has ended in doubt. */
  inDoubt(row: AttemptRow): boolean {
    const {
      by,
      request,
      error = NO_RESULT,
    } = JSON.parse(row.entry) as Pick<Alert, "by" | "request"> & { error?: string };
    const type = statusOf(row) === "partial" ? "write.partial" : "write.unknown";
    return this.raise({ type, tool: row.tool, by, request, action: idOf(row), reason: error });
  }

  /** Does what is due, and gives the time at which there will be more to do. */
  async work(): Promise<number | undefined> {
    const nextDeadline = this.#lookAtOpenWrites();
    const due = this.#outbox.nextDue();
    if (due !== undefined && due <= Date.now()) await this.#send();
    const times = [nextDeadline, this.#outbox.nextDue()].filter((time) => time !== undefined);
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  async #send(): Promise<void> {
    const { id } = this.#tables.profile.get();
    const record = this.#tables.records.get(webhooks.kind, WEBHOOK_ID);
    const owners = record && (await webhooks.read({ env: this.#env, caller: { tenant: id } }, record).open());
    const label = await tenantLabel(id);
    await Promise.all([
      this.#outbox.send("operator", operatorsWebhook(this.#env), label),
      this.#outbox.send("owner", record && (owners ?? "The secret that sealed the webhook is gone."), label),
    ]);
  }

  /** Tells of the writes whose deadline has passed since the last look, and gives the next deadline. */
  #lookAtOpenWrites(): number | undefined {
    const { profile, attempts } = this.#tables;
    const { open_from, looked_at } = profile.get();
    if (open_from === null) return undefined;
    const now = Date.now();
    const rows = attempts.where(
      "seq >= ? AND deadline > ? AND fingerprint IS NOT NULL ORDER BY seq",
      open_from,
      looked_at,
    );
    const open = rows.filter(({ deadline }) => (deadline ?? 0) > now);
    for (const row of rows) if (!open.includes(row)) this.inDoubt(row);
    profile.set("open_from", open[0]?.seq ?? null);
    if (open.length === 0) return undefined;
    profile.set("looked_at", now);
    return Math.min(...open.map(({ deadline }) => deadline ?? now));
  }

  #recipients(): Recipient[] {
    this.#ownerListens ??= this.#tables.records.get(webhooks.kind, WEBHOOK_ID) !== undefined;
    const operator: Recipient[] = hasOperatorsWebhook(this.#env) ? ["operator"] : [];
    return this.#ownerListens ? [...operator, "owner"] : operator;
  }
}
