import { describe, expect, test } from "vitest";
import { exact } from "../connectors/rest/api.ts";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, newKey } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { gate, shopConfig } from "../support/shop.ts";
import { storedText } from "../support/stored.ts";

const shop = useShop((url) => ({ config: shopConfig(url, { instructions: "Mind the shop." }) }));
const HOUR = 3_600_000;
const session = (options = {}) => connect(shop.worker, { generation: "legacy", ...options });

test.each(SDKS)("%s connects, sees the deployment's name, lists and calls", async (sdk) => {
  const key = newKey();
  const { client, call, close } = await connectOfficial(sdk, `${shop.worker.url}/${key}/mcp`);
  expect(client.getServerVersion()).toEqual({ name: "shop", version: "1.2.3" });
  expect(client.getInstructions()).toMatch(/_idempotency_key.*Mind the shop\.$/s);
  expect((await client.listTools()).tools).toContainEqual(expect.objectContaining({ name: "get_me" }));
  expect((await call("get_me")).data).toEqual({ done: "/me" });
  expect(shop.upstream.last.headers.authorization).toBe(`Bearer ${key}`);
  await close();
});

test.each(["2025-03-26", "2025-06-18", "2025-11-25"])("revision %s is served", async (protocolVersion) => {
  const client = await session();
  delete client.headers["mcp-session-id"];
  client.headers["mcp-protocol-version"] = protocolVersion;
  const opened = await client.request("initialize", {
    protocolVersion,
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  });
  expect(opened.result.protocolVersion).toBe(protocolVersion);
  client.headers["mcp-session-id"] = opened.headers.get("mcp-session-id")!;
  expect((await client.call("get_me")).isError).toBe(false);
});

test("a 2026 request whose headers disagree with its body is refused", async () => {
  const client = await connect(shop.worker);
  const { status } = await client.request("tools/call", { name: "ping" }, { headers: { "mcp-name": "get_me" } });
  expect([status, shop.upstream.seen.length]).toEqual([400, 0]);
});

describe("lists", () => {
  test("are stable, annotated and privately cacheable, and publish our arguments where they apply", async () => {
    const client = await connect(shop.worker);
    const { result } = await client.request("tools/list");
    expect(result).toMatchObject({ ttlMs: 300_000, cacheScope: "private" });
    expect(await (await session()).tools()).toEqual(result.tools);
    const shown = (name: string) => {
      const { annotations, inputSchema, title } = result.tools.find((tool: any) => tool.name === name);
      return [annotations.readOnlyHint, annotations.destructiveHint, Object.keys(inputSchema.properties), typeof title];
    };
    expect(shown("get_campaign")).toEqual([true, false, ["id", "_select"], "string"]);
    expect(shown("update_campaign")).toEqual([false, false, ["id", "body", "_idempotency_key"], "string"]);
    expect(shown("delete_campaign")).toEqual([false, true, ["id", "_confirm", "_idempotency_key"], "string"]);
  });

  test("an unknown tool is a protocol error that names the nearest", async () => {
    const { error } = await (await connect(shop.worker)).request("tools/call", { name: "get_campain" });
    expect(error).toMatchObject({ code: -32602, message: expect.stringContaining("get_campaign") });
  });

  test.each([exact("1e999"), { toString: 1 }])("a tool's name of %j is the caller's mistake", async (name) => {
    const client = await connect(shop.worker, { generation: "legacy" });
    expect((await client.request("tools/call", { name })).error).toMatchObject({ code: -32602 });
  });
});

describe.each(GENERATIONS)("selectors narrow lists and calls alike, %s", (generation) => {
  test.each<[string, Record<string, string>, string, string, string]>([
    ["readonly header", { "x-mcp-readonly": "true" }, "", "get_me", "ping"],
    ["readonly parameter", {}, "?readonly", "get_me", "ping"],
    ["a header cannot lift the URL's readonly", { "x-mcp-readonly": "false" }, "?readonly=1", "get_me", "ping"],
    ["toolsets", { "x-mcp-toolsets": "Account, orders" }, "", "ping", "list_campaigns"],
    ["tools", {}, "?tools=get_me,ping", "ping", "list_campaigns"],
    ["tools beside toolsets", { "x-mcp-tools": "list_campaigns" }, "?toolsets=orders", "list_campaigns", "get_me"],
    ["exclusion, which wins", { "x-mcp-exclude-tools": "ping" }, "?tools=get_me,ping", "get_me", "ping"],
  ])("%s", async (_name, headers, query, kept, dropped) => {
    const client = await connect(shop.worker, { generation, headers, path: `/mcp${query}` });
    const names = (await client.tools()).map(({ name }) => name);
    expect([names.includes(kept), names.includes(dropped)]).toEqual([true, false]);
    expect((await client.call(dropped)).outcome).toEqual({ status: "refused", code: "policy" });
    expect(shop.upstream.seen).toEqual([]);
    expect((await client.call(kept)).isError).toBe(false);
  });
});

describe("cancelling a read aborts the upstream request", () => {
  test("in a session, by a notification", async () => {
    const [client, held] = [await session(), gate()];
    shop.upstream.answer(() => held.pass().then(() => undefined));
    const pending = client.send("tools/call", { name: "get_me" });
    await held.arrived;
    await client.post({ method: "notifications/cancelled", params: { requestId: client.lastId } });
    await shop.upstream.last.aborted;
    expect(await (await pending).text()).not.toContain("result");
  });

  test("under 2026-07-28, by hanging up", async () => {
    const [client, held, hangUp] = [await connect(shop.worker), gate(), new AbortController()];
    shop.upstream.answer(() => held.pass().then(() => undefined));
    const pending = client.request("tools/call", { name: "get_me" }, { signal: hangUp.signal }).catch(() => "aborted");
    await held.arrived;
    hangUp.abort();
    await Promise.all([pending, shop.upstream.last.aborted]);
    await expect.poll(() => shop.worker.logs.at(-1)).toMatch(/"outcome":"failed".*"total_ms":\d{1,4},/);
  });
});

describe("a session", () => {
  test("answers 404 to another tenant's key, and to an id that was never given", async () => {
    const client = await session();
    const stranger = { authorization: `Bearer ${newKey()}` };
    expect((await client.request("tools/list", {}, { headers: stranger })).status).toBe(404);
    for (const method of ["GET", "DELETE"]) {
      expect(
        (await fetch(`${shop.worker.url}/mcp`, { method, headers: { ...client.headers, ...stranger } })).status,
      ).toBe(404);
    }
    for (const id of ["0".repeat(32), "nonsense"]) {
      expect((await client.request("ping", {}, { headers: { "mcp-session-id": id } })).status).toBe(404);
    }
    expect((await client.request("ping")).status).toBe(200);
  });

  test("survives a restart with the client's capabilities, and stores no key", async () => {
    const client = await session({ capabilities: { elicitation: {} } });
    const asksTheUser = async () => {
      const response = await client.send("tools/call", { name: "delete_campaign", arguments: { id: "1" } });
      let text = "";
      for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
        text += chunk;
        if (text.includes("elicitation/create")) break;
      }
      await client.post({ method: "notifications/cancelled", params: { requestId: client.lastId } });
      return text.includes("elicitation/create");
    };
    await shop.worker.restart();
    expect(await asksTheUser()).toBe(true);
    expect(await storedText(shop.worker)).not.toContain(client.key);
  });

  test("lasts while it is used, and expires when idle", async () => {
    const client = await session();
    for (let day = 0; day < 3; day++) {
      await shop.worker.advance(23 * HOUR);
      expect((await client.request("ping")).status).toBe(200);
    }
    await shop.worker.advance(25 * HOUR);
    expect((await client.request("ping")).status).toBe(404);
  });
});
