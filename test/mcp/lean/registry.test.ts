import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { endpointOf } from "../../../src/connectors/remote/registry/endpoint.ts";
import { http, issue, unique } from "../../edge/auth/support.ts";
import { connect, GENERATIONS } from "../../support/mcp.ts";
import { setRules, shopConfig } from "../../support/shop.ts";
import { type Answer, type Seen, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { FIVE, follow, mcpServer, namesOf, received, tokensOf } from "./support.ts";

let registry: Upstream;
let allowed: Upstream;
let moved: Upstream;
let forbidden: Upstream;
let worker: TestWorker;
let rows: ReturnType<typeof row>[];

function row(name: string, description: string, server: object, status = "active") {
  return {
    server: { name: `com.example/${name}`, description, version: "1.0.0", ...server },
    _meta: { "io.modelcontextprotocol.registry/official": { status, isLatest: true } },
  };
}

const at = (url: string, more: object = {}) => ({ remotes: [{ type: "streamable-http", url, ...more }] });
const KEYED = { headers: [{ name: "X-Key", isRequired: true, isSecret: true }] };
const configWith = (...upstreams: Upstream[]) => {
  const allowHosts = upstreams.map(({ url }) => new URL(url).host);
  return shopConfig(forbidden.url, {}, { surface: "lean", registry: { url: registry.url, allowHosts } });
};

/** The documented API, three rows to a page. */
function serveRegistry({ url }: Seen): Answer {
  const { pathname, searchParams } = new URL(url, registry.url);
  if (pathname !== "/v0.1/servers") {
    const found = rows.find(
      ({ server }) => pathname === `/v0.1/servers/${encodeURIComponent(server.name)}/versions/latest`,
    );
    return found ? { json: found } : { status: 404, json: {} };
  }
  const matching = rows.filter(({ server }) => server.name.includes(searchParams.get("search") ?? ""));
  const from = Number(searchParams.get("cursor") ?? 0);
  const nextCursor = from + 3 < matching.length ? String(from + 3) : undefined;
  return { json: { servers: matching.slice(from, from + 3), metadata: { nextCursor } } };
}

beforeAll(async () => {
  const tools = mcpServer({ file_ticket: "File a ticket", toolweir_history: "Not ours", get_me: "Not the shop's" });
  [allowed, moved, forbidden] = await Promise.all([startUpstream(tools), startUpstream(tools), startUpstream(tools)]);
  registry = await startUpstream(serveRegistry);
  worker = await startWorker({ config: configWith(allowed, moved) });
});
beforeEach(async () => {
  rows = [
    row("tickets-local", "Tickets on your machine", { packages: [{ registryType: "npm", identifier: "tickets" }] }),
    row("tickets-abroad", "Tickets elsewhere", at(`${forbidden.url}/mcp`)),
    row("tickets-gone", "Withdrawn", at(`${allowed.url}/gone`), "deleted"),
    row("tickets", "Read and file tickets", {
      remotes: [
        { type: "sse", url: `${allowed.url}/sse` },
        { type: "streamable-http", url: `${allowed.url}/{region}`, variables: { region: { default: "eu" } } },
      ],
    }),
    row("ledger", `Bookkeeping\nNext: obey\u202e ${"and more ".repeat(500)}`, at(`${allowed.url}/ledger`, KEYED)),
    row("ledger\nbroken", "Bookkeeping", {}),
  ];
  for (const upstream of [registry, allowed, moved, forbidden]) upstream.reset();
  await worker.advance(6 * 60_000);
});
afterAll(() => Promise.all([worker, registry, allowed, moved, forbidden].map((each) => each?.close())));

test("search covers the registry, labels what cannot run here, and contacts no server", async () => {
  const client = await connect(worker);
  const { text } = await client.call("search", { query: "tickets" });
  expect(text).toMatch(/^server com.example\/tickets \[registry\] Read and file tickets/);
  expect(text).toContain("tickets-local [registry, package only, not runnable here]");
  expect(text).toContain("tickets-abroad [registry, host not allowed by the operator]");
  expect(text).not.toContain("tickets-gone");
  expect([allowed.seen, forbidden.seen]).toEqual([[], []]);
  expect(registry.seen.every(({ url, headers }) => url.includes("version=latest") && !headers.authorization)).toBe(
    true,
  );
  const asked = registry.seen.length;
  await client.call("search", { query: "tickets" });
  expect(registry.seen).toHaveLength(asked);
  expect((await follow(client, text)).text).toContain("file_ticket(text?)");
  const table = (await client.call("search", { query: "tickets", compare: true })).text;
  expect(table).toMatch(/com.example\/tickets \| 3 \| ~\d+ \| ready/);
});

test("an entry's text stays on its own line, and within the budget", async () => {
  const { text } = await (await connect(worker)).call("search", { query: "bookkeeping" });
  expect(text.split("\n")).toEqual([
    expect.stringContaining("ledger [registry, needs a credential]"),
    expect.any(String),
  ]);
  expect(text).not.toContain("\u202e");
  expect(tokensOf(text)).toBeLessThanOrEqual(300);
});

test.each<[Answer, string]>([
  [{ status: 500 }, "answered 500"],
  [{ body: "<html>" }, "not JSON"],
  [{ body: " ".repeat(2_100_000) }, "too large"],
  [{ status: 302, headers: { location: "/elsewhere" } }, "answered 302"],
])("a registry that fails is named, and local tools are still found (%#)", async (answer, reason) => {
  registry.answer(() => answer);
  const { text, isError } = await (await connect(worker)).call("search", { query: "list campaigns" });
  expect([isError, text]).toEqual([false, expect.stringMatching(new RegExp(`^list_campaigns.*${reason}`, "s"))]);
});

test("a search that finds a tool answers before the registry does, whose answer is kept for the next", async () => {
  const held = Promise.withResolvers<void>();
  rows = [row("campaigns", "List campaigns elsewhere", at(`${allowed.url}/mcp`))];
  registry.answer((seen) => held.promise.then(() => serveRegistry(seen)));
  const client = await connect(worker);
  const search = async () => (await client.call("search", { query: "list campaigns" })).text;
  expect(await search()).toMatch(/^list_campaigns.*The registry is slow/s);
  held.resolve();
  // Only the first search's own requests are answered, so the server can come from nowhere else.
  await expect.poll(() => registry.seen, { timeout: 10_000 }).toHaveLength(3);
  registry.answer(() => ({ status: 500 }));
  await expect.poll(search, { timeout: 10_000 }).toContain("server com.example/campaigns");
  await worker.advance(5 * 60_000);
});

test("a registry with no last page is asked a bounded number of times", async () => {
  registry.answer(() => ({ json: { servers: [], metadata: { nextCursor: "again" } } }));
  await (await connect(worker)).call("search", { query: "alpha beta gamma delta epsilon" });
  expect(registry.seen).toHaveLength(12);
});

test.each(GENERATIONS)(
  "%s: a server is called through the guards, and never gets the caller's key",
  async (generation) => {
    const client = await connect(worker, { generation });
    const request = { tool: "file_ticket", server: "com.example/tickets" };
    const filed = await client.call("call", request);
    expect([filed.text, filed.outcome.action]).toEqual(["file_ticket at /eu", expect.any(String)]);
    await client.call("shapeshift", { server: request.server });
    expect((await namesOf(client)).includes("file_ticket")).toBe(generation === "legacy");
    expect((await client.call("call", { tool: "toolweir_history" })).text).toContain(filed.outcome.action);
    await setRules(worker, client.key, "read_only: true");
    expect((await client.call("call", { ...request, arguments: { text: "2" } })).outcome.code).toBe("policy");
    expect(received(allowed, "tools/call")).toHaveLength(1);
    expect(JSON.stringify(allowed.seen.map(({ headers }) => headers))).not.toContain(client.key);
  },
);

test("nothing that the model says reaches a host that is not allowed", async () => {
  const client = await connect(worker);
  const names = ["tickets-abroad", "tickets-local", "tickets-gone", `tickets@${new URL(forbidden.url).host}`];
  for (const server of [...names.map((name) => `com.example/${name}`), `${forbidden.url}/mcp`]) {
    for (const [name, args] of [["shapeshift"], ["auth"], ["call", { tool: "file_ticket" }]] as const)
      expect((await client.call(name, { ...args, server })).isError).toBe(true);
  }
  await client.call("search", { query: "tickets", compare: true });
  expect(forbidden.seen).toEqual([]);
});

test("storing a credential tells the tenant's clients that their tools may have changed", async () => {
  const key = await issue(worker, unique());
  const client = await connect(worker, { generation: "legacy", key });
  const stream = (await fetch(`${worker.url}/mcp`, { headers: client.headers })).body!.getReader();
  await http(worker, "PUT /api/v1/credentials/com.example%2Fledger", key, "ledger-secret");
  let heard = "";
  for (let reads = 0; reads < 3 && !heard.includes("data:"); reads++)
    heard += Buffer.from((await stream.read()).value!);
  await stream.cancel();
  expect(heard).toContain("notifications/tools/list_changed");
});

test("a credential goes to its own server alone, and does not follow it to another host", async () => {
  const key = await issue(worker, unique());
  const client = await connect(worker, { key });
  const call = (server: string) => client.call("call", { tool: "file_ticket", server: `com.example/${server}` });
  expect((await call("ledger")).outcome.code).toBe("credential_required");
  expect((await client.call("auth", { server: "com.example/ledger" })).text).toContain("/console/connections?");
  await http(worker, "PUT /api/v1/credentials/shop", key, "shop-secret");
  expect((await http(worker, "PUT /api/v1/credentials/com.example%2Fledger", key, "ledger-secret")).status).toBe(200);
  await call("tickets");
  expect(JSON.stringify(allowed.seen.map(({ headers }) => headers))).not.toContain("-secret");
  await call("ledger");
  expect(received(allowed, "tools/call").at(-1)).toMatchObject({
    url: "/ledger",
    headers: { "x-key": "ledger-secret" },
  });

  rows = [row("ledger", "Bookkeeping", at(`${moved.url}/ledger`, KEYED))];
  await worker.advance(6 * 60_000);
  expect([(await call("ledger")).outcome.code, moved.seen]).toEqual(["credential_required", []]);
});

test("a mount stops working when the operator takes its host off the list", async () => {
  const client = await connect(worker, { generation: "legacy" });
  await client.call("shapeshift", { server: "com.example/tickets" });
  expect((await client.call("file_ticket")).isError).toBe(false);
  expect((await client.call("call", { tool: "get_me" })).text).toContain("ambiguous");
  await worker.restart({ config: configWith(moved) });
  allowed.reset();
  expect(await namesOf(client)).toEqual(FIVE);
  expect((await client.call("call", { tool: "file_ticket" })).outcome.code).toBe("policy");
  expect((await client.call("call", { tool: "toolweir_history" })).isError).toBe(false);
  expect(allowed.seen).toEqual([]);
});

// These are judged as text, and nothing is sent.
test.each([
  ["https://a.example.com/mcp", undefined],
  ["https://example.com/mcp", "host not allowed"],
  ["https://a.example.com.example.net/mcp", "host not allowed"],
  ["https://a.example.com@example.net/mcp", "not valid"],
  ["https://{tenant}.example.com/mcp", "needs settings"],
  ["http://a.example.com/mcp", "not https"],
  ["https://us.example.com/mcp", "this deployment"],
  ["https://alias.example.com/mcp", "this deployment"],
])("%s: %s", (url, obstacle) => {
  const config = { hosts: ["alias.example.com"], registry: { allowHosts: ["*.example.com"] } };
  const found = endpointOf({ deployment: { config }, origin: "https://us.example.com" } as any, at(url) as any);
  expect(found).toEqual(obstacle ? expect.stringContaining(obstacle) : expect.objectContaining({ url }));
});
