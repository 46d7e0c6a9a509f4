import { MINUTE } from "./time.ts";

/** Counts events in a window of a minute, which opens with the first of them. */
export class MinuteCounter {
  count = 0;
  endsAt = 0;

  add(events: number): void {
    const now = Date.now();
    if (now >= this.endsAt) {
      this.count = 0;
      this.endsAt = now + MINUTE;
    }
    this.count += events;
  }

  /** Counts one event if that stays within `limit`. Otherwise gives the seconds to wait. */
  take(limit: number): number | undefined {
    this.add(0);
    if (this.count >= limit) return secondsUntil(this.endsAt);
    this.count++;
    return undefined;
  }
}

export function secondsUntil(time: number): number {
  return Math.max(1, Math.ceil((time - Date.now()) / 1000));
}
