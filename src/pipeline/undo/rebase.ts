// An undo changes only what its write changed, at any depth, in a record that others may have edited since.

import { isObject, type Json, type JsonObject, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { isBookkeeping, marksEdits, type Values, valuesAt } from "./fields.ts";

/** The places at which a write changed a value, leaving out the stamps and counters of nested records. */
export function changedPaths(values: Values, path: string[] = []): string[][] {
  const { before, after } = values;
  if (!isObject(before) || !isObject(after)) return sameJson(before, after) ? [] : [path];
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    path.length > 0 && isBookkeeping(key, valuesAt(values, key))
      ? []
      : changedPaths(valuesAt(values, key), [...path, key]),
  );
}

/**
 * The object to send so that it has its earlier values where the write changed it, and stays as it is `now` elsewhere.
 * The values are taken from `forms`, so that the same choices can be made for what is sent and for what is shown.
 */
export function rebased(
  values: Values,
  now: Json | undefined,
  forms: { before: Json | undefined; now: Json | undefined },
  isNested = false,
): Json | undefined {
  const { before, sent, after } = values;
  if (!isObject(before) || !isObject(after) || !isObject(now))
    return sameJson(before, after) ? forms.now : forms.before;
  // A whole object may be shown as one mask.
  if (!isObject(forms.before) || !isObject(forms.now)) return forms.before;
  const entries = Object.keys({ ...before, ...after, ...now }).flatMap((key) => {
    const [each, current] = [valuesAt(values, key), valueAt(now, [key])];
    const shown = { before: valueAt(forms.before, [key]), now: valueAt(forms.now, [key]) };
    const isChanged = !sameJson(each.before, each.after) && !(isNested && isBookkeeping(key, each));
    if (isChanged) return [[key, rebased(each, current, shown, true)]];
    // What the write left out, and is as the write left it, has been left out once already and was kept.
    const isNeeded =
      (isObject(sent) && Object.hasOwn(sent, key)) || (!sameJson(current, each.after) && !marksEdits(key));
    return isNeeded ? [[key, shown.now]] : [];
  });
  return Object.fromEntries(entries) as JsonObject;
}
