import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DAY, SECOND } from "../../../src/lib/time.ts";
import { type Called, connect, type McpClient } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { advance, history, refund, shop, tenantOf, useDeployment, worker } from "./support.ts";

useDeployment("withRun");

const DISK_FULL = "CREATE TRIGGER full BEFORE INSERT ON attempts BEGIN SELECT RAISE(FAIL, 'disk full'); END";

const atOnce = (count: number, call: (n: number) => Promise<Called>) =>
  Promise.all(Array.from({ length: count }, (_, n) => call(n)));
const succeeded = (results: Called[]) => results.filter(({ outcome }) => outcome.status === "ok");

describe("writes that arrive together", () => {
  test("are one write when they are identical", async () => {
    const client = await connect(worker);
    const results = await atOnce(8, () => refund(client, "1", 5));
    expect(shop.writes).toHaveLength(1);
    expect(succeeded(results)).toHaveLength(8);
    expect(results.filter(({ outcome }) => outcome.repeat)).toHaveLength(7);
    expect(new Set(results.map(({ outcome }) => outcome.action)).size).toBe(1);
  });

  test.each(["daily_total(refund_order.body.amount): 100", "max_writes_per_hour: 3"])(
    "stop exactly at %s",
    async (rule) => {
      const client = await connect(worker);
      await setRules(worker, client.key, rule);
      const results = await atOnce(8, (n) => refund(client, `${n}`, 30));
      expect([succeeded(results).length, shop.writes.length]).toEqual([3, 3]);
    },
  );

  test("spend a confirmation once, though each has an idempotency key of its own", async () => {
    const client = await connect(worker);
    const { confirm } = (await client.call("delete_campaign", { id: "1" })).outcome;
    const results = await atOnce(6, (n) =>
      client.call("delete_campaign", { id: "1", _confirm: confirm, _idempotency_key: `k${n}` }),
    );
    expect(shop.writes).toEqual(["DELETE /campaigns/1"]);
    expect(results.filter(({ outcome }) => outcome.code === "confirmation_required")).toHaveLength(5);
  });
});

test("a duplicate of a slow write waits for it once, and is then refused", async () => {
  const client = await connect(worker);
  const release = shop.hold();
  const first = refund(client, "1", 5);
  await expect.poll(() => shop.writes).toHaveLength(1);
  // The wait for a write's result is the only timer this long, so it is counted and cut short.
  const { setTimeout: realTimeout } = globalThis;
  let waits = 0;
  const timers = vi.spyOn(globalThis, "setTimeout").mockImplementation(((wake: () => void, ms: number) => {
    if (ms >= 30 * SECOND) waits++;
    return realTimeout(wake, ms >= 30 * SECOND ? 1 : ms);
  }) as any);
  onTestFinished(() => timers.mockRestore());
  const { outcome, text } = await refund(client, "1", 5);
  expect([outcome.code, text, waits]).toEqual(["conflict", expect.stringContaining("is still running"), 1]);
  release();
  expect([(await first).outcome.status, shop.writes.length]).toEqual(["ok", 1]);
});

test.each(["ok", "failed", "unknown"])(
  "a write reads as few rows after 20,000 identical %s ones as after 400",
  async (status) => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    for (const _idempotency_key of ["a", "b"]) await refund(client, "1", 5, { _idempotency_key });
    const cursors: { rowsRead: number }[] = [];
    const sql: any = await tenant.withStorage((storage) => Object.getPrototypeOf(storage.sql));
    const { exec } = sql;
    const spy = vi.spyOn(sql, "exec").mockImplementation(function (this: unknown, ...args: unknown[]) {
      const cursor = exec.apply(this, args);
      cursors.push(cursor);
      return cursor;
    });
    onTestFinished(() => spy.mockRestore());
    async function rowsReadAfter(more: number): Promise<number> {
      await tenant.sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${more})
      INSERT INTO attempts (nonce, at, tool, status, entry, fingerprint, is_twin, settled_at, settled_after)
      SELECT nonce, at, tool, '${status}', entry, fingerprint, 1, settled_at, settled_after FROM n, attempts WHERE seq = 2`);
      advance(31 * SECOND);
      cursors.length = 0;
      await refund(client, "1", 5);
      await refund(client, "1", 5, { _idempotency_key: `after ${more}` });
      return tenant.withStorage(() => cursors.reduce((sum, { rowsRead }) => sum + rowsRead, 0));
    }
    const [few, many] = [await rowsReadAfter(400), await rowsReadAfter(19_600)];
    expect([few > 0, many - few < 10]).toEqual([true, true]);
  },
);

test("a run that finished, and could not be settled, does not start over under a new key", async () => {
  const client = await connect(worker);
  await client.call("get_me");
  const tenant = await tenantOf(client);
  await tenant.sql(
    "CREATE TRIGGER crash BEFORE UPDATE ON attempts WHEN old.tool = 'refund_once' BEGIN SELECT RAISE(FAIL, 'crash'); END",
  );
  await client.call("refund_once");
  await tenant.sql("DROP TRIGGER crash");
  advance(DAY / 4);
  expect((await client.call("refund_once", { _idempotency_key: "again" })).outcome.status).toBe("ok");
  expect([shop.writes.length, (await tenant.sql("SELECT 1 FROM records WHERE kind = 'run'")).length]).toEqual([1, 0]);
});

describe("when the intent cannot be stored", () => {
  test("nothing is sent", async () => {
    const client = await connect(worker);
    await client.call("get_me");
    await (await tenantOf(client)).sql(DISK_FULL);
    expect((await refund(client, "1", 5)).outcome).toEqual({ status: "refused", code: "unavailable" });
    expect(shop.writes).toEqual([]);
  });

  test("the write uses up neither its confirmation, nor the day's total, nor the hour's count", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    const rules = ["daily_total(refund_order.body.amount): 100", "max_writes_per_hour: 1"];
    await setRules(worker, client.key, "confirm_operations: refund_order", ...rules);
    const confirmed = { _confirm: (await refund(client, "1", 100)).outcome.confirm };
    await tenant.sql(DISK_FULL);
    expect((await refund(client, "1", 100, confirmed)).outcome.code).toBe("unavailable");
    await tenant.sql("DROP TRIGGER full");
    expect((await refund(client, "1", 100, confirmed)).outcome.status).toBe("ok");
    expect(shop.writes).toHaveLength(1);
  });
});

describe("an intent past its deadline", () => {
  /** The default timeout of 25 s, and 5 s more in which to settle. */
  const DEADLINE = 30 * SECOND;

  /** Sends a refund of the day's whole total, which the shop answers only on `finish`. */
  async function startRefund(client: McpClient) {
    await setRules(worker, client.key, "daily_total(refund_order.body.amount): 100");
    const release = shop.hold();
    const call = refund(client, "slow", 100);
    await expect.poll(() => shop.writes).toHaveLength(1);
    return {
      finish(status: number): Promise<Called> {
        shop.status = status;
        release();
        return call;
      },
    };
  }

  test("is unknown without an alarm, keeps its share of the total, and blocks an identical write for a day", async () => {
    const client = await connect(worker);
    const slow = await startRefund(client);
    advance(DEADLINE - 1);
    expect((await history(client)).actions).toMatchObject([{ in_flight: true }]);
    advance(1);
    const [action] = (await history(client)).actions;
    expect([action.status, action.in_flight]).toEqual(["unknown", undefined]);
    expect((await refund(client, "other", 1)).text).toContain("today's 100");
    advance(DAY - 1);
    expect((await refund(client, "slow", 100)).text).toContain("may already have happened");
    expect(shop.writes).toHaveLength(1);
    await slow.finish(200);
  });

  test("still settles on a late success, and then answers a repeat", async () => {
    const client = await connect(worker);
    const slow = await startRefund(client);
    advance(DEADLINE);
    await slow.finish(200);
    expect((await history(client)).actions).toMatchObject([{ status: "ok" }]);
    expect((await refund(client, "slow", 100)).outcome).toMatchObject({ status: "ok", repeat: true });
  });

  test("gives its share back on a late failure", async () => {
    const client = await connect(worker);
    const slow = await startRefund(client);
    advance(DEADLINE);
    await slow.finish(400);
    shop.status = 200;
    expect((await refund(client, "slow", 100)).outcome.status).toBe("ok");
    expect(shop.writes).toHaveLength(2);
  });
});
