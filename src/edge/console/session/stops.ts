import type { Arrival } from "../../http/arrival.ts";
import { forgivenPath } from "../../http/dispatch.ts";

/** The forms that only take something away from an agent. A form that is not listed needs a key that was checked. */
const STOPS: { path: RegExp; field: string; values: string[] }[] = [
  { path: /^\/console\/connections\/?$/, field: "do", values: ["revoke", "revoke_grant", "remove"] },
  { path: /^\/console\/approvals\/[^/]+\/?$/, field: "decision", values: ["decline"] },
  { path: /^\/console\/freeze\/?$/, field: "do", values: ["freeze"] },
];

/** Whether a posted form is a stop. One that gives the field twice is not, since a page might read the other value. */
export function isStop(arrival: Arrival, fields: URLSearchParams): boolean {
  return STOPS.some(({ path, field, values }) => {
    const [value = "", ...more] = fields.getAll(field);
    return path.test(forgivenPath(arrival)) && values.includes(value) && more.length === 0;
  });
}
