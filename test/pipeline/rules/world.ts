// A billing API with code tools and a remote server beside it, for the tests of the rules.

import { afterAll, beforeAll, beforeEach } from "vitest";
import type { Config, ConnectorConfig } from "../../../src/index.ts";
import { type RemoteServer, startRemote, text } from "../../connectors/remote/server.ts";
import { connect } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { type Answer, type Seen, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";

const [string, number] = [{ type: "string" }, { type: "number" }];
const object = (properties: object) => ({ type: "object" as const, properties });
const list = (items: object) => ({ type: "array", items });
const query = (name: string, schema: object = string) => ({ name, in: "query", schema });
const id = [{ name: "id", in: "path", required: true, schema: string }];

function operation(operationId: string, schema?: object, parameters: object[] = []) {
  const requestBody = schema && { content: { "application/json": { schema } } };
  return { operationId, parameters, requestBody, responses: { 200: { description: "Done" } } };
}

const customer = object({
  note: string,
  plan: { enum: ["free", "pro", "enterprise"] },
  credit_limit: { type: ["number", "null"] },
  password: string,
  seats: list(object({ sku: string, count: number })),
});

export const DESCRIPTION = {
  openapi: "3.1.0",
  info: { title: "Billing", version: "1" },
  servers: [{ url: "https://billing.invalid" }],
  paths: {
    "/me": { get: operation("getMe") },
    "/invoices": {
      get: operation("listInvoices", undefined, [query("project"), query("limit", number)]),
      post: operation("updateInvoices", object({ ids: list(string), lines: list(object({ amount: number })) })),
    },
    "/payouts": {
      post: operation("createPayout", object({ amount: number, destination: string, note: string }), [
        query("project"),
      ]),
    },
    "/orders/{id}/refunds": {
      parameters: id,
      post: operation("refundOrder", object({ amount: number }), [query("amount", number)]),
    },
    "/customers": { post: operation("createCustomer", customer) },
    "/customers/{id}": {
      parameters: id,
      get: operation("getCustomer"),
      patch: operation("updateCustomer", customer),
      put: operation("replaceCustomer", customer),
    },
  },
};

const TOOLS: ConnectorConfig["tools"] = [
  {
    name: "tip",
    description: "Pays a tip.",
    effect: "write",
    input: object({ amount: number, project: string }) as any,
    request: ({ amount }) => ({ method: "POST", path: "/tips", body: { amount: amount ?? null } }),
  },
  {
    name: "pay_back",
    description: "Pays an amount out, once or several times.",
    effect: "write",
    input: object({ amount: number, times: number }) as any,
    run: async ({ amount, times = 1 }: any, { call }) => {
      for (let n = 0; n < times; n++) await call("create_payout", { body: { amount, note: `${n}` } });
      return "Paid";
    },
  },
];

/** One Worker for the enclosing suite. Each test starts with one customer, `c1`. */
export function useBilling(
  connector: Partial<ConnectorConfig> = {},
  config: Partial<Config> = {},
  vars = (): Record<string, string> => ({}),
) {
  const world = {
    customers: new Map<string, object>(),
    upstream: {} as Upstream,
    remote: {} as RemoteServer,
    worker: {} as TestWorker,
    handle,
    /** The writes that have reached the REST API. */
    writes: () => world.upstream.seen.filter(({ method }) => method !== "GET"),
    /** A new tenant's owner, under these rules. */
    async ruled(...rules: string[]) {
      const client = await connect(world.worker);
      await setRules(world.worker, client.key, ...rules);
      return client;
    },
    async api(key: string, method: string, path: string, body?: string) {
      const headers = { authorization: `Bearer ${key}` };
      const response = await fetch(`${world.worker.url}/api/v1${path}`, { method, headers, body });
      return { status: response.status, text: await response.text(), location: response.headers.get("location") };
    },
    async history(key: string): Promise<any[]> {
      const { text } = await world.api(key, "GET", "/history?attempts=true");
      return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    },
    /** Moves the Worker's clock to a time. */
    async goTo(time: string) {
      const step = Date.parse(time) - (Date.now() + offset);
      offset += step;
      await world.worker.advance(step);
    },
  };
  let offset = 0;
  function handle({ method, url, json }: Seen): Answer {
    const [, name] = /^\/customers\/(\w+)/.exec(url) ?? [];
    if (json?.note === "fail") return { status: 422, json: { message: "No" } };
    if (!name) return { json: {} };
    if (!world.customers.has(name)) return { status: 404, json: { message: "No such customer" } };
    if (method !== "GET") world.customers.set(name, { ...world.customers.get(name), ...json });
    return { json: world.customers.get(name) };
  }
  beforeAll(async () => {
    world.upstream = await startUpstream(handle);
    const inputSchema = object({ project: string, replicas: number });
    world.remote = await startRemote("modern", { tools: { scale: { inputSchema, run: () => text("Scaled") } } });
    const rest = { id: "billing", openapi: DESCRIPTION as any, baseUrl: world.upstream.url, tools: TOOLS };
    const connectors: ConnectorConfig[] = [
      { ...rest, verify: { route: "GET /me" }, ...connector },
      { id: "cluster", mcp: world.remote.url, credential: "none" },
    ];
    world.worker = await startWorker({ config: { ...config, connectors }, vars: vars() });
  });
  beforeEach(() => {
    world.upstream.reset();
    world.customers.clear();
    world.customers.set("c1", { id: "c1", note: "old", plan: "free", credit_limit: 100 });
  });
  afterAll(() => Promise.all([world.worker.close(), world.upstream.close(), world.remote.close()]));
  return world;
}

export const guardrails = (...rules: string[]) => `## Guardrails\n${rules.map((rule) => `- ${rule}\n`).join("")}`;
export const payout = (amount: unknown, more: object = {}) => ({ body: { amount, ...more } });
export const change = (body: object, id = "c1") => ({ id, body });
export const DENIED = { status: "refused", code: "policy" };
