// One Worker in front of a REST API and a remote MCP server. Both keep an account for each cell of the table, so that
// cells can run at the same time.

import { randomUUID } from "node:crypto";
import type { CodeTool, Config, Operation } from "../../../src/index.ts";
import { type Method, RpcError, startRemote, text } from "../../connectors/remote/server.ts";
import { newKey } from "../../support/mcp.ts";
import { type Handler, type Seen, startUpstream } from "../../support/upstream.ts";
import { startWorker } from "../../support/worker.ts";

export const CALLS_PER_MINUTE = 8;
export const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };

/** What the upstreams know of one tenant, and how they are to treat it. */
export interface Account {
  key: string;
  /** The id of its one item. */
  id: string;
  /** The `body` argument of the guarded request. Code tools and undo hooks read it from `get_plan`. */
  body: Record<string, unknown>;
  /** Every request to a guarded tool, or to one of its tasks, but for polls. */
  received: Seen[];
  /** What such a request is answered with. A task runs on until there is a reply to end it with. */
  reply?: object;
  /** The message with which such a request is rejected. */
  rejection?: string;
  /** Runs when such a request has arrived, before it is answered. */
  onReceived?(): Promise<void>;
  /** Runs before `get_plan` is answered. */
  onPlan?(): Promise<void>;
  /** What the operator's `guard` says of such a request. */
  verdict?: { refuse: string };
  /** How the remote server answers `tools/list`. */
  listing: "whole" | "without retired_tool" | "failing";
}

const [string, number] = [{ type: "string" }, { type: "number" }];
const object = (properties: object) => ({ type: "object", properties });

const BODY = object({
  note: string,
  quantity: number,
  daily_budget: number,
  lifetime_budget: number,
  internal: string,
  source: string,
  labels: { type: "array", items: string },
});

/** The description has gained `is_admin` since the lock was written. */
const GROWN_BODY = object({ ...BODY.properties, is_admin: { type: "boolean" } });

function locked(route: string, effect: string) {
  const paths = ["id", "body", ...Object.keys(BODY.properties).map((name) => `body.${name}`)];
  return { route, effect, arguments: Object.fromEntries(paths.map((path) => [path, {}])) };
}

const LOCK = {
  version: 1,
  connectors: {
    rest: {
      tools: {
        get_item: locked("GET /items/{id}", "read"),
        update_item: locked("PATCH /items/{id}", "write"),
        quote_item: locked("POST /quotes/{id}", "read"),
        get_plan: locked("GET /plans/{id}", "read"),
        save_draft: locked("POST /drafts/{id}", "write"),
      },
    },
  },
};

/** The operator's settings for each guarded tool. All of them take `{ id, body }`, so one row fits them all. */
const GUARDED: Operation = { hide: ["body.internal"], force: { "body.source": "operator" }, redact: ["pin"] };

function operation(operationId: string, schema?: object) {
  return {
    operationId,
    parameters: [{ name: "id", in: "path", required: true, schema: string }],
    requestBody: schema && { content: { "application/json": { schema } } },
    responses: { 200: { description: "Done" } },
  };
}

const DESCRIPTION: any = {
  openapi: "3.1.0",
  info: { title: "Items", version: "1" },
  paths: {
    "/items/{id}": { get: operation("getItem"), patch: operation("updateItem", GROWN_BODY) },
    "/quotes/{id}": { post: operation("quoteItem", GROWN_BODY) },
    "/plans/{id}": { get: operation("getPlan") },
    "/drafts/{id}": { post: operation("saveDraft") },
  },
};

// These take only an id, and learn the rest from `get_plan`. A guard on arguments therefore meets the inner call alone.
const CODE_TOOLS: CodeTool[] = [
  {
    name: "apply_plan",
    description: "Updates an item in a step.",
    effect: "write",
    input: { type: "object", properties: { id: string } },
    run: async ({ id }, { call }) => call("update_item", { id, body: await call("get_plan", { id }) }),
  },
  {
    name: "check_plan",
    description: "Looks up a quote while it builds its own request.",
    effect: "read",
    input: { type: "object", properties: { id: string } },
    request: async ({ id }, { call }) => ({
      method: "POST",
      path: "/echo",
      body: await call("quote_item", { id, body: await call("get_plan", { id }) }),
    }),
  },
];

function configFor(restUrl: string, remoteUrl: string): Config {
  // A config's functions reach the Worker as text, so this one cannot close over anything.
  const guard: any = new Function("{ id }", `return fetch("${restUrl}/verdicts/" + id).then((reply) => reply.json())`);
  const guarded: Operation = { ...GUARDED, guard };
  return {
    scripts: true,
    limits: { callsPerMinute: CALLS_PER_MINUTE, newTenantsPerMinute: 100_000 },
    connectors: [
      {
        id: "remote",
        mcp: remoteUrl,
        idempotencyHeader: "Idempotency-Key",
        operations: { ask_first: guarded, start_task: guarded },
      },
      {
        id: "rest",
        openapi: DESCRIPTION,
        baseUrl: restUrl,
        credential: "none",
        idempotencyHeader: "Idempotency-Key",
        tools: CODE_TOOLS,
        operations: {
          "PATCH /items/{id}": { ...guarded, undo: false },
          "POST /quotes/{id}": { ...guarded, effect: "read" },
          "POST /drafts/{id}": {
            undo: async ({ id }, { call }) => ({
              tool: "update_item",
              arguments: { id, body: await call("get_plan", { id }) },
            }),
          },
        },
      },
    ],
  };
}

async function receive(account: Account, seen: Seen): Promise<void> {
  account.received.push(seen);
  await account.onReceived?.();
}

function restApi(accounts: Account[]): Handler {
  return async (seen) => {
    const [, collection, id] = seen.url.split("/");
    if (collection === "echo") return { json: seen.json };
    if (collection === "drafts") return { json: {} };
    const account = accounts.find((each) => each.id === id)!;
    if (collection === "verdicts") return { json: account.verdict ?? null };
    if (collection === "plans") {
      await account.onPlan?.();
      return { json: account.body };
    }
    if (seen.method === "GET") return { json: { daily_budget: 10, quantity: 2 } };
    await receive(account, seen);
    return account.rejection ? { status: 422, json: { message: account.rejection } } : { json: account.reply ?? {} };
  };
}

function remoteMethods(accounts: Account[]): Record<string, Method> {
  const accountOf = ({ headers }: Seen) => accounts.find(({ key }) => headers.authorization === `Bearer ${key}`)!;
  const task = (status: string) => ({ taskId: "the-task", createdAt: new Date().toISOString(), status });
  const resultOf = ({ reply = {} }: Account) => ({ ...text(reply), structuredContent: reply });
  const inputRequests = {
    go: { method: "elicitation/create", params: { message: "Go on?", requestedSchema: object({}) } },
  };
  const guarded =
    (answer: (params: any, account: Account) => object): Method =>
    async (params, { seen }) => {
      const account = accountOf(seen);
      await receive(account, seen);
      if (account.rejection) throw new RpcError(-32000, account.rejection);
      return answer(params, account);
    };
  return {
    "tools/list": (_params, { seen }) => {
      const { listing } = accountOf(seen);
      if (listing === "failing") throw new RpcError(-32603, "Down for maintenance");
      const names = ["ask_first", "start_task", ...(listing === "whole" ? ["retired_tool"] : [])];
      return { tools: names.map((name) => ({ name, inputSchema: object({ id: string, body: BODY }) })) };
    },
    "tools/call": guarded(({ name, inputResponses }, account) => {
      if (name === "start_task") return { resultType: "task", ...task("working") };
      return inputResponses ? resultOf(account) : { resultType: "input_required", inputRequests };
    }),
    "tasks/update": guarded(() => ({})),
    "tasks/cancel": guarded(() => ({})),
    "tasks/get": (_params, { seen }) => {
      const account = accountOf(seen);
      if (account.received.at(-1)?.json.method === "tools/call") return { ...task("input_required"), inputRequests };
      return account.reply ? { ...task("completed"), result: resultOf(account) } : task("working");
    },
  };
}

export type World = Awaited<ReturnType<typeof startWorld>>;

export async function startWorld() {
  const accounts: Account[] = [];
  const rest = await startUpstream(restApi(accounts));
  const remote = await startRemote("modern", { capabilities: TASKS, methods: remoteMethods(accounts) });
  const worker = await startWorker({ config: configFor(rest.url, remote.url), files: { "toolweir.lock.json": LOCK } });
  return {
    worker,
    /** A new key, and so a new tenant. No guard objects to its request until `fields` or a rule gives a reason. */
    openAccount(fields: object = {}): Account {
      const body = {
        note: "plain",
        quantity: 5,
        daily_budget: 50,
        lifetime_budget: 500,
        labels: ["a", "b"],
        ...fields,
      };
      const account: Account = { key: newKey(), id: randomUUID(), body, received: [], listing: "whole" };
      accounts.push(account);
      return account;
    },
    close: () => Promise.all([worker.close(), rest.close(), remote.close()]),
  };
}
