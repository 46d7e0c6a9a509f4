import { describe, expect, test } from "vitest";
import { linkIn, visitor } from "../../edge/console/visitor.ts";
import { connect } from "../../support/mcp.ts";
import { putStrategy } from "../../support/shop.ts";
import { change, DENIED, guardrails, payout, useBilling } from "./world.ts";

const world = useBilling();
const { ruled } = world;
const HOUR = 3_600_000;

describe("a rule on an argument", () => {
  const to = (destination: unknown) => payout(5, { destination });
  const DESTINATION = "allowed(create_payout.body.destination): acct_main, acct_eu_*";
  const CREDIT = "max(*_customer.body.credit_limit): 500";
  test.each<[string, string, object, string | undefined]>([
    [DESTINATION, "create_payout", to("acct_main"), undefined],
    [DESTINATION, "create_payout", to("acct_eu_7"), undefined],
    [DESTINATION, "create_payout", to("acct_us_7"), "must be one of acct_main, acct_eu_*"],
    [DESTINATION, "create_payout", to("ACCT_MAIN"), "must be one of"],
    [DESTINATION, "create_payout", to("acct_eu_7,acct_us_7"), "must be one of"],
    [DESTINATION, "create_payout", payout(5), "must be given"],
    [`${DESTINATION} (if set)`, "create_payout", payout(5), undefined],
    ["allowed(*.project): p1, p2", "list_invoices", { project: "p2" }, undefined],
    ["allowed(*.project): p1, p2", "list_invoices", { project: "p3" }, "must be one of p1, p2"],
    ["allowed(*.project): p1, p2", "list_invoices", {}, "must be given"],
    ["allowed(*.project): p1, p2", "get_customer", { id: "c1" }, undefined],
    ["allowed(*.project): p1, p2", "tip", { amount: 1, project: "p3" }, "must be one of"],
    ["allowed(*.project): p1, p2", "scale", { project: "p3" }, "must be one of"],
    ["allowed(*.project): p1, p2", "scale", { project: "p1" }, undefined],
    ["allowed(*.project): p1", "create_payout", { project: "p1", ...payout(1, { project: "p3" }) }, "must be one of"],
    ["blocked(update_customer.body.plan): enterprise", "update_customer", change({ plan: "enterprise" }), "may not be"],
    ["blocked(update_customer.body.plan): enterprise", "update_customer", change({ plan: "pro" }), undefined],
    ["blocked(create_payout.body.destination): acct_x", "create_payout", to(" ACCT_X"), "Any value but acct_x"],
    ["blocked(create_payout.body.destination): acct_x", "create_payout", payout(5), undefined],
    ["blocked(create_payout.body.destination): *@rival.com", "create_payout", to("a@x.com;b@rival.com; "), "may not"],
    ["blocked(create_payout.body.destination): *@rival.com", "create_payout", to("Bob <bob@rival.com>"), "may not"],
    ["allowed(create_payout.body.destination): New York, Oslo", "create_payout", to("New York"), undefined],
    ["max(*.amount): 5", "create_payout", payout(6), "6 is over"],
    ["max(*.amount): 5", "create_payout", payout(5), undefined],
    ["max(*.amount): 5", "create_payout", { body: {} }, "body.amount must be given"],
    ["allowed(*.id): c1", "update_customer", change({ id: "c9" }), "must be one of c1"],
    ["max(refund_order.body.amount): 50", "refund_order", { id: "1", amount: 5 }, "body.amount must be given"],
    ["min(create_payout.body.amount): 1", "create_payout", payout(1), undefined],
    ["min(create_payout.body.amount): 1", "create_payout", payout(0.99), "0.99 is under the minimum of 1"],
    ["min(create_payout.body.amount): 1", "create_payout", { body: {} }, "must be given"],
    ["max(list_invoices.limit): 50", "list_invoices", { limit: 51 }, "over the limit of 50"],
    ["max(scale.replicas): 3", "scale", { replicas: 4 }, "over the limit of 3"],
    ["max(tip.amount): 3", "tip", { amount: 4 }, "over the limit of 3"],
    [CREDIT, "update_customer", change({ note: "only a note" }), undefined],
    [CREDIT, "update_customer", change({ credit_limit: null }), "must be a number"],
    [CREDIT, "update_customer", change({ credit_limit: 501 }), "over the limit"],
    [CREDIT, "replace_customer", change({ note: "only a note" }), "must be given"],
    [CREDIT, "create_customer", { body: { note: "new" } }, "must be given"],
    [`${CREDIT} (if set)`, "create_customer", { body: { note: "new" } }, undefined],
    [`${CREDIT} (if set)`, "create_customer", { body: { credit_limit: null } }, "must be a number"],
    ["max(refund_order.body.amount): 50", "refund_order", { id: "1", amount: 900, ...payout(5) }, "900 is over"],
    ["max(refund_order.amount): 50", "refund_order", { id: "1", amount: 5, ...payout(900) }, "900 is over"],
    ["max_items(update_invoices.body.ids): 2", "update_invoices", { body: { ids: ["a", "b"] } }, undefined],
    ["max_items(update_invoices.body.ids): 2", "update_invoices", { body: { ids: ["a", "b", "c"] } }, "has 3 items"],
  ])("%s, on %s %j", async (rule, tool, args, refusal) => {
    const client = await ruled(rule);
    const sent = () => world.upstream.seen.length + world.remote.calls.length;
    const before = sent();
    const { outcome, text } = await client.call(tool, args);
    if (refusal === undefined) return expect(outcome.status, text).toBe("ok");
    expect(outcome).toEqual(DENIED);
    expect(text).toContain(refusal);
    expect(text).toContain(`(${rule.split(":")[0]}, line 2 of the tenant's strategy)`);
    expect(sent()).toBe(before);
  });

  test.each([
    ["max(update_invoices.body.ids): 10", "max_items(update_invoices.body.ids)"],
    ["max(update_invoices.body.lines): 10", "update_invoices.body.lines.amount"],
    ["max_items(create_payout.body.amount): 10", "is not a list"],
    ["allowed(update_customer.body.plan): free, premium", 'is never "premium"'],
    ["blocked(update_customer.body.plan): enterprize", "Did you mean enterprise?"],
    ["allowed(create_payout.body.amount): ten", "is a number"],
    ["allowed(*.projct): p1", "Did you mean *.project?"],
    ["max(*.credit_limt): 5", "Did you mean *.credit_limit?"],
    ["max(update_customer.body.plan): 5", "write allowed(update_customer.body.plan)"],
    ["max(create_payout.body.amount): 30%", "Did you mean 30?"],
    ["max(create_payout.body.amount) 500", "needs a colon"],
    ["undo_own_only", "as in undo_own_only: true"],
    ["min(tip.amount): 9\n- max(tip.amount): 5", "above the max on line 3"],
    ...["acct_a, and acct_b", "acct_a acct_b", "a | b", "acct_a - closed account", "main if set", "12 13"].map(
      (values) => [`blocked(create_payout.body.destination): ${values}`, "is not a list of values"],
    ),
    ["write_hours: Mon-Fri 09:00-17:00, 10:00-12:00 Sat UTC", "ambiguous"],
    ["write_hours: 09:00-17:00 Mon-Fri; Sat 10:00-12:00 UTC", "ambiguous"],
    ["blocked(*.body.note): _spam_", "backticks"],
    ["allowed_operations: lst_*", "Did you mean list_*?"],
    ["max_calls_per_hour(create_payot): 5", "create_payout"],
    ["aprove_above(refund_order.body.amount): 5", "approve_above"],
    ["max(refund_order.body.amount): 5 (wacth)", "(watch)"],
    ["write_hours: Mon-Fri 09:00-17:00", "time zone"],
    ["write_hours: Mon-Fri 09:00-17:00 Europe/Berln", "Europe/Berlin"],
    ["write_hours: Mon-Fri 9-5 UTC", "ambiguous"],
  ])("%s is turned down when it is saved", async (rule, hint) => {
    const { status, text } = await putStrategy(world.worker, (await connect(world.worker)).key, guardrails(rule));
    expect([status, text.slice(0, 8)]).toEqual([400, "line 2: "]);
    expect(text).toContain(hint);
  });
});

describe("a forbidden tool", () => {
  test("is not listed or found, and a call to it is refused by the rule", async () => {
    const client = await ruled("allowed_operations: list_*, get_*, refund_order", "blocked_operations: get_me");
    const names = (await client.tools()).map(({ name }) => name);
    expect(names.filter((name) => !name.startsWith("toolweir_")).sort()).toEqual([
      "get_customer",
      "list_invoices",
      "refund_order",
    ]);
    const lean = await connect(world.worker, { key: client.key, headers: { "x-mcp-surface": "lean" } });
    for (const query of ["payout", "create_payout", "scale"])
      expect((await lean.call("search", { query })).text).not.toMatch(/create_payout\(|scale\(/);
    expect((await lean.call("call", { tool: "create_payot" })).text).not.toContain("create_payout");
    const direct = await client.call("create_payout", payout(5));
    expect([direct.outcome, direct.text]).toEqual([DENIED, expect.stringContaining("list_*, get_*, refund_order")]);
    expect((await lean.call("call", { tool: "scale", arguments: {} })).outcome).toEqual(DENIED);
    expect(world.writes()).toEqual([]);
  });
});

describe("asking above an amount", () => {
  const RULES = ["confirm_above(refund_order.body.amount): 50", "approve_above(refund_order.body.amount): 500"];
  const refund = (amount?: number) => ({ id: "1", ...payout(amount) });

  test("asks nobody up to the first, the caller up to the second, and then the owner", async () => {
    const client = await ruled(...RULES);
    expect((await client.call("refund_order", refund(50))).outcome.status).toBe("ok");
    const asked = await client.call("refund_order", refund(500));
    expect(asked.text).toContain("body.amount is 500, which is above 50 (confirm_above(");
    expect((await client.call("refund_order", { ...refund(500), _confirm: asked.outcome.confirm })).isError).toBe(
      false,
    );

    const waiting = await client.callConfirmed("refund_order", refund(500.01));
    expect(waiting.outcome).toEqual({ status: "refused", code: "confirmation_required" });
    const owner = visitor(world.worker);
    await owner.submit(await owner.signIn(client.key, linkIn(waiting.text)), { decision: "approve" });
    expect((await client.call("refund_order", refund(500.01))).outcome.status).toBe("ok");
    expect(world.writes().map(({ json }) => json.amount)).toEqual([50, 500, 500.01]);
  });

  test("takes no amount for all of it, and adds up a list", async () => {
    const client = await ruled(...RULES, "confirm_above(update_invoices.body.lines.amount): 50");
    expect((await client.call("refund_order", refund())).text).toContain("the owner's approval");
    const lines = [{ amount: 30 }, { amount: 30 }];
    expect((await client.call("update_invoices", { body: { lines } })).outcome.confirm).toMatch(/^cf_/);
    expect(world.writes()).toEqual([]);
  });
});

describe("max_change_pct", () => {
  const RULE = "max_change_pct(update_customer.body.credit_limit): 20";

  test("judges a rise and a fall by the upstream's value, and says what would pass", async () => {
    const client = await ruled(RULE);
    for (const credit_limit of [120.01, 79])
      expect((await client.call("update_customer", change({ credit_limit }))).text).toContain("from 80 to 120");
    for (const body of [{ credit_limit: 120 }, { note: "new" }, { credit_limit: 144 }])
      expect((await client.call("update_customer", change(body))).outcome.status).toBe("ok");
    expect(world.writes()).toHaveLength(3);
  });

  test("lets a fall that it allowed be undone, and not one that it would have refused", async () => {
    const client = await connect(world.worker);
    const undo = async (action?: string) => (await client.call("toolweir_undo", { action, apply: true })).isError;
    const steep = await client.call("update_customer", change({ credit_limit: 50 }));
    await putStrategy(world.worker, client.key, guardrails(RULE));
    const mild = await client.call("update_customer", change({ credit_limit: 40 }));
    expect([await undo(mild.outcome.action), await undo(steep.outcome.action)]).toEqual([false, true]);
    expect(world.writes().map(({ json }) => json.credit_limit)).toEqual([50, 40, 50]);
  });

  test("finds an element of a list by its id, in any order", async () => {
    const client = await ruled("max_change_pct(update_customer.body.seats.count): 20");
    const seats = (counts: object) => ({ seats: Object.entries(counts).map(([sku, count]) => ({ sku, count })) });
    world.customers.set("c1", seats({ a: 10, b: 100 }));
    const update = async (counts: object) => (await client.call("update_customer", change(seats(counts)))).text;
    expect(await update({ b: 10, a: 100 })).toContain("10 is more than 20% from the current 100");
    expect(await update({ c: 10 })).toContain("cannot be read");
    await update({ b: 110, a: 9 });
    expect(world.writes().map(({ json }) => json)).toEqual([seats({ b: 110, a: 9 })]);
  });

  test("refuses when the value cannot be read", async () => {
    const client = await ruled(RULE, "max_change_pct(create_payout.body.amount): 20");
    world.customers.set("c2", { credit_limit: null });
    for (const id of ["c2", "gone"])
      expect((await client.call("update_customer", change({ credit_limit: 1 }, id))).text).toContain("cannot be read");
    expect((await client.call("create_payout", payout(1))).outcome).toEqual(DENIED);
    expect(world.writes()).toEqual([]);
  });
});

test("confirm_irreversible asks only when no undo could be captured", async () => {
  const client = await ruled("confirm_irreversible: true");
  const edit = await client.call("update_customer", change({ note: "new" }));
  expect((await client.call("toolweir_undo", { action: edit.outcome.action, apply: true })).isError).toBe(false);
  expect((await client.call("list_invoices")).isError).toBe(false);
  expect((await client.call("update_customer", change({ note: "new" }, "gone"))).outcome.confirm).toMatch(/^cf_/);
  expect((await client.call("create_payout", payout(1))).text).toContain("It could not be undone");
  expect(world.writes().map(({ json }) => json)).toEqual([{ note: "new" }, { note: "old" }]);
});

describe("(watch)", () => {
  test("stops nothing, and the history and Activity name each rule that would have", async () => {
    const rules = [
      "max(create_payout.body.amount): 10",
      "approve_operations: create_payout",
      "daily_total(create_payout.body.amount): 25",
      "max_calls_per_hour(create_payout): 1",
      "allowed(list_invoices.project): p1",
    ];
    const client = await ruled(...rules.map((rule) => `${rule} (watch)`));
    expect((await client.tools()).map(({ name }) => name)).toContain("create_payout");
    for (const amount of [10, 20]) expect((await client.call("create_payout", payout(amount))).isError).toBe(false);
    for (const project of ["p1", "p2"]) expect((await client.call("list_invoices", { project })).isError).toBe(false);
    const watched = (await world.history(client.key)).map((entry) => entry.watched.sort());
    expect(watched).toEqual([[rules[4]], rules.slice(0, 4).sort(), [rules[1]]]);
    const { text } = await visitor(world.worker).signIn(client.key);
    expect(text).toContain(`Would have been stopped by ${rules[1]}`);
  });
});

// These move the clock, so they come last.
describe("a running limit", () => {
  const statuses = (results: { outcome: { status: string } }[]) => results.map(({ outcome }) => outcome.status);

  test.each(["monthly_total(create_payout.body.amount): 70", "max_calls_per_hour(create_*): 7"])(
    "%s is exact among 30 calls at once, and a failure gives its share back",
    async (rule) => {
      const client = await ruled(rule);
      expect((await client.call("create_payout", payout(10, { note: "fail" }))).outcome.status).toBe("failed");
      const calls = Array.from({ length: 30 }, (_, n) => client.call("create_payout", payout(10, { note: `${n}` })));
      expect(statuses(await Promise.all(calls)).filter((status) => status === "ok")).toHaveLength(7);
      expect(world.writes()).toHaveLength(8);
    },
  );

  test("on a pattern counts a code tool and its steps once, and the steps in full where they pay more", async () => {
    const client = await ruled("daily_total(*.amount): 100");
    for (const args of [{ amount: 40 }, { amount: 10, times: 3 }])
      expect((await client.call("pay_back", args)).isError).toBe(false);
    expect((await client.call("create_payout", payout(31))).text).toContain("At most 30 more would pass");
  });

  test("counts reads too, through a restart, and frees a call after an hour", async () => {
    const client = await ruled("max_calls_per_hour(list_invoices): 2");
    await client.call("list_invoices");
    await world.worker.restart();
    await client.call("list_invoices");
    const { outcome } = await client.call("list_invoices");
    expect(outcome).toMatchObject({ ...DENIED, retry_after: expect.closeTo(3600, -2) });
    await world.worker.advance(HOUR);
    expect((await client.call("list_invoices")).isError).toBe(false);
    await world.worker.advance(-HOUR);
  });

  test("a month's total lasts through its days, and no longer", async () => {
    await world.goTo("2031-01-30T12:00Z");
    const client = await ruled("monthly_total(create_payout.body.amount): 1,000");
    await client.call("create_payout", payout(600));
    await world.goTo("2031-01-31T23:59Z");
    expect((await client.call("create_payout", payout(401))).text).toContain("At most 400 more would pass this month");
    await world.goTo("2031-02-01T00:00:01Z");
    expect((await client.call("create_payout", payout(1000))).isError).toBe(false);
  });
});

describe("write_hours", () => {
  const OFFICE = "Mon-Fri 09:00-17:00 Europe/Berlin";
  const NIGHTS = "Fri 22:00-06:00 America/New_York";
  test.each([
    [OFFICE, "2031-03-28T08:00:01Z", undefined],
    [OFFICE, "2031-03-28T07:59Z", "Friday 09:00 Europe/Berlin (2031-03-28T08:00:00Z)"],
    // The clocks go forward on the Sunday between.
    [OFFICE, "2031-03-28T16:00:01Z", "Monday 09:00 Europe/Berlin (2031-03-31T07:00:00Z)"],
    [OFFICE, "2031-03-31T07:00:01Z", undefined],
    [OFFICE, "2031-03-31T15:30Z", "(2031-04-01T07:00:00Z)"],
    [NIGHTS, "2031-04-05T09:59Z", undefined],
    [NIGHTS, "2031-04-05T10:00:01Z", "Friday 22:00 America/New_York (2031-04-12T02:00:00Z)"],
    [NIGHTS, "2031-04-11T09:00Z", "(2031-04-12T02:00:00Z)"],
    ["09:00-10:00 Mon-Fri, 15:00-17:00 Sat UTC", "2031-04-11T15:30Z", "(2031-04-12T15:00:00Z)"],
  ])("%s, at %s", async (hours, time, reopens) => {
    const client = await ruled(`write_hours: ${hours}`);
    await world.goTo(time);
    const { text, isError } = await client.call("create_payout", payout(1));
    expect([isError, world.writes().length]).toEqual(reopens ? [true, 0] : [false, 1]);
    if (reopens) expect(text).toContain(reopens);
    expect((await client.call("list_invoices")).isError).toBe(false);
  });
});
