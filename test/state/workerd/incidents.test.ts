import { env } from "cloudflare:workers";
import { expect, onTestFinished, test, vi } from "vitest";
import { DAY, MINUTE, SECOND } from "../../../src/lib/time.ts";
import { connect } from "../../support/mcp.ts";
import {
  admin,
  advance,
  advanceWithAlarms,
  directory,
  refund,
  shop,
  tenantIdOf,
  tenantOf,
  useDeployment,
  worker,
} from "./support.ts";

useDeployment("plain");

const RECEIVER = "http://127.0.0.1:9/alerts";

/** A tenant whose webhook is answered here, with `status`. */
async function listening() {
  const client = await connect(worker);
  await fetch(`${worker.url}/api/v1/webhook`, { method: "PUT", headers: client.headers, body: RECEIVER });
  const receiver = { status: 200, heard: [] as { id: string; at: number; body: any }[] };
  const toWorker = fetch;
  vi.stubGlobal("fetch", async (url: string, init: any) => {
    if (url !== RECEIVER) return toWorker(url, init);
    receiver.heard.push({ id: init.headers["webhook-id"], at: Date.now(), body: JSON.parse(init.body) });
    return new Response(null, { status: receiver.status });
  });
  onTestFinished(() => void vi.stubGlobal("fetch", toWorker));
  return { client, receiver, tenant: await tenantOf(client) };
}

test("a freeze that another isolate has set applies within five seconds", async () => {
  const client = await connect(worker);
  await admin("PUT /freeze");
  await admin("DELETE /freeze");
  expect((await refund(client, "1", 5)).isError).toBe(false);
  await directory("settings").withStorage(({ kv }) => kv.put("frozen", ["*"]));
  advance(5 * SECOND);
  expect((await refund(client, "2", 5)).text).toContain("frozen by the operator");
  expect(shop.writes).toHaveLength(1);
});

test("a frozen tenant that never made a call does not expire", async () => {
  const client = await connect(worker);
  await client.tools();
  await admin(`PUT /tenants/${await tenantIdOf(client)}/freeze`);
  await advanceWithAlarms(30 * DAY, await tenantOf(client));
  expect((await refund(client, "1", 5)).text).toContain("frozen by the operator");
});

test("an alert is tried again with growing waits and one id, through evictions, and is dropped after a day", async () => {
  const { client, receiver, tenant } = await listening();
  [receiver.status, shop.status] = [503, 500];
  await refund(client, "1", 5);
  for (const wait of [MINUTE, 10 * MINUTE, 3 * DAY]) {
    await tenant.evict();
    await advanceWithAlarms(wait, tenant);
  }
  const waits = receiver.heard.slice(1).map(({ at }, index) => (at - receiver.heard[index]!.at) / SECOND);
  expect(waits).toEqual([2, 10, 60, 300, 1800, 7200, 28_800, 50_400]);
  expect(new Set(receiver.heard.map(({ id }) => id)).size).toBe(1);
  expect(await tenant.sql("SELECT * FROM outbox")).toEqual([]);
});

test("a write that never settles is told of once, and one that does is not", async () => {
  const { client, receiver, tenant } = await listening();
  await refund(client, "1", 5);
  const release = shop.hold();
  const lost = refund(client, "2", 5);
  await expect.poll(() => shop.writes).toHaveLength(2);
  await advanceWithAlarms(DAY, tenant);
  expect(receiver.heard.map(({ body }) => [body.type, body.data.request])).toEqual([
    ["write.unknown", "POST /orders/2/refunds"],
  ]);
  release();
  await lost;
});

test("among 10,000 tenants, the operator's list has the active one first, and finds any", async () => {
  const client = await connect(worker);
  await client.tools();
  await expect.poll(() => admin("GET /tenants").then(({ text }) => text)).toContain("key:");
  advance(MINUTE);
  await directory().sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9999)
    INSERT INTO tenants (id, created_at) SELECT 'account:' || i, ${Date.now()} FROM n`);
  advance(10 * MINUTE);
  await refund(client, "1", 5);

  const form = await fetch(`${worker.url}/admin/sign-in`);
  const cookieOf = ({ headers }: Response) => headers.getSetCookie()[0]!.split(";")[0]!;
  const body = new URLSearchParams({ csrf: cookieOf(form).split("=")[1]!, token: env.TOOLWEIR_ADMIN_TOKEN });
  const init = { method: "POST", body, headers: { cookie: cookieOf(form) }, redirect: "manual" } as const;
  const cookie = cookieOf(await fetch(`${worker.url}/admin/sign-in`, init));
  async function listed(query: string): Promise<string[]> {
    const page = await (await fetch(`${worker.url}/admin?${query}`, { headers: { cookie } })).text();
    return [...page.matchAll(/class="name"[^>]*>([^<]+)/g)].map(([, id]) => id!);
  }
  await expect.poll(async () => (await listed(""))[0]).toBe(await tenantIdOf(client));
  expect([(await listed("from=9990")).length, await listed("q=ACCOUNT:7777"), await listed("q=%25")]).toEqual([
    10,
    ["account:7777"],
    [],
  ]);
});
