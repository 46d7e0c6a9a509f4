import { afterAll, afterEach, describe, expect, test } from "vitest";
import type { CodeTool } from "../../src/index.ts";
import { ERAS, RpcError, startRemote, text } from "../connectors/remote/server.ts";
import { type Exported, eventually, newParent, readExport, startCollector } from "../support/collector.ts";
import { type ConnectOptions, called, connect, GENERATIONS, LEGACY, MODERN } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { gate, setRules, shopConfig, shopServer } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWorker } from "../support/worker.ts";

// Every key, argument and error in this file has the word "private" in it, and no export may.

const input = { type: "object", properties: { id: { type: "string" } } };
const tools: CodeTool[] = [
  {
    name: "review",
    effect: "write",
    description: "Reads a campaign, and refunds it",
    input,
    run: async ({ id }, { call }) => [await call("get_campaign", { id }), await call("refund_order", { id })],
  },
  {
    name: "peek",
    effect: "read",
    description: "Builds its path from its argument",
    input,
    request: ({ id }) => ({ method: "GET", path: `/campaigns/${id}` }),
  },
];
const remoteTools = {
  echo: {},
  fail: { run: () => ({ ...text("private failure"), isError: true }) },
  crash: { run: () => Promise.reject(new RpcError(-32603, "private crash")) },
};

const shop = shopServer();
const api = await startUpstream(shop.handle);
const remotes = {
  modern: await startRemote("modern", { tools: remoteTools }),
  legacy: await startRemote("legacy", { tools: remoteTools }),
};
const collector = await startCollector();
const config = shopConfig(api.url, { tools, auth: { query: "key" } });
config.connectors.push(
  ...ERAS.map((id) => ({ id, prefix: `${id}_`, mcp: remotes[id].url, credential: "none" as const })),
);
const worker = await startWorker({
  config,
  vars: {
    OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.server.url}/otlp/`,
    OTEL_EXPORTER_OTLP_HEADERS: " Authorization = Basic%20c2VjcmV0== ,x-team=a%2Cb+c,",
    OTEL_SERVICE_NAME: "gateway",
  },
});
const plainly = (seen: Parameters<typeof shop.handle>[0]) => shop.handle({ ...seen, url: seen.url.split("?")[0]! });
const ID = "private-id";
const reset = () => {
  api.reset();
  api.answer(plainly);
  shop.entities.set(`/campaigns/${ID}`, { id: ID, name: "private name" });
};
reset();

afterEach(() => {
  for (const { text } of collector.server.seen) expect(text).not.toMatch(/private/i);
  reset();
});
afterAll(() =>
  Promise.all([worker, api, collector.server, remotes.modern, remotes.legacy].map((each) => each.close())),
);

const client = (options: ConnectOptions = {}) => connect(worker, { key: `private-${crypto.randomUUID()}`, ...options });
type Client = Awaited<ReturnType<typeof client>>;

/** Makes a call in a trace of its own, and gives its spans. */
async function traced(caller: Client, name: string, args: object = {}) {
  const parent = newParent();
  const _meta = { traceparent: parent.traceparent };
  const { result, error } = await caller.request("tools/call", { name, arguments: args, _meta });
  const [call, ...children] = await collector.trace(parent.traceId);
  expect(call.parentSpanId).toBe(parent.spanId);
  for (const child of children) expect(child).toMatchObject({ kind: "CLIENT", parentSpanId: call.spanId });
  return { result, error, call, children: children.filter(({ name }) => name !== "tools/list") };
}

const names = (spans: Exported[]) => spans.map(({ name }) => name);
const addressOf = (url: string) => ({ "server.address": "127.0.0.1", "server.port": Number(new URL(url).port) });
const lines = () => worker.logs.flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));

describe.each(GENERATIONS)("a %s client's call", (generation) => {
  test("is a SERVER span, with the upstream request as its child", async () => {
    const caller = await client({ generation });
    const { call, children } = await traced(caller, "get_campaign", { id: ID });
    expect([call.kind, call.name, call.error]).toEqual(["SERVER", "tools/call get_campaign", undefined]);
    expect(call.attributes).toEqual({
      "mcp.method.name": "tools/call",
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "get_campaign",
      "mcp.protocol.version": generation === "modern" ? MODERN : LEGACY,
      "jsonrpc.request.id": `${caller.lastId}`,
      "network.protocol.name": "http",
    });
    expect(names(children)).toEqual(["GET /campaigns/{id}"]);
    expect(children[0]!.attributes).toEqual({
      "http.request.method": "GET",
      "url.template": "/campaigns/{id}",
      "http.response.status_code": 200,
      ...addressOf(api.url),
    });
    expect([api.last.url, api.last.headers.traceparent]).toEqual([
      `/campaigns/${ID}?key=${caller.key}`,
      children[0]!.traceparent,
    ]);
  });

  test("of an unknown tool has one span, without the name that the model invented", async () => {
    const { call, error } = await traced(await client({ generation }), "private_invention");
    expect([error.code, call.name, call.error]).toEqual([-32602, "tools/call", undefined]);
    expect(call.attributes["rpc.response.status_code"]).toBe("-32602");
  });

  test("that the SDK serves has a span too, under the client's own id", async () => {
    const caller = await client({ generation });
    const { traceId, traceparent } = newParent();
    await caller.call("get_me", {}, { _meta: { traceparent }, unheardOf: true });
    const [call, child] = await collector.trace(traceId);
    expect([call.attributes["jsonrpc.request.id"], child?.name]).toEqual([`${caller.lastId}`, "GET /me"]);
  });

  test("on the lean surface is named for the tool that ran", async () => {
    const caller = await client({ generation, path: "/mcp?surface=lean" });
    const all = await Promise.all([
      traced(caller, "call", { tool: "get_campaign", arguments: { id: ID } }),
      traced(caller, "call", { tool: "private_invention" }),
      traced(caller, "search", { query: "private words" }),
      traced(caller, "private_invention"),
    ]);
    expect(all.map(({ call, children }) => names([call, ...children]))).toEqual([
      ["tools/call get_campaign", "GET /campaigns/{id}"],
      ["tools/call call"],
      ["tools/call search"],
      ["tools/call"],
    ]);
  });
});

test("a refused call is an error that says why in our own words, and has no child", async () => {
  const caller = await client();
  await setRules(worker, caller.key, "read_only: true");
  const { call, children } = await traced(caller, "refund_order", { id: ID });
  expect([call.name, call.attributes["error.type"], call.error, children]).toEqual([
    "tools/call refund_order",
    "tool_error",
    { message: "refused: policy" },
    [],
  ]);
});

test("each call of a batch with no session has a span, and an id of free text is left out", async () => {
  const caller = await client();
  const { traceId, traceparent } = newParent();
  const params = { name: "get_me", arguments: {} };
  const body = JSON.stringify([7, "private id"].map((id) => ({ jsonrpc: "2.0", id, method: "tools/call", params })));
  await (await caller.post({}, { body, headers: { traceparent, "mcp-protocol-version": "2025-03-26" } })).text();
  const calls = (await collector.trace(traceId, 2)).filter(({ kind }) => kind === "SERVER");
  expect(calls.map(({ attributes }) => attributes["jsonrpc.request.id"]).sort()).toEqual(["7", undefined]);
});

test.each(SDKS)("a call that asks the client has a span for each round (%s)", async (sdk) => {
  const { traceId, traceparent } = newParent();
  const caller = await connectOfficial(sdk, `${worker.url}/private-${crypto.randomUUID()}/mcp`, {
    headers: { traceparent },
    elicit: () => ({ action: "accept", content: { confirm: true } }),
  });
  await caller.call("delete_campaign", { id: ID });
  await caller.close();
  const spans = (await collector.trace(traceId, 2)).filter(({ name }) => name !== "tools/list");
  expect(names(spans)).toEqual(["tools/call delete_campaign", "tools/call delete_campaign", "DELETE /campaigns/{id}"]);
  expect(spans.filter(({ error }) => error)).toEqual([]);
});

test("a call whose client hangs up still has its spans", async () => {
  const [held, hangUp, { traceId, traceparent }] = [gate(), new AbortController(), newParent()];
  api.answer(() => held.pass().then(() => undefined));
  const sent = (await client()).send(
    "tools/call",
    { name: "get_me", _meta: { traceparent } },
    { signal: hangUp.signal },
  );
  await held.arrived;
  hangUp.abort();
  await sent.catch(() => {});
  const request = (await collector.trace(traceId)).find(({ name }) => name === "GET /me");
  expect(request?.attributes["error.type"]).toBe("cancelled");
});

describe("a REST request", () => {
  test("has a span for each retry and redirect, and each is sent its own context", async () => {
    api.answer((seen) => {
      if (api.seen.length <= 2) return { status: 503, json: { message: "private outage" } };
      return seen.url.startsWith("/me") ? { status: 302, headers: { location: "/private-place" } } : { json: {} };
    });
    const { call, children } = await traced(await client(), "get_me");
    const facts = ["http.request.resend_count", "http.response.status_code", "error.type"];
    expect(children.map(({ name, attributes }) => [name, ...facts.map((fact) => attributes[fact])])).toEqual([
      ["GET /me", undefined, 503, "503"],
      ["GET /me", 1, 503, "503"],
      ["GET /me", 2, 302, undefined],
      ["GET", 3, 200, undefined],
    ]);
    expect(api.seen.map(({ headers }) => headers.traceparent)).toEqual(children.map(({ traceparent }) => traceparent));
    expect(call.error).toBeUndefined();
  });

  test("whose reply breaks off is an error, whatever its status", async () => {
    api.answer((_seen, response) => void response.writeHead(200).write("{", () => response.destroy()));
    const { children } = await traced(await client(), "get_me");
    expect(children[0]?.attributes).toMatchObject({ "http.response.status_code": 200, "error.type": "connection" });
  });

  test("that fails makes both spans errors", async () => {
    api.answer(() => ({ status: 500, json: { message: "private fault" } }));
    const { call, children } = await traced(await client(), "refund_order", { id: ID });
    expect([call.error, children[0]?.error]).toEqual([{ message: "unknown" }, {}]);
  });

  test("of a tool in code has no route, since the code may have put an argument in it", async () => {
    expect(names((await traced(await client(), "peek", { id: ID })).children)).toEqual(["GET"]);
  });

  test("is a child of the call, whether it is a step, a lookup or part of an undo", async () => {
    const caller = await client();
    const run = await traced(caller, "review", { id: ID });
    expect(names([run.call, ...run.children])).toEqual([
      "tools/call review",
      "GET /campaigns/{id}",
      "POST /orders/{id}/refunds",
    ]);
    const write = await traced(caller, "update_campaign", { id: ID, body: { name: "private edit" } });
    expect(names(write.children).slice(0, 2)).toEqual(["GET /campaigns/{id}", "PATCH /campaigns/{id}"]);
    const undo = await traced(caller, "toolweir_undo", { action: called(write.result).outcome.action, apply: true });
    expect([undo.call.name, undo.call.error]).toEqual(["tools/call toolweir_undo", undefined]);
    expect(names(undo.children)).toContain("PATCH /campaigns/{id}");
    expect(api.seen.map(({ headers }) => headers.traceparent)).toEqual(
      [run, write, undo].flatMap(({ children }) => children.map(({ traceparent }) => traceparent)),
    );
  });
});

describe.each(ERAS)("a request to a %s server", (era) => {
  test("is a CLIENT span by the MCP conventions, and is sent its context in _meta and as a header", async () => {
    const { call, children } = await traced(await client(), `${era}_echo`, { say: "private words" });
    const { json, headers } = remotes[era].calls.at(-1)!;
    expect(names([call, ...children])).toEqual([`tools/call ${era}_echo`, "tools/call echo"]);
    expect(children[0]!.attributes).toEqual({
      "mcp.method.name": "tools/call",
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "echo",
      "mcp.protocol.version": era === "modern" ? MODERN : LEGACY,
      "jsonrpc.request.id": `${json.id}`,
      "network.protocol.name": "http",
      ...addressOf(remotes[era].url),
    });
    expect([json.params._meta.traceparent, headers.traceparent]).toEqual(Array(2).fill(children[0]!.traceparent));
  });

  test("says how it failed in codes alone", async () => {
    const caller = await client();
    const both = await Promise.all([traced(caller, `${era}_fail`), traced(caller, `${era}_crash`)]);
    expect(both.map(({ children }) => children[0])).toMatchObject([
      { error: {}, attributes: { "error.type": "tool_error" } },
      { error: {}, attributes: { "error.type": "-32603", "rpc.response.status_code": "-32603" } },
    ]);
  });
});

describe("the parent", () => {
  test("is that in _meta, or else the header's, and its tracestate goes on", async () => {
    const [header, meta] = [newParent(), newParent("ff")];
    const caller = await client({ headers: { traceparent: header.traceparent, tracestate: "a=private" } });
    await caller.call("get_me", {}, { _meta: { traceparent: meta.traceparent } });
    await caller.call("get_me", {}, { _meta: { traceparent: "00-nonsense" } });
    for (const { traceId, spanId } of [meta, header])
      expect((await collector.trace(traceId))[0].parentSpanId).toBe(spanId);
    expect(api.seen.map(({ headers }) => [headers.traceparent?.slice(-2), headers.tracestate])).toEqual([
      ["03", undefined],
      ["01", "a=private"],
    ]);
  });

  test("may be absent, and the log line then has the id of the new trace", async () => {
    const { headers } = await (await client()).request("tools/call", { name: "get_me" });
    const line = await eventually(() => lines().find((each) => each.request_id === headers.get("x-request-id")));
    const [call] = await collector.trace(line.trace_id);
    expect([call.name, call.parentSpanId]).toEqual(["tools/call get_me", undefined]);
  });

  test("that is not sampled gets no span, and goes upstream as it came", async () => {
    const { traceId, traceparent } = newParent("00");
    const caller = await client();
    await caller.call("get_me", {}, { _meta: { traceparent } });
    expect(api.last.headers.traceparent).toBe(traceparent);
    await traced(caller, "get_me");
    expect(collector.spans().filter((span) => span.traceId === traceId)).toEqual([]);
  });
});

describe("an export", () => {
  test("goes under the endpoint, with the decoded headers and the service's name", async () => {
    await traced(await client(), "get_me");
    const { method, url, headers, json } = collector.server.last;
    expect([method, url]).toEqual(["POST", "/otlp/v1/traces"]);
    expect(headers).toMatchObject({
      "content-type": "application/json",
      authorization: "Basic c2VjcmV0==",
      "x-team": "a,b+c",
    });
    expect(json.resourceSpans[0].resource.attributes).toEqual([
      { key: "service.name", value: { stringValue: "gateway" } },
      { key: "service.version", value: { stringValue: "1.2.3" } },
    ]);
  });

  test("would fail these tests if any one field or attribute were misspelt", async () => {
    await traced(await client(), "get_campaign", { id: "private-absent" });
    const { text } = collector.server.last;
    const words = [...text.matchAll(/"(\w+)":(?:"([a-z_.]+)",(?="value"))?/g)].flatMap(([, ...found]) => found);
    expect(words).toEqual(expect.arrayContaining(["parentSpanId", "message", "intValue", "error.type"]));
    for (const word of new Set(words.filter(Boolean))) {
      expect(() => readExport(JSON.parse(text.replace(`"${word}"`, `"${word}s"`))), word).toThrow();
    }
  });

  test("that hangs holds one connection and no call, and the spans that waited go in one batch", async () => {
    const held = gate();
    const caller = await client({ generation: "legacy" });
    const { traceId, traceparent } = newParent();
    collector.server.reset();
    collector.server.answer(() => held.pass().then(() => ({ json: {} })));
    await caller.call("get_me");
    await held.arrived;
    for (let count = 0; count < 10; count++) {
      expect((await caller.call("get_me", {}, { _meta: { traceparent } })).isError).toBe(false);
    }
    expect(collector.server.seen.length).toBe(1);
    held.open();
    await collector.trace(traceId, 10);
    expect(collector.server.seen.length).toBe(2);
  });

  test("that fails is logged, is not sent again or elsewhere, and does not stop the next", async () => {
    const caller = await client();
    const warnings = () => lines().filter(({ message }) => message?.startsWith("Spans were not exported."));
    const failures = [
      [{ status: 500, body: "Basic c2VjcmV0==" }, "The collector answered 500."],
      [{ status: 307, headers: { location: `${api.url}/elsewhere` } }, "The collector answered 307."],
      [{ json: { partialSuccess: { rejectedSpans: "2" } } }, "The collector rejected part of a batch."],
      [undefined, "The collector could not be reached."],
    ] as const;
    collector.server.reset();
    for (const [index, [answer, reason]] of failures.entries()) {
      collector.server.answer((_seen, response) => answer ?? void response.destroy());
      expect((await caller.call("get_me")).isError).toBe(false);
      const warning = await eventually(() => warnings()[index]);
      expect(warning).toEqual({ event: "warning", message: `Spans were not exported. ${reason}`, spans: 2 });
      await worker.advance(60_000);
    }
    expect([collector.server.seen.length, api.writes]).toEqual([failures.length, []]);
    collector.server.reset();
    await traced(caller, "get_me");
  });
});
