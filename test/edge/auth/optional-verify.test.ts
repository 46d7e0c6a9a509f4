import { afterAll, beforeAll, expect, test } from "vitest";
import { type Answer, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";

const answers = new Map<string, Answer>();
let upstream: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  upstream = await startUpstream(({ url, headers }) =>
    url === "/me" ? (answers.get(headers.authorization ?? "") ?? { status: 401 }) : { json: { pong: true } },
  );
  const config = `export default { connectors: [{
    id: "acme", baseUrl: "${upstream.url}", verify: { route: "GET /me", tenant: "id", optional: true },
    tools: [{ name: "ping", description: "Ping.", effect: "read", input: { type: "object" },
      request: () => ({ method: "GET", path: "/ping" }) }],
  }] };`;
  worker = await startWorker({ config });
});
afterAll(() => Promise.all([worker.close(), upstream.close()]));

function keyAnswered(answer: Answer, key = `key-${crypto.randomUUID()}`): string {
  answers.set(`Bearer ${key}`, answer);
  return key;
}

function send(key: string, method: string, path: string, body: string): Promise<Response> {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  return fetch(new URL(path, worker.url), { method, headers, body });
}

const ping = (key: string) =>
  send(key, "POST", "/mcp", JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "ping" } }));

test.each([400, 403, 404, 405])("a key answered with %i can call tools, and cannot issue keys", async (status) => {
  const key = keyAnswered({ status });
  expect(await (await ping(key)).text()).toContain("pong");
  const issuing = await send(key, "POST", "/api/v1/keys", "");
  expect([issuing.status, await issuing.text()]).toEqual([403, expect.stringContaining("this kind of key")]);
});

test("a good reply with no account lets the key in", async () => {
  expect(await (await ping(keyAnswered({ json: {} }))).text()).toContain("pong");
});

test.each([
  [401, 401],
  [429, 503],
  [500, 503],
])("a key answered with %i still gets %i", async (status, ours) => {
  expect((await ping(keyAnswered({ status }))).status).toBe(ours);
});

test("an account's vault takes no credential of unknown origin", async () => {
  const owner = keyAnswered({ json: { id: 1 } });
  for (const answer of [{ status: 404 }, { json: {} }])
    expect((await send(owner, "PUT", "/api/v1/credentials/acme", keyAnswered(answer))).status).toBe(409);
});

test("a key that had an account does not fall out of it", async () => {
  const key = keyAnswered({ json: { id: 2 } });
  expect((await ping(key)).status).toBe(200);
  keyAnswered({ status: 404 }, key);
  await worker.advance(301_000);
  expect((await ping(key)).status).toBe(503);
});
