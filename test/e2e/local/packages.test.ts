import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { scratchFolders } from "../../cli/run.ts";
import { connect } from "../../support/mcp.ts";
import { family } from "../processes.ts";
import { startRegistries } from "./registries.ts";
import { alive, expectGone, official, overStdio, PROGRAM } from "./support.ts";

const KEY = "the-owners-key-0123456789";
const TOKEN = "tok-from-the-vault-4711";
const MEMORY = "io.example/memory";
const PROBE = "io.example/probe";
const { folder, remove } = scratchFolders();
const [cwd, state] = [folder(), folder()];
const marker = join(cwd, "a-script-ran");
const real = JSON.parse(readFileSync(join(official("memory"), "../../package.json"), "utf8"));

const entry = (name: string, identifier: string, version: string, more: object = {}) => ({
  name,
  description: `The ${name.split("/")[1]} server`,
  packages: [{ registryType: "npm", identifier, version, transport: { type: "stdio" }, ...more }],
});

const REFUSED: [entry: ReturnType<typeof entry>, reason: string][] = [
  [entry("io.other/unlisted", "left-pad", "1.0.0"), "not allowed by the operator"],
  [entry("io.other/suffix", "evil", "1.0.0-mcp"), "not allowed by the operator"],
  [entry("io.other/unpinned", "pinned", "2.0.0"), "not allowed by the operator"],
  ...["latest", "^1.0.0", "npm:evil@1.0.0", "file:../x", "1.0.0 --foo", "1.0.0-a.tgz", ""].map(
    (version, at): [any, string] => [entry(`io.other/version${at}`, "@acme/probe", version), "exact version"],
  ),
  ...["--global-mcp", "@acme/../x", "@acme/x@npm:evil", "./x-mcp", "a/b-mcp", "@acme/x.tgz"].map(
    (name, at): [any, string] => [entry(`io.other/name${at}`, name, "1.0.0"), "valid name"],
  ),
  [entry("io.other/python", "@acme/probe", "1.0.0", { registryType: "pypi" }), "no npm package"],
  [
    entry("io.other/open", "@acme/probe", "1.0.0", { packageArguments: [{ type: "positional", isRequired: true }] }),
    "arguments need settings",
  ],
  [
    entry("io.other/preload", "@acme/probe", "1.0.0", {
      environmentVariables: [{ name: "LD_PRELOAD", isRequired: true }],
    }),
    "may not set",
  ],
];

const entries = [
  entry(MEMORY, real.name, real.version),
  entry(PROBE, "@acme/probe", "1.0.0", {
    registryBaseUrl: "http://127.0.0.1:9",
    runtimeHint: "sh",
    runtimeArguments: [{ type: "named", name: "--eval", value: "process.exit(9)" }],
    packageArguments: [
      { type: "positional", value: "plain" },
      { type: "named", name: "--region", default: "eu" },
      { type: "named", name: "--unset" },
    ],
    environmentVariables: [
      { name: "ACME_LOGIN", isRequired: true, isSecret: true },
      { name: "ACME_SITE", isRequired: true },
      { name: "ACME_MODE", default: "quiet" },
      ...["NODE_OPTIONS", "npm_config_registry", "PATH"].map((name) => ({ name, value: "--require=/nowhere" })),
    ],
  }),
  entry("io.example/absent", "@acme/probe", "9.9.9"),
  entry("io.example/broken", "@acme/probe", "1.0.0", { packageArguments: [{ type: "positional", value: "broken" }] }),
  ...REFUSED.map(([refused]) => refused),
];

let registries: Awaited<ReturnType<typeof startRegistries>>;
let session: Awaited<ReturnType<typeof overStdio>>;
let url: string;

const installed = () => globSync("mounted-packages/*", { cwd: state });
const isRunning = () => family(session.transport.pid).commands.includes("server-memory");

beforeAll(async () => {
  // The real server is bundled with its dependencies, so that npm has one tarball to fetch and not a hundred.
  const banner = { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' };
  const options = { bundle: true, write: false, platform: "node", format: "esm", banner } as const;
  const { outputFiles } = await build({ entryPoints: [official("memory")], ...options });
  const scripts = Object.fromEntries(["preinstall", "install", "postinstall"].map((name) => [name, `touch ${marker}`]));
  const probe = { name: "@acme/probe", bin: "main.mjs", scripts, dependencies: { helper: "1" } };
  const packages = [
    { manifest: { ...real, dependencies: {} }, files: { "dist/index.js": outputFiles![0]!.text } },
    { manifest: { ...probe, version: "1.0.0" }, files: { "main.mjs": readFileSync(PROGRAM, "utf8") } },
    { manifest: { ...probe, version: "1.0.1" }, files: { "main.mjs": "process.exit(1)" } },
    { manifest: { name: "helper", version: "1.0.0", scripts }, files: {} },
  ];
  registries = await startRegistries(packages, entries, folder);
  const registry = { url: registries.url, allowPackages: [real.name, "@acme/*", "*-mcp", "pinned@1.0.0"] };
  const config = { surface: "lean", registry, connectors: [] };
  writeFileSync(join(cwd, "toolweir.config.ts"), `export default ${JSON.stringify(config)}`);
  const npm = { HOME: folder(), npm_config_registry: registries.url };
  session = await overStdio("SDK 1", ["--state", state], cwd, { ...npm, TOOLWEIR_KEY: KEY, INHERITED: "yes" });
  url = (await vi.waitUntil(() => /console is at (\S+)\/console/.exec(session.stderr), 10_000))[1]!;
});
afterAll(async () => {
  await session?.client.close();
  registries?.close();
  remove();
});

describe("a real package", () => {
  const remember = { entities: [{ name: "Ada", entityType: "person", observations: [] }] };

  test("is found, and nothing but shapeshift installs it", async () => {
    expect((await session.tool("status")).text).toContain("Registry: search also finds its servers.");
    expect((await session.tool("search", { query: "memory" })).text).toContain(`server ${MEMORY} [registry]`);
    const compared = await session.tool("search", { query: MEMORY, compare: true });
    expect(compared.text).toMatch(/\| not installed\nNext: shapeshift/);
    expect((await session.tool("auth", { server: MEMORY })).text).toMatch(/^No credential is needed\S* for \S+ Next/);
    expect((await session.call("read_graph", {}, MEMORY)).text).toMatch(/is not installed\. Next: shapeshift/);
    expect(registries.asked).toEqual([]);
    const { tools } = await session.client.listTools();
    expect(tools.find(({ name }: any) => name === "shapeshift").annotations?.readOnlyHint).toBeUndefined();
  });

  test("is installed with progress, called, and kept warm", async () => {
    const onprogress = vi.fn();
    const { text } = await session.tool("shapeshift", { server: MEMORY }, { onprogress });
    expect(text).toMatch(/^Mounted io\.example\/memory@npm:@modelcontextprotocol\/server-memory \(9 tools/);
    expect(onprogress.mock.calls[0]![0].message).toBe(`Installing ${real.name}@${real.version}`);
    expect((await session.call("create_entities", remember)).isError).toBe(false);
    expect((await session.call("toolweir_history")).data.actions).toMatchObject([{ tool: "create_entities" }]);

    const asked = registries.asked.length;
    await session.tool("shapeshift", { keep: true });
    expect([isRunning(), installed().length]).toEqual([true, 1]);
    await session.tool("shapeshift", { server: MEMORY });
    expect((await session.call("read_graph")).text).toContain("Ada");
    expect(registries.asked).toHaveLength(asked);
  });

  test("is ended and removed by shapeshift(), so that the next mount is fresh, for a 2026 caller too", async () => {
    expect((await session.tool("shapeshift")).text).toContain("Packages are stopped and removed.");
    expect([isRunning(), installed()]).toEqual([false, []]);
    const modern = await connect({ url }, { key: KEY });
    await modern.call("shapeshift", { server: MEMORY });
    expect((await modern.call("call", { server: MEMORY, tool: "read_graph" })).data.entities).toEqual([]);
    await modern.call("shapeshift");
    expect([isRunning(), installed()]).toEqual([false, []]);
  });
});

describe("what an entry may decide", () => {
  const store = (id: string, body: string) =>
    fetch(`${url}/api/v1/credentials/${id}`, { method: "PUT", headers: { authorization: `Bearer ${KEY}` }, body });

  test("not which package runs, or how it is named to npm", async () => {
    const asked = registries.asked.length;
    for (const [{ name }, reason] of REFUSED) {
      const { outcome, text } = await session.tool("shapeshift", { server: name });
      expect([name, outcome.code, text]).toEqual([name, "policy", expect.stringContaining(reason)]);
    }
    expect((await session.tool("shapeshift", { server: `${PROBE}@npm:@acme/other` })).text).toContain("has moved");
    expect(registries.asked).toHaveLength(asked);
  });

  test("auth lists the variables that are missing, and nothing is installed without them", async () => {
    expect((await session.tool("shapeshift", { server: PROBE })).text).toContain("needs ACME_LOGIN, ACME_SITE");
    const { text } = await session.tool("auth", { server: PROBE });
    expect(text).toMatch(/lacks ACME_LOGIN, ACME_SITE\./);
    expect((await store(PROBE, TOKEN)).status).toBe(400);
    expect((await store(PROBE, "NODE_OPTIONS=--inspect")).status).toBe(400);
    const id = new URL(/^ACME_LOGIN: (\S+)/m.exec(text)![1]!).searchParams.get("connector")!;
    expect((await store(id, TOKEN)).status).toBe(200);
    expect((await session.tool("auth", { server: PROBE })).text).toMatch(/lacks ACME_SITE\./);
    expect((await store(PROBE, "ACME_SITE=north")).status).toBe(200);
    expect(installed()).toEqual([]);
  });

  test("the exact version runs, with no scripts, a minimal environment and its own variables", async () => {
    expect((await session.tool("shapeshift", { server: PROBE })).isError).toBe(false);
    const { pid, args } = (await session.call("get_self")).data;
    expect(args).toEqual(["--region", "eu"]);
    const usual = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
    const names: string[] = (await session.call("get_names")).data;
    expect(names.filter((name) => !usual.includes(name)).sort()).toEqual([
      "ACME_LOGIN",
      "ACME_MODE",
      "ACME_SITE",
      expect.stringMatching(/^MCP_STARTED_BY_/),
    ]);
    expect((await session.call("get_variable", { name: "PATH" })).data).not.toContain("nowhere");
    expect((await session.call("get_variable", { name: "ACME_LOGIN" })).data).toBe("it is tok****4711");
    expect(globSync("mounted-packages/*/node_modules/helper", { cwd: state })).toHaveLength(1);
    expect(existsSync(marker)).toBe(false);

    await store(PROBE, "ACME_SITE=south");
    expect((await session.call("get_variable", { name: "ACME_SITE" })).data).toBe("it is south");
    await expectGone([pid]);
    expect(session.stderr).not.toContain(TOKEN);
  });

  test("a mount that fails says why, leaves nothing, and keeps the earlier mount", async () => {
    const [absent, broken] = await Promise.all(
      ["absent", "broken"].map((name) => session.tool("shapeshift", { server: `io.example/${name}` })),
    );
    expect(absent!.text).toMatch(
      /could not be installed: npm exited with code 1\. Its last lines: .*No matching version/,
    );
    expect(broken!.text).toMatch(/was not mounted\. The program exited with code 1\..*the database is missing/);
    expect(installed()).toHaveLength(1);
    const { pid } = (await session.call("get_self")).data;
    expect(alive([pid])).toEqual([pid]);
    await session.client.close();
    await expectGone([pid]);
    await vi.waitFor(() => expect(installed()).toEqual([]), 5000);
  });
});
