import { isObject, type Json } from "../json.ts";
import { Allowance } from "../schema/allowance.ts";

const MOST_STEPS = 4_000_000;
const CHARACTERS_PER_STEP = 4;

/** What one expression may still do. A short one can double its output at every pipe, so sizes count as work. */
export class Work extends Allowance {
  constructor() {
    super(MOST_STEPS);
  }

  spendOnText(characters: number): void {
    this.spend(characters / CHARACTERS_PER_STEP);
  }

  /** Pays for looking through a value's own members. */
  skim(value: Json | undefined): void {
    if (typeof value === "string") this.spendOnText(value.length);
    else if (Array.isArray(value)) this.spend(value.length);
    else if (isObject(value)) this.spend(Object.keys(value).length);
  }

  /** Pays for a value as if it were written out, however often its parts are shared. */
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
