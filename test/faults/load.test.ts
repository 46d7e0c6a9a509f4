import { expect, onTestFinished, test } from "vitest";
import { type Called, connect, GENERATIONS, type McpClient } from "../support/mcp.ts";
import { setRules, shopConfig } from "../support/shop.ts";
import { type Answer, type Seen, startUpstream } from "../support/upstream.ts";
import { faultLines, historyOf, inParallel, range } from "./support/checks.ts";
import { type Dice, dice } from "./support/seed.ts";
import { startWorkerd } from "./support/workerd.ts";

const TENANTS = 1000;
const CALLS_TO_SETTLE = 8;
const CALLS_PER_STRETCH = 6;
/**
 * V8 goes on compiling hot code and recording type feedback, which moves the heap by some hundreds of kB either way.
 * This allows 100 bytes a call. A request, a result or a closure that was kept would cost several times as much.
 */
const HEAP_TOLERANCE = 100 * TENANTS * CALLS_PER_STRETCH;

interface Tenant {
  /** In its key and in everything that it sends. */
  mark: string;
  client: McpClient;
  dice: Dice;
  /** Its own rule, which no neighbour shares. */
  cap: number;
  name: string;
  /** What it was told had happened, as the upstream's ledger would put it. */
  writes: string[];
  actions: string[];
}

const marksIn = (text: string) => [...new Set(text.match(/tenant-\d+-/g))];

/** Every account has a campaign `c1`, so a cache that ignored the tenant would show. */
function accounts() {
  const ledger = new Map<string, string[]>();
  const names = new Map<string, string>();
  const mixedUp: string[] = [];
  function handle({ method, url, headers, text, json }: Seen): Answer {
    const marks = marksIn(`${headers.authorization} ${headers["x-workspace"]} ${url} ${text}`);
    const [owner = ""] = marks;
    if (marks.length !== 1 || !headers.authorization) mixedUp.push(`${method} ${url} ${marks}`);
    if (url === "/campaigns/missing") return { status: 404, json: { message: `${owner} has no such campaign` } };
    if (method !== "GET") ledger.set(owner, [...(ledger.get(owner) ?? []), `${method} ${url}`]);
    if (method === "PATCH") names.set(owner, json.name);
    return { json: { owner, name: names.get(owner) ?? "first" } };
  }
  return { ledger, mixedUp, handle };
}

function wrote(tenant: Tenant, { outcome, text }: Called, request: string): void {
  expect([outcome.status, outcome.repeat], text).toEqual(["ok", undefined]);
  tenant.writes.push(request);
  tenant.actions.unshift(outcome.action!);
}

async function read({ client, mark, name }: Tenant): Promise<Called> {
  const called = await client.call("get_campaign", { id: "c1" });
  expect(called.data).toEqual({ owner: mark, name });
  return called;
}

/** Each makes one call. Steps are numbered alike for all, so tenants use the same orders and idempotency keys. */
const MOVES: ((tenant: Tenant, step: number) => Promise<Called>)[] = [
  read,
  read,
  read,
  read,
  async ({ client }) => {
    const called = await client.call("get_campaign", { id: "missing" });
    expect(called.outcome.status).toBe("failed");
    return called;
  },
  async (tenant, step) => {
    const args = { id: `o${step}`, body: { amount: tenant.cap }, _idempotency_key: `step-${step}` };
    const called = await tenant.client.call("refund_order", args);
    wrote(tenant, called, `POST /orders/o${step}/refunds`);
    return called;
  },
  async ({ client, cap }) => {
    const called = await client.call("refund_order", { id: "o", body: { amount: cap + 1 } });
    expect(called.outcome).toMatchObject({ status: "refused", code: "policy" });
    return called;
  },
  async (tenant, step) => {
    tenant.name = `${tenant.mark}${step}`;
    const called = await tenant.client.call("update_campaign", { id: "c1", body: { name: tenant.name } });
    wrote(tenant, called, "PATCH /campaigns/c1");
    return called;
  },
  async ({ client, actions }) => {
    const called = await client.call("toolweir_history", { limit: 20 });
    expect([...new Set(called.text.match(/act_\d+_\w+/g))]).toEqual(actions);
    return called;
  },
];

test("1,000 tenants make 20,000 calls with no cross-talk and no growth in heap", { timeout: 900_000 }, async () => {
  const shop = accounts();
  const upstream = await startUpstream(shop.handle);
  onTestFinished(upstream.close);
  const limits = { newTenantsPerMinute: 2 * TENANTS, newSessionsPerMinute: 2 * TENANTS };
  const connector = { forwardHeaders: ["X-Workspace"], timeoutMs: 120_000 };
  const worker = await startWorkerd(shopConfig(upstream.url, connector, { limits }));
  onTestFinished(worker.close);

  const tenants: Tenant[] = [];
  await inParallel(range(TENANTS), 16, async (index) => {
    const [mark, cap] = [`tenant-${index}-`, index + 1];
    const options = { key: `${mark}key-0123456789`, headers: { "x-workspace": mark } };
    const client = await connect(worker, { ...options, generation: GENERATIONS[index % 2] });
    await setRules(worker, client.key, `max(refund_order.body.amount): ${cap}`);
    tenants.push({ mark, client, cap, dice: dice(mark), name: "first", writes: [], actions: [] });
  });

  let [step, calls] = [0, 0];
  async function heapAfter(rounds: number): Promise<number> {
    for (const _ of range(rounds)) {
      step++;
      await inParallel(tenants, 32, async (tenant) => {
        const { raw } = await tenant.dice.pick(MOVES)(tenant, step);
        expect(marksIn(raw).filter((mark) => mark !== tenant.mark)).toEqual([]);
        calls++;
      });
      upstream.reset();
    }
    return worker.heap();
  }
  const startedAt = Date.now();
  const heaps = [
    await heapAfter(CALLS_TO_SETTLE),
    await heapAfter(CALLS_PER_STRETCH),
    await heapAfter(CALLS_PER_STRETCH),
  ];
  console.log(`${calls} calls in ${Date.now() - startedAt} ms. Heap after each stretch: ${heaps.join(", ")} bytes`);

  expect(calls).toBe(20_000);
  expect(shop.mixedUp).toEqual([]);
  await inParallel(tenants, 16, async ({ mark, client, writes, actions }) => {
    expect(shop.ledger.get(mark) ?? []).toEqual(writes);
    expect((await historyOf(worker, client.key)).map(({ id }) => id)).toEqual(actions);
  });
  expect(faultLines(worker.logs)).toEqual([]);
  expect(heaps[2]! - heaps[1]!).toBeLessThan(HEAP_TOLERANCE);
});
