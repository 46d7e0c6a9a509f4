import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import registryEntry from "../../server.json" with { type: "json" };
import { wranglerToml } from "../../src/cli/wrangler-toml.ts";
import { notesApi, PAYING } from "../cli/notes-api.ts";
import { freePort, scratchFolders, toolweir } from "../cli/run.ts";
import { DESCRIPTION, guardrails } from "../pipeline/rules/world.ts";
import { startUpstream } from "../support/upstream.ts";

const { folder, remove } = scratchFolders();
const configOf = (connector: object) =>
  `export default ${JSON.stringify({ connectors: [{ id: "notes", ...connector }] })}`;
const cwd = folder({
  "notes.json": notesApi(undefined, { "/broken": { get: { parameters: [{ $ref: "#/missing" }] } } }),
  "typo.config.ts": configOf({ openapi: "./notes.json", basUrl: "http://127.0.0.1:9" }),
  "pay.json": notesApi(undefined, PAYING),
  "broken.config.ts": configOf({
    openapi: "./notes.json",
    failWhen: "status = 'ABORT'",
    operations: {
      "POST /notes": { failWhen: 'status == "ABORT"' },
      "GET /me": { failWhen: "ok == false" },
      "GET /notes/{id}": { failWhen: "status ==" },
      "DELETE /notes/{id}": { failWhen: "note == 'a = \"b\"' || count >= `1`" },
    },
  }),
  "package.json": { name: "not-a-description" },
});
afterAll(remove);

test("one name and version are reported everywhere", async () => {
  expect((await toolweir(["--version"]).done).stdout).toBe(`toolweir ${manifest.version}\n`);
  expect(registryEntry.version).toBe(manifest.version);
});

test("check suggests the safeguards that a description calls for", async () => {
  const { stdout } = await toolweir(["check", "--openapi", "pay.json"], { cwd }).done;
  expect(stdout.split("\n").filter((line) => line.startsWith("Suggestion"))).toEqual([
    expect.stringContaining('idempotencyHeader: "Idempotency-Key"'),
    expect.stringContaining('confirm: { by: "owner" } on what moves money: POST /payouts.'),
    expect.stringMatching(/POST \/flows\/set_state.*failWhen: "status == 'REJECT' \|\| status == 'ABORT'"/),
    expect.stringContaining("limits.repeatWindowMs"),
    expect.stringContaining("limits.resultBytes to 20000"),
  ]);
});

test("check suggests short names in place of hashes, under the id that dev uses", async () => {
  const paths = Object.fromEntries(
    ["limits", "leases", "slots"].map((noun) => [
      `/global_concurrency/${noun}`,
      { get: { operationId: `read_concurrency_${noun}_global_concurrency_${noun}_get` } },
    ]),
  );
  const cwd = folder({ "spec.json": { ...notesApi(), info: { title: "Acme Billing API v2.1" }, paths } });
  const { stdout } = await toolweir(["check", "--openapi", "spec.json"], { cwd }).done;
  expect(stdout).toMatch(/Suggestion: Connector "spec": 3 names end in a hash.*names: "short".*renames tools/);
});

test("check names the connectors whose instructions Claude Code would cut", async () => {
  const brief = (id: string) =>
    JSON.stringify({ id, openapi: notesApi(), credential: "none", instructions: "Be brief." });
  const config = `import { netlicensing } from "toolweir/netlicensing";
export default { surface: "lean", scripts: true, connectors: [${brief("before")}, { ...netlicensing(), credential: "caller" }, ${brief("after")}] };`;
  const { stdout, stderr } = await toolweir(["check"], { cwd: folder({ "toolweir.config.ts": config }) }).done;
  expect(stdout, stderr).toMatch(
    /^Warning: The instructions have 3\d{3} .* those of "netlicensing"(,| and) "after", from "/m,
  );
});

test("check ends with what the rules leave open", async () => {
  const safety = async (...rules: string[]) => {
    const config = `export default { strategy: "./s.md", connectors: [{ id: "b", openapi: "./api.json" }] }`;
    const files = { "toolweir.config.ts": config, "api.json": DESCRIPTION, "s.md": guardrails(...rules) };
    return (await toolweir(["check"], { cwd: folder(files) }).done).stdout.split("\n\n").at(-1)!.trim().split("\n");
  };
  const [open, closed] = await Promise.all([
    safety(
      "max(refund_order.body.amount): 50",
      "max(update_customer.body.credit_limit): 500",
      "max(create_payout.body.amount): 50 (watch)",
      "confirm_operations: refund_order",
      "confirm_above(create_payout.body.amount): 20",
      "blocked_operations: update_invoices, replace_*",
    ),
    safety(
      "max(*.body.amount): 5",
      "max(*.body.credit_limit): 5",
      "max(*.lines.amount): 5",
      "confirm_irreversible: on",
    ),
  ]);
  expect(open).toEqual([
    "Safety:",
    "- Amounts that no rule caps: create_payout.body.amount, create_customer.body.credit_limit.",
    "- Writes that cannot be undone and need no confirmation: create_payout, create_customer.",
    "- max(update_customer.body.credit_limit) on line 3 does not cover create_customer.body.credit_limit.",
  ]);
  expect(closed).toEqual([expect.stringMatching(/^Safety: no amount is uncapped/)]);
});

test("check lists the fields that an operation about tokens masks", async () => {
  const paths = { "/users/tokens": { post: { operationId: "issue", responses: {} } } };
  const files = { "hub.json": JSON.stringify({ ...notesApi(), paths }) };
  const { stdout } = await toolweir(["check", "--openapi", "hub.json"], { cwd: folder(files) }).done;
  expect(stdout).toContain(
    "Masked in issue (POST /users/tokens), where the value looks random: token, key, data, value",
  );
});

test("a strategy that has lost its line breaks stops the build, and a near miss is a warning", async () => {
  const checked = async (text: string) => {
    const config = `export default ${JSON.stringify({ strategy: "./S.md", connectors: [{ id: "notes", openapi: notesApi() }] })}`;
    return toolweir(["check"], { cwd: folder({ "toolweir.config.ts": config, "S.md": text }) }).done;
  };
  expect(await checked("# Plan## Guardrails- read_only: true")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("line breaks"),
  });
  expect(await checked("- max_daily_budget: 100")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Warning.*max_daily_budget/),
  });
});

test("a failWhen that could never hold stops the build", async () => {
  const { code, stderr } = await toolweir(["check", "--config", "broken.config.ts"], { cwd }).done;
  expect([code, stderr.match(/failWhen: (compares with (=|the name)|is not valid JMESPath)/g)?.length]).toEqual([1, 4]);
  expect(stderr).not.toContain("DELETE");
});

test("help has examples", async () => {
  expect((await toolweir(["--help"]).done).stdout).toMatch(/Examples:\n {2}toolweir dev --api demo/);
});

test("this repository deploys with the settings that dev and init use, and logs no URL", () => {
  const build = { command: "npm run -s toolweir -- build", watch: ["src", "toolweir.config.ts", "STRATEGY.md"] };
  const committed = readFileSync(join(import.meta.dirname, "../../wrangler.toml"), "utf8");
  expect(committed).toBe(wranglerToml({ name: "toolweir", main: "src/main.ts", build }));
  expect(committed).toContain("invocation_logs = false }\ntraces = { enabled = false }");
});

test("check --json reports tools, skipped operations, warnings and tokens", async () => {
  const { code, stdout } = await toolweir(["check", "--openapi", "notes.json", "--json"], { cwd }).done;
  const report = JSON.parse(stdout);
  expect(code).toBe(0);
  expect(Object.keys(report)).toEqual(["tools", "skipped", "warnings", "suggestions", "tokens"]);
  expect(report.tools).toHaveLength(4);
  expect(report.tools).toContainEqual({
    name: "delete_note",
    connector: "notes",
    route: "DELETE /notes/{id}",
    effect: "destructive",
  });
  expect(report.skipped).toEqual([{ route: "GET /broken", reason: expect.stringContaining("#/missing") }]);
  expect(report.warnings).toEqual([expect.stringContaining("Without verify")]);
  expect(Math.min(report.tokens.direct, report.tokens.lean)).toBeGreaterThan(100);
});

test("a slow build says what it is doing", async () => {
  const slow = await startUpstream(async () => {
    await running.printed(/Reading notes…/);
    return { json: notesApi() };
  });
  const running = toolweir(["build"], { cwd: folder({ "toolweir.config.ts": configOf({ openapi: slow.url }) }) });
  expect((await running.done).stdout).toContain("Compiled 4 tools");
  await slow.close();
});

test("build writes the catalog, and a secret only for wrangler dev, once", async () => {
  const cwd = folder({ "notes.json": notesApi(), "toolweir.config.ts": configOf({ openapi: "./notes.json" }) });
  await toolweir(["build"], { cwd, env: { WRANGLER_COMMAND: "deploy" } }).done;
  expect(readFileSync(join(cwd, ".toolweir/catalog.js"), "utf8")).toContain("create_note");
  expect(existsSync(join(cwd, ".dev.vars"))).toBe(false);
  for (const _ of [1, 2]) await toolweir(["build"], { cwd, env: { WRANGLER_COMMAND: "dev" } }).done;
  expect(readFileSync(join(cwd, ".dev.vars"), "utf8")).toMatch(/^TOOLWEIR_SECRET=[\w-]{43}\n$/);
});

describe("a mistake is one line, with no stack trace", () => {
  async function expectMistake(words: string, message: RegExp, env?: Record<string, string>) {
    const { code, stdout, stderr } = await toolweir(words.split(" "), { cwd, env: { TOOLWEIR_KEY: "", ...env } }).done;
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    // On a busy machine, lines of progress come first.
    expect(stderr).toMatch(/^(.+…\n)*error: .+\n$/);
    expect(stderr).toMatch(message);
    return stderr;
  }

  test.concurrent.each([
    ["dev --openapi nowhere.yaml", /nowhere\.yaml does not exist/],
    ["build --config typo.config.ts", /basUrl.*baseUrl/],
    ["check --openapi package.json", /not an OpenAPI description/],
    ["dev", /no toolweir\.config\.ts here/],
    ["dev --openapi notes.json --api demo", /--openapi and --api cannot be used together/],
    ["dev --api devhelm", /also needs --openapi/],
    ["dev --port 99999", /whole number from 0 to 65535/],
    ["dev --upstream localhost:3000", /must start with http/],
    ["stdio --api netlicensing", /set NETLICENSING_API_KEY or TOOLWEIR_KEY/],
    ["deploy", /no wrangler\.toml here/],
  ])("%s", (words, message) => expectMistake(words, message));

  test("a busy port", async () => {
    const other = await startUpstream();
    const { port } = new URL(other.url);
    await expectMistake(`dev --api demo --port ${port}`, new RegExp(`Port ${port} is in use`));
    await other.close();
  });

  test("a key that cannot be sent, which is not repeated", async () => {
    expect(await expectMistake("stdio --api demo", /line break/, { TOOLWEIR_KEY: "top\nsecret" })).not.toContain(
      "secret",
    );
  });

  test("a deployment that is down, or lacks a setting", async () => {
    await expectMistake(`smoke http://127.0.0.1:${await freePort()} --wait 0`, /ECONNREFUSED/);
    const unready = await startUpstream(({ url }) =>
      url === "/health" ? { json: { status: "ok" } } : { status: 503, body: "Set TOOLWEIR_SECRET." },
    );
    await expectMistake(`smoke ${unready.url} --wait 0`, /\/mcp answered 503 Set TOOLWEIR_SECRET/);
    await unready.close();
  });
});

test("check prints the entries for POSTs that only read, ready to paste", async () => {
  const paths = {
    "/runs/filter": { post: {} },
    "/job": { post: { operationId: "describeJob" } },
    "/runs": { post: {} },
  };
  const cwd = folder({ "api.json": { openapi: "3.0.3", info: { title: "Runs" }, paths } });
  const { stdout } = await toolweir(["check", "--openapi", "api.json"], { cwd }).done;
  expect(stdout).toContain(
    'add them to operations:\n  "POST /runs/filter": { effect: "read" },\n  "POST /job": { effect: "read" },\nSuggestion: Set limits',
  );
});
