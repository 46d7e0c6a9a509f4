// Cloudflare gives an isolate 128 MB for all of its requests, and ends them all when it outgrows that.

import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type RemoteServer, startRemote } from "../connectors/remote/server.ts";
import { type Called, connect, GENERATIONS } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { faultLines, range } from "./support/checks.ts";
import { startWorkerd, type Workerd } from "./support/workerd.ts";

const record = (id: number) => ({ id, name: `Café № ${id}`, tags: ["a", "b"], owner: { id, city: "Lyon" } });
const listOf = (count: number) => JSON.stringify(range(count).map(record));
const LARGE = Buffer.from(listOf(106_000));
const MEDIUM = Buffer.from(listOf(10_000));

let upstream: Upstream;
let remote: RemoteServer;
let worker: Workerd;
beforeAll(async () => {
  upstream = await startUpstream(({ url, method }) => {
    if (method === "POST" && url !== "/pings") return { json: { refunded: true } };
    const body = url.endsWith("medium") ? MEDIUM : LARGE;
    const length: Record<string, string> = url.endsWith("chunked") ? {} : { "content-length": String(body.length) };
    return { body, headers: { "content-type": "application/json", ...length } };
  });
  const content = [{ type: "text", text: listOf(88_000) }];
  const dump = { annotations: { readOnlyHint: true }, run: () => ({ content }) };
  remote = await startRemote("modern", { tools: { get_dump: dump } });
  const config = shopConfig(upstream.url);
  config.connectors.push({ id: "far", mcp: remote.url, credential: "none", trustHints: true });
  worker = await startWorkerd(config, undefined, 128);
});
afterAll(() => Promise.all([worker.close(), upstream.close(), remote.close()]));

/** The start of the list, or an error that says why not. */
function isWhole({ isError, text }: Called): boolean {
  expect(text).toMatch(isError ? /^TransportError: Busy: / : /"name":"Café № 1"/);
  return !isError;
}

const KINDS = [
  ["get_campaign", { id: "stated" }],
  ["get_campaign", { id: "chunked" }],
  ["get_dump", {}],
] as const;

test("fifty replies of 9.5 MB at once all get an honest answer in a 128 MB heap", { timeout: 240_000 }, async () => {
  expect(LARGE.length).toBeGreaterThan(9_500_000);
  const clients = await Promise.all(range(5).map((n) => connect(worker, { generation: GENERATIONS[n % 2] })));
  const results = await Promise.all(range(50).map((n) => clients[n % 5]!.call(KINDS[n % 3]![0], KINDS[n % 3]![1])));
  expect(results.filter(isWhole).length).toBeGreaterThanOrEqual(5);
  expect(faultLines(worker.logs)).toEqual([]);
});

test("one tenant's large replies do not keep another's reads and writes waiting behind them", async () => {
  const [greedy, other] = [await connect(worker), await connect(worker)];
  upstream.seen.length = 0;
  let answered = 0;
  const flood = range(12).map(() => greedy.call("get_campaign", { id: "stated" }).finally(() => answered++));
  await expect.poll(() => upstream.seen.length, { timeout: 30_000 }).toBe(12);
  const before = answered;
  const [large, medium, refund] = await Promise.all([
    other.call("get_campaign", { id: "stated" }),
    other.call("get_campaign", { id: "medium" }),
    other.call("refund_order", { id: "1", body: { amount: 1 } }),
  ]);
  expect([isWhole(large), isWhole(medium), refund.isError]).toEqual([true, true, false]);
  expect(answered).toBeLessThan(Math.min(before + 10, 12));
  await Promise.all(flood);
});

test("a write whose reply finds no room is unknown, and a client that hangs up gives its room back", async () => {
  // A socket that nobody reads holds less than this, so once it is written the Worker has taken the room.
  const isRead = Promise.withResolvers<unknown>();
  const api = await startUpstream(({ url }, response) => {
    if (url === "/pings") return { json: { rows: range(300_000), success: false, error: "declined" } };
    response.writeHead(200, { "content-type": "application/json", "content-length": LARGE.length });
    response.write(LARGE.subarray(0, -1), isRead.resolve);
  });
  const config = shopConfig(api.url, { timeoutMs: 3000 });
  config.connectors.push({
    ...config.connectors[0]!,
    id: "slow",
    prefix: "slow_",
    credential: "none",
    timeoutMs: 60_000,
  });
  const own = await startWorkerd({ ...config, surface: "direct" });
  onTestFinished(async () => void (await Promise.all([own.close(), api.close()])));
  const client = await connect(own);
  const leaving = new AbortController();
  await client.send("tools/call", { name: "slow_get_me" }, { signal: leaving.signal });
  await isRead.promise;
  expect((await client.call("ping", { body: { n: 1 } })).outcome.status).toBe("unknown");
  leaving.abort();
  await api.seen[0]!.aborted;
  expect((await client.call("slow_ping", { body: { n: 2 } })).text).toContain("declined");
});
