import type { Json, JsonObject } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { cutJson } from "../../lib/results/cut.ts";
import type { Reading } from "./reading.ts";
import { changedPaths } from "./rebase.ts";

const DIFFERENCE_BYTES = 4000;

/** The places that now hold neither their value in `expected`, nor one in an alternative that has it. */
export function differing(
  now: Reading,
  paths: string[][],
  expected: JsonObject,
  ...alternatives: (JsonObject | undefined)[]
): string[][] {
  return paths.filter((path) => {
    const others = alternatives.map((each) => valueAt(each, path)).filter((value) => value !== undefined);
    // A capture function works on what the model would see, so either form may be the one that was kept.
    const [clear, shown = clear] = [valueAt(now.clear, path), valueAt(now.shown, path)];
    return ![valueAt(expected, path), ...others].some((value) => isSame(value, clear) || isSame(value, shown));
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
