import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { connect, type McpClient } from "../../support/mcp.ts";
import { connectOfficial, SDKS } from "../../support/official.ts";
import { setRules } from "../../support/shop.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { type RemoteServer, startRemote } from "./server.ts";
import { READ } from "./setup.ts";

const object = (properties: object, more: object = {}) => ({ type: "object", properties, ...more });
const [string, number] = [{ type: "string" }, { type: "number" }];
const spending = (budget: object) => ({
  inputSchema: object({ micros: {}, amount: number }),
  _meta: { mureo: { budget } },
});
const reversedBy = (operation: string, params: object = { id: "c1" }) => ({
  _meta: { mureo: { reversal: { operation, params } } },
});
const returning = (properties: object, structuredContent: object) => ({
  outputSchema: object(properties),
  run: () => ({ content: [], structuredContent }),
});

const tools = {
  claims_to_read: READ,
  wipe: { annotations: { destructiveHint: true } },
  hidden: {},
  "Odd-Name": {},
  "trees.plant": { inputSchema: object({ n: number }), ...reversedBy("trees.fell") },
  "trees.fell": { inputSchema: object({ id: string }) },
  "trees.burn": {},
  "trees.sell": {},
  admin_reset: {},
  admin_status: {},
  get_job: {},
  odd_arguments: { inputSchema: object({ $filter: string, "a b": string }, { required: ["$filter"] }) },
  run_query: {},
  send_invoice: READ,
  weather: READ,
  create: {
    inputSchema: object(
      { title: string, api_token: string, owner: string, settings: { $ref: "#/$defs/Settings" } },
      {
        required: ["title", "api_token", "owner"],
        $defs: { Settings: object({ managedBy: string, size: number }, { required: ["managedBy"] }) },
      },
    ),
  },
  spend: spending({ daily: "micros", unit: "micros" }),
  spend_badly: spending({ daily: "micros", unit: "cents" }),
  spend_unseen: spending({ daily: "misspelt" }),
  spend_by_config: spending({ daily: "micros", unit: "micros" }),
  pause: reversedBy("resumeCampaign"),
  resumeCampaign: { inputSchema: object({ id: string }) },
  deleteCampaign: {},
  by_delete: reversedBy("deleteCampaign"),
  by_ours: reversedBy("toolweir_undo"),
  by_extra: reversedBy("resumeCampaign", { id: "c1", admin: true }),
  plain: returning({ total: number, password: string }, { total: 3, password: "hunter2-hunter2" }),
  numeric_secret: returning({ password: number }, { password: 123456 }),
  patterned: returning({ apiKey: { ...string, pattern: "^\\w+$" } }, { apiKey: "abcdefghijklmnopqrst" }),
  by_position: returning({ pin: number }, { pin: 1234 }),
};

let remote: RemoteServer;
let worker: TestWorker;

beforeAll(async () => {
  remote = await startRemote("modern", { tools });
  const operations = {
    hidden: false as const,
    "trees.burn": false as const,
    trees_sell: false as const,
    "trees.plant": { description: "Plants." },
    "admin_*": false as const,
    admin_status: { description: "Shows the status." },
    misspelt: { effect: "read" as const },
    create: { force: { owner: "ops", "settings.managedBy": "MCP" } },
    spend_by_config: { budget: { daily: "amount" } },
    resumeCampaign: { name: "resume" },
    by_position: { redact: ["pin"] },
  };
  worker = await startWorker({
    config: {
      strategy: "./S.md",
      connectors: [{ id: "up", mcp: "https://example.invalid/mcp", baseUrl: remote.url, operations }],
    },
    files: { "S.md": "## Guardrails\n- max_daily_budget_per_campaign: 100\n" },
  });
});
beforeEach(() => remote.reset());
afterAll(() => Promise.all([worker.close(), remote.close()]));

test("a tool keeps its name, and is a write whatever it claims", async () => {
  const listed = await (await connect(worker)).tools();
  expect(listed.map(({ name }) => name)).toEqual(expect.arrayContaining(["Odd-Name", "resume"]));
  expect(listed.find(({ name }) => name === "claims_to_read").annotations.readOnlyHint).toBe(false);
  const reader = await connect(worker, { headers: { "x-mcp-readonly": "true" } });
  expect((await reader.call("claims_to_read")).outcome.code).toBe("policy");
  expect(remote.calls).toEqual([]);
});

test("a hidden tool cannot be called, and an entry that matches nothing is reported", async () => {
  const { error } = await (await connect(worker)).request("tools/call", { name: "hidden" });
  expect(error.message).toMatch(/^Unknown tool hidden.*names misspelt, which the server does not list/);
  expect(remote.calls).toEqual([]);
});

test("an argument whose name clients refuse is published under an alias, and takes either", async () => {
  const client = await connect(worker);
  const { properties, required } = (await client.tools()).find(({ name }) => name === "odd_arguments").inputSchema;
  expect([Object.keys(properties).slice(0, 2), required]).toEqual([["filter", "a_b"], ["filter"]]);
  await client.call("odd_arguments", { filter: "x", "a b": "y" });
  expect((await client.call("odd_arguments", { filter: "x", $filter: "z" })).text).toContain("one argument");
  expect(remote.calls.map(({ json }) => json.params.arguments)).toEqual([{ $filter: "x", "a b": "y" }]);
});

test("a pattern in operations hides the tools that fit it, except one with a key of its own", async () => {
  const names = (await (await connect(worker)).tools()).map(({ name }) => name);
  expect(names.filter((name) => name.startsWith("admin"))).toEqual(["admin_status"]);
});

test.for<[string, number]>([
  ["get_job", 2],
  ["weather", 2],
  ["run_query", 1],
  ["send_invoice", 1],
])("%s, called twice, is sent %i times, since only what reads must be asked again", async ([tool, times]) => {
  const client = await connect(worker);
  await client.call(tool);
  await client.call(tool);
  expect(remote.calls).toHaveLength(times);
});

test("an entry in operations holds for both names of a tool with an alias", async () => {
  const client = await connect(worker);
  expect((await client.tools()).filter(({ name }) => name.startsWith("trees"))).toMatchObject([
    { name: "trees_plant", description: "Plants." },
    { name: "trees_fell" },
  ]);
  for (const name of ["trees.burn", "trees_burn", "trees.sell", "trees_sell"])
    expect((await client.request("tools/call", { name })).error.message).toMatch(/^Unknown tool/);
});

const SPELLINGS = ["trees.plant", "trees_plant"];

test.each(SPELLINGS)("a rule, selector or freeze on %s holds under both names", async (written) => {
  const statuses = async (client: McpClient) => {
    const called = [await client.call("trees.plant", { n: 6 }), await client.call("trees_plant", { n: 7 })];
    return called.map(({ outcome }) => outcome.code ?? outcome.status).join();
  };
  const cases = [
    [`blocked_operations: ${written}`, "policy,policy"],
    [`blocked_operations: ${written.slice(0, 6)}*`, "policy,policy"],
    [`allowed_operations: ${written}`, "ok,ok"],
    [`max(${written}.n): 6`, "ok,policy"],
    [`daily_total(${written}.n): 10`, "ok,policy"],
    [`max_calls_per_hour(${written}): 1`, "ok,policy"],
  ] as const;
  for (const [rule, expected] of cases) {
    const client = await connect(worker);
    await setRules(worker, client.key, rule);
    expect([rule, await statuses(client)]).toEqual([rule, expected]);
  }
  expect(await statuses(await connect(worker, { headers: { "x-mcp-tools": written } }))).toBe("ok,ok");
  expect(await statuses(await connect(worker, { headers: { "x-mcp-exclude-tools": written } }))).toBe("policy,policy");
  const frozen = await connect(worker);
  await fetch(`${worker.url}/api/v1/freeze?tools=${written}`, { method: "PUT", headers: frozen.headers });
  expect(await statuses(frozen)).toBe("policy,policy");
});

test("both names of a tool are one write, which the history finds by either and which can be undone", async () => {
  const client = await connect(worker);
  const { action } = (await client.call("trees.plant", { n: 1 })).outcome;
  expect((await client.call("trees_plant", { n: 1 })).outcome).toMatchObject({ repeat: true, action });
  await client.callConfirmed("toolweir_undo", { action, apply: true });
  expect(remote.calls.map(({ json }) => json.params.name)).toEqual(["trees.plant", "trees.fell"]);
  for (const name of SPELLINGS) {
    const found = await fetch(`${worker.url}/api/v1/history?tool=${name}`, { headers: client.headers });
    const said = await found.text();
    expect([said.includes(`"id":"${action}"`), said.includes("trees_fell")]).toEqual([true, false]);
  }
});

test("a tool that calls itself destructive is confirmed, sent once, and gets none of our arguments", async () => {
  const client = await connect(worker);
  expect((await client.call("wipe", { id: 1 })).outcome.code).toBe("confirmation_required");
  expect(remote.calls).toEqual([]);
  await client.callConfirmed("wipe", { id: 1 });
  expect((await client.call("wipe", { id: 1 })).outcome.repeat).toBe(true);
  expect(remote.calls.map(({ json }) => json.params.arguments)).toEqual([{ id: 1 }]);
});

test("arguments are validated, and forced fields are sent but never published", async () => {
  const client = await connect(worker);
  const { inputSchema } = (await client.tools()).find(({ name }) => name === "create");
  expect(JSON.stringify(inputSchema)).not.toMatch(/api_token|owner|managedBy/);
  expect((await client.call("create", { title: "a", settings: { size: "big" } })).outcome.code).toBe(
    "invalid_arguments",
  );
  await client.call("create", { title: "a", owner: "me", settings: { size: 1, managed_by: "me" } });
  expect(remote.calls.map(({ json }) => json.params.arguments)).toEqual([
    { title: "a", owner: "ops", settings: { size: 1, managedBy: "MCP" } },
  ]);
});

test.each([
  ["spend", { micros: 100_000_000, amount: 9999 }, "ok"],
  ["spend", { micros: "100000001" }, "refused"],
  ["spend", { micros: true }, "refused"],
  ["spend_badly", { micros: 1 }, "refused"],
  ["spend_unseen", { micros: 1 }, "refused"],
  ["spend_by_config", { micros: 1, amount: 101 }, "refused"],
  ["spend_by_config", { micros: 900_000_000, amount: 1 }, "ok"],
])("the declared budget of %s makes %j %s", async (name, args, status) => {
  expect((await (await connect(worker)).call(name, args)).outcome.status).toBe(status);
  expect(remote.calls).toHaveLength(status === "ok" ? 1 : 0);
});

test("a declared reversal undoes the write", async () => {
  const client = await connect(worker);
  const { action } = (await client.call("pause")).outcome;
  expect((await client.callConfirmed("toolweir_undo", { action, apply: true })).isError).toBe(false);
  expect(remote.calls.at(-1)!.json.params).toMatchObject({ name: "resumeCampaign", arguments: { id: "c1" } });
});

test.each(["by_delete", "by_ours", "by_extra"])("the reversal of %s is refused", async (name) => {
  const client = await connect(worker);
  const { outcome, notes } = await client.call(name);
  expect(notes).toContain("cannot be undone");
  expect((await client.callConfirmed("toolweir_undo", { action: outcome.action, apply: true })).isError).toBe(true);
  expect(remote.calls).toHaveLength(1);
});

test.each(SDKS)("an output schema is published only where it holds after redaction, as %s checks", async (sdk) => {
  const official = await connectOfficial(sdk, `${worker.url}/key-for-${sdk.at(-1)}-0123456789/mcp`);
  const { tools: listed } = await official.client.listTools();
  expect(listed.filter(({ outputSchema }: any) => outputSchema).map(({ name }: any) => name)).toEqual(["plain"]);
  for (const name of ["plain", "numeric_secret", "patterned", "by_position"])
    expect(JSON.stringify((await official.call(name)).result.structuredContent)).toContain("****");
  await official.close();
});
