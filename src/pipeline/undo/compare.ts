import type { Json, JsonObject } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { cutJson } from "../../lib/results/cut.ts";
import type { Reading } from "./reading.ts";
import { changedPaths } from "./rebase.ts";

const DIFFERENCE_BYTES = 4000;

/** The places that now hold neither their value in `expected`, nor the one in `alternative`, if that has one. */
export function differing(now: Reading, paths: string[][], expected: JsonObject, alternative?: JsonObject): string[][] {
  return paths.filter((path) => {
    const other = valueAt(alternative, path);
    // A capture function works on what the model would see, so either form may be the one that was kept.
    const [clear, shown = clear] = [valueAt(now.clear, path), valueAt(now.shown, path)];
    const holds = (value: Json | undefined): boolean => isSame(value, clear) || isSame(value, shown);
    return !holds(valueAt(expected, path)) && (other === undefined || !holds(other));
  });
}

/** A nested record has a time or a version of its own, which every write moves on. */
function isSame(one: Json | undefined, other: Json | undefined): boolean {
  return changedPaths({ before: one, sent: undefined, after: other }, [""]).length === 0;
}

/** How those places differ, as JSON. `expected` must be the form that may be shown. */
export function describeDifference(now: Reading, paths: string[][], expected: JsonObject): string {
  const pairs = paths.map((path) => [
    shownPath(now, path).join("."),
    { expected: shownAt(expected, path) ?? null, now: shownAt(now.shown, path) ?? null },
  ]);
  return cutJson(Object.fromEntries(pairs), DIFFERENCE_BYTES).text;
}

/** A path ends where a mask stands for a whole object, since its keys are hidden too. */
function shownPath({ shown }: Pick<Reading, "shown">, path: string[]): string[] {
  const depth = path.findIndex((_key, at) => typeof valueAt(shown, path.slice(0, at + 1)) === "string");
  return depth === -1 ? path : path.slice(0, depth + 1);
}

function shownAt(shown: JsonObject, path: string[]): Json | undefined {
  return valueAt(shown, shownPath({ shown }, path));
}
