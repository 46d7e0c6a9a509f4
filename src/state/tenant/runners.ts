import { BoundedMap } from "../../lib/bounded-map.ts";
import { SECOND } from "../../lib/time.ts";

/** How often a request that runs a script says that it still does. */
export const HEARTBEAT = 5 * SECOND;

/**
 * Which scripts a request is still working on. This is in memory only: a run that is wrongly taken to be abandoned is
 * taken over in a new round, and the request that had it can then log no further step.
 */
export class Runners {
  readonly #heardAt = new BoundedMap<string, number>(1000);

  heardFrom(run: string): void {
    this.#heardAt.set(run, Date.now());
  }

  isAlive(run: string): boolean {
    return Date.now() - (this.#heardAt.get(run) ?? 0) < 3 * HEARTBEAT;
  }
}
