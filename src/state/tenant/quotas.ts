import type { Amount } from "../../lib/decimal.ts";
import { secondsUntil } from "../../lib/rate.ts";
import { DAY, HOUR } from "../../lib/time.ts";

/** What a write would use of the strategy's running limits. */
export interface Claim {
  writesPerHour?: number;
  totals: { target: string; amount: Amount; cap: Amount }[];
}

export type OverQuota = { retryAfter: number } & (
  | { rule: "max_writes_per_hour"; cap: number }
  | { rule: "daily_total"; target: string; amount: Amount; used: Amount; cap: Amount }
);

/** A claim that fits, with what was already used of each total, so that reserving it reads nothing again. */
interface Room {
  day: number;
  shares: { target: string; amount: Amount; used: Amount }[];
}

interface Reservation {
  day: number;
  shares: [target: string, amount: string][];
}

/**
 * The hourly count and the daily totals. They are exact because a check and its reservation run in one synchronous
 * step.
 */
export class Quotas {
  readonly #sql: SqlStorage;
  /** The times of the last hour's writes, read once, so that the check does not grow with the cap. */
  #hour: number[] | undefined;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** The limit that a claim would pass, or else the room that it found, which is good only in this synchronous step. */
  check({ writesPerHour, totals }: Claim): OverQuota | Room {
    const freeAt = writesPerHour === undefined ? undefined : this.#nextHourlySlot(writesPerHour);
    if (writesPerHour !== undefined && freeAt !== undefined) {
      return { rule: "max_writes_per_hour", cap: writesPerHour, retryAfter: secondsUntil(freeAt) };
    }
    const day = today();
    const shares = totals.map((total) => ({ ...total, used: this.#used(day, total.target) }));
    const over = shares.find(({ used, amount, cap }) => used + amount > cap);
    return over ? { rule: "daily_total", ...over, retryAfter: secondsUntil((day + 1) * DAY) } : { day, shares };
  }

  /** Adds a write's amounts to the day's totals. Returns a receipt, for `release` if the write changes nothing. */
  reserve({ day, shares }: Room): string | null {
    if (shares.length === 0) return null;
    for (const { target, used, amount } of shares) this.#store(day, target, used + amount);
    const reservation: Reservation = { day, shares: shares.map(({ target, amount }) => [target, String(amount)]) };
    return JSON.stringify(reservation);
  }

  release(reserved: string | null): void {
    if (reserved === null) return;
    const { day, shares } = JSON.parse(reserved) as Reservation;
    for (const [target, amount] of shares) this.#store(day, target, this.#used(day, target) - BigInt(amount));
  }

  prune(): void {
    this.#sql.exec("DELETE FROM totals WHERE day < ?", today());
  }

  countWrite(at: number): void {
    this.#hour?.push(at);
    while ((this.#hour?.[0] ?? at) <= at - HOUR) this.#hour?.shift();
  }

  uncountWrite(at: number): void {
    const index = this.#hour?.lastIndexOf(at) ?? -1;
    if (index !== -1) this.#hour?.splice(index, 1);
  }

  /** The time at which the next write will fit under the hourly cap, or `undefined` when one fits now. */
  #nextHourlySlot(cap: number): number | undefined {
    const now = Date.now();
    if (cap < 1) return now + HOUR;
    // Rows are in time order, so the walk back stops at the first that is too old.
    const query = `SELECT at FROM attempts WHERE counted AND seq > coalesce(
      (SELECT seq FROM attempts WHERE at <= ? ORDER BY seq DESC LIMIT 1), 0) ORDER BY seq`;
    this.#hour ??= Array.from(this.#sql.exec<{ at: number }>(query, now - HOUR), ({ at }) => at);
    const freeAt = (this.#hour.at(-Math.floor(cap)) ?? 0) + HOUR;
    return freeAt > now ? freeAt : undefined;
  }

  #used(day: number, target: string): Amount {
    const query = "SELECT amount FROM totals WHERE day = ? AND target = ?";
    return BigInt(this.#sql.exec<{ amount: string }>(query, day, target).toArray()[0]?.amount ?? 0);
  }

  #store(day: number, target: string, sum: Amount): void {
    this.#sql.exec("INSERT OR REPLACE INTO totals VALUES (?, ?, ?)", day, target, String(sum));
  }
}

function today(): number {
  return Math.floor(Date.now() / DAY);
}
