import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { setRules, shopConfig, shopServer } from "../support/shop.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { startWorker, type TestWorker } from "../support/worker.ts";
import { FIVE, follow, mcpServer, namesOf, received, tokensOf } from "./support.ts";

const shop = shopServer();
let api: Upstream;
let notes: Upstream;
let wiki: Upstream;
let worker: TestWorker;

function describing(operations: [id: string, summary: string][]) {
  const parameters = ["organization_identifier", "repository_identifier", "environment_identifier"].map((name) => ({
    name,
    in: "query",
    required: true,
    schema: { type: "string" },
  }));
  const paths = operations.map(([operationId, summary], at) => [
    `/things${at}`,
    { get: { operationId, summary, parameters, tags: [`group${at % 3}`], responses: { 200: { description: "" } } } },
  ]);
  return { openapi: "3.1.0", info: { title: "Warehouse", version: "1" }, paths: Object.fromEntries(paths) };
}

const five = (make: (at: number) => [string, string]) => Array.from({ length: 5 }, (_, at) => make(at));
const warehouse = describing([
  ...Array.from({ length: 300 }, (_, at): [string, string] => [`listPallet${at}`, `List the pallets of aisle ${at}`]),
  ...five((at) => [`crate_x9q${at}z7k2w8v3j5h1f6d4s0a9x8c7v6b5n4m3`, `Crate ${"zq7xk9 w3jf8v ".repeat(9)}`]),
  ...five((at) => [`barrel${at}`, `Barrel ${"在庫管理システムの倉庫別棚卸資産🧾🛢️".repeat(6)}`]),
  ...five((at) => [`drum${at}`, `Drum ${"Lagerbestandsverwaltungsübersicht Versandkostenpauschale ".repeat(3)}`]),
]);

beforeAll(async () => {
  api = await startUpstream(shop.handle);
  notes = await startUpstream(mcpServer({ echo: "Repeat text", search: "Search the notes", fail: "Always fails" }));
  wiki = await startUpstream(mcpServer({ echo: "Repeat text", read_page: "Read a wiki page" }));
  const config = shopConfig(api.url, { keyEnv: "SHOP_KEY" }, { limits: { callsPerMinute: 40 }, strategy: "./S.md" });
  config.connectors.push(
    { id: "warehouse", openapi: warehouse, baseUrl: api.url, credential: "none" },
    { id: "billing", openapi: describing([["listInvoices", "List invoices"]]), baseUrl: api.url },
    { id: "notes", mcp: `${notes.url}/notes`, credential: "none" },
    { id: "wiki", mcp: `${wiki.url}/wiki`, credential: "none" },
  );
  const files = { "S.md": "## Guardrails\n- max(refund_order.body.amount): 100\n" };
  worker = await startWorker({ config, files, vars: { MCP_VERBOSE: "true" } });
});
beforeEach(() => {
  for (const upstream of [api, notes, wiki]) upstream.reset();
});
afterAll(() => Promise.all([worker, api, notes, wiki].map((each) => each?.close())));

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

describe("shapeshift", () => {
  test("an older session gains the tools, is told so, and keeps them through eviction", async () => {
    const client = await connect(worker, { generation: "legacy" });
    const other = await connect(worker, { generation: "legacy", key: client.key });
    const stream = (await fetch(`${worker.url}/mcp`, { headers: client.headers })).body!.getReader();
    await client.call("shapeshift", { server: "shop", tools: ["get_me", "ads"] });
    let heard = "";
    for (let reads = 0; reads < 3 && !heard.includes("data:"); reads++)
      heard += Buffer.from((await stream.read()).value!);
    expect(heard).toContain("notifications/tools/list_changed");
    await stream.cancel();
    await worker.evict("Session");
    expect((await namesOf(client)).slice(5).sort()).toEqual(["boost_ad", "get_ad", "get_me", "update_ad"]);
    expect((await client.call("get_me")).data).toEqual({ done: "/me" });
    expect((await client.call("status")).text).toContain("Mounted: shop (get_me, ads)");
    expect(await namesOf(other)).toEqual(FIVE);

    await client.call("shapeshift");
    expect(await namesOf(client)).toEqual(FIVE);
    expect((await client.request("tools/call", { name: "get_me" })).error.code).toBe(-32602);
  });

  test("under 2026-07-28 the list stays at five and nothing is stored", async () => {
    const client = await connect(worker);
    expect((await client.call("shapeshift", { server: "notes" })).text).toContain("echo(text?)");
    expect(await namesOf(client)).toEqual(FIVE);
    expect((await client.call("call", { tool: "echo" })).text).toContain("ambiguous");
  });

  test("a failed mount leaves the earlier one in place", async () => {
    const client = await connect(worker, { generation: "legacy" });
    await client.call("shapeshift", { server: "notes" });
    const before = await namesOf(client);
    wiki.answer(() => ({ status: 503 }));
    const failures = [
      [{ server: "wiki" }, "unavailable"],
      [{ server: "billing" }, "credential_required"],
      [{ server: "shp" }, "invalid_arguments"],
      [{ server: "shop", tools: ["get_me", "get_mee"] }, "invalid_arguments"],
      [{ tools: ["echo"] }, "invalid_arguments"],
    ] as const;
    for (const [args, code] of failures) expect((await client.call("shapeshift", args)).outcome.code).toBe(code);
    expect(await namesOf(client)).toEqual(before);
    expect(received(notes, "DELETE")).toEqual([]);
  });

  test.each(GENERATIONS)(
    "%s: unmounting ends the upstream session and drops the list, unless kept",
    async (generation) => {
      const client = await connect(worker, { generation });
      const counts = () => ["tools/list", "DELETE"].map((method) => received(notes, method).length);
      await client.call("shapeshift", { server: "notes" });
      await client.call("shapeshift", { keep: true });
      await client.call("shapeshift", { server: "notes" });
      expect(counts()).toEqual([1, 0]);
      await client.call("shapeshift");
      await client.call("shapeshift", { server: "notes" });
      expect(counts()).toEqual([2, 1]);
    },
  );

  test("a large server's signatures stay within the budget, and say what is left out", async () => {
    const { text } = await (await connect(worker)).call("shapeshift", { server: "warehouse" });
    expect(tokensOf(text)).toBeLessThanOrEqual(1500);
    expect(text).toMatch(/… and \d+ more.*Tags: group0, group1, group2/);
  });

  test("a mounted tool cannot take the name of one of the five", async () => {
    const client = await connect(worker, { generation: "legacy" });
    await client.call("shapeshift", { server: "notes" });
    expect(await namesOf(client)).toEqual([...FIVE, "echo", "notes_search", "fail"]);
    expect((await client.call("notes_search")).text).toBe("search at /notes");
    for (const tool of ["search", "notes_search"])
      expect((await client.call("call", { tool })).text).toBe("search at /notes");
  });
});

describe("call", () => {
  test("resolves by server, then the mount, then a unique name", async () => {
    const client = await connect(worker, { generation: "legacy" });
    const echo = async (text: string, server?: string) =>
      (await client.call("call", { tool: "echo", arguments: { text }, server })).text;
    expect(await echo("1")).toMatch(/^ValidationError: echo is ambiguous.*on notes.*on wiki/);
    expect([...received(notes, "tools/call"), ...received(wiki, "tools/call")]).toEqual([]);
    await client.call("shapeshift", { server: "wiki" });
    expect(await echo("2")).toBe("echo at /wiki");
    expect(await echo("3", "notes")).toBe("echo at /notes");
    expect((await client.call("call", { tool: "fail" })).isError).toBe(true);
  });

  test("does not send a write to the only server that happens to be up", async () => {
    notes.answer(() => ({ status: 503 }));
    const client = await connect(worker);
    expect((await client.call("call", { tool: "echo" })).outcome.code).toBe("unavailable");
    expect(received(wiki, "tools/call")).toEqual([]);
    expect((await client.call("call", { tool: "get_me" })).isError).toBe(false);
  });

  test("an unknown name lists candidates, and bad arguments bring the schema", async () => {
    const client = await connect(worker);
    expect((await client.call("call", { tool: "get_campain" })).text).toContain("Candidates: get_campaign");
    const invalid = await client.call("call", { tool: "get_campaign" });
    expect(invalid.text).toMatch(/^ValidationError: id/);
    expect(JSON.parse(/takes: (.*)/.exec(invalid.notes)![1]!).required).toEqual(["id"]);
  });

  test.each([
    ["call", {}],
    ["call", { tool: "get_me", arguments: [] }],
    ["call", { tool: "get_ad", id: "1" }],
    ["call", { tool: "get_me", arguments: { _select: "a" }, _select: "b" }],
    ["search", { query: " " }],
    ["search", { qeury: "ads" }],
    ["auth", {}],
    ["shapeshift", { server: {} }],
    ["status", { verbose: true }],
  ])("%s refuses %j", async (name, args) => {
    const { isError, outcome } = await (await connect(worker)).call(name, args);
    expect([isError, outcome.code, api.seen]).toEqual([true, "invalid_arguments", []]);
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
