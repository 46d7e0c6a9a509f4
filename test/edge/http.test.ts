import { request as httpRequest } from "node:http";
import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, messagesOf, newKey } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";

const shop = useShop((url) => ({
  config: shopConfig(
    url,
    {},
    {
      hosts: ["mcp.shop.example", "*.tenants.example"],
      origins: ["https://app.shop.example"],
      limits: { requestBytes: 50_000, callsPerMinute: 20, newTenantsPerMinute: 60, newSessionsPerMinute: 15 },
    },
  ),
}));

const KEY = newKey();
const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });

/** `fetch` sets Host and Accept itself. */
function raw(headers: Record<string, string>, body: string | string[] = PING, method = "POST") {
  const all = { "content-type": "application/json", authorization: `Bearer ${KEY}`, ...headers };
  return new Promise<{ status: number; headers: any; body: string }>((resolve, reject) => {
    const request = httpRequest(`${shop.worker.url}/mcp`, { method, headers: all, agent: false }, async (response) => {
      resolve({ status: response.statusCode!, headers: response.headers, body: (await response.toArray()).join("") });
    });
    request.on("error", reject);
    if (Array.isArray(body)) for (const chunk of body) request.write(chunk);
    request.end(Array.isArray(body) ? undefined : body);
  });
}

describe("Host and Origin", () => {
  test.each([
    ["localhost:1", 200],
    ["shop.me.workers.dev", 200],
    ["MCP.shop.example", 200],
    ["a.tenants.example", 200],
    ["evil.example", 403],
    ["localhost.evil.example", 403],
    ["eviltenants.example", 403],
  ])("Host %s gets %i", async (host, status) => {
    expect((await raw({ host })).status).toBe(status);
  });

  test.each([
    ["https://app.shop.example", 200],
    ["http://localhost:6274", 200],
    ["http://app.shop.example", 403],
    ["https://app.shop.example:8443", 403],
    ["https://app.shop.example.evil.example", 403],
    ["https://stranger.workers.dev", 403],
    ["null", 403],
  ])("Origin %s gets %i", async (origin, status) => {
    const response = await raw({ origin });
    expect([response.status, response.headers["access-control-allow-origin"]]).toEqual([
      status,
      status === 200 ? origin : undefined,
    ]);
  });

  test("a preflight needs no key, and a page can read the session id and a 401", async () => {
    const origin = "https://app.shop.example";
    const asked = await raw(
      { origin, authorization: "", "access-control-request-headers": "authorization, mcp-param-x" },
      "",
      "OPTIONS",
    );
    expect(asked).toMatchObject({
      status: 204,
      headers: { "access-control-allow-headers": "authorization, mcp-param-x" },
    });
    const denied = await raw({ origin, authorization: "" });
    expect([denied.status, denied.headers["access-control-allow-origin"]]).toEqual([401, origin]);
    expect(denied.headers["access-control-expose-headers"]).toMatch(/mcp-session-id.*www-authenticate/);
  });
});

describe("a bad request gets a 4xx and a JSON-RPC error", () => {
  const nested = (depth: number) =>
    `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":${"[".repeat(depth)}${"]".repeat(depth)}}}`;

  test.each<[string, number, string | string[], Record<string, string>?, string?]>([
    ["too large", 413, " ".repeat(50_001)],
    ["too large, with no stated length", 413, [" ".repeat(30_000), " ".repeat(30_000)]],
    ["too deep", 400, nested(63)],
    ["far too deep", 400, nested(20_000)],
    ["not JSON", 400, "{nope"],
    ["empty", 400, ""],
    ["null", 400, "null"],
    ["an empty batch", 400, "[]"],
    ["not JSON-RPC", 400, '{"hello":1}'],
    ["a form", 415, PING, { "content-type": "application/x-www-form-urlencoded" }],
    ["an unknown revision", 400, PING, { "mcp-protocol-version": "1999-01-01" }],
    ["an unreadable selector", 400, PING, { "x-mcp-readonly": "ture" }],
    ["PUT", 405, PING, {}, "PUT"],
    ["GET with no session", 405, "", {}, "GET"],
    ["DELETE with no session", 405, "", {}, "DELETE"],
  ])("%s", async (_name, status, body, headers = {}, method = "POST") => {
    const response = await raw(headers, body, method);
    expect(response.status).toBe(status);
    expect(JSON.parse(response.body)).toMatchObject({ jsonrpc: "2.0", error: { code: expect.any(Number) } });
  });

  test("but one at the nesting limit, or with brackets in a string, is served", async () => {
    expect((await raw({}, nested(62))).status).toBe(200);
    const quoted = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping", params: { a: `\\"${"[".repeat(100)}` } });
    expect((await raw({}, quoted)).status).toBe(200);
  });
});

describe.each([...GENERATIONS, "sessionless" as const])("Accept, %s", (kind) => {
  test("any reasonable header gets a reply that it can read", async () => {
    const client = await connect(shop.worker, { generation: kind === "modern" ? "modern" : "legacy" });
    if (kind === "sessionless") delete client.headers["mcp-session-id"];
    for (const [accept, type] of [
      ["application/json", "application/json"],
      ["text/event-stream", "text/event-stream"],
      ["*/*", "application/json"],
      ["", "application/json"],
      ["text/event-stream, application/json;q=0", "text/event-stream"],
    ]) {
      const { headers, result } = await client.request(
        "tools/call",
        { name: "get_me" },
        { headers: { accept: accept! } },
      );
      expect([accept, headers.get("content-type"), result.isError]).toEqual([accept, type, false]);
    }
  });
});

test("a request with no Accept header, session or handshake is served, as a batch too", async () => {
  expect(JSON.parse((await raw({})).body)).toMatchObject({ id: 1, result: {} });
  const batch = await raw({}, `[${PING},${PING.replace("1", "2")}]`);
  expect(
    messagesOf(batch.body)
      .map(({ id }) => id)
      .sort(),
  ).toEqual([1, 2]);
});

describe("rate limits refuse with a retry time", () => {
  test("for a tenant's calls, and leave other tenants alone", async () => {
    const [busy, quiet] = [await connect(shop.worker), await connect(shop.worker)];
    const results = await Promise.all(Array.from({ length: 25 }, () => busy.call("get_me")));
    const refused = results.filter(({ isError }) => isError);
    expect([refused.length, shop.upstream.seen.length]).toEqual([5, 20]);
    expect(refused[0]).toMatchObject({
      outcome: { code: "rate_limited" },
      text: expect.stringMatching(/Retry after \d+ s/),
    });
    expect((await quiet.call("get_me")).isError).toBe(false);
    for (const wait of [60_000, 5000]) {
      await shop.worker.advance(wait);
      expect((await busy.call("get_me")).isError).toBe(false);
    }
  });

  test("for new sessions from one address", async () => {
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
    const open = (address: string) =>
      raw({ "cf-connecting-ip": address }, JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }));
    for (let count = 0; count < 15; count++) expect((await open(`2001:db8::${count + 1}`)).status).toBe(200);
    expect(await open("2001:db8:0:0:ffff::1")).toMatchObject({
      status: 429,
      headers: { "retry-after": expect.stringMatching(/^\d+$/) },
    });
    expect((await open("2001:db8:0:1::1")).status).toBe(200);
  });

  test("but not for one new tenant whose first requests arrive together", async () => {
    const headers = { "cf-connecting-ip": "203.0.113.8", authorization: `Bearer ${newKey()}` };
    const statuses = (await Promise.all(Array.from({ length: 150 }, () => raw(headers)))).map(({ status }) => status);
    expect(new Set(statuses)).toEqual(new Set([200]));
  });

  test("for new tenants from one address, and not for known ones", async () => {
    const from = (key: string) => raw({ "cf-connecting-ip": "203.0.113.9", authorization: `Bearer ${key}` });
    const first = await Promise.all(Array.from({ length: 60 }, () => from(newKey())));
    expect(new Set(first.map(({ status }) => status))).toEqual(new Set([200]));
    expect([(await from(newKey())).status, (await from(KEY)).status]).toEqual([429, 200]);
  });
});
