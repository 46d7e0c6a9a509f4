export class TooMuchWork extends Error {}

/**
 * A limit on the steps that one computation may take. It counts steps and not time, because a Worker's clock stands
 * still while it computes.
 */
export class Allowance {
  #left: number;

  constructor(steps: number) {
    this.#left = steps;
  }

  spend(steps = 1): void {
    this.#left -= Math.max(steps, 0);
    if (!(this.#left >= 0)) throw new TooMuchWork("It takes too much work, or gives too large a result.");
  }
}
