import type { Config, ConnectorConfig } from "../../../src/index.ts";
import { type Handler, startUpstream } from "../../support/upstream.ts";
import { startWorker } from "../../support/worker.ts";

export const NEW_SECRET = "whk_4f8a1c9e7b2d4065a3c1e8f09d7b6a52";
export const OPERATOR_RULES = "## Goals\nKeep prices steady.\n\n## Guardrails\n- max(update_item.body.price): 500\n";

const ok = { 200: { description: "OK" } };
const id = [{ name: "id", in: "path", required: true, schema: { type: "string" } }];
const query = Object.entries({
  force: "boolean",
  reason: "string",
  password: "string",
  pin: "string",
  region: "string",
}).map(([name, type]) => ({ name, in: "query", schema: { type } }));
const body = (properties: object) => ({ content: { "application/json": { schema: { type: "object", properties } } } });
const item = body({ name: { type: "string" }, price: { type: "number" } });
const api = (title: string, paths: object): any => ({ openapi: "3.1.0", info: { title, version: "1" }, paths });

const SHOP = api("Shop", {
  "/me": { get: { operationId: "getMe", responses: ok } },
  "/items/{id}": {
    parameters: id,
    get: { operationId: "getItem", responses: ok },
    patch: { operationId: "updateItem", requestBody: item, responses: ok },
    delete: { operationId: "deleteItem", responses: ok },
  },
  "/notes": {
    post: {
      operationId: "createNote",
      requestBody: body({ text: { type: "string" }, password: { type: "string" } }),
      responses: ok,
    },
  },
  "/shelves/{id}": { parameters: id, delete: { operationId: "deleteShelf", parameters: query, responses: ok } },
  "/hooks": { post: { operationId: "createHook", responses: ok } },
});

export const BILLING = api("Billing", { "/invoices": { get: { operationId: "listInvoices", responses: ok } } });

/** Each key is an account of its own, unless a workspace is named. Keys that the test lists are rejected. */
function shopHandler(rejected: Set<string>): Handler {
  const items = new Map<string, object>();
  return ({ method, url, headers, json }) => {
    const key = headers.authorization?.replace("Bearer ", "") ?? "";
    if (rejected.has(key)) return { status: 401, json: { message: "Bad key" } };
    if (url === "/me") return { json: { id: `${key.slice(4, 17)}${headers["x-workspace"] ?? ""}` } };
    if (url === "/hooks") return { json: { id: 1, secret: json?.secret ?? NEW_SECRET } };
    if (url === "/notes" && json?.text?.includes("<")) return { status: 422, json: { message: `Bad: ${json.text}` } };
    if (!url.startsWith("/items/")) return { json: { ok: true } };
    const item = { name: "Mug", price: 12, ...items.get(key + url), ...(method === "PATCH" && json) };
    items.set(key + url, item);
    return { json: item };
  };
}

/** A shop whose deletes need a person, and a second connector whose credential comes from the vault. */
export async function startShop(more: Partial<Config> = {}) {
  const rejected = new Set<string>();
  const upstream = await startUpstream(shopHandler(rejected));
  const connectors: ConnectorConfig[] = [
    {
      id: "shop",
      openapi: SHOP,
      baseUrl: upstream.url,
      verify: { route: "GET /me", tenant: "id" },
      forwardHeaders: ["X-Workspace"],
      confirm: { by: "person" },
      operations: { "DELETE /shelves/{id}": { secretArguments: ["pin"], force: { region: "operators-own" } } },
    },
    { id: "billing", openapi: BILLING, baseUrl: upstream.url },
    {
      id: "helper",
      credential: "none",
      instructions: "Ask the user before you call these.",
      tools: [
        { name: "greet", description: "Greets.", effect: "read", input: { type: "object" }, run: async () => "hello" },
      ],
    },
  ];
  const worker = await startWorker({
    config: { name: "acme", strategy: "./STRATEGY.md", hosts: ["mcp.example.com"], connectors, ...more },
    files: { "STRATEGY.md": OPERATOR_RULES },
  });
  return { worker, upstream, rejected, close: () => Promise.all([worker.close(), upstream.close()]) };
}
