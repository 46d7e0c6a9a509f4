import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/lib/time.ts";
import { connect, type McpClient } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { advance, advanceWithAlarms, history, refund, shop, tenantOf, useDeployment, worker } from "./support.ts";

// Ten entries for 30 days. With so few, every new attempt prunes.
useDeployment("shortHistory");

async function ping(client: McpClient, count: number): Promise<void> {
  for (let n = 0; n < count; n++) await client.call("ping", { body: { n } });
}

const refuse = (client: McpClient) => client.call("ping", { wrong: 1 });

describe("by age", () => {
  test("the history cuts large arguments, and forgets what is past its retention", async () => {
    const client = await connect(worker);
    await client.call("ping", { body: { text: "x".repeat(3_000_000) } });
    const { actions } = await history(client);
    expect([actions[0].arguments_cut, JSON.stringify(actions).length < 5000]).toEqual([true, true]);
    advance(31 * DAY);
    expect((await history(client)).actions).toEqual([]);
    for (let n = 0; n < 9; n++) await client.call("ping", { wrong: n });
    expect(await (await tenantOf(client)).sql("SELECT DISTINCT status FROM attempts")).toEqual([{ status: "refused" }]);
  });

  test("with no further call, a total and a result go within days, the attempt after 30, and then the alarm", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    await setRules(worker, client.key, "daily_total(refund_order.body.amount): 100");
    await refund(client, "1", 5);
    expect(await tenant.contents()).toMatchObject({ totals: [{}], attempts: [{ result: expect.any(String) }] });
    await advanceWithAlarms(2 * DAY, tenant);
    expect(await tenant.contents()).toMatchObject({ totals: [], attempts: [{ result: null }] });
    await advanceWithAlarms(28 * DAY, tenant);
    expect((await history(client)).actions).toHaveLength(1);
    await advanceWithAlarms(DAY, tenant);
    expect([(await tenant.contents()).attempts, await tenant.alarm()]).toEqual([[], null]);
  });

  test("a large result goes after five minutes, unless an idempotency key may ask for it", async () => {
    const client = await connect(worker);
    shop.padding = "x".repeat(5000);
    await refund(client, "plain", 1);
    await refund(client, "keyed", 1, { _idempotency_key: "k" });
    advance(6 * MINUTE);
    await refuse(client);
    const query = "SELECT result IS NOT NULL AS kept FROM attempts WHERE status = 'ok' ORDER BY seq";
    expect(await (await tenantOf(client)).sql(query)).toEqual([{ kept: 0 }, { kept: 1 }]);
    expect((await refund(client, "keyed", 1, { _idempotency_key: "k" })).text).toContain(shop.padding);
  });
});

describe("by count", () => {
  test("the newest actions stay, with older ones for as long as they block a repeat", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    const tools = async () => (await history(client, { limit: 200 })).actions.map(({ tool }: any) => tool);
    await refund(client, "keyed", 1, { _idempotency_key: "k" });
    shop.status = 500;
    await refund(client, "lost", 1);
    shop.status = 200;
    await client.call("pause_campaign", { id: "1" });
    await ping(client, 10);
    advance(DAY - MINUTE);
    await refuse(client);
    expect(await tools()).toEqual([...Array(10).fill("ping"), "refund_order", "refund_order"]);
    expect((await refund(client, "keyed", 1, { _idempotency_key: "k" })).outcome.repeat).toBe(true);
    expect((await refund(client, "lost", 1)).outcome.code).toBe("conflict");
    await advanceWithAlarms(DAY, tenant);
    expect(await tools()).toEqual(Array(10).fill("ping"));
  });

  test("the last hour's writes and today's total stay, so the running limits hold after an eviction", async () => {
    const client = await connect(worker);
    await setRules(worker, client.key, "max_writes_per_hour: 12", "daily_total(refund_order.body.amount): 100");
    await refund(client, "1", 100);
    await ping(client, 11);
    advance(HOUR - MINUTE);
    await refuse(client);
    await (await tenantOf(client)).evict();
    expect((await client.call("pause_campaign", { id: "1" })).text).toContain("max_writes_per_hour");
    advance(2 * MINUTE);
    await refuse(client);
    expect((await refund(client, "2", 1)).text).toContain("today's 100");
  });
});
