import { isObject, type Json } from "../json.ts";
import { Allowance } from "../schema/allowance.ts";

const MOST_STEPS = 4_000_000;
const CHARACTERS_PER_STEP = 4;

/**
 * The work that one `_select` expression may still do. The sizes of values count as work, because a short expression
 * can double its output at every pipe.
 */
export class Work extends Allowance {
  constructor() {
    super(MOST_STEPS);
  }

  spendOnText(characters: number): void {
    this.spend(characters / CHARACTERS_PER_STEP);
  }

  /** Charges for one pass over a value's direct members, or over a string's characters. */
  skim(value: Json | undefined): void {
    if (typeof value === "string") this.spendOnText(value.length);
    else if (Array.isArray(value)) this.spend(value.length);
    else if (isObject(value)) this.spend(Object.keys(value).length);
  }

  /** Charges for a value's full size as JSON. A part that appears in it several times is charged each time. */
  weigh(value: Json | undefined): void {
    this.spend(1);
    if (Array.isArray(value)) for (const element of value) this.weigh(element);
    else if (isObject(value)) {
      for (const key of Object.keys(value)) {
        this.spendOnText(key.length);
        this.weigh(value[key]);
      }
    } else if (typeof value === "string") this.spendOnText(value.length);
    else if (typeof value === "object" && value !== null) this.spendOnText(value.rawJSON.length);
  }
}
