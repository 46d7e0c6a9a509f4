// The history's filters, as a query string gives them.

import * as z from "zod";
import { didYouMean } from "../lib/nearest.ts";
import { clip } from "../lib/text.ts";
import { type Filters, STATUSES } from "../state/filters.ts";
import { HttpError } from "./http/http-error.ts";

export const FILTERS = ["tool", "status", "key", "run", "since", "until", "q"] as const;

const LONGEST = 200;

/** Refuses a parameter that would be ignored, since the answer would then pass for a filtered one. */
export function checkParameters(query: URLSearchParams, known: readonly string[]): void {
  for (const name of query.keys()) {
    // Where the operator allows it, that is how the caller's key arrives.
    if (name === "apikey") continue;
    if (!known.includes(name)) {
      const hint = didYouMean(name, known) || (known.length > 0 ? ` The parameters are: ${known.join(", ")}.` : "");
      throw new HttpError(400, `There is no parameter ${JSON.stringify(clip(name, 50))}.${hint}`);
    }
    if (query.getAll(name).length > 1) throw new HttpError(400, `${name} is given twice.`);
  }
}

/** One that is blank is no filter, because a form sends all of its fields. */
export function filtersIn(query: URLSearchParams): Filters {
  const [tool, status, key, run, from, to, q] = FILTERS.map((name) => {
    const value = query.get(name)?.trim() || undefined;
    if (value && value.length > LONGEST) throw new HttpError(400, `${name} is over ${LONGEST} characters.`);
    return value;
  });
  const statuses = [...STATUSES, "repeat"] as const;
  const known = statuses.find((each) => each === status?.toLowerCase());
  if (status !== undefined && !known) throw new HttpError(400, `status must be one of: ${statuses.join(", ")}.`);
  if (key !== undefined && !/^([\da-f]{12}|[\da-f]{16}|operator|anonymous)$/i.test(key))
    throw new HttpError(
      400,
      "key must be an id, as by.key in the history gives it, and not a label or the key itself.",
    );
  if (run !== undefined && !/^act_\d+_\w+$/.test(run)) throw new HttpError(400, "run must be an action's id.");
  const [since, until] = [timeIn("since", from), timeIn("until", to)];
  if (since !== undefined && until !== undefined && since > until)
    throw new HttpError(400, "since is later than until.");
  return { tool, status: known, key: key?.toLowerCase(), run, since, until, q };
}

export function flagIn(query: URLSearchParams, name: string): boolean {
  const value = query.get(name) ?? "false";
  if (/^(|true|1|false|0)$/i.test(value)) return !/^(false|0)$/i.test(value);
  throw new HttpError(400, `${name} must be true or false.`);
}

/** A time with no zone is in UTC. */
function timeIn(name: string, given: string | undefined): number | undefined {
  if (given === undefined) return undefined;
  // A plus sign that was not encoded arrives as a space.
  const parts = /^([\d-]{10})(?:[T ]([\d:.]{5,18})(Z|[-+ ]\d\d(?::?\d\d)?)?)?$/i.exec(given);
  const [, date = "", time = "00:00", zone = "Z"] = parts ?? [];
  const offset = zone
    .toUpperCase()
    .replace(
      /^(.)(\d\d):?(\d\d)?$/,
      (_all, sign, hours, minutes = "00") => `${sign === "-" ? "-" : "+"}${hours}:${minutes}`,
    );
  const at = Date.parse(`${date}T${time}${offset}`);
  if (z.iso.date().safeParse(date).success && !Number.isNaN(at)) return at;
  throw new HttpError(400, `${name} must be a time in ISO 8601, such as 2026-03-01T14:05Z or 2026-03-01T14:05+01:00.`);
}
