import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { connect, type McpClient } from "../support/mcp.ts";
import { ROOT, startWorker, type TestWorker } from "../support/worker.ts";

let worker: TestWorker;
let client: McpClient;

beforeAll(async () => {
  worker = await startWorker({
    config: `export { default } from ${JSON.stringify(join(ROOT, "toolweir.config.ts"))};`,
    files: { "STRATEGY.md": readFileSync(join(ROOT, "STRATEGY.md"), "utf8") },
  });
});
beforeEach(async () => {
  client = await connect(worker);
});
afterAll(() => worker.close());

const campaign = async (id: string, as = client) => (await as.call("get_campaign", { id })).data;
const undo = (action?: string) => client.callConfirmed("toolweir_undo", { action, apply: true });

test("campaigns come in pages, and say that they are demo data", async () => {
  const first = await client.call("list_campaigns");
  const second = await client.call("list_campaigns", { cursor: first.data.next_cursor });
  expect(first.data.campaigns).toHaveLength(5);
  expect(second.data).toMatchObject({ campaigns: [{ id: "cmp_6" }, { id: "cmp_7" }], next_cursor: null });
  expect(first.notes).toContain("demo data");
});

test("each key has its own data", async () => {
  await client.call("update_campaign", { id: "cmp_1", body: { name: "Mine" } });
  expect((await campaign("cmp_1")).name).toBe("Mine");
  expect((await campaign("cmp_1", await connect(worker))).name).toBe("Brand search");
});

test("errors are real ones, and change nothing", async () => {
  const missing = await client.call("get_campaign", { id: "cmp_99" });
  expect(missing.isError).toBe(true);
  expect(missing.text).toMatch(/^ApiError \(404 NOT_FOUND\): Campaign not found \| request_id=req_/);
  expect(missing.raw).toContain("demo data");
  const taken = await client.call("update_campaign", { id: "cmp_1", body: { name: "Spring sale" } });
  expect(taken.text).toMatch(/422 INVALID_CAMPAIGN[\s\S]*name.*is taken/);
  expect((await campaign("cmp_1")).name).toBe("Brand search");
  expect((await client.call("resume_campaign", { id: "cmp_1" })).text).toContain("409 WRONG_STATUS");
});

test("the strategy caps a budget, and a change within it can be undone", async () => {
  const over = await client.call("update_campaign", { id: "cmp_1", body: { daily_budget: 501 } });
  expect(over.outcome).toMatchObject({ status: "refused", code: "policy" });
  const within = await client.call("update_campaign", { id: "cmp_1", body: { daily_budget: 500 } });
  expect((await campaign("cmp_1")).daily_budget).toBe(500);
  await undo(within.outcome.action);
  expect((await campaign("cmp_1")).daily_budget).toBe(120);
});

test("a pause and a creation can be undone", async () => {
  const paused = await client.call("pause_campaign", { id: "cmp_1" });
  expect(paused.data.status).toBe("paused");
  await undo(paused.outcome.action);
  expect((await campaign("cmp_1")).status).toBe("active");

  const created = await client.call("create_campaign", { body: { name: "New", daily_budget: 10 } });
  expect(created.data).toMatchObject({ id: "cmp_8", status: "paused" });
  await undo(created.outcome.action);
  expect((await client.call("get_campaign", { id: "cmp_8" })).text).toContain("404");
});

test("deleting needs confirmation", async () => {
  const { outcome } = await client.call("delete_campaign", { id: "cmp_2" });
  expect(outcome.code).toBe("confirmation_required");
  expect((await campaign("cmp_2")).id).toBe("cmp_2");
  await client.call("delete_campaign", { id: "cmp_2", _confirm: outcome.confirm });
  expect((await client.call("get_campaign_report", { id: "cmp_2" })).text).toContain("404");
});

test("the secret is masked, except once when it is new", async () => {
  const { secret } = (await client.callConfirmed("rotate_webhook_secret")).data;
  expect(secret).toMatch(/^whsec_[\da-f]{32}$/);
  expect((await client.call("get_webhook")).data.secret).toBe(`whs****${secret.slice(-4)}`);
});

test("an account is bounded", async () => {
  const create = (n: number) => client.call("create_campaign", { body: { name: `Extra ${n}`, daily_budget: 1 } });
  for (let n = 8; n <= 100; n++) expect((await create(n)).isError).toBe(false);
  expect((await create(101)).text).toContain("409 ACCOUNT_FULL");
});

test("away from localhost it answers 503 until the operator opts in", async () => {
  // fetch cannot set Host.
  async function listAway() {
    const headers = {
      host: "demo.team.workers.dev",
      authorization: "Bearer a-key",
      "content-type": "application/json",
    };
    const sent = request(`${worker.url}/mcp`, { method: "POST", headers, agent: false });
    const [response] = await once(sent.end('{"jsonrpc":"2.0","id":1,"method":"tools/list"}'), "response");
    return `${response.statusCode} ${await text(response)}`;
  }
  expect(await listAway()).toMatch(/^503 .*TOOLWEIR_ALLOW_DEMO/);
  await worker.restart({ vars: { TOOLWEIR_ALLOW_DEMO: "true" } });
  expect(await listAway()).toMatch(/^200 [\s\S]*list_campaigns/);
});
