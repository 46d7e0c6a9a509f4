import { describe, expect, test } from "vitest";
import { visitor } from "../../edge/console/visitor.ts";
import { connect } from "../../support/mcp.ts";
import { change, DENIED, guardrails, payout, useBilling } from "./world.ts";

const world = useBilling({
  redact: [{ name: "destination", remove: true }],
  guard: async (args, { caller, tool, call }) => {
    if (caller.label !== "guarded") return undefined;
    if (tool === "tip") throw new Error("secret-in-an-error");
    if (tool === "create_customer") return true as any;
    if (tool === "list_invoices") return { refuse: JSON.stringify(caller) };
    if (tool === "refund_order") return { confirm: args.amount ? "owner" : "caller" };
    if (tool === "update_invoices") await call("create_payout", { body: { amount: 1 } });
    if (args.id === undefined) return undefined;
    const { plan } = (await call("get_customer", { id: args.id })) as any;
    return plan === "free" ? undefined : { refuse: "Only free customers" };
  },
});
const { ruled, api } = world;

async function agentOf(owner: { key: string }, label: string, ...rules: string[]) {
  const body = JSON.stringify({ label, strategy: rules.length > 0 ? guardrails(...rules) : "" });
  const { status, text, location } = await api(owner.key, "POST", "/keys", body);
  expect(status, text).toBe(201);
  return Object.assign(await connect(world.worker, { key: text.trim() }), { id: location!.split("/").at(-1)! });
}

describe("a key's own strategy", () => {
  test("binds that key alone, on top of the tenant's, with totals of its own", async () => {
    const owner = await ruled("daily_total(create_payout.body.amount): 250");
    const support = await agentOf(owner, "support", "allowed_operations: get_*, list_*");
    const total = "daily_total(create_payout.body.amount): 100";
    const [one, two] = [await agentOf(owner, "one", total), await agentOf(owner, "two", total)];
    expect((await support.tools()).map(({ name }) => name)).not.toContain("create_payout");
    expect((await support.call("create_payout", payout(1))).text).toContain("line 2 of the key's strategy");
    expect((await one.call("create_payout", payout(100))).isError).toBe(false);
    expect((await one.call("create_payout", payout(2))).text).toContain("the key's strategy");
    expect((await two.call("create_payout", payout(99))).isError).toBe(false);
    expect((await owner.call("create_payout", payout(52))).text).toContain("the tenant's strategy");
    expect(world.writes().map(({ json }) => json.amount)).toEqual([100, 99]);
    expect((await world.history(owner.key))[1].by).toEqual({ key: two.id, label: "two" });
  });

  test("is not got round by the history, an undo's plan or another key's result", async () => {
    const owner = await ruled();
    const confined = await agentOf(owner, "confined", "allowed(*.id): c1", "blocked_operations: create_payout");
    world.customers.set("c2", { note: "private" });
    const inside = (await owner.call("update_customer", change({ note: "new" }))).outcome.action;
    const outside = (await owner.call("update_customer", change({ note: "new" }, "c2"))).outcome.action;
    await owner.call("create_payout", payout(5));
    expect((await confined.call("toolweir_history")).data.actions.map(({ id }: any) => id)).toEqual([inside]);
    expect((await confined.call("toolweir_undo", { action: inside })).isError).toBe(false);
    expect((await confined.call("toolweir_undo", { action: outside })).outcome).toEqual(DENIED);
    expect((await confined.call("create_payout", payout(5))).outcome).toEqual(DENIED);
  });

  test("is set later by the owner, and by nobody else", async () => {
    const [owner, stranger] = [await ruled(), await ruled()];
    const agent = await agentOf(owner, "bot");
    const path = `/keys/${agent.id}/strategy`;
    expect((await agent.call("create_payout", payout(1))).isError).toBe(false);
    const text = guardrails("read_only: true");
    expect((await api(owner.key, "PUT", path, text)).status).toBe(200);
    expect((await api(owner.key, "GET", path)).text).toBe(text);
    expect((await api(agent.key, "PUT", path, "")).status).toBe(403);
    expect((await api(stranger.key, "PUT", path, "")).status).toBe(404);
    expect((await api(owner.key, "PUT", path, guardrails("read_ony: false"))).status).toBe(400);
    expect((await api(owner.key, "PUT", path, "undefined")).status).toBe(400);
    const widened = await connect(world.worker, { key: agent.key, headers: { "x-mcp-tools": "*" } });
    expect((await widened.call("create_payout", payout(2))).outcome).toEqual(DENIED);
    expect((await api(owner.key, "GET", "/strategy")).text).not.toContain("read_only");
    await api(owner.key, "PUT", path, "");
    expect((await agent.call("create_payout", payout(3))).isError).toBe(false);
  });

  test.each([
    { strategy: guardrails("max(create_payout.body.amont): 5") },
    { strategy: "- read_only: true" },
    { strategy: "read only please" },
    { strategy: ["read_only: true"] },
    { strategy: guardrails("read_only: true"), lable: "x" },
    { label: "x", rules: "read_only: true" },
    guardrails("read_only: true"),
    `${new URLSearchParams({ label: "x", strategy: "read_only: true" })}`,
    '{"label": "x", "strategy": "read_only: true",}',
  ])("%j issues no key", async (body) => {
    const owner = await ruled();
    const text = typeof body === "string" ? body : JSON.stringify(body);
    expect((await api(owner.key, "POST", "/keys", text)).status).toBe(400);
    expect((await api(owner.key, "GET", "/keys")).text).toBe("");
  });

  test("is set in the console, when issuing and later", async () => {
    const { key } = await ruled();
    const owner = visitor(world.worker);
    const page = await owner.signIn(key, "/console/connections");
    const typo = await owner.submit(page, { do: "issue", label: "<b>bot", strategy: guardrails("read_ony: true") });
    expect([typo.status, typo.text]).toEqual([400, expect.stringContaining("- read_ony: true")]);
    const issued = await owner.submit(page, { do: "issue", label: "<b>bot", strategy: guardrails("read_only: true") });
    const agent = await connect(world.worker, { key: issued.blocks[0] });
    expect((await agent.call("create_payout", payout(1))).outcome).toEqual(DENIED);

    const [, path] = /href="(\/console\/strategy\?key=\w+)">1 rule of its own/.exec(issued.html)!;
    const editor = await owner.open(path!);
    expect(editor.text).toContain("The strategy of <b>bot");
    const saved = await owner.submit(editor, { text: guardrails("max(create_payout.body.amount): 5") }, path);
    expect(saved.path).toBe(`${path}&done=saved`);
    expect((await agent.call("create_payout", payout(5))).isError).toBe(false);
    expect((await agent.call("create_payout", payout(6))).outcome).toEqual(DENIED);
  });
});

test("undo_own_only keeps an agent from another's write, and from its plan", async () => {
  const owner = await ruled("undo_own_only: true");
  const [one, two] = [await agentOf(owner, "one"), await agentOf(owner, "two")];
  const { action } = (await one.call("update_customer", change({ note: "new" }))).outcome;
  for (const apply of [false, true]) {
    const { outcome, raw } = await two.call("toolweir_undo", { action, apply });
    expect([outcome, raw.includes("old")]).toEqual([DENIED, false]);
  }
  expect((await one.call("toolweir_undo", { action, apply: true })).isError).toBe(false);
  const next = (await two.call("update_customer", change({ note: "newer" }))).outcome;
  expect((await owner.call("toolweir_undo", { action: next.action, apply: true })).isError).toBe(false);
  expect(world.writes().map(({ json }) => json.note)).toEqual(["new", "old", "newer", "old"]);
});

describe("guard", () => {
  const guarded = async () => agentOf(await ruled(), "guarded");

  test("knows the caller, and never the key", async () => {
    const agent = await guarded();
    const { text } = await agent.call("list_invoices");
    const caller = JSON.parse(/\{.*\}/.exec(text)![0]);
    expect(caller).toEqual({ tenant: expect.stringMatching(/^key:/), role: "agent", key: agent.id, label: "guarded" });
  });

  test("may read, for a read as for a write", async () => {
    const agent = await guarded();
    world.customers.set("c2", { plan: "pro" });
    expect((await agent.call("update_customer", change({ note: "new" }))).isError).toBe(false);
    expect((await agent.call("update_customer", change({ note: "new" }, "c2"))).text).toContain("Only free customers");
    expect((await agent.call("get_customer", { id: "c2" })).outcome).toEqual(DENIED);
    expect(world.writes().map(({ url }) => url)).toEqual(["/customers/c1"]);
  });

  test("may ask for a confirmation", async () => {
    const agent = await guarded();
    expect((await agent.call("refund_order", { id: "1" })).outcome.code).toBe("confirmation_required");
    expect((await agent.callConfirmed("refund_order", { id: "1" })).isError).toBe(false);
    expect((await agent.callConfirmed("refund_order", { id: "2", amount: 5 })).text).toContain("the owner's approval");
    expect(world.writes()).toHaveLength(1);
  });

  test.each([
    ["throws", "tip", { amount: 1 }],
    ["answers with something else", "create_customer", { body: {} }],
    ["tries to write", "update_invoices", { body: {} }],
    ["cannot read", "update_customer", change({ note: "new" }, "gone")],
  ])("refuses when it %s", async (_what, tool, args) => {
    const { outcome, raw } = await (await guarded()).call(tool, args);
    expect(outcome).toEqual(DENIED);
    expect(raw + world.worker.logs.join()).not.toContain("secret-in-an-error");
    expect(world.writes()).toEqual([]);
  });
});

describe("trying a draft on the history", () => {
  async function withHistory() {
    const owner = await ruled();
    const calls: [string, object][] = [
      ["create_payout", payout(10)],
      ["create_payout", payout(200)],
      ["create_payout", payout(30, { note: "long ".repeat(2000), destination: "acct_1" })],
      ["update_customer", change({ credit_limit: 110, password: "hunter2-hunter2" })],
      ["update_invoices", { body: { ids: Array.from({ length: 2000 }, (_, n) => `inv_${n}`) } }],
    ];
    const ids: string[] = [];
    for (const [tool, args] of calls) ids.push((await owner.call(tool, args)).outcome.action!);
    return { owner, ids };
  }

  test.each<[string, number[], number[]]>([
    ["max(create_payout.body.amount): 20", [2, 1], []],
    ["max(create_payout.body.amount): 20 (watch)", [], []],
    ["confirm_operations: create_payout", [], []],
    ["blocked_operations: update_*", [4, 3], []],
    // The 200 would have been refused, and so would have used none of the total.
    ["daily_total(create_payout.body.amount): 100", [1], []],
    ["max_calls_per_hour(create_payout): 2", [2], []],
    ["max_writes_per_hour: 4", [4], []],
    ["max_items(update_invoices.body.ids): 1,500", [], [4]],
    ["blocked(create_payout.body.note): *fraud*", [], [2]],
    ["allowed(create_payout.body.destination): acct_1", [], [2, 1, 0]],
    ["blocked(update_customer.body.password): hunter2-hunter2", [], [3]],
    ["max_change_pct(update_customer.body.credit_limit): 5", [], [3]],
  ])("%s refuses %j, and cannot tell for %j", async (rule, refused, undecided) => {
    const { owner, ids } = await withHistory();
    const { text } = await api(owner.key, "POST", "/strategy/preview", guardrails(rule));
    const named = (indexes: number[]) => indexes.map((index) => ids[index]);
    expect(JSON.parse(text)).toEqual({ rules: 1, checked: 5, refused: named(refused), undecided: named(undecided) });
    expect((await api(owner.key, "GET", "/strategy")).text).toBe(guardrails());
  });

  test("does not take an unknown key for one with no writes", async () => {
    expect((await api((await ruled()).key, "POST", "/strategy/preview?key=nope", guardrails())).status).toBe(404);
  });

  test("gives a draft's errors by line", async () => {
    const { status, text } = await api((await ruled()).key, "POST", "/strategy/preview", guardrails("maxx: 5"));
    expect([status, text.slice(0, 7)]).toEqual([400, "line 2:"]);
  });

  test("in the console, lists the writes and keeps the draft", async () => {
    const { owner, ids } = await withHistory();
    const browser = visitor(world.worker);
    const draft = guardrails("max(create_payout.body.amount): 100", "max_items(update_invoices.body.ids): 1,500");
    const page = await browser.submit(await browser.signIn(owner.key, "/console/strategy"), { do: "try", text: draft });
    expect(page.text).toContain("This would have refused 1 of your last 5 writes.");
    expect(page.text).toContain("It cannot tell for 1");
    expect(page.html.match(/act_\w+/g)).toEqual([ids[1], ids[4]]);
    expect(page.html).toContain(draft);
    expect((await owner.call("create_payout", payout(101))).isError).toBe(false);
    await browser.submit(page, { text: draft });
    expect((await owner.call("create_payout", payout(102))).outcome).toEqual(DENIED);
  });
});
