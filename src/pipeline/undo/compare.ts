import { isObject, type Json, type JsonObject, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { cutJson } from "../../lib/results/cut.ts";
import { isStamp } from "./fields.ts";
import { pickShown, type Reading } from "./reading.ts";

const DIFFERENCE_BYTES = 4000;

/** The fields that now hold neither their value in `expected`, nor one in an alternative that has the field. */
export function differing(
  now: Reading,
  fields: string[],
  expected: JsonObject,
  ...alternatives: (JsonObject | undefined)[]
): string[] {
  return fields.filter((field) => {
    const allowed = [expected, ...alternatives.filter((each) => each && Object.hasOwn(each, field))];
    // A capture function works on what the model would see, so either form may be the one that was kept.
    const values = [now.clear, now.shown].filter((form, index) => index === 0 || Object.hasOwn(form, field));
    return !values.some((form) =>
      allowed.some((each) => sameJson(withoutStamps(valueAt(form, [field])), withoutStamps(valueAt(each, [field])))),
    );
  });
}

/** How those fields differ, as JSON. `expected` must be the form that may be shown. */
export function describeDifference(now: Reading, fields: string[], expected: JsonObject): string {
  const shown = pickShown(now, fields);
  const pairs = fields.map((field) => [
    field,
    { expected: valueAt(expected, [field]) ?? null, now: shown[field] ?? null },
  ]);
  return cutJson(Object.fromEntries(pairs), DIFFERENCE_BYTES).text;
}

/** A nested record has a time of its own, which every write moves on. */
function withoutStamps(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((element) => withoutStamps(element) ?? null);
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([name, inner]) => !(isStamp(name) && typeof inner !== "object"));
  return Object.fromEntries(kept.map(([name, inner]) => [name, withoutStamps(inner)]));
}
