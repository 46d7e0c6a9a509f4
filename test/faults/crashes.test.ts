import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { DAY, SECOND } from "../../src/lib/time.ts";
import { type Called, connect, GENERATIONS, type McpClient } from "../support/mcp.ts";
import { setRules, shopConfig } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { faultLines, historyOf, range } from "./support/checks.ts";
import { dice } from "./support/seed.ts";
import { startWorkerd, type Workerd } from "./support/workerd.ts";

const KILLS = 24;
const DAILY_TOTAL = 600;
const WRITES_PER_HOUR = 25;
const CLIENTS_PER_TENANT = 3;
const MOST_TRIES = 200;

/** One refund, as the upstream or its client saw it. No two are for the same order. */
interface Refund {
  tenant: string;
  order: string;
  amount: number;
}

/** A client moves to the next tenant when a cap refuses it, so that caps fill up all through the run. */
const LANES = GENERATIONS.flatMap((generation) => [
  { generation, rule: `daily_total(refund_order.body.amount): ${DAILY_TOTAL}`, name: `total-${generation}` },
  { generation, rule: `max_writes_per_hour: ${WRITES_PER_HOUR}`, name: `hourly-${generation}` },
]);

/** Sends again after anything that a crash can cause, as MCP tells clients to. Any other error is a failure. */
async function retrying<T>(up: () => Promise<void>, send: () => Promise<T>): Promise<T> {
  for (const _ of range(MOST_TRIES)) {
    await up();
    try {
      return await send();
    } catch (error) {
      if (!/fetch failed|terminated/.test(String(error))) throw error;
      await sleep(10);
    }
  }
  throw new Error(`There was no answer in ${MOST_TRIES} tries.`);
}

/**
 * The run starts at the next midnight, so that it stays within one day's totals. Each restart then takes ten seconds by
 * the Worker's clock, so that a retry does not wait in real time for the deadline of the write that was interrupted.
 */
function clockOf(worker: Workerd) {
  let offset = DAY - (Date.now() % DAY);
  return async function advance(): Promise<void> {
    offset += 10 * SECOND;
    await (await fetch(worker.url, { headers: { "x-test-clock": String(offset) } })).arrayBuffer();
  };
}

test("workerd is killed during writes, and none is doubled, lost or over its cap", { timeout: 600_000 }, async () => {
  const ledger: (Refund & { paid: boolean })[] = [];
  let onWrite = () => {};
  const upstream = await startUpstream(async ({ url, headers, json }) => {
    const order = url.split("/")[2]!;
    const luck = dice(`upstream ${order}`);
    const paid = !luck.oneIn(10);
    ledger.push({ tenant: headers.authorization!.replace("Bearer ", ""), order, amount: json.amount, paid });
    onWrite();
    await sleep(luck.below(25));
    return paid ? { json: { refunded: order } } : { status: 422, json: { message: "Declined" } };
  });
  onTestFinished(upstream.close);
  const limits = { callsPerMinute: 100_000, newTenantsPerMinute: 10_000 };
  const worker = await startWorkerd(shopConfig(upstream.url, { timeoutMs: 1000 }, { limits }));
  onTestFinished(worker.close);
  const advance = clockOf(worker);
  await advance();

  let restarted = Promise.resolve();
  let isOver = false;
  const up = () => restarted;
  const told: (Refund & Pick<Called, "outcome">)[] = [];
  const opened = new Map<string, Promise<McpClient>>();

  async function refundUntilOver({ generation, rule, name }: (typeof LANES)[number], id: string): Promise<void> {
    const luck = dice(id);
    const open = (key: string) =>
      retrying(up, async () => {
        await setRules(worker, key, rule);
        return connect(worker, { key, generation });
      });
    for (let [serial, account] = [0, 0]; !isOver && serial < 2000; serial++) {
      const tenant = `key-${name}-${account}`;
      if (!opened.has(tenant)) opened.set(tenant, open(tenant));
      const client = await opened.get(tenant)!;
      const [order, amount] = [`${id}-${serial}`, 1 + luck.below(50)];
      const args = { id: order, body: { amount }, _idempotency_key: order };
      const refund = async () => {
        const { outcome } = await retrying(up, () => client.call("refund_order", args));
        told.push({ tenant, order, amount, outcome });
        return outcome;
      };
      const [first] = await Promise.all(luck.oneIn(4) ? [refund(), refund()] : [refund()]);
      if (first!.code === "policy" || first!.code === "rate_limited") account++;
    }
  }

  const clients = Promise.all(
    LANES.flatMap((lane) => range(CLIENTS_PER_TENANT).map((index) => refundUntilOver(lane, `${lane.name}-${index}`))),
  );
  const luck = dice("kills");
  try {
    for (const _ of range(KILLS)) {
      let writesToGo = 1 + luck.below(40);
      await Promise.race([clients, new Promise<void>((resolve) => (onWrite = () => --writesToGo || resolve()))]);
      if (!luck.oneIn(3)) await sleep(luck.below(30));
      restarted = worker.kill().then(worker.start).then(advance);
      await restarted;
    }
  } finally {
    isOver = true;
  }
  await clients;

  const orders = ledger.map(({ order }) => order);
  expect(orders.filter((order, index) => orders.indexOf(order) !== index)).toEqual([]);

  const actions = new Map<string, string>();
  for (const tenant of opened.keys()) {
    for (const { arguments: args, status } of await historyOf(worker, tenant)) actions.set(args.id, status);
    const paid = ledger.filter((entry) => entry.tenant === tenant && entry.paid);
    if (tenant.includes("hourly")) expect(paid.length).toBeLessThanOrEqual(WRITES_PER_HOUR);
    else expect(paid.reduce((sum, { amount }) => sum + amount, 0)).toBeLessThanOrEqual(DAILY_TOTAL);
  }
  const paid = new Set(ledger.filter((entry) => entry.paid).map(({ order }) => order));
  expect([...paid].filter((order) => actions.get(order) !== "ok" && actions.get(order) !== "unknown")).toEqual([]);
  expect([...actions].filter(([order, status]) => status === "ok" && !paid.has(order))).toEqual([]);
  const untrue = told.filter(
    ({ order, outcome }) => outcome.status !== "unknown" && (outcome.status === "ok") !== paid.has(order),
  );
  expect(untrue).toEqual([]);
  expect(faultLines(worker.logs)).toEqual([]);

  // Otherwise the run proved nothing.
  const interrupted = [...paid].filter((order) => actions.get(order) === "unknown").length;
  const filled = opened.size - LANES.length;
  console.log(
    `${KILLS} kills, ${ledger.length} writes upstream, ${interrupted} paid but unknown, ${filled} caps filled`,
  );
  expect(interrupted).toBeGreaterThan(0);
  expect(filled).toBeGreaterThan(0);
});
