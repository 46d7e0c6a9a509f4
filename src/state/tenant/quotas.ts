import type { Amount } from "../../lib/decimal.ts";
import { secondsUntil } from "../../lib/rate.ts";
import { DAY, HOUR } from "../../lib/time.ts";

interface Limit {
  /** The counter. Several limits may share one. */
  target: string;
  /** The claimant's own number for the limit, which is handed back. */
  rule?: number;
  /** It is counted and never refuses. */
  watch?: boolean;
}

interface Total extends Limit {
  amount: Amount;
  cap: Amount;
  period?: "day" | "month";
}

/** What a call would use of the strategies' running limits. */
export interface Claim {
  /** The cap on all of the tenant's writes, which are counted whether or not there is one. */
  writesPerHour?: number;
  totals: Total[];
  /** Caps on calls in an hour, each counted from when it is first claimed. */
  counts?: (Limit & { cap: number })[];
  /** In a plan: what its earlier writes would have used by now. */
  planned?: { writes: number; counts: Map<string, number>; totals: Map<string, Amount> };
}

export type OverQuota = { retryAfter: number } & ({ rule?: number; cap: number } | (Total & { used: Amount }));

/** A claim that fits, with what was already used of each total, so that reserving it reads nothing again. */
interface Room {
  shares: { day: number; target: string; amount: Amount; used: Amount }[];
  counts: string[];
  /** The watched limits that it passes. */
  watched: number[];
}

/** This is a stored format. A share with no day of its own has the reservation's. */
interface Reservation {
  day: number;
  shares: [target: string, amount: string, day?: number][];
  counts?: string[];
}

/** Rows are in time order, so the walk back stops at the first that is too old. */
const IN_LAST_HOUR = `seq > coalesce((SELECT seq FROM attempts WHERE at <= ? ORDER BY seq DESC LIMIT 1), 0) ORDER BY seq`;

/** The hourly counts and the totals. They are exact because a check and its reservation run in one synchronous step. */
export class Quotas {
  readonly #sql: SqlStorage;
  // The times of the last hour's writes, and of each counter's calls. They are read once, so that a check does not grow
  // with its cap.
  #writes: number[] | undefined;
  #calls: Map<string, number[]> | undefined;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** The limit that a claim would pass, or else the room that it found, which is good only in this synchronous step. */
  check({ writesPerHour, totals, counts = [], planned }: Claim): OverQuota | Room {
    const slots = writesPerHour === undefined ? undefined : writesPerHour - (planned?.writes ?? 0);
    const wait = slots === undefined ? undefined : waitForSlot(this.#lastHoursWrites(), slots);
    if (writesPerHour !== undefined && wait !== undefined) return { cap: writesPerHour, retryAfter: wait };
    const shares = totals.map((total) => {
      // A month's total is kept under its last day, so that it is pruned as a day's is.
      const [day, target] =
        total.period === "month" ? [lastDayOfMonth(), `month:${total.target}`] : [today(), total.target];
      return { ...total, day, target, used: this.#used(day, target) + (planned?.totals.get(total.target) ?? 0n) };
    });
    const passed = [
      ...counts.flatMap((count) => {
        const retryAfter = waitForSlot(
          this.#callsTo(count.target),
          count.cap - (planned?.counts.get(count.target) ?? 0),
        );
        return retryAfter === undefined ? [] : { ...count, retryAfter };
      }),
      ...shares
        .filter(({ used, amount, cap }) => used + amount > cap)
        .sort((a, b) => Number(a.cap - a.used - (b.cap - b.used)))
        .map((share) => ({ ...share, retryAfter: secondsUntil((share.day + 1) * DAY) })),
    ];
    return (
      passed.find(({ watch }) => !watch) ?? {
        shares: [...new Map(shares.map((share) => [share.target, share])).values()],
        counts: [...new Set(counts.map(({ target }) => target))],
        watched: passed.flatMap(({ rule }) => rule ?? []),
      }
    );
  }

  /** Adds a call to the totals and counts. Returns a receipt, for `release` if the call changes nothing. */
  reserve({ shares, counts }: Room, at: number): string | null {
    if (shares.length + counts.length === 0) return null;
    for (const { day, target, used, amount } of shares) this.#store(day, target, used + amount);
    for (const target of counts) count(this.#callsTo(target), at);
    const reservation: Reservation = {
      day: today(),
      shares: shares.map(({ day, target, amount }) => [target, String(amount), day]),
      counts: counts.length > 0 ? counts : undefined,
    };
    return JSON.stringify(reservation);
  }

  release(reserved: string | null, at: number): void {
    if (reserved === null) return;
    const { day: usual, shares, counts = [] } = JSON.parse(reserved) as Reservation;
    for (const [target, amount, day = usual] of shares)
      this.#store(day, target, this.#used(day, target) - BigInt(amount));
    for (const target of counts) uncount(this.#calls?.get(target), at);
  }

  prune(): void {
    this.#sql.exec("DELETE FROM totals WHERE day < ?", today());
    for (const [target, times] of this.#calls ?? [])
      if ((times.at(-1) ?? 0) <= Date.now() - HOUR) this.#calls?.delete(target);
  }

  countWrite(at: number): void {
    count(this.#writes, at);
  }

  uncountWrite(at: number): void {
    uncount(this.#writes, at);
  }

  #lastHoursWrites(): number[] {
    const query = `SELECT at FROM attempts WHERE counted AND NOT is_owners_undo AND ${IN_LAST_HOUR}`;
    this.#writes ??= Array.from(this.#sql.exec<{ at: number }>(query, Date.now() - HOUR), ({ at }) => at);
    return this.#writes;
  }

  /** The attempts' receipts are the only record of these, so a count writes no row of its own. */
  #callsTo(target: string): number[] {
    if (!this.#calls) {
      this.#calls = new Map();
      const query = `SELECT at, reserved FROM attempts WHERE reserved IS NOT NULL AND ${IN_LAST_HOUR}`;
      for (const { at, reserved } of this.#sql.exec<{ at: number; reserved: string }>(query, Date.now() - HOUR))
        for (const each of (JSON.parse(reserved) as Reservation).counts ?? []) this.#callsTo(each).push(at);
    }
    const times = this.#calls.get(target) ?? [];
    this.#calls.set(target, times);
    return times;
  }

  #used(day: number, target: string): Amount {
    const query = "SELECT amount FROM totals WHERE day = ? AND target = ?";
    return BigInt(this.#sql.exec<{ amount: string }>(query, day, target).toArray()[0]?.amount ?? 0);
  }

  #store(day: number, target: string, sum: Amount): void {
    this.#sql.exec("INSERT OR REPLACE INTO totals VALUES (?, ?, ?)", day, target, String(sum));
  }
}

/** The seconds until one more call fits under an hourly cap, or `undefined` when one fits now. */
function waitForSlot(times: number[], cap: number): number | undefined {
  const freeAt = cap < 1 ? Date.now() + HOUR : (times.at(-Math.floor(cap)) ?? 0) + HOUR;
  const wait = freeAt - Date.now();
  // A call dated over an hour ahead was made before the clock was set back, as `toolweir test` may do.
  return wait > 0 && wait <= 2 * HOUR ? secondsUntil(freeAt) : undefined;
}

function count(times: number[] | undefined, at: number): void {
  times?.push(at);
  while ((times?.[0] ?? at) <= at - HOUR) times?.shift();
}

function uncount(times: number[] | undefined, at: number): void {
  const index = times?.lastIndexOf(at) ?? -1;
  if (index !== -1) times?.splice(index, 1);
}

function today(): number {
  return Math.floor(Date.now() / DAY);
}

function lastDayOfMonth(): number {
  const now = new Date(Date.now());
  return Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1, 0) / DAY;
}
