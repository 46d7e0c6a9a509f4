import { describe, expect, onTestFinished, test, vi } from "vitest";
import { GENERATIONS } from "../../support/mcp.ts";
import { storedText } from "../../support/stored.ts";
import { type Seen, startUpstream } from "../../support/upstream.ts";
import { oldTransport } from "./old-server.ts";
import { ERAS, type Fixture, RpcError, startRemote, text } from "./server.ts";
import { inFrontOf, listen, READ } from "./setup.ts";

const tools = { look: READ, save: {} };

const setting = (cookiesFor: (seen: Seen) => string | string[] | undefined): Fixture => ({
  intercept: (seen, response) => void response.setHeader("set-cookie", cookiesFor(seen) ?? []),
});
/** A call's `set` argument says what its reply sets. */
const asked = ({ json }: Seen) => json?.params?.arguments?.set;

describe.each(ERAS)("a %s server", (era) => {
  const rig = inFrontOf(
    era,
    { tools },
    { forwardHeaders: ["X-Workspace"], headers: { "X-Fixed": "1" }, anonymous: { key: "demo" } },
  );

  test.each(GENERATIONS)("costs a %s caller one request for a warm call", async (generation) => {
    const client = await rig.connect({ generation });
    await client.call("look");
    const before = rig.remote.seen.length;
    expect((await client.call("look", { n: 1 })).data).toEqual({ n: 1 });
    expect((await client.call("save", { n: 2 })).outcome).toMatchObject({ status: "ok", action: expect.any(String) });
    expect(rig.remote.seen.slice(before).map(({ json }) => json.method)).toEqual(["tools/call", "tools/call"]);
  });

  test("gets the caller's key and the configured headers, and no other", async () => {
    const client = await rig.connect({ headers: { "x-workspace": "w1", cookie: "a=b", "x-other": "no" } });
    await client.call("look");
    for (const { headers } of rig.remote.seen) {
      expect(headers).toMatchObject({ authorization: `Bearer ${client.key}`, "x-workspace": "w1", "x-fixed": "1" });
      expect([headers.cookie, headers["x-other"]]).toEqual([undefined, undefined]);
    }
  });

  test("shows no tenant or workspace the list of another, even a public one", async () => {
    const list = (_params: unknown, { seen: { headers } }: any) => ({
      tools: [
        { name: `for_${headers.authorization.slice(-4)}_${headers["x-workspace"]}`, inputSchema: { type: "object" } },
      ],
      ttlMs: 60_000,
      cacheScope: "public",
    });
    rig.remote.set({ methods: { "tools/list": list } });
    const first = await rig.connect({ headers: { "x-workspace": "a" } });
    const others = [{ headers: { "x-workspace": "a" } }, { key: first.key, headers: { "x-workspace": "b" } }];
    for (const client of [first, ...(await Promise.all(others.map(rig.connect)))]) {
      expect((await client.tools())[0].name).toBe(`for_${client.key.slice(-4)}_${client.headers["x-workspace"]}`);
    }
    if (era === "legacy") expect(rig.remote.sessions.size).toBe(3);
  });

  const lastCookie = () => rig.remote.calls.at(-1)!.headers.cookie;

  test("gets its cookies back as they change and expire, from their own tenant and workspace alone", async () => {
    rig.remote.set(setting((seen) => (rig.remote.seen.length === 1 ? "lb=probe; Path=/; HttpOnly" : asked(seen))));
    const client = await rig.connect();
    await client.call("look", { set: ["lb=moved", "brief=1; Max-Age=60", "gone=1", "far=1; Path=/mc"] });
    expect(new Set(rig.remote.seen.slice(1).map(({ headers }) => headers.cookie))).toEqual(new Set(["lb=probe"]));
    await client.call("look", { set: "gone=; Expires=Thu, 01 Jan 1970 00:00:00 GMT" });
    expect(lastCookie()).toBe("lb=moved; brief=1; gone=1");
    await rig.worker.advance(61_000);
    await client.call("save");
    expect(lastCookie()).toBe("lb=moved");
    const before = rig.remote.seen.length;
    for (const other of [{}, { key: client.key, headers: { "x-workspace": "w2" } }])
      await (await rig.connect(other)).call("look");
    expect(rig.remote.seen.slice(before).filter(({ headers }) => headers.cookie)).toEqual([]);
  });

  test("gets its cookies after a restart, and one that changes with every reply is seldom stored", async () => {
    const client = await rig.connect();
    rig.remote.set(setting(asked));
    for (let n = 1; n <= 9; n++)
      await client.call("look", { set: [`roll=${n}`, `lb=${n < 6 ? "first" : "second"}-node-7f3a; Max-Age=9000`] });
    expect(lastCookie()).toBe("roll=8; lb=second-node-7f3a");
    await rig.worker.restart();
    await client.call("look");
    expect(lastCookie()).toBe("roll=6; lb=second-node-7f3a");
    expect(await storedText(rig.worker)).not.toContain("node-7f3a");
  });

  test("cannot fill a request with cookies, or get one to the model or the log", async () => {
    const value = "q8Zr-affinity-41";
    const flood = Array.from({ length: 60 }, (_, n) => `c${n}=${"x".repeat(n === 0 ? 7000 : 1)}`);
    const run = (_params: unknown, { notify }: any) => {
      notify("notifications/message", { level: "info", data: `On ${value}` });
      return text({ node: value, flag: "x" });
    };
    rig.remote.set({
      ...setting(({ json }) =>
        json?.method === "tools/call" && rig.remote.calls.length === 1 ? [`lb=${value}`, ...flood] : [],
      ),
      tools: { look: { ...READ, run } },
    });
    const client = await rig.connect();
    const results = [await client.call("look"), await client.call("look")];
    expect(lastCookie()!.split("; ")).toEqual([`lb=${value}`, ...flood.slice(1, 20)]);
    expect(results.map(({ data }) => data.flag)).toEqual(["x", "x"]);
    expect(rig.worker.logs.join()).toContain("upstream_log");
    expect(results.map(({ raw }) => raw).join() + rig.worker.logs.join()).not.toContain(value);
  });

  test("gets no cookie from a caller with no key, except in the session that set it", async () => {
    rig.remote.set(setting(asked));
    const connect = () => rig.connect({ key: null, generation: "legacy" });
    const [first, second] = [await connect(), await connect()];
    await first.call("look", { set: "who=first" });
    await second.call("look");
    await first.call("look");
    expect(rig.remote.calls.map(({ headers }) => headers.cookie)).toEqual([
      undefined,
      undefined,
      era === "legacy" ? "who=first" : undefined,
    ]);
  });

  test.runIf(era === "legacy").each([400, 404, 405, 200])(
    "that has only the old transport, and answers a POST with %i, is reported as such",
    async (status) => {
      rig.remote.set({ intercept: oldTransport(status) });
      const { error } = await (await rig.connect()).request("tools/list");
      expect(error.message).toMatch(/only the old HTTP\+SSE transport.*Streamable HTTP URL/);
    },
  );

  test("whose URL is wrong is not said to have the old transport", async () => {
    rig.remote.set({ intercept: () => ({ status: 404, body: "No such page" }) });
    expect((await (await rig.connect()).request("tools/list")).error.message).toContain("(404): No such page");
  });

  test("is never sent a write again once its outcome is unknown, and is sent a read again", async () => {
    const run = (_params: unknown, { response }: any) => void response.destroy();
    rig.remote.set({ tools: { look: { ...READ, run }, save: { run } } });
    const client = await rig.connect();
    expect((await client.call("save")).outcome.status).toBe("unknown");
    expect((await client.call("save")).outcome).toMatchObject({ status: "refused", code: "conflict" });
    expect(rig.remote.calls).toHaveLength(1);
    expect((await client.call("look")).text).toMatch(/^TransportError/);
    expect(rig.remote.calls).toHaveLength(3);
  });

  test("that a read never reached is asked again", async () => {
    const intercept = ({ json }: any) =>
      json?.method === "tools/call" && rig.remote.calls.length === 1 ? { status: 521 } : undefined;
    rig.remote.set({ intercept, tools: { look: READ } });
    expect([(await (await rig.connect()).call("look")).isError, rig.remote.calls.length]).toEqual([false, 2]);
  });

  test.each([
    ["a 202", { status: 202 }, "unknown"],
    ["an empty stream", { headers: { "content-type": "text/event-stream" }, body: ": nothing\n\n" }, "unknown"],
    ["a web page", { headers: { "content-type": "text/html" }, body: "<h1>Hello</h1>" }, "unknown"],
    ["an answer to something else", { json: { jsonrpc: "2.0", id: -1, result: text("ok") } }, "unknown"],
    ["a 500", { status: 500, body: "oops" }, "unknown"],
    ["a 503", { status: 503, body: "connection termination" }, "unknown"],
    ["a 503 that says when to retry", { status: 503, headers: { "retry-after": "5" }, body: "later" }, "failed"],
    ["Cloudflare's 530", { status: 530, body: "error code: 1016" }, "failed"],
    ["a 401", { status: 401, body: "no" }, "failed"],
  ])("that answers a write with %s has not succeeded", async (_what, answer, status) => {
    rig.remote.set({ intercept: ({ json }) => (json?.method === "tools/call" ? answer : undefined) });
    const saved = await (await rig.connect()).call("save");
    expect([saved.isError, saved.outcome.status, rig.remote.calls.length]).toEqual([true, status, 1]);
  });

  test.each([
    [400, -32602, "Invalid session: it is full"],
    [400, -32000, "The training session is full"],
    [404, -32602, "No such campaign"],
  ])("is not sent a write again after a %i with the tool's own error %i", async (status, code, message) => {
    const refusal = ({ id }: any) => ({ status, json: { jsonrpc: "2.0", id, error: { code, message } } });
    rig.remote.set({ intercept: ({ json }) => (json?.method === "tools/call" ? refusal(json) : undefined) });
    const saved = await (await rig.connect()).call("save");
    expect([saved.outcome.status, rig.remote.calls.length]).toEqual(["failed", 1]);
  });

  test.runIf(era === "modern")("is not sent a write again after a 404, unless its revision has changed", async () => {
    rig.remote.set({ intercept: ({ json }) => (json?.method === "tools/call" ? { status: 404 } : undefined) });
    const saved = await (await rig.connect()).call("save");
    expect([saved.outcome.status, rig.remote.calls.length]).toEqual(["failed", 1]);
  });

  test("that declares no capabilities is still asked for its tools", async () => {
    const none = ["tools", "prompts", "resources", "completions", "logging"].map((name) => [name, undefined]);
    rig.remote.set({ capabilities: Object.fromEntries(none) });
    expect((await (await rig.connect()).call("look")).isError).toBe(false);
  });

  test("that answers with an empty result or an error has not succeeded", async () => {
    const fail = (code: number) => ({ run: () => Promise.reject(new RpcError(code, "No good")) });
    rig.remote.set({ tools: { empty: { run: () => ({}) }, invalid: fail(-32602), crashed: fail(-32603) } });
    const client = await rig.connect();
    expect((await client.call("empty")).outcome.status).toBe("unknown");
    expect(await client.call("invalid")).toMatchObject({
      text: "ApiError (-32602): No good",
      outcome: { status: "failed" },
    });
    expect((await client.call("crashed")).outcome.status).toBe("unknown");
  });

  test("cannot redirect the key to another origin", async () => {
    const elsewhere = await startUpstream();
    rig.remote.set({ intercept: () => ({ status: 307, headers: { location: `${elsewhere.url}/mcp` } }) });
    const { error } = await (await rig.connect()).request("tools/list");
    await elsewhere.close();
    expect(error.message).toContain("not followed");
    expect(elsewhere.seen).toEqual([]);
  });

  test("may redirect the handshake within its origin, and calls then go straight there", async () => {
    rig.remote.set({
      intercept: ({ url }) => (url === "/mcp" ? { status: 307, headers: { location: "/mcp/" } } : undefined),
    });
    expect((await (await rig.connect()).call("save")).isError).toBe(false);
    expect(rig.remote.calls.map(({ url }) => url)).toEqual(["/mcp/"]);
  });

  test("that rejects the key is reported as such, without the key", async () => {
    rig.remote.set({
      intercept: ({ headers }) => ({ status: 401, json: { message: `Bad ${headers.authorization}` } }),
    });
    const client = await rig.connect();
    const called = await client.call("save");
    expect(called.outcome).toMatchObject({ status: "refused", code: "credential_required" });
    expect(called.text).toContain("ApiError (401): Bad Bearer");
    expect(called.raw + rig.worker.logs.join()).not.toContain(client.key);
  });
});

describe("an older server's sessions", () => {
  const cookies = { auth: { header: "Cookie", value: "key={key}" }, headers: { Cookie: "plan=pro" } };
  const rig = inFrontOf("legacy", { tools }, cookies);
  const sessionsUsed = () => new Set(rig.remote.calls.map(({ headers }) => headers["mcp-session-id"]));

  test("are opened once for calls that arrive together, whose ids differ", async () => {
    const client = await rig.connect();
    const results = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => client.call("look", { n })));
    expect(results.map(({ data }) => data.n)).toEqual([1, 2, 3, 4, 5, 6]);
    expect(rig.remote.requests("initialize")).toHaveLength(1);
    expect(new Set(rig.remote.calls.map(({ json }) => json.id)).size).toBe(6);
  });

  test("carry their own cookies to the end, after the key's and the config's", async () => {
    const opening = () => [`lb=${rig.remote.requests("initialize").length}`, "key=theirs", "plan=free"];
    rig.remote.set(setting(({ json }) => (json?.method === "initialize" ? opening() : undefined)));
    const client = await rig.connect({ generation: "legacy" });
    await client.call("look");
    await (await rig.connect({ generation: "legacy", key: client.key })).call("look");
    const { stop } = await listen(client, rig.worker);
    await vi.waitFor(() => expect(rig.remote.streams.size).toBe(1), 5000);
    stop();
    await fetch(`${rig.worker.url}/mcp`, { method: "DELETE", headers: client.headers });
    const [session] = sessionsUsed();
    const sent = rig.remote.seen.filter(({ headers }) => headers["mcp-session-id"] === session);
    expect(new Set(sent.map(({ method, headers }) => `${method} ${headers.cookie}`))).toEqual(
      new Set(["POST", "GET", "DELETE"].map((method) => `${method} key=${client.key}; plan=pro; lb=1`)),
    );
    rig.remote.sessions.clear();
    const shared = await rig.connect({ key: client.key });
    await shared.call("look");
    rig.remote.sessions.clear();
    await shared.call("look");
    expect(rig.remote.requests("initialize").at(-1)!.headers.cookie).not.toContain("lb=");
    expect(rig.remote.calls.at(-1)!.headers.cookie).toMatch(/; lb=4$/);
  });

  test("are not leaked by listing again, or by a restart", async () => {
    const client = await rig.connect();
    await client.tools();
    await client.tools();
    await rig.worker.restart();
    await client.call("look");
    expect(rig.remote.requests("initialize")).toHaveLength(1);
  });

  test.each([404, 400])("are replaced once the server answers %i for one, and the write runs once", async (status) => {
    const run = vi.fn(() => text("saved"));
    rig.remote.set({ tools: { ...tools, save: { run } } });
    const client = await rig.connect();
    await client.call("look");
    const [old] = rig.remote.sessions.keys();
    const json = { jsonrpc: "2.0", id: null, error: { code: -32000, message: "No valid session ID provided" } };
    rig.remote.set({ intercept: ({ headers }) => (headers["mcp-session-id"] === old ? { status, json } : undefined) });
    expect((await client.call("save")).text).toBe("saved");
    await client.call("look");
    expect(run).toHaveBeenCalledOnce();
    expect(rig.remote.requests("initialize")).toHaveLength(2);
  });

  test("are replaced only once for a call", async () => {
    rig.remote.set({ intercept: ({ json }) => (json?.method === "tools/call" ? { status: 404 } : undefined) });
    expect((await (await rig.connect()).call("save")).outcome.status).toBe("failed");
    expect(rig.remote.calls).toHaveLength(2);
  });

  test("belong to one older client each, and end with its session", async () => {
    const first = await rig.connect({ generation: "legacy" });
    const second = await rig.connect({ generation: "legacy", key: first.key });
    await first.call("look");
    await second.call("look");
    const [, kept] = sessionsUsed();
    await fetch(`${rig.worker.url}/mcp`, { method: "DELETE", headers: first.headers });
    expect([...rig.remote.sessions.keys()]).toEqual([kept]);
  });

  test("are closed during a later request once their client has gone", async () => {
    const gone = await rig.connect({ generation: "legacy" });
    await gone.tools();
    await rig.worker.advance(27 * 3_600_000);
    await (await rig.connect({ generation: "legacy", key: gone.key })).call("look");
    await vi.waitFor(() => expect([...rig.remote.sessions.keys()]).toEqual([...sessionsUsed()]), 5000);
  });

  test("are closed when the handshake fails half way", async () => {
    const isSecondStep = ({ json }: any) => json?.method === "notifications/initialized";
    rig.remote.set({ intercept: (seen) => (isSecondStep(seen) ? { status: 503 } : undefined) });
    expect((await (await rig.connect()).call("save")).outcome.code).toBe("unavailable");
    await vi.waitFor(() => expect(rig.remote.sessions.size).toBe(0), 10_000);
    expect(rig.remote.requests("initialize")).toHaveLength(1);
  });

  test.each([200, 202, 404, 405, 500, 501])("are opened though the newer handshake gets a bare %i", async (status) => {
    rig.remote.set({ intercept: ({ json }) => (json?.method === "server/discover" ? { status } : undefined) });
    expect((await (await rig.connect()).call("look")).isError).toBe(false);
  });
});

describe("a server that a variable names", () => {
  const rig = inFrontOf("modern", { tools }, { baseUrlEnv: "UP_URL", verify: { route: "GET /me" } });

  test("gets the calls, and verifies keys at its origin", async () => {
    const other = await startRemote("modern", {
      tools,
      intercept: ({ url }) => (url === "/me" ? { json: {} } : undefined),
    });
    onTestFinished(other.close);
    await rig.worker.restart({ vars: { UP_URL: other.url } });
    expect((await (await rig.connect()).call("look")).isError).toBe(false);
    expect([other.seen[0]?.url, other.calls.length, rig.remote.seen]).toEqual(["/me", 1, []]);
  });

  test("is refused by the variable's name when that holds no URL", async () => {
    await rig.worker.restart({ vars: { UP_URL: "example.test/mcp" } });
    const { status, error } = await (await rig.connect()).request("tools/list");
    expect([status, error.message]).toEqual([503, "The operator's UP_URL is not an http or https URL."]);
  });
});
