// Installs toolweir as a new user would, outside the checkout. It needs the npm registry.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, globSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { EDITING, notesApi, PAYING } from "../cli/notes-api.ts";
import { scratchFolders, serving, start, toolweir } from "../cli/run.ts";
import { connect, type McpClient } from "../support/mcp.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { ROOT } from "../support/worker.ts";

const SLOW = 400_000;
const { folder, remove } = scratchFolders();
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
// Without the checkout's own programs, and so with the machine's own Node.
const PATH = process.env
  .PATH!.split(":")
  .filter((dir) => !dir.includes("node_modules"))
  .join(":");
const env = { PATH, npm_config_prefer_offline: "true", npm_config_audit: "false" };
let upstream: Upstream;
let description: string;
let repository: string;
const homes = new Map<string, Promise<string>>();

async function shell(command: string, cwd: string): Promise<string> {
  const { code, stdout, stderr } = await start("sh", ["-c", command], { cwd, env }).done;
  expect(code, `${command}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** A folder in which toolweir is installed by this route, which is done once. */
function installedBy(route: string): Promise<string> {
  const install = async () => {
    const home = folder({ "package.json": { private: true, type: "module" } });
    if (route === "tarball") await shell(`npm pack --pack-destination ${home}`, ROOT);
    await shell(`npm install ${route === "tarball" ? "./toolweir-*.tgz" : `git+file://${repository}`}`, home);
    return home;
  };
  if (!homes.has(route)) homes.set(route, install());
  return homes.get(route)!;
}

/** What toolweir is for: a write that is guarded, sent once and reversible, directly and from a script. */
async function doMainJob(client: McpClient, route: string): Promise<void> {
  const original = { "/notes/1": { text: "one" }, "/notes/2": { text: "two" } };
  const notes: Record<string, object> = { ...original };
  upstream.reset();
  upstream.answer(({ method, url, json }) => {
    if (method === "PATCH") notes[url] = { ...notes[url], ...json };
    return { json: notes[url] };
  });
  const undo = async (action: string | undefined) => {
    const { text, outcome } = await client.callConfirmed("toolweir_undo", { action, apply: true });
    expect([outcome.status, notes], text).toEqual(["ok", original]);
  };

  expect((await client.call("update_note", { id: 1, body: { text: "secret" } })).outcome.code).toBe("policy");
  const edit = { id: 1, body: { text: route } };
  const { outcome } = await client.call("update_note", edit);
  expect((await client.call("update_note", edit)).outcome).toMatchObject({ repeat: true, action: outcome.action });
  expect(upstream.writes).toMatchObject([{ json: edit.body, headers: { authorization: `Bearer ${client.key}` } }]);
  await undo(outcome.action);

  const code = `for (const id of [1, 2]) {
    const { text } = await tools.get_note({ id });
    await tools.update_note({ id, body: { text: text.toUpperCase() } });
  }`;
  const run = await client.call("toolweir_run", { code });
  expect(Object.values(notes), run.text).toEqual([{ text: "ONE" }, { text: "TWO" }]);
  await undo(run.outcome.run);
}

beforeAll(async () => {
  upstream = await startUpstream();
  description = join(folder({ "notes.json": notesApi(upstream.url, EDITING) }), "notes.json");
  repository = folder();
  const files = execFileSync("git", ["ls-files", "-coz", "--exclude-standard"], { cwd: ROOT, encoding: "utf8" });
  for (const file of files.split("\0")) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  }
  await shell(
    "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm All",
    repository,
  );
});
afterAll(async () => {
  await upstream.close();
  remove();
}, SLOW);

describe.each(["tarball", "git URL"])("installed from a %s", { timeout: SLOW }, (route) => {
  let home: string;
  const project = join(folder(), "Notes MCP");

  beforeAll(async () => {
    home = await installedBy(route);
  }, SLOW);

  test("its entry points load, and are typed with no other package's help", async () => {
    const imports = `import { defineConfig } from "toolweir";
import { devhelm } from "toolweir/devhelm";
import { netlicensing } from "toolweir/netlicensing";
console.log(defineConfig({ connectors: [devhelm({ openapi: "a.json" }), netlicensing()] }).connectors.length);\n`;
    writeFileSync(join(home, "use.js"), imports);
    expect(await shell("npm exec -- toolweir --version && node use.js", home)).toMatch(/^toolweir \S+\n2\n$/);
    writeFileSync(
      join(home, "use.ts"),
      `${imports}// @ts-expect-error\ndefineConfig({ connectors: [], surfac: "lean" });`,
    );
    await shell(`${ROOT}/node_modules/.bin/tsc --noEmit --strict --module nodenext --types '' use.ts`, home);
    expect(existsSync(join(home, "node_modules/toolweir/dist/worker.d.ts"))).toBe(true);
  });

  test("init writes a project that installs, does the main job and builds for deployment", async () => {
    await shell(`npm exec -- toolweir init '${project}' --openapi ${description}`, home);
    const { toolweir: spec } = JSON.parse(read(project, "package.json")).dependencies;
    expect(spec).toMatch(route === "tarball" ? /^file:vendor\/toolweir-.*tgz$/ : /^git\+file:.*#[\da-f]{40}$/);
    await shell("npm install", project);
    const strategy = read(project, "STRATEGY.md").replace("- max_", "- blocked(update_note.body.text): secret\n$&");
    writeFileSync(join(project, "STRATEGY.md"), strategy);

    const server = await serving(start("npm", ["start", "--", "--port", "0"], { cwd: project, env }));
    try {
      await doMainJob(await connect(server), route);
    } finally {
      await server.stop();
    }
    expect(await shell("npm run -s check", project)).toContain("5 tools");
    expect(await shell("npm run deploy -- --dry-run --env staging --outdir out", project)).toContain("env.TENANT");
    const engines = globSync("out/**/*.wasm", { cwd: project }).map((file) => readFileSync(join(project, file)));
    expect(engines.map((bytes) => bytes.equals(readFileSync(join(project, ".toolweir/engine.wasm"))))).toEqual([true]);
    expect(read(project, ".github/workflows/deploy.yml") + read(project, "wrangler.toml")).not.toContain("ALLOW_DEMO");
    // These depend on what init writes, and not on where the package came from.
    if (route === "tarball") await shell("npm exec -- wrangler deploy --dry-run && git init -q && actionlint", project);
  });
});

describe("init", { timeout: SLOW }, () => {
  // The installed command copies its tarball. The checkout's builds and packs one each time, so only one test uses that.
  const init = async (dir: string, ...args: string[]) =>
    start(join(await installedBy("tarball"), "node_modules/.bin/toolweir"), ["init", dir, ...args]).done;

  test("keeps the description, names the surface, and suggests verify and fields to redact", async () => {
    const dir = folder();
    const { stdout } = await toolweir(["init", dir, "--openapi", description]).done;
    expect(read(dir, "openapi.json")).toBe(read(description));
    expect(read(dir, "toolweir.config.ts")).toContain('surface: "direct"');
    for (const text of [stdout, read(dir, "toolweir.config.ts")]) {
      expect(text).toContain('verify: { route: "GET /me", tenant: "id" }');
      expect(text).toContain('redact: ["signing_key"]');
    }
    expect(readdirSync(join(dir, "vendor"))).toEqual([expect.stringMatching(/^toolweir-.*\.tgz$/)]);
  });

  test("sets the idempotency header, the owner's approval for money and safer limits, and suggests failWhen", async () => {
    const from = folder({ "pay.json": notesApi(upstream.url, PAYING) });
    const dir = folder();
    await init(dir, "--openapi", join(from, "pay.json"));
    const config = read(dir, "toolweir.config.ts");
    expect(config).toMatch(/^ +idempotencyHeader: "Idempotency-Key",$/m);
    expect(config).toMatch(/^ +limits: \{\n.*\n +repeatWindowMs: 120000,\n.*\n +resultBytes: 20000,$/m);
    expect(config).toMatch(/"POST \/payouts": \{\n.*\n +confirm: \{ by: "owner" \},/);
    const { stdout } = await toolweir(["check"], { cwd: dir }).done;
    expect(stdout.match(/^Suggestion.*/gm)).toEqual([expect.stringContaining("failWhen")]);
    expect(config).toContain(`// failWhen: "status == 'REJECT' || status == 'ABORT'",`);
  });

  test("overwrites nothing, and writes nothing beside a clash", async () => {
    const dir = folder({ "wrangler.toml": "mine" });
    symlinkSync(join(dir, "elsewhere"), join(dir, "STRATEGY.md"));
    const { code, stderr } = await init(dir, "--openapi", description);
    expect(code).toBe(1);
    expect(stderr).toContain("already has wrangler.toml, STRATEGY.md");
    expect(readdirSync(dir).sort()).toEqual(["STRATEGY.md", "wrangler.toml"]);
    expect(read(dir, "wrangler.toml")).toBe("mine");
  });

  test("copies a description in several files, and chooses lean for a large one", async () => {
    const paths = Object.fromEntries(
      Array.from({ length: 40 }, (_, n) => [`/things${n}`, { $ref: "../parts/path.json" }]),
    );
    const from = folder({
      "api/root.json": notesApi(upstream.url, paths),
      "parts/path.json": { get: { responses: {} } },
    });
    const dir = folder();
    await init(dir, "--openapi", join(from, "api/root.json"));
    expect(read(dir, "toolweir.config.ts")).toContain('surface: "lean"');
    expect((await toolweir(["check"], { cwd: dir }).done).stdout).toContain("44 tools, 0 skipped");
  });

  test("downloads a description, and keeps the server that was relative to it", async () => {
    upstream.answer(() => ({ json: notesApi("/api/v2") }));
    const dir = folder();
    await init(dir, "--openapi", `${upstream.url}/docs/spec`);
    expect(JSON.parse(read(dir, "openapi.json")).info.title).toBe("Notes");
    expect(read(dir, "toolweir.config.ts")).toContain(`baseUrl: "${upstream.url}/api/v2"`);
  });

  test("copies a config with the files that it uses", async () => {
    const from = folder({
      "my.config.ts": 'import notes from "./lib/notes.ts"; export default { oauth: true, connectors: [notes] };',
      "lib/notes.ts": 'export default { id: "notes", openapi: "./notes.json", verify: { route: "GET /me" } };',
      "notes.json": notesApi(),
    });
    const dir = folder();
    await init(dir, "--config", join(from, "my.config.ts"));
    expect((await toolweir(["check"], { cwd: dir }).done).stdout).toContain("4 tools");
    expect(read(dir, "wrangler.toml")).toContain("OAUTH_KV");
  });
});
