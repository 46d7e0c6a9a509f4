// What Cloudflare does and local workerd does not, each from a stand-in that behaves as Cloudflare's documentation says.

import { request } from "node:http";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { connect, GENERATIONS, LEGACY, newKey } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { historyOf } from "./support/checks.ts";
import { startWorkerd, type Workerd } from "./support/workerd.ts";

/**
 * `fetch` reads through a cache that knows a file by its URL alone, unless the request's mode is no-store. And a call to
 * an object throws as `x-test-fault` last asked, before or after it has run, after which its stub stays broken.
 */
const STAND_INS = `
import { env as testBindings } from "cloudflare:workers";
{
const [cached, realFetch] = [new Map(), fetch];
globalThis.fetch = async (url, init) => {
  if (init?.cache === "no-store" || !/\\.csv$/.test(url)) return realFetch(url, init);
  if (!cached.has(url)) cached.set(url, await (await realFetch(url, init)).text());
  return new Response(cached.get(url));
};
let fault = { times: 0, tries: 0 };
const namespaces = Object.getPrototypeOf(testBindings.TENANT);
const { get } = namespaces;
namespaces.get = function (id) {
  const stub = get.call(this, id);
  let broken;
  return new Proxy({}, { get: (_target, method) => method === "then" ? undefined : async (...args) => {
    if (broken) throw broken;
    if (method !== fault.method || ++fault.tries > fault.times) return stub[method](...args);
    if (fault.hasRun) await stub[method](...args);
    throw (broken = Object.assign(new Error("Network connection lost."), fault.flags));
  } });
};
globalThis.takeFault = (request) => {
  const { tries } = fault;
  fault = { tries: 0, ...JSON.parse(request.headers.get("x-test-fault")) };
  return Response.json(tries);
};
}
`;
const withStandIns = (script: string) =>
  STAND_INS +
  script.replace(/const clock = (\w+)\.headers/, 'if ($1.headers.has("x-test-fault")) return takeFault($1);\n$&');

const HOSTS = ["mcp.example.com"];
let upstream: Upstream;
let worker: Workerd;
const configOf = (more: object = { hosts: HOSTS, keyInQuery: true }) =>
  shopConfig(
    upstream.url,
    { auth: { header: "X-API-Key", value: "{key}" }, notice: () => void console.log("from a hook") },
    more,
  );
beforeAll(async () => {
  upstream = await startUpstream(({ headers }) => ({ json: { account: String(headers["x-api-key"]).length } }));
  worker = await startWorkerd(configOf(), withStandIns);
});
beforeEach(() => upstream.reset());
afterAll(() => Promise.all([worker.close(), upstream.close()]));

test("one tenant's file is not served to the next from the cache", async () => {
  for (const key of [newKey(), `${newKey()}-longer`]) {
    const client = await connect(worker, { key });
    expect((await client.call("get_campaign", { id: "export.csv" })).data).toEqual({ account: key.length });
  }
});

describe("the log, whose lines Cloudflare stores with their URL,", () => {
  const CALL = { method: "tools/call", params: { name: "get_me" } };
  const clientInfo = { name: "test", version: "1" };
  const OPEN = { method: "initialize", params: { protocolVersion: LEGACY, capabilities: {}, clientInfo } };

  /** `fetch` sets Host itself. */
  function post({ url }: Workerd, path: string, message: object, more: object) {
    const headers = {
      "content-type": "application/json",
      accept: "application/json",
      host: "mcp.example.com",
      ...more,
    };
    return new Promise<{ status?: number; session: unknown }>((resolve) =>
      request(url + path, { method: "POST", headers }, async (reply) => {
        await reply.toArray();
        resolve({ status: reply.statusCode, session: reply.headers["mcp-session-id"] });
      }).end(JSON.stringify({ jsonrpc: "2.0", id: 1, ...message })),
    );
  }

  /** Those of a call by itself and of one in a session. A last call, which is logged, shows that all have arrived. */
  async function linesFor(server: Workerd, path: string, headers: object = {}): Promise<string[]> {
    server.logs.length = 0;
    const { session } = await post(server, path, OPEN, headers);
    for (const more of [{}, { "mcp-session-id": session }])
      expect((await post(server, path, CALL, { ...headers, ...more })).status).toBe(200);
    await (await connect(server)).call("list_campaigns");
    await expect.poll(() => server.logs.slice(-2).join()).toMatch(/list_campaigns.*from a hook/);
    return server.logs.slice(0, -2);
  }

  test.each(["/KEY/mcp", "//KEY/mcp/", "/mcp?apikey=KEY"])("has nothing of a request to %s", async (path) => {
    expect(await linesFor(worker, path.replace("KEY", newKey()))).toEqual([]);
    expect(upstream.seen).toHaveLength(3);
  });

  test("has nothing of a request that repeats its key under a name of its own", async () => {
    const key = newKey();
    expect(await linesFor(worker, `/mcp?api_key=${key}`, { authorization: `Bearer ${key}` })).toEqual([]);
  });

  test("has a request whose key is in a header, or that is to localhost", async () => {
    expect(await linesFor(worker, "/mcp", { authorization: `Bearer ${newKey()}` })).toHaveLength(4);
    expect(await linesFor(worker, `/${newKey()}/mcp`, { host: "localhost" })).toHaveLength(4);
  });

  test("has a request whose URL holds a key under logKeyedUrls", async () => {
    const logging = await startWorkerd(configOf({ hosts: HOSTS, logKeyedUrls: true }));
    expect(await linesFor(logging, `/${newKey()}/mcp`).finally(logging.close)).toHaveLength(4);
  });
});

describe.each(GENERATIONS)("an error from an object, for a %s client,", (generation) => {
  const RETRYABLE = { retryable: true };
  /** Gives the number of calls to the method that the fault before this one named. */
  const setFault = async (fault: object) =>
    (await fetch(worker.url, { headers: { "x-test-fault": JSON.stringify(fault) } })).json();
  const refund = { name: "refund_order", arguments: { id: "1", body: { amount: 5 } } };

  test.each(["snapshot", "admit", "settle"].flatMap((method) => [[method, false] as const, [method, true] as const]))(
    "that passes is retried, and the write is sent and recorded once: %s, having run: %s",
    async (method, hasRun) => {
      await setFault({ method, hasRun, times: 2, flags: RETRYABLE });
      const client = await connect(worker, { generation });
      const { outcome } = await client.call(refund.name, refund.arguments);
      expect(await setFault({})).toBeGreaterThan(2);
      expect([outcome.status, outcome.repeat, upstream.writes.length]).toEqual(["ok", undefined, 1]);
      expect(await historyOf(worker, client.key)).toMatchObject([{ id: outcome.action, status: "ok" }]);
    },
  );

  test.each([
    ["is overloaded", { retryable: true, overloaded: true }, 1],
    ["is not retryable", {}, 1],
    ["lasts", RETRYABLE, 3],
  ])("that %s refuses the write", async (_name, flags, tries) => {
    const client = await connect(worker, { generation });
    await setFault({ method: "admit", times: 9, flags });
    const { outcome } = await client.call(refund.name, refund.arguments);
    expect([await setFault({}), outcome.code, upstream.writes]).toEqual([tries, "unavailable", []]);
  });

  test.runIf(generation === "legacy")("from a session is retried for a read, and never for a write", async () => {
    const client = await connect(worker, { generation });
    await setFault({ method: "post", hasRun: true, times: 1, flags: RETRYABLE });
    expect((await client.call("get_me")).isError).toBe(false);
    await setFault({ method: "post", hasRun: true, times: 1, flags: RETRYABLE });
    const { status, raw } = await client.request("tools/call", refund);
    expect([await setFault({}), status, upstream.writes.length]).toEqual([1, 503, 1]);
    expect(JSON.parse(raw)).not.toHaveProperty("id");
  });
});
