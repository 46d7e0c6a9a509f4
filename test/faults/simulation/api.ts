// The generated API's server. It keeps its own books, and goes wrong as each call has been told to expect.

import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { MODERN } from "../../support/mcp.ts";
import type { Answer, Seen } from "../../support/upstream.ts";
import type { Applied } from "./oracle.ts";
import { type Operation, schemaOf, type World } from "./world.ts";

export const BEFORE_COMMIT = ["refuse", "busy", "unreachable", "error", "reset", "sign-in page", "kill"] as const;
export const AFTER_COMMIT = [
  "proxy 503",
  "error",
  "reset",
  "cut JSON",
  "cut body",
  "hang up",
  "kill",
  "silence",
] as const;

/** What happens to the requests of one call. */
export interface Fate {
  before?: (typeof BEFORE_COMMIT)[number];
  after?: (typeof AFTER_COMMIT)[number];
  /** The fault strikes this operation, or else the call's first write. */
  on?: Operation;
  /** A 2026 remote server first asks the client a question, or starts a task that waits for one. */
  detour?: "question" | "task";
  /** For a batch, the positions of the items that are refused. */
  refusedItems?: number[];
  /** How many reads succeed before the rest fail. */
  readsLeft?: number;
  /** Waited for before the write is applied. */
  hold?(): Promise<unknown>;
  hangUp?(): void;
}

interface Reply {
  status: number;
  data?: unknown;
  isError?: boolean;
}

const TASKS = { "io.modelcontextprotocol/tasks": {} };
const QUESTIONS = {
  go: {
    method: "elicitation/create",
    params: { message: "Go on?", requestedSchema: { type: "object", properties: {} } },
  },
};

export type Api = ReturnType<typeof createApi>;

export function createApi(world: World, kill: () => Promise<void>, now: () => number) {
  const books: Applied[] = [];
  const records = new Map<string, Record<string, string>>();
  const paused = new Set<string>();
  const fates = new Map<string, Fate>();
  const replies = new Map<string, Reply>();
  const tasks = new Map<string, { work(): Reply; status: string; result?: object }>();
  const struck: Record<string, number> = {};
  const routes = Object.entries(world.routes) as [Operation, string][];
  let busy = 0;

  function refusal(): Reply {
    const bodies = {
      status: { message: "Declined" },
      flag: { ok: false, error: "declined" },
      success: { success: false, message: "Declined" },
      graphql: { data: null, errors: [{ message: "Declined" }] },
      verdict: { verdict: "ABORT" },
    };
    const isHonest = world.refusal === "status";
    return { status: isHonest && !world.isRemote ? 422 : 200, data: bodies[world.refusal], isError: isHonest };
  }

  const shown = (record: unknown) => (world.hasEnvelope ? { data: record } : record);

  function apply(entry: Pick<Applied, "tenant" | "call" | "operation" | "at">, values: any, fate: Fate): Reply {
    const { id, ...fields } = values;
    const pay = ({ reference, amount, payee }: any) => books.push({ ...entry, subject: reference, amount, payee });
    if (entry.operation === "pay") return { status: 201, data: shown({ id: `po_${pay(values)}`, ...values }) };
    if (entry.operation === "note")
      return { status: 201, data: shown({ id: books.push({ ...entry, subject: values.text }) }) };
    if (entry.operation === "pay_many") {
      const done: boolean[] = values.items.map(
        (item: any, at: number) => !fate.refusedItems?.includes(at) && pay(item) > 0,
      );
      const results = done.map((isDone) => (isDone ? { status: 201 } : { status: 422, error: "Declined" }));
      const count = (wanted: boolean) => done.filter((isDone) => isDone === wanted).length;
      if (world.batch === "counts") return { status: 200, data: { succeeded: count(true), failed: count(false) } };
      return world.batch === "list"
        ? { status: 200, data: done.map((success) => ({ success })) }
        : { status: 207, data: { results } };
    }
    if (entry.operation !== "edit") {
      paused[entry.operation === "pause" ? "add" : "delete"](id);
      books.push({ ...entry, subject: id });
      return { status: 200, data: { ok: true } };
    }
    const before = records.get(id)!;
    const after = { ...(world.replaces ? {} : before), ...fields };
    // A version is stored in full, as a database service would store it.
    if (/^\d+$/.test(after.engine_version ?? "")) after.engine_version += ".4";
    records.set(id, after);
    books.push({ ...entry, subject: id, before, after });
    return world.echoes || world.isRemote ? { status: 200, data: shown(view(id)) } : { status: 204 };
  }

  const view = (id: string) =>
    world.style === "map"
      ? records.get(id)
      : { id, ...records.get(id), updated_at: `t${books.findLastIndex(({ subject }) => subject === id)}` };

  function answerOf({ status, data, isError }: Reply, seen: Seen): Answer {
    if (!world.isRemote) return data === undefined ? { status } : { status, json: data };
    return rpcResult(seen, toolResult({ status, data, isError }));
  }

  const toolResult = ({ data, isError }: Reply) => ({
    content: [{ type: "text", text: JSON.stringify(data) }],
    isError,
  });

  function rpcResult({ json }: Seen, result: object): Answer {
    const modern = world.style === "remote" && { resultType: "complete", ttlMs: 60_000, cacheScope: "private" };
    return { json: { jsonrpc: "2.0", id: json.id, result: { ...modern, ...result } } };
  }

  function followTask({ method, params: { taskId } }: any): object {
    const task = tasks.get(taskId)!;
    if (task.status === "input_required" && method === "tasks/cancel") task.status = "cancelled";
    if (task.status === "input_required" && method === "tasks/update")
      Object.assign(task, { status: "completed", result: toolResult(task.work()) });
    return method === "tasks/get" ? { taskId, status: task.status, result: task.result, inputRequests: QUESTIONS } : {};
  }

  /** Everything that a remote server is asked, other than a tool's call. */
  function protocol(seen: Seen): Answer {
    const { method, json } = seen;
    if (method !== "POST") return { status: 405 };
    if (json.id === undefined) return { status: 202 };
    const capabilities = { tools: {} };
    if (json.method === "tools/list")
      return rpcResult(seen, {
        tools: routes.map(([operation, name]) => ({ name, inputSchema: schemaOf(world, operation) })),
      });
    if (json.method.startsWith("tasks/")) return rpcResult(seen, followTask(json));
    if (world.style === "remote")
      return rpcResult(seen, { supportedVersions: [MODERN], capabilities: { ...capabilities, extensions: TASKS } });
    if (json.method === "initialize")
      return rpcResult(seen, {
        protocolVersion: "2025-11-25",
        capabilities,
        serverInfo: { name: "api", version: "1" },
      });
    return { json: { jsonrpc: "2.0", id: json.id, error: { code: -32601, message: "Method not found" } } };
  }

  function requestIn({ method, url, json }: Seen): [Operation, any] {
    if (world.isRemote) return [routes.find(([, name]) => name === json.params.name)![0], json.params.arguments];
    for (const [operation, route] of routes) {
      const match = new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(`${method} ${url}`);
      if (match) return [operation, { ...match.groups, ...json }];
    }
    throw new Error(`No route is ${method} ${url}`);
  }

  async function strike(
    fault: string,
    fate: Fate,
    response: ServerResponse,
    right?: Answer,
  ): Promise<Answer | undefined> {
    struck[fault] = (struck[fault] ?? 0) + 1;
    const headers = { "content-type": "application/json" };
    const start = JSON.stringify(right?.json ?? { ok: true }).slice(0, -2);
    if (fault === "busy") return { status: 503, headers: { "retry-after": "1" } };
    if (fault === "unreachable") return { status: 521 };
    if (fault === "error") return { status: 500, json: { message: "Internal error" } };
    if (fault === "proxy 503") return { status: 503, body: "upstream connect error: connection termination" };
    if (fault === "sign-in page")
      return { headers: { "content-type": "text/html" }, body: "<!doctype html><title>Sign in</title>" };
    if (fault === "cut JSON") return { headers, body: start };
    if (fault === "hang up") {
      fate.hangUp?.();
      return sleep(40, right);
    }
    if (fault === "kill") await kill();
    if (fault === "silence") await sleep(1100);
    if (fault === "cut body") await new Promise((written) => response.writeHead(200, headers).write(start, written));
    response.destroy();
    return undefined;
  }

  async function serve(seen: Seen, response: ServerResponse): Promise<Answer | undefined> {
    if (world.isRemote && seen.json?.method !== "tools/call") return protocol(seen);
    const [operation, values] = requestIn(seen);
    const tenant = String(seen.headers.authorization).replace("Bearer ", "");
    const call = String(seen.headers.traceparent).split("-")[1]!;
    const fate = fates.get(call) ?? {};
    if (operation === "read") {
      const fails = fate.readsLeft !== undefined && fate.readsLeft-- <= 0;
      return fails ? { status: 500 } : answerOf({ status: 200, data: shown(view(values.id)) }, seen);
    }
    const detour = world.style === "remote" && operation === "pay" ? fate.detour : undefined;
    if (detour === "question" && !seen.json.params.inputResponses)
      return rpcResult(seen, { resultType: "input_required", inputRequests: QUESTIONS, requestState: "asked" });
    const isStruck = (fate.on ?? operation) === operation;
    await fate.hold?.();
    if (isStruck && fate.before && fate.before !== "refuse") return strike(fate.before, fate, response);
    // An API that honours keys answers a key that it knows with its first reply, and applies nothing.
    const key = world.honoursKeys ? `${tenant} ${seen.headers["idempotency-key"]}` : undefined;
    const known = key === undefined ? undefined : replies.get(key);
    if (!known && isStruck && fate.before) return answerOf(refusal(), seen);
    const work = (): Reply => {
      const count = books.length;
      const reply =
        (key !== undefined && replies.get(key)) || apply({ tenant, call, operation, at: now() }, values, fate);
      if (key !== undefined && books.length > count) replies.set(key, reply);
      return reply;
    };
    if (detour === "task") tasks.set(call, { work, status: "input_required" });
    const answer =
      detour === "task"
        ? rpcResult(seen, { resultType: "task", taskId: call, status: "working" })
        : answerOf(work(), seen);
    return isStruck && fate.after ? strike(fate.after, fate, response, answer) : answer;
  }

  return {
    books,
    records,
    paused,
    fates,
    struck,
    isIdle: () => busy === 0,
    async handle(seen: Seen, response: ServerResponse): Promise<Answer | undefined> {
      // A killed process may leave half a request behind.
      if (Number(seen.headers["content-length"] ?? 0) !== seen.bytes.length) return void response.destroy();
      busy++;
      return serve(seen, response).finally(() => busy--);
    },
  };
}
