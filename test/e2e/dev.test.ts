import { execSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { notesApi } from "../cli/notes-api.ts";
import { freePort, type Running, scratchFolders, serving, start, startDev, toolweir } from "../cli/run.ts";
import { connect, newKey } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { gate } from "../support/shop.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { ROOT } from "../support/worker.ts";
import { family } from "./processes.ts";

// Each test starts wrangler, some of them several times.
vi.setConfig({ testTimeout: 180_000 });

const { folder, remove } = scratchFolders();
const started: Running[] = [];
let upstream: Upstream;

const kept = <Process extends Running>(running: Process): Process => (started.push(running) && running) as Process;
const dev = async (...args: Parameters<typeof startDev>) => kept(await startDev(...args));

beforeAll(async () => {
  upstream = await startUpstream(() => ({ json: { text: "A note" } }));
});
afterEach(() => Promise.all(started.splice(0).map((running) => running.stop())));
afterAll(async () => {
  await upstream.close();
  remove();
});

test("npm start serves the demo, prints a snippet and a curl line that works, and changes no tracked file", async () => {
  const changes = () => execSync("git status --porcelain -- '*.toml' '*.json' '.*'", { cwd: ROOT }).toString();
  const before = changes();
  const server = kept(await serving(start("npm", ["start", "--", "--port", "0", "--state", folder()], { cwd: ROOT })));
  const snippet = JSON.parse(/^\{\n[\s\S]*?^\}/m.exec(server.stdout)![0]);
  expect(snippet.mcpServers.toolweir.url).toBe(`${server.url}/mcp`);
  expect(execSync(/^curl .*/m.exec(server.stdout)![0]).toString()).toContain("Brand search");
  expect(changes()).toBe(before);
  expect((await toolweir(["smoke", server.url]).done).stdout).toMatch(/^toolweir \S+ is up, and asks for a key/);
  expect((await toolweir(["smoke", server.url], { env: { TOOLWEIR_KEY: "any" } }).done).stdout).toMatch(
    /lists \d+ tools/,
  );
  const processes = family(server.child.pid);
  await server.stop();
  await processes.expectGone();
});

test("plain wrangler dev works in the checkout", async () => {
  const port = await freePort();
  const args = ["dev", "--ip", "127.0.0.1", "--port", `${port}`, "--inspector-port", "0", "--persist-to", folder()];
  await kept(start(join(ROOT, "node_modules/.bin/wrangler"), args, { cwd: ROOT })).printed(/Ready on/);
  const client = await connect({ url: `http://127.0.0.1:${port}` });
  expect((await client.call("pause_campaign", { id: "cmp_1" })).data.status).toBe("paused");
});

test("settings are passed on, and no secret is in the output or on a command line", async () => {
  const config = `export default { connectors: [
    { id: "notes", openapi: "./notes.json", baseUrlEnv: "NOTES_URL", verify: { route: "GET /me" } },
    { id: "paid", prefix: "paid_", openapi: "./notes.json", baseUrlEnv: "NOTES_URL", credential: { secret: "PAID_KEY" } },
  ] }`;
  const env = { NOTES_URL: upstream.url, PAID_KEY: "paid \"#$'`\\n key 0123456789", MCP_REDACT_FIELDS: "text" };
  const server = await dev([], { cwd: folder({ "notes.json": notesApi(), "toolweir.config.ts": config }), env });
  const key = newKey();
  const client = await connect(server, { key: null, path: `/${key}/mcp` });
  expect((await client.call("get_note", { id: 1 })).data).toEqual({ text: "****" });
  expect(upstream.last.headers.authorization).toBe(`Bearer ${key}`);
  await client.call("paid_get_note", { id: 1 });
  expect(upstream.last.headers.authorization).toBe(`Bearer ${env.PAID_KEY}`);
  await server.printed(/"paid_get_note"/);
  const visible = server.stdout + server.stderr + family(server.child.pid).commands;
  for (const secret of [key, "0123456789"]) expect(visible).not.toContain(secret);
});

test("a hang-up is noticed through wrangler's proxy, so that a retry after the window is not sent", async () => {
  const config = { limits: { repeatWindowMs: 1 }, connectors: [{ id: "notes", openapi: "./notes.json" }] };
  const slow = await startUpstream();
  onTestFinished(slow.close);
  const files = { "notes.json": notesApi(slow.url), "toolweir.config.ts": `export default ${JSON.stringify(config)}` };
  const server = await dev([], { cwd: folder(files) });
  for (const sdk of SDKS) {
    const [key, held] = [newKey(), gate()];
    slow.answer(() => held.pass().then(() => ({ json: { text: "A note" } })));
    const leaving = await connectOfficial(sdk, `${server.url}/${key}/mcp`);
    const lost = leaving.call("create_note", { body: { text: sdk } }).catch(() => {});
    await held.arrived;
    await Promise.all([leaving.close(), lost, sleep(100)]);
    held.open();
    const client = await connect(server, { key });
    await expect
      .poll(async () => (await client.call("toolweir_history")).data.actions)
      .toMatchObject([{ status: "ok" }]);
    await sleep(100);
    expect((await client.call("create_note", { body: { text: sdk } })).outcome.repeat, sdk).toBe(true);
  }
});

test("--upstream wins over the connector's variable", async () => {
  const env = { NETLICENSING_BASE_URL: `${upstream.url}/variable` };
  const server = await dev(["--api", "netlicensing", "--upstream", `${upstream.url}/flag`], { cwd: folder(), env });
  await (await connect(server)).call("netlicensing_list_products");
  expect(upstream.last.url).toMatch(/^\/flag\/product/);
});

test("it reloads when the description or the config changes, and outlives a mistake", async () => {
  const config = (more: string) => `export default { connectors: [{ id: "notes", openapi: "./notes.json", ${more} }] }`;
  const cwd = folder({ "notes.json": notesApi(upstream.url), "toolweir.config.ts": config("") });
  const server = await dev([], { cwd });
  const client = await connect(server);
  async function edit(file: string, text: string, expected: RegExp): Promise<string[]> {
    server.stdout = server.stderr = "";
    writeFileSync(join(cwd, file), text);
    await server.printed(expected);
    return (await client.tools()).map(({ name }) => name);
  }
  const grown = notesApi(upstream.url, { "/tags": { get: { operationId: "listTags", responses: {} } } });
  expect(await edit("notes.json", JSON.stringify(grown), /Reloaded/)).toContain("list_tags");
  expect(await edit("toolweir.config.ts", config('prefx: "n_"'), /Not reloaded.*prefx/)).toContain("list_tags");
  expect(await edit("toolweir.config.ts", config('prefix: "n_", headers: { "x-new": "1" }'), /Reloaded/)).toContain(
    "n_list_tags",
  );
  await client.call("n_list_tags");
  expect(upstream.last.headers["x-new"]).toBe("1");

  // Node allows this, and a Worker that is starting does not.
  writeFileSync(join(cwd, "toolweir.config.ts"), config('headers: { "x-id": crypto.randomUUID() }'));
  await server.printed(/Not reloaded: The Worker could not start: Error: Disallowed operation[^"]*\n/);
  expect(await edit("toolweir.config.ts", config(""), /Reloaded/)).toContain("list_tags");
});

test("several run at once, and a restart opens the sealed data of its own state", async () => {
  const cwd = folder();
  const withState = ["--api", "demo", "--state", "kept"];
  const [one, two, three] = await Promise.all([
    dev(withState, { cwd }),
    dev(["--api", "demo"], { cwd }),
    dev(["--api", "demo"], { cwd }),
  ]);
  expect(two.stderr + three.stderr).toContain("has its own history");
  const client = await connect(one);
  const { outcome } = await client.call("update_campaign", { id: "cmp_1", body: { daily_budget: 7 } });
  for (const other of [two, three]) {
    expect(
      (await (await connect(other, { key: client.key })).call("get_campaign", { id: "cmp_1" })).data.daily_budget,
    ).toBe(120);
  }
  const clash = await toolweir(["dev", "--port", "0", ...withState], { cwd }).done;
  expect(clash).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*another server is using .*kept.*\n$/m),
  });

  await one.stop();
  const again = await connect(await dev(withState, { cwd }), { key: client.key });
  expect((await again.call("toolweir_undo", { action: outcome.action, apply: true })).outcome.status).toBe("ok");
  expect((await again.call("get_campaign", { id: "cmp_1" })).data.daily_budget).toBe(120);
});

test.each<[string, (running: Running) => unknown]>([
  ["SIGINT", ({ child }) => child.kill("SIGINT")],
  ["SIGKILL", ({ child }) => child.kill("SIGKILL")],
  ["its parent's pipe closing", ({ child }) => child.stdin.end()],
])("nothing is left behind after %s", async (_, end) => {
  const TMPDIR = folder();
  const server = await dev(["--api", "demo"], { cwd: folder(), env: { TMPDIR } });
  const processes = family(server.child.pid);
  end(server);
  await processes.expectGone();
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("toolweir-"))).toEqual([]);
});

test("check --mcp lists a remote server's tools, and says when it needs a key", async () => {
  const server = await dev(["--api", "demo"], { cwd: folder() });
  const check = async (TOOLWEIR_KEY: string) =>
    JSON.parse(
      (await toolweir(["check", "--json", "--mcp", `${server.url}/mcp`], { env: { TOOLWEIR_KEY } }).done).stdout,
    );
  expect((await check("any")).tools).toContainEqual({
    name: "get_campaign",
    connector: "remote",
    route: "get_campaign",
    effect: "write",
  });
  expect((await check("")).warnings).toContainEqual(expect.stringMatching(/answered 401.*Set TOOLWEIR_KEY/));
  const down = await toolweir(["check", "--mcp", `http://127.0.0.1:${await freePort()}/mcp`]).done;
  expect(down).toMatchObject({ code: 1, stderr: expect.stringContaining("could not be reached") });
});

test("a collector gets toolweir's spans alone, and none of the runtime's, which hold URLs", async () => {
  const collector = await startUpstream();
  onTestFinished(collector.close);
  const server = await dev(["--api", "demo"], { cwd: folder(), env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url } });
  await (await connect(server, { key: null, path: "/the-key-in-the-path/mcp" })).call("list_campaigns");
  await expect
    .poll(() => collector.seen.some(({ text }) => text.includes("tools/call")), { timeout: 10_000 })
    .toBe(true);
  await server.stop();
  expect(
    collector.seen.filter(
      ({ text, headers }) => text.includes("the-key") || headers["content-type"] !== "application/json",
    ),
  ).toEqual([]);
});
