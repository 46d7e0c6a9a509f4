import { request as httpRequest } from "node:http";
import { afterAll, expect } from "vitest";
import { accounts } from "../../edge/oauth/app.ts";
import { type McpClient, MODERN } from "../../support/mcp.ts";
import { shopConfig } from "../../support/shop.ts";
import { startUpstream } from "../../support/upstream.ts";
import { startWorker } from "../../support/worker.ts";
import { faultLines, range, signsOfFault } from "./checks.ts";
import { ROUNDS } from "./generate.ts";
import { notesConnector, serveNotes } from "./remote.ts";
import { type Dice, dice } from "./seed.ts";

// Importing this starts a Worker with every feature on, for the length of the test file.

export const campaign = { name: "a", daily_budget: 10, tags: ["x"], settings: { a: 1 }, password: "hunter2hunter2" };
const upstream = await startUpstream((seen, response) => {
  if (seen.url === "/notes") return serveNotes(seen);
  if (seen.url === "/me") return accounts(seen, response);
  return { headers: { "content-type": "application/json" }, body: seen.text || JSON.stringify(campaign) };
});
const many = 1_000_000;
const config = shopConfig(
  upstream.url,
  {
    verify: { route: "GET /me", tenant: "id" },
    forwardHeaders: ["X-Workspace"],
    undoCreates: true,
    operations: { "PATCH /ads/{id}": { budget: { daily: "body.spend", current: "body.was", unit: "micros" } } },
  },
  {
    oauth: true,
    keyInQuery: true,
    secretsInChat: true,
    surface: "direct",
    limits: { callsPerMinute: many, newTenantsPerMinute: many, newSessionsPerMinute: many },
  },
);
config.connectors.push(
  { ...notesConnector(upstream.url), credential: "none" },
  { ...notesConnector(upstream.url), id: "crm", prefix: "crm_" },
);
export const worker = await startWorker({ config, vars: { MCP_VERBOSE: "true" } });
afterAll(() => Promise.all([worker.close(), upstream.close()]));

export interface Sent {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
}

/** Unlike fetch, this sends any method and header. An event stream that stays open is read for a moment. */
export function send({ method, path, headers, body = "" }: Sent): Promise<{ status: number; body: string }> {
  const printable = (part: string) =>
    Buffer.from(part)
      .toString("latin1")
      .replace(/[^ -~\x80-\xff]/g, "")
      .slice(0, 3000);
  const sent = Object.fromEntries(Object.entries(headers).map(([name, part]) => [name, printable(part)]));
  const target = path
    .toWellFormed()
    .replace(/[^!-~]+/g, encodeURIComponent)
    .slice(0, 6000);
  return new Promise((resolve, reject) => {
    const options = {
      method,
      path: target,
      headers: { ...sent, "content-length": Buffer.byteLength(body) },
      agent: false,
      maxHeaderSize: 100_000,
    };
    const outgoing = httpRequest(worker.url, options, (response) => {
      const chunks: Buffer[] = [];
      const isStanding =
        response.headers["content-type"]?.includes("event-stream") && (method === "GET" || body.includes("listen"));
      if (isStanding) setTimeout(() => response.destroy(), 50);
      response.on("data", (chunk) => chunks.push(chunk)).on("error", () => {});
      response.on("close", () => resolve({ status: response.statusCode!, body: Buffer.concat(chunks).toString() }));
    });
    outgoing.setTimeout(5_000, () => outgoing.destroy(new Error("There was no reply.")));
    outgoing.on("error", reject).end(Buffer.from(body));
  });
}

/** Runs each generated case, and fails with those that broke something. */
export async function survives<T>(
  name: string,
  count: number,
  make: (luck: Dice) => T,
  run: (input: T) => Promise<{ status: number; body: string }>,
): Promise<Record<number, number>> {
  const broken: string[] = [];
  const statuses: Record<number, number> = {};
  const logged = worker.logs.length;
  for (const index of range(count * ROUNDS)) {
    const input = make(dice(`${name} ${index}`));
    const { status, body } = await run(input).catch((error) => ({ status: 599, body: String(error) }));
    statuses[status] = (statuses[status] ?? 0) + 1;
    const signs = signsOfFault(status, body);
    const short = (long: string) => long.replace(/(.{1,4}?)\1{20,}/gsu, "$1$1$1…").slice(0, 900);
    if (signs.length > 0) broken.push(`${signs}: ${short(JSON.stringify(input))} gave ${status} ${short(body)}`);
    if (index % 100 === 0) upstream.reset();
  }
  console.log(`${name}: statuses ${JSON.stringify(statuses)}`);
  expect([...broken.slice(0, 20), ...faultLines(worker.logs.slice(logged)).slice(0, 20)]).toEqual([]);
  return statuses;
}

export const capabilities = { elicitation: { form: {} } };

export function message(client: McpClient, method: string, params: object) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
  const isModern = client.headers["mcp-protocol-version"] === MODERN;
  return {
    jsonrpc: "2.0",
    id: crypto.randomUUID(),
    method,
    params: isModern ? { ...params, _meta: { ..._meta, ...(params as any)._meta } } : params,
  };
}
