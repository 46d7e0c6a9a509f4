// Other people's clients, installed outside the product's dependencies. It needs the npm registry.
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchFolders, start, startDev } from "../cli/run.ts";
import { called } from "../support/mcp.ts";

const { folder, remove } = scratchFolders();
const dependencies = { "@modelcontextprotocol/inspector": "2.12.0", "mcp-remote": "0.15.1" };
const home = folder({ "package.json": { dependencies } });
const program = (name: string) => join(home, "node_modules/.bin", name);
const authorization = "Authorization: Bearer a-client-key";
let dev: Awaited<ReturnType<typeof startDev>>;

beforeAll(async () => {
  const installed = await start("npm", ["install", "--prefer-offline", "--no-audit"], { cwd: home }).done;
  expect(installed.code, installed.stderr).toBe(0);
  dev = await startDev(["--api", "demo"], { cwd: home });
}, 400_000);
afterAll(async () => {
  await dev?.stop();
  remove();
});

test.each(["legacy", "modern"])("the Inspector's CLI lists portable tools and calls one (%s)", async (era) => {
  async function inspect(words: string) {
    const args = ["--cli", `${dev.url}/mcp`, "--header", authorization, "--protocol-era", era, ...words.split(" ")];
    const { code, stdout, stderr } = await start(program("mcp-inspector"), args, { env: { HOME: home } }).done;
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }
  expect((await inspect("--method tools/list --strict")).tools).toContainEqual(
    expect.objectContaining({ name: "get_campaign" }),
  );
  expect(called(await inspect("--method tools/call --tool-name get_campaign --tool-arg id=cmp_1")).data.name).toBe(
    "Brand search",
  );
});

test("mcp-remote carries a stdio client's calls", async () => {
  const client = new Client({ name: "test", version: "1" });
  const args = [`${dev.url}/mcp`, "--header", authorization];
  await client.connect(
    new StdioClientTransport({ command: program("mcp-remote"), args, env: { HOME: home }, stderr: "ignore" }),
  );
  try {
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("pause_campaign");
    expect(called(await client.callTool({ name: "pause_campaign", arguments: { id: "cmp_1" } })).data.status).toBe(
      "paused",
    );
  } finally {
    await client.close();
  }
});
