import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { scratchFolders, toolweir } from "../../cli/run.ts";
import { PROGRAM } from "./support.ts";

const SECRET = "plain-looking-value-7";
const { folder, remove } = scratchFolders();
afterAll(remove);

const mcp = { command: process.execPath, args: [PROGRAM, "plain"], env: { SERVICE_KEY: SECRET } };
const cwd = folder({
  "toolweir.config.ts": `export default ${JSON.stringify({ connectors: [{ id: "tool", mcp }] })}`,
  "client/mcp.json": { mcpServers: { tool: mcp, broken: { ...mcp, args: [PROGRAM, "broken"] } } },
  "client/STRATEGY.md": "## Guardrails\n\n- blocked_operations: hang\n",
  "client/STRATEGY.test.yaml": "- { tool: hang, arguments: {}, expect: refused }\n",
});
const FILE = ["--mcp-config", "client/mcp.json"];
const run = (...args: string[]) => toolweir(args, { cwd }).done;

test.for([["build"], ["deploy", "--dry-run"], ["init", "new"], ["build", ...FILE], ["init", "new", ...FILE]])(
  "%s refuses a local server, and says why",
  async (args) => {
    const { code, stderr } = await run(...args);
    expect([code, stderr]).toEqual([1, expect.stringContaining("a deployed Worker has no processes")]);
    expect([".toolweir", "new"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  },
);

test("lock pins a program's tools and none of its settings, and diff starts it to compare them", async () => {
  const locked = await run("lock", ...FILE);
  expect(locked.stdout).toContain("Locked 10 tools in client/toolweir.lock.json.");
  expect(locked.stderr).toMatch(/"broken": the program exited with code 1.*the database is missing/);
  const path = join(cwd, "client/toolweir.lock.json");
  const lock = readFileSync(path, "utf8");
  expect(lock + locked.stderr).not.toContain(SECRET);
  writeFileSync(path, lock.replaceAll('"hang"', '"hung"'));
  writeFileSync(join(cwd, "client/mcp.json"), JSON.stringify({ mcpServers: { tool: mcp } }));
  expect(await run("diff", ...FILE)).toMatchObject({ code: 1, stdout: expect.stringContaining("hang") });
  const removed = JSON.parse(lock);
  const { tools } = removed.connectors.tool;
  tools.gone = { ...tools.hang, route: "gone" };
  writeFileSync(path, JSON.stringify(removed));
  expect((await run("diff", ...FILE)).stdout).toMatch(/gone: is gone\n\n1 change\. Run toolweir lock/);
});

test("check gives the names that clients get, and warns of a rule that misses a renamed twin", async () => {
  const rules = ["blocked_operations: hang", "allowed(get_variable.name): A", "confirm_operations: *pay_and_die"];
  const twins = folder({
    "mcp.json": { mcpServers: { tool: mcp, "Work Tool": mcp } },
    "STRATEGY.md": `## Guardrails\n\n- ${rules.join("\n- ")}\n`,
  });
  const { tools, warnings } = JSON.parse(
    (await run("check", "--json", "--mcp-config", join(twins, "mcp.json"))).stdout,
  );
  expect(tools.filter(({ route }: any) => route === "hang")).toMatchObject([
    { name: "hang", connector: "tool" },
    { name: "work_tool_hang", connector: "work-tool" },
  ]);
  expect(warnings).toEqual([
    "blocked_operations on line 3 covers hang on tool, but not its twin work_tool_hang on work-tool. Name that too, or write *hang for both.",
    expect.stringMatching(/line 4 covers get_variable on tool, but not its twin work_tool_get_variable/),
  ]);
});

test("test runs the cases beside a client's file through its rules", async () => {
  expect((await run("test", ...FILE)).stdout).toContain("1 case passed.");
});
