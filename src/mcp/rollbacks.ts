import type { Scope } from "../core/scope.ts";
import { BoundedMap } from "../lib/bounded-map.ts";
import { Rollback, type RollbackLine } from "../pipeline/undo/rollback.ts";

/** The rollbacks of one tenant, each of which arrives as a series of batches. */
export class Rollbacks {
  /** By the id of the request that began each. */
  readonly #open = new BoundedMap<string, Rollback>(8);
  #turn: Promise<unknown> = Promise.resolve();

  /** Batches that write take turns, so that a rollback which is started twice finds the other's work done. */
  take(scope: Scope, actions: string[], apply: boolean): Promise<RollbackLine[]> {
    const rollback = this.#open.get(scope.requestId) ?? new Rollback(apply);
    this.#open.set(scope.requestId, rollback);
    const run = async (): Promise<RollbackLine[]> => {
      const lines: RollbackLine[] = [];
      for (const action of actions) lines.push(await rollback.take(scope, action));
      return lines;
    };
    if (!apply) return run();
    const lines = this.#turn.then(run);
    this.#turn = lines;
    // The batch goes on to its end even if whoever asked has left.
    scope.waitUntil(lines);
    return lines;
  }
}
