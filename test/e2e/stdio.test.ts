import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { notesApi } from "../cli/notes-api.ts";
import { CLI, scratchFolders, toolweir } from "../cli/run.ts";
import { called, LEGACY, MODERN } from "../support/mcp.ts";
import { SDKS } from "../support/official.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { family } from "./processes.ts";

// Each test starts wrangler, some of them twice.
vi.setConfig({ testTimeout: 180_000 });

const KEY = "stdio-key-0123456789";
const info = { name: "test", version: "1" };
const _meta = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": info,
  "io.modelcontextprotocol/clientCapabilities": {},
};
const { folder, remove } = scratchFolders();
let upstream: Upstream;

beforeAll(async () => {
  upstream = await startUpstream();
});
beforeEach(() => upstream.reset());
afterAll(async () => {
  await upstream.close();
  remove();
});

function project(settings: object = {}) {
  const config = { ...settings, connectors: [{ id: "notes", openapi: "./notes.json", keyEnv: "NOTES_KEY" }] };
  const source = `console.log("A config may print."); export default ${JSON.stringify(config)}`;
  const cwd = folder({ "notes.json": notesApi(upstream.url), "toolweir.config.ts": source });
  return { cwd, env: { NOTES_KEY: KEY, XDG_STATE_HOME: folder() } };
}

const line = (message: object) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const opening =
  line({ id: "open", method: "initialize", params: { protocolVersion: LEGACY, capabilities: {}, clientInfo: info } }) +
  line({ method: "notifications/initialized" });
const callLine = (id: number, name: string, args: object) =>
  line({ id, method: "tools/call", params: { name, arguments: args } });

/** Writes all the input at once, closes it, and gives the replies by id. */
async function piped(input: string, options: Parameters<typeof toolweir>[1], args: string[] = []) {
  const running = toolweir(["stdio", ...args], options);
  running.child.stdin.end(input);
  const { code, stdout, stderr } = await running.done;
  expect(code, stderr).toBe(0);
  const messages = stdout
    .trimEnd()
    .split("\n")
    .map((text) => JSON.parse(text));
  for (const message of messages) expect(message.jsonrpc).toBe("2.0");
  return { replies: Object.fromEntries(messages.map((message) => [message.id, message])), stderr };
}

describe.each(SDKS)("%s", (sdk) => {
  const asked = vi.fn(() => ({ action: "accept" as const, content: { confirm: true } }));
  let strategy: string;
  let stderr = "";
  let client: any;
  let transport: StdioClientTransport | OlderTransport;

  beforeAll(async () => {
    const server = { command: process.execPath, args: [CLI, "stdio"], ...project({ strategy: "./STRATEGY.md" }) };
    strategy = join(server.cwd, "STRATEGY.md");
    writeFileSync(strategy, "## Goals\n");
    const capabilities = { elicitation: { form: {} } };
    if (sdk === "SDK 1") {
      client = new OlderClient(info, { capabilities });
      client.setRequestHandler(ElicitRequestSchema, asked);
      transport = new OlderTransport({ ...server, stderr: "pipe" });
    } else {
      client = new Client(info, { capabilities, versionNegotiation: { mode: { pin: MODERN } } });
      client.setRequestHandler("elicitation/create", asked);
      transport = new StdioClientTransport({ ...server, stderr: "pipe" });
    }
    transport.stderr!.on("data", (text) => (stderr += text));
    await client.connect(transport);
  });
  afterAll(() => client.close());

  test("calls a tool with the key from keyEnv", async () => {
    expect((await client.listTools()).tools.map(({ name }: any) => name)).toContain("get_note");
    expect(called(await client.callTool({ name: "get_note", arguments: { id: 1 } })).data).toEqual({ ok: true });
    expect(upstream.last).toMatchObject({ url: "/notes/1", headers: { authorization: `Bearer ${KEY}` } });
  });

  test("asks its user before a delete", async () => {
    const deleted = called(await client.callTool({ name: "delete_note", arguments: { id: 2 } }));
    expect(deleted.outcome.status, deleted.text).toBe("ok");
    expect(asked).toHaveBeenCalledOnce();
    expect(upstream.writes).toMatchObject([{ method: "DELETE", url: "/notes/2" }]);
  });

  test("cancelling a read aborts the upstream request", async () => {
    upstream.answer(() => undefined);
    const abort = new AbortController();
    const options = [...(sdk === "SDK 1" ? [undefined] : []), { signal: abort.signal }];
    const call = client.callTool({ name: "get_note", arguments: { id: 3 } }, ...options);
    await vi.waitUntil(() => upstream.seen.length > 0, { timeout: 20_000 });
    abort.abort();
    await expect(call).rejects.toThrow();
    await upstream.last.aborted;
  });

  test("a change of rules lets a call finish, holds the next, and is announced each time", async () => {
    const heard = vi.fn();
    client.fallbackNotificationHandler = async ({ method }: any) => heard(method);
    if (sdk !== "SDK 1") await client.listen({ toolsListChanged: true });
    const create = async (text: string) =>
      called(await client.callTool({ name: "create_note", arguments: { body: { text } } }));
    const announced = (times: number) =>
      vi.waitFor(
        () => expect(heard.mock.calls).toEqual(Array(times).fill(["notifications/tools/list_changed"])),
        60_000,
      );

    const reply = Promise.withResolvers<{ json: object }>();
    upstream.answer(() => reply.promise);
    const first = create("first");
    await vi.waitUntil(() => upstream.seen.length > 0, { timeout: 20_000 });
    writeFileSync(strategy, "## Guardrails\n\n- blocked_operations: create_note\n");
    await vi.waitUntil(() => stderr.includes("Reloading once"), 60_000);
    const second = create("second");
    reply.resolve({ json: {} });
    expect([(await first).outcome.status, (await second).outcome.code]).toEqual(["ok", "policy"]);
    await announced(1);

    writeFileSync(strategy, "## Goals\n");
    await announced(2);
    expect((await create("third")).outcome.status).toBe("ok");
  });

  test("leaves no process behind", async () => {
    const processes = family(transport.pid);
    await client.close();
    await processes.expectGone();
  });
});

test("standard output is protocol alone, digits stay exact, and what was asked before the end is answered", async () => {
  const exact = callLine(1, "get_note", { id: 0 }).replace('"id":0', '"id":9007199254740993');
  const { replies, stderr } = await piped(`${opening}not json\n\n${exact}`, project());
  expect(replies.open.result.serverInfo.name).toBe("toolweir");
  expect(replies.null.error.code).toBe(-32700);
  expect(called(replies[1].result).outcome.status).toBe("ok");
  expect(upstream.last.url).toBe("/notes/9007199254740993");
  expect(stderr).toContain('"get_note"');
  expect(stderr).not.toContain(KEY);
});

test("an older client hears that the tool list changed", async () => {
  const running = toolweir(["stdio"], project({ surface: "lean" }));
  running.child.stdin.write(opening + callLine(1, "shapeshift", { server: "notes" }));
  await running.printed(/"notifications\/tools\/list_changed"/);
  await running.stop();
});

test("a subscription's notifications arrive while it is open, and it does not hold up the end", async () => {
  const running = toolweir(["stdio"], project());
  const params = { notifications: { toolsListChanged: true }, _meta };
  running.child.stdin.write(line({ id: 1, method: "subscriptions/listen", params }));
  await running.printed(/"notifications\/subscriptions\/acknowledged"/);
  running.child.stdin.end();
  expect((await running.done).code).toBe(0);
});

test("a remote server's tool that wants an argument in a header can be called", async () => {
  const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  const results: Record<string, object> = {
    initialize: { protocolVersion: LEGACY, capabilities: { tools: {} }, serverInfo: info },
    "tools/list": { tools: [{ name: "locate", inputSchema }] },
    "tools/call": { content: [{ type: "text", text: "Found" }] },
  };
  upstream.answer(({ json }) => {
    if (json?.id === undefined) return { status: json ? 202 : 405 };
    const result = results[json.method];
    return {
      json: { jsonrpc: "2.0", id: json.id, ...(result ? { result } : { error: { code: -32601, message: "No" } }) },
    };
  });
  const running = toolweir(["stdio", "--mcp", upstream.url, "--state", folder()], { env: { TOOLWEIR_KEY: KEY } });
  running.child.stdin.write(line({ id: 1, method: "tools/list", params: { _meta } }));
  await running.printed(/x-mcp-header/);
  running.child.stdin.end(
    line({ id: 2, method: "tools/call", params: { name: "locate", arguments: { region: "süd" }, _meta } }),
  );
  expect((await running.done).stdout).toContain("Found");
});

test("duplicate protection survives a restart", async () => {
  const options = project();
  const input = opening + callLine(1, "create_note", { body: { text: "Once" }, _idempotency_key: "only-once" });
  await piped(input, options);
  expect(called((await piped(input, options)).replies[1].result).outcome.repeat).toBe(true);
  expect(upstream.writes).toHaveLength(1);
});

test("a session that expires while idle is opened again", async () => {
  const running = toolweir(["stdio"], project({ limits: { sessionIdleMs: 1000 } }));
  running.child.stdin.write(opening);
  await running.printed(/serverInfo/);
  await new Promise((resolve) => setTimeout(resolve, 2500));
  running.child.stdin.end(callLine(1, "get_note", { id: 1 }));
  const last = JSON.parse((await running.done).stdout.trimEnd().split("\n").at(-1)!);
  expect(called(last.result).data).toEqual({ ok: true });
});

test("no key is needed where the connector allows anonymous callers", async () => {
  const env = { NETLICENSING_ALLOW_DEMO: "true", NETLICENSING_BASE_URL: upstream.url, XDG_STATE_HOME: folder() };
  await piped(opening + callLine(1, "netlicensing_list_products", {}), { env }, ["--api", "netlicensing"]);
  expect(upstream.last.headers.authorization).toBe(`Basic ${btoa("demo:demo")}`);
});
