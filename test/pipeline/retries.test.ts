import { beforeEach, describe, expect, test } from "vitest";
import { signedIn } from "../edge/oauth/visitor.ts";
import { RESULTS, serveNotes } from "../faults/support/remote.ts";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, type McpClient } from "../support/mcp.ts";
import { gate, setRules } from "../support/shop.ts";
import type { Handler } from "../support/upstream.ts";
import { bankConnector } from "./bank.ts";

const ROUTES = [
  "pay POST /payouts",
  "pay_many POST /payouts/batch",
  "search_payouts POST /payouts/search",
  "edit_payout PATCH /payouts/{id}",
  "transition POST /issues/{id}/transitions",
  "graphql POST /graphql",
  "cancel_payout POST /payouts/{id}/cancel",
  "delete_payout DELETE /payouts/{id}",
  "annotate_payout POST /payouts/{id}/notes",
  "reverse_payout POST /payouts/{id}/reversals",
  "create_customer POST /customers",
  "edit_customer PATCH /customers/{id}",
  "delete_customer DELETE /customers/{id}",
  "note POST /customers/{id}/notes",
  "pay_customer POST /customers/{id}/payouts",
  "refund_customer POST /customers/{id}/refund",
  "label POST /customers/{id}/labels",
  "unlabel DELETE /customers/{id}/labels/{name}",
  "pause POST /campaigns/{id}/pause",
  "resume POST /campaigns/{id}/resume",
  "edit_campaign PATCH /campaigns/{id}",
  "act POST /servers/{id}/actions",
  "set_status POST /commits/{id}/statuses",
  "archive POST /conversations.archive",
  "unarchive POST /conversations.unarchive",
  "rpc POST /rpc",
  "settings PUT /settings",
];
const REMOTE =
  "pause resume create_payout create_refund create_refund_batch add_note get_customer tag_customer get_balance git_checkout add_label update_issue update_customer add_member kick create_ticket delete_ticket".split(
    " ",
  );
const [MINUTE, DAY] = [60_000, 86_400_000];

const shop = useShop((url) => ({
  config: {
    limits: { repeatWindowMs: 20_000 },
    connectors: [
      bankConnector(url, ROUTES, {
        idempotencyHeader: "Idempotency-Key",
        tools: [
          {
            name: "pay_now",
            description: "Pays, with the time as its reference.",
            effect: "write",
            input: { type: "object", properties: {} },
            run: (_args, context) => context.call("pay", { body: { reference: String(Date.now()) } }),
          },
        ],
      }),
      { id: "notes", prefix: "r_", mcp: `${url}/notes`, credential: "none" },
    ],
  },
}));

const tools = REMOTE.map((name) => ({ name, inputSchema: { type: "object" } }));
const writes = () => shop.upstream.writes.filter(({ url, json }) => url !== "/notes" || json.method === "tools/call");
const serve = (handler: Handler) =>
  shop.upstream.answer((seen, response) =>
    seen.url === "/notes" ? serveNotes(seen, { ...RESULTS, "tools/list": { tools } }) : handler(seen, response),
  );
const counting = () => serve(() => ({ json: { number: writes().length } }));
beforeEach(counting);

type Write = [tool: string, args?: object];
const PAYOUT = { body: { customer: "cus_1", amount: 500 } };
const PAY: Write = ["pay", PAYOUT];
const gql = (query: string): Write => ["graphql", { body: { query } }];
const on = (id: string, body?: object) => ({ id, body });

describe("an identical write, after another", () => {
  async function sends(first: Write, between: Write): Promise<number> {
    const client = await connect(shop.worker);
    for (const [tool, args] of [first, between, first])
      expect((await client.call(tool, args)).text).not.toMatch(/Error/);
    return writes().length;
  }

  test.each<[Write, Write]>([
    [PAY, ["note", on("cus_1", { text: "Paid" })]],
    [PAY, ["edit_customer", on("cus_1", { note: "Paid" })]],
    [PAY, ["annotate_payout", on("po_1", { text: "Paid" })]],
    [PAY, ["pay", { body: { customer: "cus_2", amount: 500 } }]],
    [PAY, ["r_pause", { id: "cus_1" }]],
    [PAY, ["pay", { body: { customer: "cus_1", amount: 700 } }]],
    [PAY, ["search_payouts", { body: { customer: "cus_1" } }]],
    [PAY, ["edit_payout", on("po_1", { memo: "Rent" })]],
    [
      ["r_create_payout", PAYOUT.body],
      ["r_get_customer", { id: "cus_1" }],
    ],
    [
      ["r_create_payout", PAYOUT.body],
      ["r_tag_customer", { id: "cus_1" }],
    ],
    [
      ["r_pause", { id: 1 }],
      ["r_get_customer", { id: 1 }],
    ],
    [gql('mutation Pay { refundCreate(order: "1") { id } }'), gql("{ shop { name } }")],
    [gql('mutation Pay { refundCreate(order: "1") { id } }'), gql('mutation { tagsAdd(id: "1") { id } }')],
    [PAY, ["pay_many", { body: { items: [{ customer: "cus_1", amount: 7 }] } }]],
    [
      ["r_create_refund", { order: "o_1" }],
      ["r_create_refund_batch", { orders: ["o_2"] }],
    ],
    [PAY, ["rpc", { body: { method: "notes.create", params: { customer: "cus_1" } } }]],
    [
      ["pay_customer", on("cus_1", { amount: 5 })],
      ["note", on("cus_1", { text: "Paid" })],
    ],
    [
      ["pay_customer", on("cus_1", { amount: 5 })],
      ["edit_customer", on("cus_1", { note: "Paid" })],
    ],
    [
      ["refund_customer", on("cus_1", { amount: 5 })],
      ["edit_customer", on("cus_1", { note: "Paid" })],
    ],
    [
      ["refund_customer", on("cus_1", { amount: 5 })],
      ["refund_customer", on("cus_2", { amount: 5 })],
    ],
    [
      ["refund_customer", on("cus_1", { amount: 5 })],
      ["create_customer", { body: { name: "New" } }],
    ],
    [
      ["pause", on("1")],
      ["resume", on("2")],
    ],
    [
      ["archive", { body: { channel: "C1" } }],
      ["unarchive", { body: { channel: "C2" } }],
    ],
    [
      ["r_create_payout", { customer: "cus_1", amount: 5 }],
      ["r_add_note", { customer: "cus_1", text: "Paid" }],
    ],
    [
      ["r_create_payout", { customer: "cus_1", amount: 5 }],
      ["r_update_customer", { id: "cus_1", note: "Paid" }],
    ],
    [
      ["r_create_payout", { to: "a", amount: 5, currency: "usd" }],
      ["r_pause", { id: 5, currency: "usd" }],
    ],
    [
      ["r_pause", { id: 1 }],
      ["r_resume", { id: 2 }],
    ],
    [["pay_now"], ["note", on("cus_1", { text: "Paid" })]],
  ])("%j is held back after %j", async (first, between) => {
    expect(await sends(first, between)).toBe(2);
  });

  test.each<[Write, Write]>([
    [PAY, ["cancel_payout", on("po_1")]],
    [PAY, ["edit_payout", on("po_1", { status: "canceled" })]],
    [
      ["transition", on("A-1", { transition: { id: "21" } })],
      ["transition", on("A-1", { transition: { id: "31" } })],
    ],
    [
      ["r_git_checkout", { branch: "main" }],
      ["r_git_checkout", { branch: "dev" }],
    ],
    [
      ["r_add_label", { issue: 1, label: "bug" }],
      ["r_update_issue", { issue: 1, labels: [] }],
    ],
    [
      ["r_get_balance", {}],
      ["r_create_payout", PAYOUT.body],
    ],
    [gql("mutation { campaignPause(id: 1) { id } }"), gql("mutation { campaignResume(id: 1) { id } }")],
    [PAY, ["delete_payout", { id: "po_1" }]],
    [PAY, ["reverse_payout", on("po_1")]],
    [PAY, ["pay", { body: { customer: "cus_1", amount: -500 } }]],
    [
      ["pause", on("spring")],
      ["resume", on("spring")],
    ],
    [
      ["pause", on("1")],
      ["edit_campaign", on("1", { status: "active" })],
    ],
    [
      ["edit_customer", on("1", { plan: "a" })],
      ["edit_customer", on("1", { plan: "b" })],
    ],
    [
      ["delete_customer", { id: "1" }],
      ["create_customer", { body: { name: "Back" } }],
    ],
    [
      ["label", on("1", { name: "vip" })],
      ["unlabel", { id: "1", name: "vip" }],
    ],
    [
      ["unlabel", { id: "1", name: "vip" }],
      ["label", on("1", { name: "vip" })],
    ],
    [
      ["label", on("1", { name: "vip" })],
      ["edit_customer", on("1", { labels: [] })],
    ],
    [
      ["edit_customer", on("1", { labels: [] })],
      ["label", on("1", { name: "vip" })],
    ],
    [
      ["act", on("1", { type: "power_off" })],
      ["act", on("1", { type: "power_on" })],
    ],
    [
      ["set_status", on("abc1", { state: "pending" })],
      ["set_status", on("abc1", { state: "success" })],
    ],
    [
      ["archive", { body: { channel: "C1" } }],
      ["unarchive", { body: { channel: "C1" } }],
    ],
    [
      ["rpc", { body: { method: "pause", params: { id: 1 } } }],
      ["rpc", { body: { method: "resume", params: { id: 1 } } }],
    ],
    [
      ["pause", on("7")],
      ["rpc", { body: { method: "resume", params: { ids: [6, 7] } } }],
    ],
    [
      ["settings", { body: { theme: "dark" } }],
      ["settings", { body: { theme: "light" } }],
    ],
    [
      ["r_pause", { id: 1 }],
      ["r_resume", { campaign_id: "1" }],
    ],
    [
      ["r_pause", {}],
      ["r_resume", {}],
    ],
    [
      ["r_add_member", { user: "u1" }],
      ["r_kick", { user: "u1" }],
    ],
    [
      ["r_kick", { user: "u1" }],
      ["r_add_member", { user: "u1" }],
    ],
    [
      ["r_create_ticket", { title: "Help" }],
      ["r_delete_ticket", { id: 9 }],
    ],
    [["pay_now"], ["cancel_payout", on("po_1")]],
  ])("%j is sent again after %j", async (first, between) => {
    expect(await sends(first, between)).toBe(3);
  });

  test.each([
    [400, 2],
    [500, 3],
  ])("that would reverse it and was answered %i makes %i writes", async (status, count) => {
    serve(({ url }) => ({ status: url.endsWith("cancel") ? status : 200 }));
    const client = await connect(shop.worker);
    for (const [tool, args] of [PAY, ["cancel_payout", on("po_1")], PAY] as Write[]) await client.call(tool, args);
    expect(writes()).toHaveLength(count);
  });

  test("that would reverse it and is still running waits to be told", async () => {
    const [client, held] = [await connect(shop.worker), gate()];
    serve(({ url }) => (url.endsWith("cancel") ? held.pass().then(() => ({ status: 400 })) : {}));
    await client.call(...PAY);
    const cancelling = client.call("cancel_payout", on("po_1"));
    await held.arrived;
    expect((await client.call(...PAY)).outcome).toMatchObject({ code: "conflict", retry_after: 2 });
    held.open();
    await cancelling;
    expect([(await client.call(...PAY)).outcome.repeat, writes().length]).toEqual([true, 2]);
  });
});

test("the window is limits.repeatWindowMs", async () => {
  const client = await connect(shop.worker);
  await client.call(...PAY);
  await shop.worker.advance(15_000);
  await client.call(...PAY);
  expect(writes()).toHaveLength(1);
  await shop.worker.advance(5000);
  expect((await client.call(...PAY)).data).toEqual({ number: 2 });
});

describe("a result that may not have been delivered", () => {
  /** Pays while `leave` runs, and waits until the payout is on record. */
  async function lose(client: McpClient, leave: (hangUp: AbortController) => unknown, init: RequestInit = {}) {
    const [held, hangUp] = [gate(), new AbortController()];
    serve(() => held.pass().then(() => ({ json: { number: 1, padding: "x".repeat(5000) } })));
    const calling = client
      .request("tools/call", { name: "pay", arguments: PAYOUT }, { ...init, signal: hangUp.signal })
      .catch(() => {});
    await held.arrived;
    await leave(hangUp);
    await shop.worker.advance(1000);
    held.open();
    await calling;
    await expect
      .poll(async () => (await client.call("toolweir_history")).data.actions)
      .toMatchObject([{ status: "ok" }]);
    counting();
  }

  test.each(
    GENERATIONS.flatMap((generation) =>
      ["application/json", "application/json, text/event-stream"].map((accept) => [generation, accept] as const),
    ),
  )("is kept for its retry, and then for the window alone (%s, %s)", async (generation, accept) => {
    const client = await connect(shop.worker, { generation });
    await lose(client, (hangUp) => hangUp.abort(), { headers: { accept } });
    await shop.worker.advance(35_000);
    await client.call("pay", { body: { ...PAYOUT.body, amount: 1 } });
    await client.call("cancel_payout", on("another"));
    await shop.worker.advance(DAY / 2);
    for (const _retry of [1, 2])
      expect(await client.call(...PAY)).toMatchObject({ data: { number: 1 }, outcome: { repeat: true } });
    await shop.worker.advance(20_000);
    expect((await client.call(...PAY)).data).toEqual({ number: 4 });
  });

  test("is kept when an older client cancels, and when the call outlasts a client's timeout", async () => {
    const older = await connect(shop.worker, { generation: "legacy" });
    await lose(older, () => older.post({ method: "notifications/cancelled", params: { requestId: older.lastId } }));
    const patient = await connect(shop.worker);
    await lose(patient, () => shop.worker.advance(MINUTE));
    await shop.worker.advance(MINUTE);
    for (const client of [older, patient]) expect((await client.call(...PAY)).outcome.repeat).toBe(true);
  });

  test("is kept for no more than a day", async () => {
    const client = await connect(shop.worker);
    await lose(client, (hangUp) => hangUp.abort());
    await shop.worker.advance(DAY);
    expect((await client.call(...PAY)).data).toEqual({ number: 2 });
  });
});

test("a write that is sent again after an unknown outcome has its first key upstream, until one succeeds", async () => {
  const client = await connect(shop.worker);
  for (const [index, status] of [500, 503, 429, 200, 200, 500, 200].entries()) {
    serve(() => ({ status }));
    await client.call("pay", { ...PAYOUT, _idempotency_key: index === 0 ? undefined : `k${index}` });
  }
  const keys = writes().map(({ headers }) => headers["idempotency-key"]);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 0, 0, 4, 5, 5]);
});

test("once a second try has succeeded, an identical write is told that it has happened", async () => {
  const client = await connect(shop.worker);
  serve(() => ({ status: writes().length === 1 ? 500 : 200 }));
  for (const _idempotency_key of [undefined, "again"]) await client.call("pay", { ...PAYOUT, _idempotency_key });
  expect([(await client.call(...PAY)).text, writes().length]).toEqual([expect.stringContaining("and has happened"), 2]);
});

test("a pause after an unknown pause and a resume is a new write, with a key of its own upstream", async () => {
  const client = await connect(shop.worker);
  serve(() => ({ status: writes().length === 1 ? 500 : 200 }));
  for (const tool of ["pause", "resume"]) await client.call(tool, on("1"));
  await client.call("pause", { ...on("1"), _idempotency_key: "again" });
  expect(new Set(writes().map(({ headers }) => headers["idempotency-key"])).size).toBe(3);
});

test("every write publishes _idempotency_key, and no read does", async () => {
  const listed = await (await connect(shop.worker)).tools();
  const without = listed.filter(({ inputSchema }) => inputSchema.properties._idempotency_key?.type !== "string");
  expect(without.map(({ name }) => name).sort()).toEqual(["toolweir_history", "toolweir_task"]);
});

describe("the owner settles an unknown write", () => {
  async function settled(outcome: string, args: object = PAYOUT) {
    const client = await connect(shop.worker);
    await setRules(shop.worker, client.key, "daily_total(pay.body.amount): 800");
    serve(() => ({ status: 502 }));
    const page = `/console/activity/${(await client.call("pay", args)).outcome.action}`;
    counting();
    const owner = await signedIn(shop.worker.url, client.key);
    expect((await owner.open(page)).html).toContain(`action="${page}/outcome"`);
    expect((await owner.submit(page, { outcome }, `${page}/outcome`)).status).toBe(303);
    const [entry] = (await client.call("toolweir_history", { attempts: true })).data.attempts;
    return { client, owner, page, entry };
  }

  test.each([undefined, "k"])(
    "as not done, which frees its repeat and its share (key %s)",
    async (_idempotency_key) => {
      const args = { ...PAYOUT, _idempotency_key };
      const { client, entry } = await settled("not_done", args);
      expect(entry).toMatchObject({ status: "failed", is_action: false, settled_by: "owner" });
      expect((await client.call("pay", args)).data).toEqual({ number: 2 });
    },
  );

  test("as done, which keeps its share, and tells the retry", async () => {
    const { client, entry } = await settled("done");
    expect(entry).toMatchObject({ status: "ok", is_action: true, settled_by: "owner" });
    expect(entry.error).toBeUndefined();
    await shop.worker.advance(MINUTE);
    expect((await client.call(...PAY)).outcome).toMatchObject({ status: "ok", repeat: true });
    await shop.worker.advance(MINUTE);
    expect([(await client.call(...PAY)).text, writes().length]).toEqual([expect.stringContaining("today's 500"), 1]);
  });

  test("once, and only in their own tenant", async () => {
    const { client, owner, page } = await settled("not_done");
    await client.call(...PAY);
    const stranger = await signedIn(shop.worker.url, (await connect(shop.worker)).key);
    const again = (person: typeof owner) => person.submit("/console", { outcome: "not_done" }, `${page}/outcome`);
    expect([(await again(owner)).status, (await again(stranger)).status]).toEqual([409, 404]);
    expect((await client.call("pay", { body: { amount: 500 } })).text).toContain("today's 500");
  });
});
