import { expect, test } from "vitest";
import { checkStrategy, type KnownInput } from "../../src/strategy/check.ts";
import { argumentPathOf, matchesTool } from "../../src/strategy/match.ts";
import { parseStrategy } from "../../src/strategy/parse.ts";

const object = (properties: object) => ({ type: "object", properties }) as KnownInput["schema"];
const number = { type: "number" };
const refund = object({ amount: number, unitPrice: number, lines: { type: "array", items: object({ cost: number }) } });
const definitions = (name: string) => (name === "Refund" ? refund : undefined);
const INPUTS: Record<string, KnownInput> = {
  refund_order: { schema: object({ id: number, body: { $ref: "#/$defs/Refund" } }), definitions, forced: ["body.fee"] },
  admin_import: { schema: object({ body: {} }), definitions, openBody: true },
  "Pay.Out": { schema: object({ sum: number }), definitions },
};

function check(rule: string, open = false) {
  const { strategy, problems } = parseStrategy(`## Guardrails\n- ${rule}`);
  expect(problems).toEqual([]);
  return checkStrategy(strategy, { tools: new Set(Object.keys(INPUTS)).values(), inputOf: (n) => INPUTS[n], open });
}

test.each([
  "blocked_operations: REFUND_ORDER, admin_*, pay.out",
  "max(refund_order.body.amount): 1",
  "max(Refund_Order.BODY.unitprice): 1",
  "max(refund_order.body.lines[*].cost): 1",
  "max(refund_order.body.fee): 1",
  "max(admin_import.body.any.thing): 1",
  "daily_total(pay.out.sum): 1",
])("accepts %s", (rule) => expect(check(rule)).toEqual([]));

test.each([
  ["blocked_operations: admin_*, refund_ordr", "No tool is named refund_ordr. Did you mean refund_order?"],
  ["confirm_operations: admn_*", "No tool matches admn_*. Did you mean admin_*?"],
  ["max(refnd_order.body.amount): 1", "No tool is named refnd_order. Did you mean refund_order?"],
  ["max(pay.out): 1", "pay.out is a tool. Add a dot and its argument."],
  [
    "max(refund_order.body.amont): 1",
    "refund_order has no argument body.amont. Did you mean refund_order.body.amount?",
  ],
  ["max(refund_order.amount): 1", "refund_order has no argument amount. Did you mean refund_order.body.amount?"],
  ["max(pay.out.total): 1", "Pay.Out has no argument total. Pay.Out has sum."],
])("refuses %s", (rule, message) => expect(check(rule)).toEqual([{ line: 2, message }]));

test("while remote tools are unlisted, unknown tools pass and a known tool's arguments are still checked", () => {
  expect(check("blocked_operations: later, later_*", true)).toEqual([]);
  expect(check("max(later.amount): 1", true)).toEqual([]);
  expect(check("max(refund_order.body.amont): 1", true)).toHaveLength(1);
});

test.each([
  ["admin_*", "Admin_Users", true],
  ["admin_*", "super_admin_users", false],
  ["*_user*s", "get_user_user_keys", true],
  ["get_?", "get_a", true],
  ["chat.delete", "chat_delete", false],
  ["delete", "delete_all", false],
  [`${"*a".repeat(90)}b`, "a".repeat(128), false],
])("%s against %s is %s", (pattern, name, matches) => expect(matchesTool(pattern, name)).toBe(matches));

test.each([
  ["Refund.body.unitPrice", "refund", ["body", "unitPrice"]],
  ["pay.out.lines[].sum", "Pay.Out", ["lines", "*", "sum"]],
  ["refund_all.amount", "refund", undefined],
  ["refund.", "refund", undefined],
])("the argument of %s for %s is %j", (target, tool, path) => expect(argumentPathOf(target, tool)).toEqual(path));
