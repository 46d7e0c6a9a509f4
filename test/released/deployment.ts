import { afterAll, beforeAll } from "vitest";
import { startRemote, text } from "../connectors/remote/server.ts";
import { shopDescription, shopServer } from "../support/shop.ts";
import { type Handler, startUpstream } from "../support/upstream.ts";
import { startWorker, type TestWorker } from "../support/worker.ts";

export const CALLS_PER_MINUTE = 40;
export const VARIABLES = { MCP_REDACT_FIELDS: "shoe_size", MCP_VERBOSE: "true" };

/** Replies by the id in the path, so that a call's arguments show in a transcript which reply it was given. */
const SPECIAL_REPLIES: Record<string, Handler> = {
  rejected: () => ({
    status: 422,
    headers: { "x-request-id": "req-7" },
    json: { code: "BAD_STATE", message: "The campaign has ended." },
  }),
  forbidden: () => ({ status: 401, json: { message: "Bad key" } }),
  busy: () => ({ status: 429, headers: { "retry-after": "120" }, json: { message: "Slow down" } }),
  crashed: () => ({ status: 500, headers: { "content-type": "text/html" }, body: "<html><title>Oops</title></html>" }),
  dropped: (_seen, response) => void response.destroy(),
  accepted: () => ({ status: 202, json: { queued: true } }),
  long: () => ({ json: { rows: Array.from({ length: 200 }, (_, n) => ({ n, text: "row ".repeat(100) })) } }),
  secret: () => ({ json: { name: "Hook", api_key: "sk-0123456789abcdefghij" } }),
  custom: () => ({ json: { name: "Hook", shoe_size: "forty-four" } }),
};

/**
 * One Worker in front of three kinds of upstream: the shop's REST API, a remote server whose tool runs as a
 * background task, and an API for which no credential is stored.
 */
export function useDeployment() {
  const shop = shopServer();
  const deployment = { worker: {} as TestWorker, entities: shop.entities, task: { status: "working" } as object };
  const closers: (() => Promise<void>)[] = [];

  beforeAll(async () => {
    const upstream = await startUpstream((seen, response) => {
      const special = SPECIAL_REPLIES[seen.url === "/keys" ? "secret" : (seen.url.split("/")[2] ?? "")];
      return special ? special(seen, response) : shop.handle(seen);
    });
    const task = () => ({ taskId: "upstream-id", createdAt: new Date().toISOString(), ...deployment.task });
    const remote = await startRemote("modern", {
      capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } },
      tools: {
        build: { run: () => ({ resultType: "task", ...task() }) },
        lint: { annotations: { readOnlyHint: true }, run: () => ({ ...text("Line 3 is too long."), isError: true }) },
      },
      methods: { "tasks/get": task },
    });
    closers.push(upstream.close, remote.close);
    deployment.worker = await startWorker({
      vars: VARIABLES,
      config: {
        name: "shop",
        version: "1.2.3",
        oauth: true,
        keyInQuery: true,
        limits: { callsPerMinute: CALLS_PER_MINUTE, resultBytes: 4000 },
        connectors: [
          {
            id: "shop",
            openapi: shopDescription as any,
            baseUrl: upstream.url,
            verify: { route: "GET /me" },
            operations: {
              "POST /keys": { showOnce: ["api_key"] },
              "DELETE /campaigns/archived": { confirm: { by: "person" } },
              "PATCH /ads/{id}": { budget: { daily: "body.spend", lifetime: "body.total" } },
              "POST /campaigns/{id}/pause": { undo: { tool: "resume_campaign", caveats: ["Missed clicks are lost."] } },
            },
          },
          { id: "builds", mcp: remote.url, credential: "none", trustHints: true },
          {
            id: "billing",
            baseUrl: upstream.url,
            tools: [
              {
                name: "list_invoices",
                description: "List the invoices.",
                effect: "read",
                input: { type: "object" },
                request: () => ({ method: "GET", path: "/invoices" }),
              },
              {
                name: "sum_invoices",
                description: "Add up the invoices, with a tool that this connector lacks.",
                effect: "read",
                input: { type: "object" },
                run: (_args, context) => context.call("missing"),
              },
            ],
          },
        ],
      },
    });
    closers.unshift(deployment.worker.close);
  });
  afterAll(async () => {
    for (const close of closers) await close();
  });
  return deployment;
}

export type Deployment = ReturnType<typeof useDeployment>;
