import type { Outcome } from "../../core/outcome.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import type { Json, JsonObject } from "../../lib/json.ts";
import { valueAt, withValueAt } from "../../lib/paths.ts";
import { callTool } from "../call.ts";
import type { Case, Terms } from "../guards/guard.ts";
import { checkQuota } from "../guards/totals.ts";
import { agreedTo, laterEdit, pathsOf, reversalRequest, stateOf } from "./apply.ts";
import { carriedBy } from "./carry.ts";
import { differing } from "./compare.ts";
import type { UndoPlan } from "./plan.ts";
import type { Reading } from "./reading.ts";
import { shownOf } from "./stored.ts";

/** A place that a planned undo would put back, with its earlier value as the upstream has it and as it may be shown. */
type Restored = { path: string[]; clear: Json; shown: Json };

/** Works out what would stop each of a series of undos, and sends only reads. */
export class Forecast {
  /** Whole records can be large, so only the latest are kept and any other is read again. */
  readonly #readings = new BoundedMap<string, Reading>(20);
  readonly #restored = new Map<string, Restored[]>();

  /** Judges an undo by its record as the earlier undos of the series would leave it. */
  async obstacleTo(plan: UndoPlan, record: string | undefined): Promise<Outcome | undefined> {
    const { undo, doubt } = plan;
    const { change } = undo.reversal;
    const agreed = agreedTo(plan, {});
    let now: Reading | undefined;
    if (change && record !== undefined && (change.after || undo.carry || doubt)) {
      const kept = this.#readings.get(record);
      const hasFields = kept && Object.keys(change.before).every((field) => Object.hasOwn(kept.clear, field));
      const read = hasFields ? kept : await stateOf(plan, change, agreed);
      if (!("clear" in read)) return read;
      this.#readings.set(record, read);
      now = (this.#restored.get(record) ?? []).reduce(withRestored, read);
      const isBack = doubt && differing(now, pathsOf(undo, change), change.before).length === 0;
      const obstacle = isBack ? undefined : laterEdit(plan, change, now, await carriedBy(plan, now));
      if (obstacle) return obstacle;
    }
    const judged = await callTool({ ...reversalRequest(plan, now), ...agreed, previewOnly: true, foresee: passes });
    if (judged.status !== "ok") return judged;
    if (change && record !== undefined) {
      const at = (state: JsonObject | undefined, path: string[]): Json => valueAt(state, path) ?? null;
      const restored = pathsOf(undo, change).map((path) => ({
        path,
        clear: at(change.before, path),
        shown: at(shownOf(undo).before, path),
      }));
      this.#restored.set(record, [...(this.#restored.get(record) ?? []), ...restored]);
    }
    return undefined;
  }
}

/** The usual preview would issue a token for each. */
async function passes(judged: Case, { claim }: Terms): Promise<Outcome> {
  await checkQuota(judged, claim);
  return { status: "ok" };
}

function withRestored(reading: Reading, { path, clear, shown }: Restored): Reading {
  return { ...reading, clear: withValueAt(reading.clear, path, clear), shown: withValueAt(reading.shown, path, shown) };
}
