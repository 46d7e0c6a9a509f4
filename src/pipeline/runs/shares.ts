import type { Amount } from "../../lib/decimal.ts";

/** What a run holds of each total. Its steps draw on that first, or a rule on a pattern would count one amount twice. */
export class Shares {
  readonly #totals = new Map<string, { held: Amount; drawn: Map<string, Amount> }>();

  hold(target: string, amount: Amount): void {
    this.#totals.set(target, { held: amount, drawn: new Map() });
  }

  /** The part of a step's amount that the run's share does not cover. A step that is judged again draws only once. */
  beyond(target: string, step: string, amount: Amount): Amount {
    const total = this.#totals.get(target);
    if (!total) return amount;
    total.drawn.delete(step);
    const left = [...total.drawn.values()].reduce((rest, each) => rest - each, total.held);
    const covered = amount < left ? amount : left;
    total.drawn.set(step, covered);
    return amount - covered;
  }
}
