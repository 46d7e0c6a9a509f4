import { evictDurableObject, reset, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { beforeAll, beforeEach, inject, onTestFinished, vi } from "vitest";
import { DAY, HOUR } from "../../../src/lib/time.ts";
import { tenantOfKey } from "../../../src/state/tenant-id.ts";
import type { McpClient } from "../../support/mcp.ts";
import { DEPLOYMENTS, type DeploymentName } from "./deployments.ts";
import { deploy } from "./main.ts";

export const worker = { url: "http://127.0.0.1" };

/** The upstream. It answers every request with `status` and the path that was asked for. */
export const shop = {
  status: 200,
  /** Added to each reply, to make it large. */
  padding: undefined as string | undefined,
  /** Every request, as `POST /pings`. */
  seen: [] as string[],
  get writes(): string[] {
    return shop.seen.filter((request) => !request.startsWith("GET"));
  },
  isHolding: false,
  /** Keeps writes waiting for their replies until the returned function is called. */
  hold(): () => void {
    const release = () => {
      shop.isHolding = false;
    };
    shop.isHolding = true;
    onTestFinished(release);
    return release;
  },
};

async function serve({ method, url }: Request): Promise<Response> {
  const { pathname } = new URL(url);
  shop.seen.push(`${method} ${pathname}`);
  // It polls because workerd does not let one request wait on a promise that another resolves.
  while (method !== "GET" && shop.isHolding) await scheduler.wait(2);
  return Response.json({ done: pathname, padding: shop.padding }, { status: shop.status });
}

/** The clock starts so far ahead of real time that the runtime never fires an alarm by itself. */
const FIRST_DAY = Date.UTC(2100, 0, 1);

/**
 * Runs the enclosing suite against one of `DEPLOYMENTS`. Each test starts with no stored data and the clock stopped at
 * noon UTC. It is a later noon each time, because the Worker's caches outlive a test and expect time to move forward.
 */
export function useDeployment(name: DeploymentName): void {
  beforeAll(() => {
    const config = DEPLOYMENTS[name];
    const connectors = config.connectors.map((connector) => ({ ...connector, serve }));
    deploy({ ...config, connectors }, inject("catalogs")[name]!);
    // The shared test client calls `fetch`. This hands its requests to the Worker, and lets none reach the network.
    vi.stubGlobal("fetch", (url: string, init?: RequestInit) => exports.default.fetch(url, init));
    if (env.WORKER_LOGS) return;
    for (const level of ["log", "warn", "error"] as const) vi.spyOn(console, level).mockImplementation(() => {});
  });
  beforeEach(async () => {
    await reset();
    Object.assign(shop, { status: 200, padding: undefined, seen: [] });
    const now = Math.max(Date.now(), FIRST_DAY);
    vi.setSystemTime(now - (now % DAY) + DAY + 12 * HOUR);
  });
}

/** Moves the clock, and runs no alarm. */
export function advance(ms: number): void {
  vi.setSystemTime(Date.now() + ms);
}

/** Moves the clock, stopping to run each alarm of these objects that falls due on the way. */
export async function advanceWithAlarms(ms: number, ...objects: StoredObject[]): Promise<void> {
  const end = Date.now() + ms;
  for (;;) {
    const times = await Promise.all(objects.map(async (object) => (await object.alarm()) ?? Infinity));
    const next = Math.min(...times);
    if (next > end) break;
    vi.setSystemTime(Math.max(next, Date.now()));
    const due = objects[times.indexOf(next)]!;
    await runDurableObjectAlarm(due.stub);
    if (((await due.alarm()) ?? Infinity) <= Date.now()) throw new Error("The alarm set itself to run again at once.");
  }
  vi.setSystemTime(end);
}

export type StoredObject = ReturnType<typeof storedObject>;

/** Looks at, damages or evicts one Durable Object's storage. It calls none of the object's own methods. */
function storedObject(namespace: DurableObjectNamespace, name: string) {
  const stub = () => namespace.getByName(name);
  const withStorage = <T>(use: (storage: DurableObjectStorage) => T | Promise<T>): Promise<T> =>
    runInDurableObject(stub(), (_instance, { storage }) => use(storage));
  const sql = (query: string): Promise<any[]> => withStorage((storage) => storage.sql.exec(query).toArray());
  return {
    get stub() {
      return stub();
    },
    withStorage,
    sql,
    alarm: () => withStorage((storage) => storage.getAlarm()),
    evict: () => evictDurableObject(stub()),
    /** All that it stores: the rows of each table and the value of each key, by name. */
    contents: () =>
      withStorage(({ sql, kv }) => {
        const tables = sql.exec<{ name: string }>(OUR_TABLES).toArray();
        const rows = tables.map(({ name }) => [name, sql.exec(`SELECT * FROM ${name}`).toArray()]);
        return Object.fromEntries([...rows, ...kv.list()]) as Record<string, any>;
      }),
  };
}

/** The tables that the runtime keeps for itself begin with an underscore. */
const OUR_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*'";

export const tenantIdOf = ({ key }: McpClient) => tenantOfKey(key);

export async function tenantOf(client: McpClient): Promise<StoredObject> {
  return storedObject(env.TENANT, await tenantIdOf(client));
}

export async function sessionOf({ key, headers }: McpClient): Promise<StoredObject> {
  return storedObject(env.SESSION, `${headers["mcp-session-id"]} ${await tenantOfKey(key)}`);
}

export const directory = (name = "tenants") => storedObject(env.DIRECTORY, name);

/** Calls the operator's API, with a route such as `GET /tenants`. */
export async function admin(route: string) {
  const [method, path] = route.split(" ");
  const headers = { authorization: `Bearer ${env.TOOLWEIR_ADMIN_TOKEN}` };
  const response = await fetch(`${worker.url}/admin/v1${path}`, { method, headers });
  return { status: response.status, text: await response.text() };
}

/** Whether the operator's list of tenants has this client's. */
export async function isListed(client: McpClient): Promise<boolean> {
  const { tenants } = JSON.parse((await admin("GET /tenants")).text);
  return tenants.map(({ id }: { id: string }) => id).includes(await tenantIdOf(client));
}

export const history = async (client: McpClient, args = {}) => (await client.call("toolweir_history", args)).data;

export const refund = (client: McpClient, id: string, amount: number, more = {}) =>
  client.call("refund_order", { id, body: { amount }, ...more });
