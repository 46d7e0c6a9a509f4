import { describe, expect, test } from "vitest";
import { connect, GENERATIONS } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { api, notes, shop, useDeployment, wiki, worker } from "./deployment.ts";
import { FIVE, follow, namesOf, tokensOf } from "./support.ts";

useDeployment();

describe.each(GENERATIONS)("%s", (generation) => {
  test("lists exactly five tools, in at most 400 tokens", async () => {
    const tools = await (await connect(worker, { generation })).tools();
    expect(tools.map(({ name }) => name)).toEqual(FIVE);
    expect(tokensOf(JSON.stringify({ tools }))).toBeLessThanOrEqual(400);
  });

  test("the quick start works as written, and is shown only on first use", async () => {
    const client = await connect(worker, { generation });
    const steps = (await client.call("status")).text.match(/^\d\. .*/gm) ?? [];
    expect(steps).toHaveLength(3);
    for (const step of steps) expect((await follow(client, step)).outcome.status).toBe("ok");
    expect(api.seen.map(({ url }) => url)).toEqual(["/me"]);
    const { text } = await client.call("status");
    expect(text).not.toContain("Quick start");
    expect(text).toMatch(/shop: .*up \(200/);
  });

  test("every tool but call ends by naming the next call", async () => {
    const client = await connect(worker, { generation });
    const calls = [
      ["status", {}],
      ["search", { query: "pause a campaign" }],
      ["search", { query: "qqqq" }],
      ["search", { query: "get_ad" }],
      ["search", { query: "notes", compare: true }],
      ["auth", { server: "shop" }],
      ["auth", { server: "billing" }],
      ["shapeshift", { server: "shop" }],
      ["shapeshift", {}],
    ] as const;
    for (const [name, args] of calls) {
      const { text, isError } = await client.call(name, args);
      expect([isError, text.split("\n").at(-1)]).toEqual([false, expect.stringMatching(/Next.*\w\(/)]);
    }
  });

  test("call passes the guards, with our arguments inside or beside", async () => {
    const client = await connect(worker, { generation });
    shop.entities.set("/campaigns/1", { id: "1", name: "Spring", password: "hunter2-hunter2" });
    const read = { tool: "get_campaign", arguments: { id: "1" } };
    expect((await client.call("call", read)).raw).not.toContain("hunter2-hunter2");
    expect((await client.call("call", { ...read, _select: "name" })).data).toBe("Spring");
    expect((await client.call("call", { ...read, arguments: '{"id":"1","_select":"name"}' })).data).toBe("Spring");
    const refund = await client.call("call", { tool: "refund_order", arguments: { id: "1", body: { amount: 101 } } });
    expect(refund.outcome).toMatchObject({ status: "refused", code: "policy" });

    const remove = { tool: "delete_campaign", arguments: { id: "1" } };
    const { confirm } = (await client.call("call", remove)).outcome;
    expect(api.writes).toEqual([]);
    const { action } = (await client.call("call", { ...remove, _confirm: confirm })).outcome;
    expect(api.writes).toMatchObject([{ method: "DELETE", url: "/campaigns/1" }]);
    expect((await client.call("call", { tool: "toolweir_history" })).text).toContain(action);
  });
});

describe("status", () => {
  test("shows servers, credentials, health, the rules in force and tasks", async () => {
    const client = await connect(worker);
    await setRules(worker, client.key, "blocked_operations: get_me, delete_*");
    wiki.answer(() => ({ status: 503 }));
    const { text } = await client.call("status");
    expect(text).toMatch(/billing: 1 tool; needs a credential/);
    expect(text).toMatch(/notes: 3 tools; no credential needed; listed/);
    expect(text).toMatch(/wiki: .*unreachable/);
    expect(text).toContain("Rules (operator): max(refund_order.body.amount): 100");
    expect(text).toContain("Rules (tenant): blocked_operations: get_me, delete_*");
    expect(text).toContain("Open tasks: none");
    expect((await follow(client, /^3\. .*/m.exec(text)![0])).isError).toBe(false);
  });

  test("lists a task that is still open", async () => {
    const client = await connect(worker);
    const { outcome } = await client.call("call", { tool: "read_page", arguments: { text: "slowly" } });
    expect(outcome.status).toBe("pending");
    expect((await client.call("status")).text).toContain(`Open tasks: ${outcome.task} (read_page)`);
  });
});

describe("search", () => {
  test("gives a line for each hit, with the arguments that a call needs", async () => {
    const client = await connect(worker);
    expect((await client.call("search", { query: "refund an order" })).text).toMatch(
      /^refund_order\(id, body\?\{amount\?, reason\?\}\) \[shop, write\]/,
    );
    expect((await client.call("search", { query: "wiki" })).text).toContain("server wiki [2 tools, ready]");
  });

  test.each(["list pallets", "crate", "barrel", "drum"])("stays within 300 tokens for %s", async (query) => {
    const { text } = await (await connect(worker)).call("search", { query });
    expect(text.match(/\[warehouse\]/g)).toHaveLength(5);
    expect(tokensOf(text)).toBeLessThanOrEqual(300);
  });

  test("an exact name gives the schema that the direct surface lists", async () => {
    const direct = await connect(worker, { headers: { "x-mcp-surface": "direct" } });
    const { inputSchema } = (await direct.tools()).find(({ name }) => name === "update_campaign");
    const { text } = await (await connect(worker)).call("search", { query: "update_campaign" });
    expect(JSON.parse(/^\{.*/m.exec(text)![0])).toEqual(inputSchema);
  });

  test("compare tables the servers, with counts, costs and readiness", async () => {
    const { text } = await (await connect(worker)).call("search", { query: "invoices", compare: true });
    expect(text).toMatch(/readiness\nbilling \| 1 \| \d+ \| needs a credential\n/);
    expect(text).toMatch(/notes \| 3 \| ~\d+ \| ready/);
    expect(text).toMatch(/warehouse \| 315 \| \d{5} \| ready/);
    expect(text).toContain('auth({"server":"billing"})');
  });

  test("compare points to the server that fits, and not to a cheaper one that shares a word", async () => {
    const query = "pause the campaign for this page";
    const { text } = await (await connect(worker)).call("search", { query, compare: true });
    expect(text).toContain('Next: shapeshift({"server":"shop"})');
  });

  test("names a server that is down, and still searches the rest", async () => {
    notes.answer(() => ({ status: 500 }));
    const { text } = await (await connect(worker)).call("search", { query: "read a page" });
    expect(text).toMatch(/^read_page/);
    expect(text).toContain("Not searched: notes");
  });
});

describe("auth", () => {
  test("takes a keyEnv, and sends an unknown name to search", async () => {
    const client = await connect(worker);
    expect((await client.call("auth", { server: "SHOP_KEY" })).text).toContain("No credential is needed for shop");
    expect((await client.call("auth", { server: "notes" })).text).toContain("No credential is needed for notes");
    const unknown = await client.call("auth", { server: "sk-pasted-by-mistake" });
    expect([unknown.isError, unknown.text]).toEqual([true, expect.stringContaining("search(")]);
    expect(unknown.raw).not.toContain("sk-pasted");
  });

  test("takes no secret unless the operator allows it", async () => {
    const client = await connect(worker);
    expect(Object.keys((await client.tools())[2].inputSchema.properties)).toEqual(["server"]);
    const { outcome, raw } = await client.call("auth", { server: "billing", value: "sk-in-the-chat" });
    expect(outcome).toMatchObject({ status: "refused", code: "policy" });
    expect(raw + worker.logs.join()).not.toContain("sk-in-the-chat");
  });
});

test("selectors narrow search, mounts and calls", async () => {
  const headers = { "x-mcp-readonly": "true", "x-mcp-toolsets": "campaigns" };
  const client = await connect(worker, { generation: "legacy", headers });
  for (const query of ["delete a campaign", "delete_campaign", "get an ad"])
    expect((await client.call("search", { query })).text).not.toMatch(/delete_campaign|get_ad/);
  await client.call("shapeshift", { server: "shop" });
  expect((await namesOf(client)).slice(5).sort()).toEqual(["get_campaign", "list_campaigns"]);
  const paused = await client.call("call", { tool: "pause_campaign", arguments: { id: "1" } });
  expect([paused.outcome.code, (await client.call("get_me")).outcome.code, api.seen]).toEqual(["policy", "policy", []]);
});

test("each of the five counts once against the rate limit", async () => {
  const client = await connect(worker);
  const round = [
    ["status", {}],
    ["auth", { server: "shop" }],
    ["shapeshift", { server: "shop" }],
    ["search", { query: "get_me" }],
    ["call", { tool: "get_me" }],
    ["call", { tool: "get_me" }],
    ["call", { tool: "nothing", server: "shop" }],
    ["call", {}],
  ] as const;
  for (let count = 0; count < 5; count++) {
    for (const [name, args] of round) expect((await client.call(name, args)).outcome.code).not.toBe("rate_limited");
  }
  for (const [name, args] of round) expect((await client.call(name, args)).outcome.code).toBe("rate_limited");
});
