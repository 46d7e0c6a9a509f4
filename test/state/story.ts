import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Fixture, startRemote, text } from "../connectors/remote/server.ts";
import { shopConfig } from "../support/shop.ts";
import { ROOT } from "../support/worker.ts";

export const FIXTURES = join(ROOT, "test/fixtures/stored");
export const OWNER_KEY = "the-stored-owners-key";
export const NEW_SECRET = "the-stored-new-secret";
export const KEYED_REFUND = { id: "1", body: { amount: 60 }, _idempotency_key: "first" };
export const LOST_REFUND = { id: "lost", body: { amount: 30 } };

/** Far enough ahead that no stored alarm is ever due, so that a fixture stays as it was written. */
export const THEN = Date.UTC(2090, 0, 1, 12);

/** The numbers of the migrations, such as `0001`. */
export const SCHEMAS = [...new Set(readdirSync(join(ROOT, "migrations")).map((name) => name.slice(0, 4)))].sort();

/** A task and a sign-in are good only at the address where they began, so these two servers have fixed ports. */
export const PORTS = { builds: 28_731, notes: 28_732 };

export function storedConfig(url: string) {
  const operations = { "DELETE /campaigns/archived": { confirm: { by: "person" as const } } };
  const config = shopConfig(url, { verify: { route: "GET /me", tenant: "done" }, operations }, { oauth: true });
  config.connectors.push(
    { id: "builds", mcp: `http://127.0.0.1:${PORTS.builds}/mcp`, credential: "none" },
    { id: "notes", mcp: `http://127.0.0.1:${PORTS.notes}/mcp`, trustHints: true },
  );
  return config;
}

/** An older server whose one tool starts a task, named by its argument. */
export function startBuilds(finished: string[]) {
  const task = (taskId: string) => ({ taskId, status: finished.includes(taskId) ? "completed" : "working" });
  const fixture: Fixture = {
    capabilities: { tasks: { requests: { tools: { call: {} } } } },
    tools: {
      build: { execution: { taskSupport: "required" }, run: (params) => ({ task: task(params.arguments.name) }) },
    },
    methods: { "tasks/get": ({ taskId }) => task(taskId), "tasks/result": ({ taskId }) => text(`Built ${taskId}`) },
  };
  return startRemote("legacy", fixture, PORTS.builds);
}
