// The tenants' strategies. `Limits` says the same to the oracle, in terms of the API's books.

import type { Limits } from "./oracle.ts";
import type { World } from "./world.ts";

const MINUTE = 60_000;

/** Every tenant has the totals. Every other one has rules on values too, and the last has hours. */
export function rulesFor(world: World, tenant: number, turns: number): { rules: string[]; limits: Limits } {
  const body = world.isRemote ? "" : "body.";
  const caps = { pay: 50 * turns, pay_many: 25 * turns };
  const total = tenant % 2 === 0 ? "daily_total" : "monthly_total";
  const rules = [
    `${total}(pay.${body}amount): ${caps.pay}`,
    `${total}(pay_many.${body}items.amount): ${caps.pay_many}`,
  ];
  if (tenant % 2 === 0) return { rules, limits: { caps } };
  const limits: Limits = {
    caps,
    least: 5,
    payees: ["cus_1", "cus_2"],
    approveAbove: 85,
    watchAbove: 50,
    editsPerHour: 4,
  };
  rules.push(
    `min(pay.${body}amount): ${limits.least}`,
    `allowed(pay.${world.routes.pay.includes("{payee}") ? "" : body}payee): ${limits.payees}`,
    `blocked(pay_many.${body}items.payee): cus_3`,
    `max_items(pay_many.${body}items): 3`,
    `confirm_above(pay.${body}amount): 70`,
    `approve_above(pay.${body}amount): ${limits.approveAbove}`,
    `max(pay.${body}amount): ${limits.watchAbove} (watch)`,
    `max_calls_per_hour(edit): ${limits.editsPerHour}`,
    "undo_own_only: true",
  );
  if (tenant < 9) return { rules, limits };
  rules.push("write_hours: 00:00-00:02, 00:12-24:00 UTC", "confirm_irreversible: true");
  return { rules, limits: { ...limits, closed: [3 * MINUTE, 12 * MINUTE] } };
}
