// The parts of tracing that need a restart or a real wait. The rest is in test/mcp/spans.test.ts.

import { afterAll, expect, test } from "vitest";
import type { CodeTool } from "../../src/index.ts";
import { eventually, newParent, startCollector } from "../support/collector.ts";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWorker } from "../support/worker.ts";

const busy: CodeTool = {
  name: "busy",
  effect: "read",
  description: "Makes 49 requests",
  input: { type: "object", properties: {} },
  run: async (_args, { call }) => {
    for (let id = 0; id < 49; id++) await call("get_campaign", { id: String(id) });
    return "done";
  },
};

const api = await startUpstream();
const collector = await startCollector();
const { url } = collector.server;
const worker = await startWorker({
  config: shopConfig(api.url, { tools: [busy] }, { limits: { callsPerMinute: 10_000 } }),
});
afterAll(() => Promise.all([worker, api, collector.server].map((each) => each.close())));

async function restart(endpoint: string | undefined, headers?: string): Promise<void> {
  await worker.restart({ vars: { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_HEADERS: headers } });
  worker.logs.length = 0;
  collector.server.reset();
  api.reset();
}

const logged = (event: string) =>
  worker.logs.filter((line) => line.startsWith(`{"event":"${event}"`)).map((line) => JSON.parse(line));

test.each([
  ["", "/v1/traces"],
  ["/base?team=a", "/base/v1/traces?team=a"],
  ["/v1/traces", "/v1/traces/v1/traces"],
])("an endpoint that ends in %j is sent to at %s, under the config's name", async (end, path) => {
  await restart(url + end);
  await (await connect(worker)).call("get_me");
  const sent = await eventually(() => collector.server.last);
  expect([sent.url, sent.json.resourceSpans[0].resource.attributes[0].value.stringValue]).toEqual([path, "shop"]);
});

test.each([
  ["no endpoint", undefined, "hidden", undefined],
  ["a blank endpoint", " ", undefined, undefined],
  ["no scheme", `${url.slice("http://".length)}/hidden`, undefined, "OTLP_ENDPOINT is not an http or https URL"],
  ["a password", url.replace("//", "//me:hidden@"), undefined, "OTLP_ENDPOINT holds a user name or password"],
  ["a header with a colon", url, "a=hidden,Authorization: Basic hidden==", "Entry 2 of OTEL_EXPORTER_OTLP_HEADERS"],
  ["a header with no name", url, "hidden", "Entry 1 of"],
  ["a broken escape", url, "a=hidden%", "Entry 1 of"],
  ["a line break", url, "a=hidden%0D%0Ab", "Entry 1 of"],
  ["a value beyond ASCII", url, "a=hidden%C3%A9", "Entry 1 of"],
])("with %s, calls go upstream as if there were no tracing", async (_what, endpoint, headers, problem) => {
  await restart(endpoint, headers);
  const { traceparent } = newParent();
  for (const generation of GENERATIONS) {
    const client = await connect(worker, { generation });
    await client.call("get_me");
    await client.call("get_me", {}, { _meta: { traceparent } });
  }
  expect(api.seen.map((seen) => seen.headers.traceparent)).toEqual([undefined, traceparent, undefined, traceparent]);
  await eventually(() => logged("call").length === 4);
  expect(logged("warning").map(({ message }) => message)).toEqual(problem ? [expect.stringContaining(problem)] : []);
  expect([worker.logs.filter((line) => line.includes("hidden")), collector.server.seen]).toEqual([[], []]);
});

test.each(["before", "after"])(
  "a collector that hangs %s its headers is given up on, and tried later",
  async (when) => {
    await restart(url);
    collector.server.answer((_seen, response) => void (when === "after" && response.writeHead(200).write("{")));
    const client = await connect(worker, { generation: when === "after" ? "legacy" : "modern" });
    await client.call("get_me");
    const { aborted } = await eventually(() => collector.server.last);
    collector.server.reset();
    const { traceId, traceparent } = newParent();
    await client.call("get_me", {}, { _meta: { traceparent } });
    await aborted;
    await collector.trace(traceId);
    expect(logged("warning")).toMatchObject([{ message: expect.stringContaining("did not answer in 5 s"), spans: 2 }]);
  },
);

test("a collector that refuses connections fails no call", async () => {
  const gone = await startUpstream();
  await gone.close();
  await restart(gone.url);
  expect((await (await connect(worker)).call("get_me")).isError).toBe(false);
  expect((await eventually(() => logged("warning")[0])).message).toContain("could not be reached");
});

test("at most 1,000 spans wait, and the log counts the rest in one line a minute", async () => {
  await restart(url);
  collector.server.answer(() => ({ status: 503 }));
  const client = await connect(worker);
  await client.call("get_me");
  await eventually(() => logged("warning")[0]);
  // With the clock set back, the rest after that failure lasts however long the calls take.
  await worker.advance(-600_000);
  const results = await Promise.all(Array.from({ length: 23 }, () => client.call("busy")));
  expect([results.filter(({ isError }) => isError), collector.server.seen.length]).toEqual([[], 1]);
  await worker.advance(660_000);
  await eventually(() => logged("warning")[1]);
  expect([collector.spans().length, logged("warning").map(({ spans }) => spans)]).toEqual([2 + 1000, [2, 23 * 50]]);
});
