import type { ServerResponse } from "node:http";
import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { connect, GENERATIONS, LEGACY, MODERN } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { type Answer, type Seen, startUpstream } from "../support/upstream.ts";
import { faultLines, historyOf, range, signsOfFault } from "./support/checks.ts";
import { notesConnector, pour, serveModernNotes, serveNotes } from "./support/remote.ts";
import { startWorkerd } from "./support/workerd.ts";

const TIMEOUT = 3000;
/** Generous, for a busy machine. Each of these upstreams would go on for a minute or more. */
const PROMPTLY = TIMEOUT + 15_000;

const JSON_TYPE = { "content-type": "application/json" };
const EVENTS = { "content-type": "text/event-stream" };
const megabyte = Buffer.alloc(1_000_000, " ");
const gzipBomb = gzipSync(Buffer.alloc(200_000_000, " "), { level: 1 });
const brotliBomb = brotliCompressSync(Buffer.alloc(200_000_000, " "), {
  params: { [constants.BROTLI_PARAM_QUALITY]: 2 },
});
const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;

const stranger = await startUpstream();

type Behaviour = (response: ServerResponse, seen: Seen) => Answer | undefined;
const redirect =
  (status: number): Behaviour =>
  () => ({ status, headers: { location: `${stranger.url}/elsewhere` } });
const packed =
  (encoding: string, body: Buffer): Behaviour =>
  () => ({ headers: { ...JSON_TYPE, "content-encoding": encoding }, body });

const BEHAVIOURS = {
  hangs: () => undefined,
  resets: (response) => void response.socket!.resetAndDestroy(),
  "speaks no HTTP": (response) => void response.socket!.end("\x00\x01 what?\r\n\r\n"),
  "drips its headers": (response) => {
    const timer = setInterval(() => response.socket?.write("x-drip: 1\r\n"), 100);
    response.on("close", () => clearInterval(timer)).socket!.write("HTTP/1.1 200 OK\r\n");
    return undefined;
  },
  "drips its body": (response) => pour(response.writeHead(200, JSON_TYPE), " ", 100),
  "breaks off": (response) => {
    response.writeHead(200, { ...JSON_TYPE, "content-length": 100 }).write('{"a":', () => response.socket!.end());
    return undefined;
  },
  "streams without end": (response) => pour(response.writeHead(200, JSON_TYPE), megabyte),
  "streams an error without end": (response) => pour(response.writeHead(500, JSON_TYPE), megabyte),
  "drips an error": (response) => pour(response.writeHead(500, JSON_TYPE), " ", 100),
  "sends a gzip bomb": packed("gzip", gzipBomb),
  "sends a brotli bomb": packed("br", brotliBomb),
  "sends broken gzip": packed("gzip", Buffer.from("not gzip")),
  "redirects with 302": redirect(302),
  "redirects with 307": redirect(307),
  "sends one endless event": (response) => pour(response.writeHead(200, EVENTS), megabyte),
  "sends only comments": (response) => pour(response.writeHead(200, EVENTS), ": wait\n\n", 50),
  "reports progress for ever": (response, { json }) => {
    const params = { progressToken: json.id, progress: 1 };
    return pour(response.writeHead(200, EVENTS), event({ method: "notifications/progress", params }), 50);
  },
  "floods the log": (response) => {
    const line = event({ method: "notifications/message", params: { level: "error", data: "x" } });
    return pour(response.writeHead(200, EVENTS), line.repeat(100), 20);
  },
  "floods questions": (response) =>
    pour(
      response.writeHead(200, EVENTS),
      range(20)
        .map((id) => event({ id, method: "ping" }))
        .join(""),
      20,
    ),
  "answers another request": () => ({ headers: EVENTS, body: event({ id: "other", result: { content: [] } }) }),
} satisfies Record<string, Behaviour>;
type Name = keyof typeof BEHAVIOURS;

const upstream = await startUpstream((seen, response) => {
  const isRemote = seen.url.startsWith("/notes");
  const name = isRemote ? seen.json?.params?.arguments?.id : decodeURIComponent(seen.url.split("/")[2]!);
  if (name in BEHAVIOURS) return (BEHAVIOURS[name as Name] as Behaviour)(response, seen);
  if (!isRemote) return { json: { id: name } };
  return seen.url === "/notes" ? serveNotes(seen) : serveModernNotes(seen);
});
const config = shopConfig(upstream.url, { timeoutMs: TIMEOUT }, { limits: { remoteCeilingMs: 2 * TIMEOUT } });
config.connectors.push(
  { ...notesConnector(upstream.url), credential: "none", timeoutMs: TIMEOUT },
  {
    ...notesConnector(upstream.url),
    id: "notes2026",
    prefix: "notes2026_",
    mcp: `${upstream.url}/notes2026`,
    credential: "none",
    timeoutMs: TIMEOUT,
  },
  // The neighbour's patience is not what is being tested.
  { ...config.connectors[0]!, id: "calm", prefix: "calm_", credential: "none", timeoutMs: 60_000 },
);
const worker = await startWorkerd({ ...config, surface: "direct" });
afterAll(() => Promise.all([worker.close(), upstream.close(), stranger.close()]));

/** `dropped` is a 2xx whose body was not kept: a success that says so. */
type Expected = "failed" | "unknown" | "dropped";

async function check(tools: string[], name: Name, expected: Expected[], index: number): Promise<void> {
  const generation = GENERATIONS[index % 2];
  const [caller, neighbour] = [await connect(worker, { generation }), await connect(worker, { generation })];
  const startedAt = Date.now();
  const calls = Promise.all(tools.map((tool) => caller.call(tool, { id: name })));
  expect((await neighbour.call("calm_get_campaign", { id: "c1" })).data).toEqual({ id: "c1" });
  expect((await neighbour.call("calm_pause_campaign", { id: "c1" })).outcome.status).toBe("ok");
  const results = await calls;
  expect(Date.now() - startedAt).toBeLessThan(PROMPTLY);

  const said = results.map(({ outcome, text, notes }) =>
    outcome.status === "ok" && /dropped/.test(text + notes) ? "dropped" : outcome.status,
  );
  expect(said, results.map(({ raw }) => raw.slice(-600)).join("\n")).toEqual(expected);
  expect(results.map(({ isError }) => isError)).toEqual(expected.map((status) => status !== "dropped"));
  expect(results.flatMap(({ raw }) => signsOfFault(200, raw))).toEqual([]);
  const [write] = await historyOf(worker, caller.key, "?attempts=true");
  expect(write.status).toBe(results[1]!.outcome.status);

  const sent = upstream.seen.filter(({ url, json }) =>
    tools[1] === "pause_campaign"
      ? url === `/campaigns/${encodeURIComponent(name)}/pause`
      : `${url.slice(1)}_${json?.params?.name}` === tools[1] && json.params.arguments.id === name,
  );
  expect([sent.length, stranger.seen]).toEqual([1, []]);
  // An upstream that goes on sending must find that nobody is listening.
  if (/hangs|drips|end|ever|floods|only/.test(name) && !/^sends (a|broken)/.test(name)) await sent[0]!.aborted;
}

const numbered = (cases: [Name, Expected, Expected][]) => cases.map((each, index) => [...each, index] as const);

describe("a REST upstream that", () => {
  const tools = ["get_campaign", "pause_campaign"];
  const body = (name: Name, read: Expected, write: Expected, index: number) => check(tools, name, [read, write], index);

  test.concurrent.each(
    numbered([
      ["hangs", "failed", "unknown"],
      ["resets", "failed", "unknown"],
      ["speaks no HTTP", "failed", "unknown"],
      ["drips its headers", "failed", "unknown"],
      ["drips its body", "failed", "unknown"],
      ["drips an error", "failed", "unknown"],
      ["breaks off", "failed", "unknown"],
      ["sends broken gzip", "failed", "unknown"],
      ["redirects with 302", "failed", "unknown"],
      ["redirects with 307", "failed", "failed"],
    ]),
  )("%s leaves a read %s and a write %s", body);

  test.each(
    numbered([
      ["streams without end", "dropped", "dropped"],
      ["streams an error without end", "failed", "unknown"],
      ["sends a gzip bomb", "dropped", "dropped"],
      ["sends a brotli bomb", "dropped", "dropped"],
    ]),
  )("%s leaves a read %s and a write %s", body);
});

describe.each([
  [LEGACY, "notes"],
  [MODERN, "notes2026"],
])("a remote MCP server of %s that", (revision, id) => {
  const tools = [`${id}_look`, `${id}_change`];
  const body = (name: Name, read: Expected, write: Expected, index: number) => check(tools, name, [read, write], index);
  const lost = (...names: Name[]) => numbered(names.map((name) => [name, "failed", "unknown"]));

  test.concurrent.each([
    ...lost("hangs", "resets", "speaks no HTTP", "drips its headers", "drips its body", "drips an error", "breaks off"),
    ...lost("sends broken gzip", "sends only comments", "reports progress for ever", "answers another request"),
    ...lost("redirects with 302"),
    ...numbered([["redirects with 307", "failed", "failed"]]),
  ])("%s leaves a read %s and a write %s", body);

  test.each([
    ...lost("streams without end", "streams an error without end", "sends one endless event"),
    ...lost("sends a gzip bomb", "sends a brotli bomb", "floods the log", "floods questions"),
  ])("%s leaves a read %s and a write %s", body);

  test("floods questions is not answered without limit", () => {
    expect(upstream.seen.filter(({ url, json }) => url === `/${id}` && json?.result).length).toBeLessThan(1000);
  });

  test("was called in its own revision", () => {
    const calls = upstream.seen.filter(({ url, json }) => url === `/${id}` && json?.method === "tools/call");
    expect(new Set(calls.map(({ headers }) => headers["mcp-protocol-version"]))).toEqual(new Set([revision]));
  });
});

test("none of this was a fault of the Worker's", () => {
  expect(faultLines(worker.logs)).toEqual([]);
});
