// A real Prefect server, from `init` to a run that is created, polled and refused a change of state.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { freePort, type Running, scratchFolders, start, startDev, toolweir } from "../cli/run.ts";
import { connectOfficial, SDKS } from "../support/official.ts";

const KEY = "a-key-for-prefect-0123456789";
const { folder, remove } = scratchFolders();
let prefect: Running;
let dev: Awaited<ReturnType<typeof startDev>>;
let api: string;
let project: string;

const direct = (path: string, body?: object) =>
  fetch(api + path, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Basic ${btoa(`admin:${KEY}`)}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });

beforeAll(async () => {
  const [home, port] = [folder(), await freePort()];
  api = `http://127.0.0.1:${port}/api`;
  const flags = `--host 127.0.0.1 --port ${port} --no-ui --no-services --analytics-off`.split(" ");
  const env = { PREFECT_HOME: home, DO_NOT_TRACK: "1", PREFECT_SERVER_API_AUTH_STRING: `admin:${KEY}` };
  prefect = start("prefect", ["server", "start", ...flags], { env });
  prefect.done.catch(() => console.error("prefect is not on PATH. .ci/run installs it from conda-forge."));
  const published = await vi.waitFor(() => direct("/openapi.json"), { timeout: 150_000, interval: 500 });
  writeFileSync(join(home, "openapi.json"), await published.text());

  project = join(home, "app");
  const made = await toolweir(["init", project, "--openapi", join(home, "openapi.json"), "--upstream", api]).done;
  expect(made.code, made.stderr).toBe(0);
  // The operator's two edits: the description does not say how to send the key, and init only suggests failWhen.
  const config = join(project, "toolweir.config.ts");
  const edited = readFileSync(config, "utf8")
    .replaceAll("// failWhen:", "failWhen:")
    .replace("operations: {", 'auth: { basic: { user: "admin", password: "{key}" } },\n$&');
  writeFileSync(config, edited);
  dev = await startDev([], { cwd: project });
}, 300_000);
afterAll(async () => {
  await Promise.all([dev?.stop(), prefect?.stop()]);
  remove();
});

test("init gives every operation a readable name and its right effect, and locks them", async () => {
  const { tools, skipped } = JSON.parse((await toolweir(["check", "--json"], { cwd: project }).done).stdout);
  expect([tools.length, skipped, tools[0].connector]).toEqual([184, [], "prefect"]);
  expect(tools.filter(({ name }: any) => /_(?=[a-f]*\d)[\da-f]{6}$|_(?:get|post|put)$/.test(name))).toEqual([]);
  const at = (route: string) => tools.find((tool: any) => tool.route === route);
  expect(at("POST /concurrency_limits/increment")).toMatchObject({
    name: "increment_concurrency_limits_v1",
    effect: "write",
  });
  expect(at("POST /concurrency_limits/decrement").name).toBe("decrement_concurrency_limits_v1");
  const searches = tools.filter(({ route }: any) => /^POST .*\/(?:filter|count|paginate|history)$/.test(route));
  expect([searches.length > 35, new Set(searches.map(({ effect }: any) => effect))]).toEqual([true, new Set(["read"])]);
  expect(await toolweir(["diff"], { cwd: project }).done).toMatchObject({ code: 0 });
  expect(readFileSync(join(project, ".github/workflows/checks.yml"), "utf8")).toContain("toolweir -- diff");
});

test.each(SDKS)("%s creates a run, polls it to another state, and is told of a refusal", async (sdk) => {
  const client = await connectOfficial(sdk, `${dev.url}/mcp`, { headers: { authorization: `Bearer ${KEY}` } });
  const call = (tool: string, args: object) => client.call("call", { tool, arguments: args });
  const flow = (await call("create_flow", { body: { name: `Nightly ${sdk}` } })).data;
  const body = { flow_id: flow.id, name: null, parameters: { retries: 3 }, state: { type: "PENDING" } };
  const { id } = (await call("create_flow_run", { body })).data;
  const poll = async () =>
    (await call("read_flow_runs", { body: { flow_runs: { id: { any_: [id] } } }, _select: "[0].state.type" })).data;
  expect(await poll()).toBe("PENDING");

  const started = await direct(`/flow_runs/${id}/set_state`, { state: { type: "RUNNING" } });
  expect(await started.json()).toMatchObject({ status: "ACCEPT" });
  expect(await poll()).toBe("RUNNING");

  // Prefect answers 200 to a change that it will not make.
  const refused = await call("set_flow_run_state", { id, body: { state: { type: "PENDING" } } });
  expect(refused).toMatchObject({ isError: true, outcome: { status: "failed", upstream_status: 200 } });
  expect(refused.raw).toContain("ABORT");
  expect(await poll()).toBe("RUNNING");
  expect((await call("set_flow_run_state", { id, body: { state: { type: "COMPLETED" } } })).isError).toBe(false);
  expect(await poll()).toBe("COMPLETED");
  await client.close();
});
