import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort, scratchFolders, startDev } from "../../cli/run.ts";
import { connect, type McpClient } from "../../support/mcp.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker } from "../../support/worker.ts";
import { family } from "../processes.ts";

const TOKEN = "from-the-environment-31";
const OWNER = "the-owners-key-0123456789";
const { folder, remove } = scratchFolders();
let upstream: Upstream;
let dev: Awaited<ReturnType<typeof startDev>>;
let client: McpClient;

const whoami = (server: string) => client.call("call", { server, tool: "whoami" });

beforeAll(async () => {
  // An older server whose one tool repeats the credential that it was sent. Only its path /locked needs one.
  upstream = await startUpstream(({ url, headers, text }) => {
    if (url === "/locked" && !headers.authorization) return { status: 401 };
    const { id, method } = JSON.parse(text || "{}");
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "a", version: "1" },
      },
      "tools/list": { tools: [{ name: "whoami", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: `You are ${headers.authorization?.slice(7) ?? "nobody"}` }] },
    }[method as string];
    const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    return id === undefined ? { status: 202 } : { json: { jsonrpc: "2.0", id, ...answer } };
  });
  const port = await freePort();
  const mcpServers = {
    keyed: { type: "http", url: `${upstream.url}/keyed`, headers: { Authorization: `Bearer \${SERVICE_LOGIN}` } },
    open: { serverUrl: `${upstream.url}/open` },
    locked: { url: `${upstream.url}/locked` },
    gateway: { url: `http://localhost:${port}/mcp` },
  };
  const options = { cwd: folder({ "mcp.json": { mcpServers } }), env: { SERVICE_LOGIN: TOKEN, TOOLWEIR_KEY: OWNER } };
  dev = await startDev(["--mcp-config", "mcp.json", "--port", `${port}`], options);
  client = await connect(dev, { key: OWNER });
});
afterAll(async () => {
  await Promise.all([dev?.stop(), upstream?.close()]);
  remove();
});

test("a remote entry is sent its own headers, whose secrets are masked, and never the caller's key", async () => {
  expect((await whoami("keyed")).text).toBe("You are fro****t-31");
  expect(upstream.last.headers.authorization).toBe(`Bearer ${TOKEN}`);
  expect((await whoami("open")).text).toBe("You are nobody");
  expect(dev.stdout + dev.stderr).not.toContain(TOKEN);
});

test("a tool whose name is taken is named after its server", async () => {
  const direct = await connect(dev, { headers: { "x-mcp-surface": "direct" } });
  expect((await direct.tools()).map(({ name }) => name).slice(0, 2)).toEqual(["whoami", "open_whoami"]);
});

test("one that wants a credential gets it from the owner's vault", async () => {
  expect((await client.call("auth", { server: "locked" })).text).toMatch(/sign in or add a key at \S+connector=locked/);
  const put = { method: "PUT", headers: { authorization: `Bearer ${OWNER}` }, body: "stored-0123456789" };
  expect((await fetch(`${dev.url}/api/v1/credentials/locked`, put)).status).toBe(200);
  expect((await whoami("locked")).isError).toBe(false);
  expect(upstream.last.headers.authorization).toBe("Bearer stored-0123456789");
});

test("one that is this very server is not asked", async () => {
  expect((await whoami("gateway")).text).toContain("gateway is this toolweir itself");
});

test("when the process that runs wrangler is killed, dev ends and leaves no workerd", async () => {
  const all = family(dev.child.pid);
  const rows = execFileSync("ps", ["-ww", "-o", "pid=,args=", "--ppid", `${dev.child.pid}`], { encoding: "utf8" });
  process.kill(Number(/(\d+) .*local\/host/.exec(rows)![1]), "SIGKILL");
  expect((await dev.done).stderr).toContain("stopped unexpectedly");
  await all.expectGone();
});

test("a Worker that the command line did not start refuses a local program's calls", async () => {
  const worker = await startWorker({ config: { connectors: [{ id: "notes", mcp: { command: "notes" } }] } });
  try {
    const { raw } = await (await connect(worker)).request("tools/call", { name: "anything", arguments: {} });
    expect(raw).toContain("notes is a local program, which only toolweir dev and stdio can run.");
  } finally {
    await worker.close();
  }
});
