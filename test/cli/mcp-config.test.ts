// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of clients' files.
import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { importServers } from "../../src/cli/mcp-config/index.ts";
import { secretsWithinReach } from "../../src/cli/programs/environment.ts";
import { configProblems } from "../../src/core/config/schema.ts";
import { scratchFolders } from "./run.ts";

const { folder, remove } = scratchFolders();
afterAll(remove);
afterEach(() => vi.unstubAllEnvs());

const ONE = { notes: { command: "node", args: ["notes.js"] } };

async function read(content: unknown, name = "mcp.json", others: object = {}) {
  const dir = folder({ [name]: content, ...others });
  if (content instanceof Buffer) writeFileSync(join(dir, name), content);
  const imported = await importServers(join(dir, name));
  expect(configProblems(imported.config)).toEqual([]);
  return { ...imported, dir, connectors: imported.config.connectors as any[] };
}

const text = JSON.stringify({ mcpServers: ONE }, null, 2);

test.each([
  ["a byte order mark and CRLF", `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
  [
    "comments and trailing commas",
    '// mine\n{ "servers": { /* a */ "notes": { "command": "node", "args": ["notes.js",], }, }, }',
  ],
  ["VS Code's settings", { "editor.tabSize": 2, mcp: { servers: ONE } }],
  ["a dotted key", { "mcp.servers": ONE }],
  ["a workspace", { folders: [], settings: { mcp: { servers: ONE } } }],
  ["no wrapper", ONE],
  ["a whole command line", { mcpServers: { notes: { command: 'node "notes.js"', autoApprove: [], env: null } } }],
  [
    "disabled entries",
    { mcpServers: { ...ONE, a: { command: "a", disabled: true }, b: { command: "b", enabled: false } } },
  ],
  [
    "Claude Code's projects",
    {
      mcpServers: { notes: { command: "old" }, off: { command: "off" } },
      projects: {
        [process.cwd()]: { mcpServers: ONE, disabledMcpServers: ["off"] },
        [`${process.cwd()}-2`]: { mcpServers: { other: { command: "other" } } },
      },
    },
  ],
])("reads a file with %s", async (_form, content) => {
  const { connectors, warnings } = await read(content);
  expect(connectors).toMatchObject([{ id: "notes", mcp: ONE.notes }]);
  expect(warnings).toEqual([]);
});

test("fills in placeholders, and finds a project's folder, variables and rules", async () => {
  vi.stubEnv("REGION", "eu").stubEnv("API_KEY", "typed");
  const args = [
    "${REGION}",
    "${UNSET:-${REGION}-1}",
    "${env:REGION}${env:UNSET}",
    "${workspaceFolder}",
    "${userHome}",
    "${1}",
    7,
  ];
  const env = { A: "${input:api-key}", B: "${input:site}", PORT: 80, GONE: null };
  const servers = { notes: { type: "stdio", command: "~/bin/notes", args, env, envFile: ".env", cwd: "data" } };
  const content = { inputs: [{ id: "site", default: "north" }], servers };
  const { dir, connectors, config } = await read(content, ".vscode/mcp.json", {
    ".env": "A=1\r\nC='x y'\r\n",
    "STRATEGY.md": "",
  });
  expect(connectors[0].mcp).toEqual({
    command: `${homedir()}/bin/notes`,
    args: ["eu", "eu-1", "eu", dir, homedir(), "${1}", "7"],
    env: { A: "typed", B: "north", C: "x y", PORT: "80", MCP_CONFIGS_SERVED: expect.any(String) },
    cwd: join(dir, "data"),
  });
  expect(config.strategy).toBe(join(dir, "STRATEGY.md"));
});

test("gives each server an id of its own, and hides the tools that the file hides", async () => {
  const names = ["My Notes", "my-notes", "my.notes", "toolweir", "笔记", "@acme/Café"];
  const servers = Object.fromEntries(names.map((name) => [name, { command: "x", disabledTools: ["wipe"] }]));
  const { connectors } = await read({ mcpServers: servers });
  expect(connectors.map(({ id }) => id)).toEqual([
    "my-notes-2",
    "my-notes",
    "my-notes-3",
    "toolweir-2",
    "server",
    "acme-cafe",
  ]);
  expect(connectors[0].operations).toEqual({ wipe: false });
});

test.each([
  [{ command: "x", args: ["${UNSET}"] }, "it uses ${UNSET}, which is not set"],
  [{ command: "x", env: { A: "${TOOLWEIR_KEY}" } }, "toolweir's own"],
  [{ command: "x", env: { A: "${input:githubToken2}" } }, "set GITHUB_TOKEN2 in the environment"],
  [{ command: "x", args: "a b" }, "args: expected a list"],
  [{ command: "x", envFile: "none.env" }, "none.env does not exist"],
  [{ command: "npx", args: ["toolweir", "stdio", "--mcp-config=other.json"] }, "it is toolweir itself"],
  [{ type: "ws", url: "ws://127.0.0.1:1" }, 'its type is "ws"'],
  [{ url: "localhost:3000" }, "url: must be an http or https URL"],
  [{ args: [] }, "neither a command nor a url"],
  ["npx notes", "it is not valid"],
])("leaves out %j and says why, which is an error if no server is left", async (odd, reason) => {
  vi.stubEnv("TOOLWEIR_KEY", "ours");
  const { connectors, warnings } = await read({ mcpServers: { odd, ...ONE } });
  expect([connectors.length, warnings]).toEqual([1, [expect.stringContaining(reason)]]);
  await expect(read({ mcpServers: { odd } })).rejects.toThrow(reason);
});

test.each([
  [
    '{\n  "mcpServers": {\n    "a": { "command": "C:\\Users" }',
    "invalid escape character at line 3, column 23. A backslash",
  ],
  ["", "is empty"],
  [[], "must hold an object"],
  [{ mcpServers: [ONE.notes] }, "must be an object, with each under its name"],
  [{ mcpServers: {} }, "lists no servers"],
  [{ projects: { "/elsewhere": { mcpServers: ONE } } }, "run this in one of them: /elsewhere"],
  [{ mcpServers: { a: { command: "a", disabled: true } } }, "Every one is disabled"],
])("refuses %j", async (content, reason) => {
  await expect(read(content)).rejects.toThrow(reason);
});

test("a toolweir that one of the servers starts does not serve the same file again", async () => {
  const { dir, connectors } = await read({ mcpServers: ONE });
  vi.stubEnv("MCP_CONFIGS_SERVED", connectors[0].mcp.env.MCP_CONFIGS_SERVED);
  await expect(importServers(join(dir, "mcp.json"))).rejects.toThrow("would be a loop");
});

test("tells the secrets in a file from its ordinary settings", async () => {
  const { config } = await read({
    mcpServers: {
      local: {
        command: "x",
        args: [
          "-y",
          "@acme/server",
          "/home/ada",
          "--api-key",
          "one-1111",
          "postgres://ada:two-2222@db/app",
          "--port=8080",
        ],
        env: {
          ACME_PAT: "three-3333",
          ODD: "f8a1c2d9e4b7a6f0c3d5",
          SSH_KEY: "/home/ada/.ssh/id",
          MODE: "production",
          DB_PASSWORD: "postgres",
          TEAM_ID: "a8a1c2d9e4b7a6f0c3d5",
        },
      },
      remote: { serverUrl: "http://127.0.0.1:9/mcp?token=four-4444", headers: { Authorization: "Bearer five-5555" } },
    },
  });
  const ambient = secretsWithinReach({ connectors: [] });
  expect(
    secretsWithinReach(config)
      .filter((secret) => !ambient.includes(secret))
      .sort(),
  ).toEqual([
    "Bearer five-5555",
    "f8a1c2d9e4b7a6f0c3d5",
    "five-5555",
    "four-4444",
    "one-1111",
    "three-3333",
    "two-2222",
  ]);
});
