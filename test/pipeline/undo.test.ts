import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, type McpClient, newKey } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { setRules, shopConfig } from "../support/shop.ts";
import { storedText } from "../support/stored.ts";

const shop = useShop((url) => ({
  config: shopConfig(url, {
    undoCreates: true,
    forwardHeaders: ["x-workspace"],
    operations: {
      "GET /campaigns/{id}": {
        redact: [{ path: "extra.hash", remove: true }],
        present: (data: any) => (data.cents ? { ...data, cents: data.cents / 100 } : data),
      },
      "POST /campaigns/{id}/pause": { undo: { tool: "resume_campaign", caveats: ["Missed views stay missed."] } },
      // The test chooses the reversal, as an untrusted source might.
      "POST /pings": {
        undo: async (args: any, context) =>
          args.body.read ? ((await context.call(args.body.read)) as any) : args.body.reversal,
      },
      "PATCH /ads/{id}": { undo: async () => ({ tool: "ping", arguments: { body: { captured: true } } }) },
    },
  }),
}));

const ORIGINAL = {
  id: "1",
  name: "Spring",
  note: "earlier-private-note",
  daily_budget: 300,
  tags: ["a"],
  settings: { a: 1, b: 2 },
};
const campaign = () => shop.entities.get("/campaigns/1");
const undo = (client: McpClient, action?: string) => client.call("toolweir_undo", { action, apply: true });

async function updated(body: object, { tool = "update_campaign", from = {}, ...options }: any = {}) {
  shop.entities.set("/campaigns/1", { ...ORIGINAL, ...from });
  const client = await connect(shop.worker, options);
  const write = await client.call(tool, { id: "1", body });
  shop.upstream.seen.length = 0;
  return { client, write, action: write.outcome.action };
}

describe("a derived undo", () => {
  test.each(GENERATIONS)("shows its plan, restores only what was sent, and reads back (%s)", async (generation) => {
    const { client, action } = await updated({ name: "Summer", daily_budget: 5 }, { generation });
    const before = { name: "Spring", daily_budget: 300 };
    expect((await client.call("toolweir_undo", { action })).data).toEqual({
      action,
      tool: "update_campaign",
      arguments: { id: "1", body: before },
      before,
      after: { name: "Summer", daily_budget: 5 },
    });
    expect(shop.upstream.seen).toEqual([]);

    campaign().note = "someone else's edit";
    const { outcome } = await undo(client, action);
    expect(shop.upstream.seen.map(({ method, json }) => [method, json])).toEqual([
      ["GET", undefined],
      ["PATCH", before],
      ["GET", undefined],
    ]);
    expect((await client.call("toolweir_history")).data.actions).toMatchObject([
      { id: outcome.action, undoes: action, undoable: false },
      { id: action, undone_by: outcome.action, undoable: false },
    ]);
    expect([(await undo(client, action)).outcome.code, (await undo(client, outcome.action)).text]).toEqual([
      "conflict",
      expect.stringContaining("itself an undo"),
    ]);
  });

  test("of a PUT also restores what the PUT cleared", async () => {
    const { client, action } = await updated({ name: "Summer" }, { tool: "replace_campaign" });
    expect(campaign()).toEqual({ id: "1", name: "Summer" });
    expect([(await undo(client, action)).isError, campaign()]).toEqual([false, ORIGINAL]);
  });

  test("of a PUT keeps a later edit to a field that the write did not touch", async () => {
    const { client, action } = await updated(
      { name: "Summer" },
      { tool: "replace_campaign", from: { password: "a-real-one" } },
    );
    campaign().status = "paused";
    await undo(client, action);
    expect(campaign()).toEqual({ ...ORIGINAL, status: "paused", password: "a-real-one" });
  });

  test("leaves the upstream's own fields to it, though the model sent them back", async () => {
    shop.upstream.answer((seen) => {
      if (seen.method === "GET") return shop.handle(seen);
      if (seen.json.version !== campaign().version) return { status: 409 };
      return { json: Object.assign(campaign(), seen.json, { version: seen.json.version + 1 }) };
    });
    const { client, action } = await updated({ name: "Summer", version: 1 }, { from: { version: 1 } });
    expect([(await undo(client, action)).isError, campaign().name, campaign().version]).toEqual([false, "Spring", 3]);
  });

  test("is not put off by a field that happens to equal the id", async () => {
    const { client, action } = await updated({ name: "2" }, { from: { name: "1" } });
    expect([(await undo(client, action)).isError, campaign().name]).toEqual([false, "1"]);
  });

  test("works where the upstream answers 204 and stores a value in another form", async () => {
    shop.upstream.answer((seen) => {
      if (seen.method === "GET") return shop.handle(seen);
      campaign().name = seen.json.name.trim();
      return { status: 204 };
    });
    const { client, action } = await updated({ name: " Summer " });
    expect([(await undo(client, action)).isError, campaign().name]).toEqual([false, "Spring"]);
  });

  test("reaches the workspace of the write, whatever the undo's own headers", async () => {
    const { client, action } = await updated({ name: "Summer" }, { headers: { "x-workspace": "first" } });
    await undo(await connect(shop.worker, { key: client.key, headers: { "x-workspace": "second" } }), action);
    expect(shop.upstream.seen.map(({ headers }) => headers["x-workspace"])).toEqual(["first", "first", "first"]);
  });

  test("keeps the earlier state sealed", async () => {
    const { client, action } = await updated({ note: "new" });
    await undo(client, action);
    expect(campaign().note).toBe(ORIGINAL.note);
    expect(await storedText(shop.worker)).not.toContain(ORIGINAL.note);
  });

  test.each<[string, object, object?]>([
    ["a field that the GET does not show", { add_tags: ["b"] }],
    ["a key added inside an object", { settings: { c: 3 } }],
    ["a field that the upstream masks", { password: "next" }, { password: "********" }],
    ["an earlier value that is not valid input", { status: "paused" }, { status: "archived" }],
    ["a rename that moves the path", { name: "2" }, { id: 99, name: "1" }],
    ["an object that a rule took a field from", { extra: { url: "b" } }, { extra: { url: "a", hash: "h" } }],
    ["a field that is presented in another form", { cents: 6000 }, { cents: 5000 }],
  ])("is not offered for %s", async (_name, body, from) => {
    const { client, write, action } = await updated(body, { from });
    expect([write.isError, write.notes]).toEqual([false, expect.stringContaining("cannot be undone")]);
    expect([(await undo(client, action)).isError, shop.upstream.seen]).toEqual([true, []]);
  });

  test("is not offered for a PATCH that turns out to append", async () => {
    shop.upstream.answer((seen) =>
      seen.method === "GET" ? shop.handle(seen) : { json: { ...campaign(), tags: ["a", ...seen.json.tags] } },
    );
    expect((await updated({ tags: ["b"] })).write.notes).toContain("added to tags");
  });

  test("that cannot be captured does not hold the write back", async () => {
    shop.upstream.answer((seen) => (seen.method === "GET" ? { status: 403 } : shop.handle(seen)));
    const { write } = await updated({ name: "Summer" });
    expect([campaign().name, write.notes]).toEqual(["Summer", expect.stringContaining("cannot be undone")]);
  });

  test("is a conflict, with the difference, once the fields have changed", async () => {
    const { client, action } = await updated({ name: "Summer" });
    campaign().name = "Autumn";
    expect(await undo(client, action)).toMatchObject({
      outcome: { code: "conflict" },
      text: expect.stringContaining('{"name":{"expected":"Summer","now":"Autumn"}}'),
    });
    expect(shop.upstream.writes).toEqual([]);
  });

  test("that is refused for a conflict is an attempt, whose entry holds no captured state", async () => {
    const { client, action } = await updated({ name: "Summer" });
    campaign().name = "Autumn";
    await undo(client, action);
    const [attempt] = (await client.call("toolweir_history", { attempts: true })).data.attempts;
    expect(attempt).toMatchObject({ via: "undo", code: "conflict", arguments: { action } });
    expect(JSON.stringify(attempt)).not.toMatch(/Spring|Autumn/);
  });

  test("gives its first result to a repeat with the same key, and to no other", async () => {
    const { client, action } = await updated({ name: "Summer" });
    const keyed = (key: string) => client.call("toolweir_undo", { action, apply: true, _idempotency_key: key });
    const first = await keyed("k");
    expect((await keyed("k")).outcome).toEqual({ ...first.outcome, repeat: true });
    expect([(await keyed("other")).outcome.code, shop.upstream.writes.length]).toEqual(["conflict", 1]);
  });

  test("happens once for concurrent callers", async () => {
    const { client, action } = await updated({ name: "Summer" });
    const results = await Promise.all(Array.from({ length: 10 }, () => undo(client, action)));
    expect([shop.upstream.writes.length, results.filter(({ isError }) => !isError).length]).toEqual([1, 1]);
  });

  test("stays retryable after a refusal, a failure, and a 200 that changed nothing", async () => {
    const { client, action } = await updated({ daily_budget: 5 });
    await setRules(shop.worker, client.key, "max_daily_budget_per_campaign: 100");
    expect((await undo(client, action)).outcome.code).toBe("policy");
    await setRules(shop.worker, client.key, "read_only: false");
    for (const status of [422, 200]) {
      shop.upstream.answer((seen) => (seen.method === "GET" ? shop.handle(seen) : { status }));
      expect((await undo(client, action)).outcome.status).toBe("failed");
    }
    shop.upstream.reset();
    expect([(await undo(client, action)).isError, campaign()]).toEqual([false, ORIGINAL]);
  });

  test("whose outcome is unknown says so, and is tried again with a new key", async () => {
    const { client, action } = await updated({ name: "Summer" });
    shop.upstream.answer((seen) => (seen.method === "GET" ? shop.handle(seen) : { status: 500 }));
    expect((await undo(client, action)).outcome.status).toBe("unknown");
    shop.upstream.reset();
    expect((await undo(client, action)).text).toContain("unknown outcome");
    const again = await client.call("toolweir_undo", { action, apply: true, _idempotency_key: "checked" });
    expect([again.isError, campaign().name]).toEqual([false, "Spring"]);
  });

  test("finds the entity inside a data envelope", async () => {
    shop.upstream.answer((seen) => ({ json: { data: shop.handle(seen).json } }));
    const { client, action } = await updated({ name: "Summer" });
    expect([(await undo(client, action)).isError, campaign().name]).toEqual([false, "Spring"]);
  });

  test("is out of reach of another tenant, and of a connection without the tool", async () => {
    const { client, action } = await updated({ name: "Summer" });
    expect((await undo(await connect(shop.worker), action)).outcome.code).toBe("invalid_arguments");
    const narrowed = await connect(shop.worker, {
      key: client.key,
      headers: { "x-mcp-exclude-tools": "update_campaign" },
    });
    expect([(await undo(narrowed, action)).outcome.code, shop.upstream.writes]).toEqual(["policy", []]);
  });
});

test("an earlier state is kept up to a limit in bytes, whatever its script", async () => {
  const notes = async (note: string) => (await updated({ note: "new" }, { from: { note } })).write.notes;
  expect(await notes("a".repeat(100_000))).toContain("toolweir_undo shows how");
  expect(await notes("語".repeat(100_000))).toContain("too large to keep");
});

describe("a declared reversal", () => {
  test("that is static takes the write's arguments, and shows its caveats", async () => {
    const client = await connect(shop.worker);
    const { notes } = await undo(client, (await client.call("pause_campaign", { id: "7" })).outcome.action);
    expect([shop.upstream.last.url, notes]).toEqual(["/campaigns/7/resume", expect.stringContaining("Missed views")]);
  });

  test("that is captured wins over the one that could be derived", async () => {
    shop.entities.set("/ads/1", { amount: 1 });
    const client = await connect(shop.worker);
    await undo(client, (await client.call("update_ad", { id: "1", body: { amount: 2 } })).outcome.action);
    expect([shop.upstream.last.url, shop.upstream.last.json]).toEqual(["/pings", { captured: true }]);
  });

  test.each<[object, string]>([
    [{ reversal: { tool: "delete_campaign", arguments: { wrong: 1 } } }, "is destructive"],
    [{ reversal: { tool: "purge_everything" } }, "is destructive"],
    [{ reversal: { tool: "toolweir_undo", arguments: { action: "x" } } }, "not a tool of shop"],
    [{ reversal: { tool: "pause_campaign", arguments: { id: "1", extra: 1 } } }, "do not fit"],
    [{ reversal: { tool: "pause_campaign", arguments: { id: "1", _confirm: "x" } } }, "not the tool's"],
    [{ reversal: "nonsense" }, "cannot be undone"],
    [{ read: "create_key" }, "could not be read"],
  ])("%j is not kept, and the write goes ahead", async (body, reason) => {
    const client = await connect(shop.worker);
    const write = await client.call("ping", { body });
    expect([write.isError, write.notes]).toEqual([false, expect.stringContaining(reason)]);
    expect([(await undo(client, write.outcome.action)).isError, shop.upstream.seen.length]).toEqual([true, 1]);
  });
});

describe("undoing a create deletes what it created, and apply is no confirmation", () => {
  test("by token", async () => {
    const client = await connect(shop.worker);
    const { data, outcome } = await client.call("create_campaign", { body: { name: "New" } });
    const asked = await undo(client, outcome.action);
    expect([asked.outcome.code, shop.entities.size]).toEqual(["confirmation_required", 1]);
    await client.call("toolweir_undo", { action: outcome.action, apply: true, _confirm: asked.outcome.confirm });
    expect([shop.upstream.last.method, shop.upstream.last.url]).toEqual(["DELETE", `/campaigns/${data.id}`]);
  });

  test.each(SDKS)("by asking the user of %s", async (sdk) => {
    let asked = 0;
    const client = await connectOfficial(sdk, `${shop.worker.url}/${newKey()}/mcp`, {
      elicit: () => ++asked && { action: "accept", content: {} },
    });
    const { action } = (await client.call("create_campaign", { body: {} })).outcome;
    expect([(await client.call("toolweir_undo", { action, apply: true })).isError, asked, shop.entities.size]).toEqual([
      false,
      1,
      0,
    ]);
    await client.close();
  });

  test("but not what a 200 says was there already", async () => {
    shop.upstream.answer(() => ({ json: { id: "old" } }));
    expect((await (await connect(shop.worker)).call("create_campaign", { body: {} })).notes).toContain(
      "cannot be undone",
    );
  });

  test("and only while the operator opts in", async () => {
    const client = await connect(shop.worker);
    const { action } = (await client.call("create_campaign", { body: {} })).outcome;
    await shop.worker.restart({ config: shopConfig(shop.upstream.url) });
    expect((await undo(client, action)).text).toContain("is destructive");
    expect((await client.call("create_campaign", { body: { name: "x" } })).notes).toContain("cannot be undone");
  });
});
