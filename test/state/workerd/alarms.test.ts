import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/lib/time.ts";
import { connect } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import {
  admin,
  advance,
  advanceWithAlarms,
  history,
  isListed,
  refund,
  sessionOf,
  shop,
  tenantIdOf,
  tenantOf,
  useDeployment,
  worker,
} from "./support.ts";

describe("a tenant that never made a successful call", () => {
  useDeployment("plain");
  const LIFE = 7 * DAY;

  test("is erased and unlisted after seven days, and not before", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    await client.tools();
    await advanceWithAlarms(LIFE - 1, tenant);
    expect(await isListed(client)).toBe(true);
    await advanceWithAlarms(1, tenant);
    expect([await tenant.contents(), await tenant.alarm(), await isListed(client)]).toEqual([{}, null, false]);
  });

  test("is kept when it has rules, so that rules saved long before the first call still hold", async () => {
    const [ruled, idle] = [await connect(worker), await connect(worker)];
    await setRules(worker, ruled.key, "read_only: true");
    await idle.tools();
    await expect.poll(() => Promise.all([ruled, idle].map(isListed))).toEqual([true, true]);
    await advanceWithAlarms(2 * LIFE, await tenantOf(ruled), await tenantOf(idle));
    expect(await Promise.all([ruled, idle].map(isListed))).toEqual([true, false]);
    expect([(await ruled.call("ping")).outcome.code, shop.seen.length]).toEqual(["policy", 0]);
  });

  test("is kept when it is suspended", async () => {
    const client = await connect(worker);
    await client.tools();
    await admin(`PUT /tenants/${await tenantIdOf(client)}/suspension`);
    await advanceWithAlarms(2 * LIFE, await tenantOf(client));
    expect((await client.request("tools/call", { name: "ping" })).raw).toContain("suspended");
    expect(shop.seen).toEqual([]);
  });

  test("is kept for a day after a write of unknown outcome, and then erased", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    await client.tools();
    await advanceWithAlarms(LIFE - HOUR, tenant);
    shop.status = 500;
    await refund(client, "1", 5);
    await advanceWithAlarms(DAY - MINUTE, tenant);
    expect([(await refund(client, "1", 5)).outcome.code, shop.writes.length]).toEqual(["conflict", 1]);
    await advanceWithAlarms(DAY, tenant);
    expect(await tenant.contents()).toEqual({});
  });
});

describe("with auditReads, and a short life for unused tenants", () => {
  useDeployment("auditedReads");

  test("reads are attempts and not actions, and only a tenant that never made a successful call expires", async () => {
    const [used, unused] = [await connect(worker), await connect(worker)];
    await used.call("get_me");
    shop.status = 404;
    await unused.call("get_campaign", { id: "missing" });
    shop.status = 200;
    await advanceWithAlarms(2000, await tenantOf(used), await tenantOf(unused));
    expect(await (await tenantOf(unused)).sql("SELECT name FROM sqlite_master WHERE name = 'attempts'")).toEqual([]);
    expect(await history(used, { attempts: true })).toMatchObject({
      attempts: [{ tool: "get_me", status: "ok", is_action: false }],
    });
    advance(5000);
    expect((await unused.call("ping")).isError).toBe(false);
  });
});

describe("a tenant's alarm", () => {
  useDeployment("plain");

  test("removes each record a minute after it expires, and leaves the others", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    const expiries = async () =>
      (await tenant.sql("SELECT expires_at FROM records ORDER BY expires_at")).map((row) => row.expires_at);
    await client.call("delete_campaign", { id: "1" });
    advance(2 * MINUTE);
    await client.call("delete_campaign", { id: "2" });
    const [first, second] = await expiries();
    await advanceWithAlarms(first + MINUTE - Date.now(), tenant);
    expect(await expiries()).toEqual([second]);
    await advanceWithAlarms(second - first, tenant);
    expect(await expiries()).toEqual([]);
  });

  test("is brought forward and never put back, even after an eviction", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    await refund(client, "1", 5);
    const daily = Date.now() + DAY;
    advance(HOUR);
    await refund(client, "2", 5);
    expect(await tenant.alarm()).toBe(daily);

    await client.call("delete_campaign", { id: "1" });
    const forConfirmation = await tenant.alarm();
    expect(forConfirmation).toBeLessThan(Date.now() + HOUR);
    await tenant.evict();
    advance(MINUTE);
    await refund(client, "3", 5);
    await client.call("delete_campaign", { id: "2" });
    expect(await tenant.alarm()).toBe(forConfirmation);
  });

  test("is not set again for a tenant that has only read", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    await client.call("get_me");
    await advanceWithAlarms(DAY, tenant);
    expect([await tenant.alarm(), await isListed(client)]).toEqual([null, true]);
  });
});

describe("a session's alarm", () => {
  useDeployment("plain");

  test("erases it after a day without use, and closes its GET stream", async () => {
    const client = await connect(worker, { generation: "legacy" });
    const session = await sessionOf(client);
    const stream = await fetch(`${worker.url}/mcp`, { headers: client.headers });
    await advanceWithAlarms(DAY - 1, session);
    expect((await session.contents()).session).toHaveLength(1);
    await advanceWithAlarms(1, session);
    expect([await session.contents(), await session.alarm()]).toEqual([{}, null]);
    await stream.text();
    expect((await client.request("ping")).status).toBe(404);
  });

  test("waits a day from the last use", async () => {
    const client = await connect(worker, { generation: "legacy" });
    const session = await sessionOf(client);
    advance(23 * HOUR);
    await client.request("ping");
    await advanceWithAlarms(DAY - 1, session);
    expect((await session.contents()).session).toHaveLength(1);
    await advanceWithAlarms(1, session);
    expect(await session.contents()).toEqual({});
  });
});
