import type { Config, ConnectorConfig } from "../../src/index.ts";
import type { Answer, Seen } from "./upstream.ts";

const text = { type: "string" };
const number = { type: "number" };
const id = [{ name: "id", in: "path", required: true, schema: text }];
const responses = { 200: { description: "Done" } };

function operation(operationId: string, tag: string, schema?: object, more: object = {}) {
  const requestBody = schema && { content: { "application/json": { schema } } };
  return { operationId, tags: [tag], requestBody, responses, ...more };
}

const object = (properties: object) => ({ type: "object", properties });

const campaign = object({
  name: text,
  note: text,
  status: { enum: ["active", "paused"] },
  daily_budget: number,
  tags: { type: "array", items: text },
  add_tags: { type: "array", items: text },
  settings: { type: "object" },
  password: text,
  managedBy: text,
});

/** A small API with money in it, for the tests of the edge and the guards. */
export const shopDescription = {
  openapi: "3.1.0",
  info: { title: "Shop", version: "1" },
  servers: [{ url: "https://shop.invalid" }],
  paths: {
    "/me": { get: operation("getMe", "account") },
    "/keys": { post: operation("createKey", "account", { type: "object" }) },
    "/pings": { post: operation("ping", "account", { type: "object" }) },
    "/orders/{id}/refunds": {
      parameters: id,
      post: operation("refundOrder", "orders", object({ amount: {}, reason: text })),
    },
    "/campaigns": {
      get: operation("listCampaigns", "campaigns"),
      post: operation("createCampaign", "campaigns", campaign, { responses: { 201: responses[200] } }),
    },
    "/campaigns/archived": { delete: operation("deleteArchived", "campaigns") },
    "/campaigns/{id}": {
      parameters: id,
      get: operation("getCampaign", "campaigns"),
      patch: operation("updateCampaign", "campaigns", campaign),
      put: operation("replaceCampaign", "campaigns", campaign),
      delete: operation("deleteCampaign", "campaigns"),
    },
    "/campaigns/{id}/pause": { parameters: id, post: operation("pauseCampaign", "campaigns") },
    "/campaigns/{id}/resume": { parameters: id, post: operation("resumeCampaign", "campaigns") },
    "/ads/{id}": {
      parameters: id,
      get: operation("getAd", "ads"),
      patch: operation("updateAd", "ads", object({ spend: {}, total: {}, was: {}, amount: number })),
      post: operation("boostAd", "ads", object({ spend: {}, was: {} })),
    },
    "/logins": {
      get: operation("getLogin", "account", undefined, {
        responses: {
          200: {
            description: "Done",
            content: { "application/json": { schema: object({ pin: { type: "string", format: "password" } }) } },
          },
        },
      }),
    },
  },
};

export function shopConfig(
  baseUrl: string,
  connector: Partial<ConnectorConfig> = {},
  config: Partial<Config> = {},
): Config {
  return {
    name: "shop",
    version: "1.2.3",
    ...config,
    connectors: [{ id: "shop", openapi: shopDescription as any, baseUrl, ...connector }],
  };
}

/** The shop's server. It keeps entities by path, and any other POST succeeds. */
export function shopServer() {
  const entities = new Map<string, any>();
  let created = 0;
  function handle(seen: Seen): Answer {
    const { method, url, headers } = seen;
    const json = headers["content-type"]?.includes("json") ? seen.json : undefined;
    const [, entity = "", verb] = /^(\/\w+\/[^/]+)(?:\/(\w+))?$/.exec(url) ?? [];
    if (method === "POST" && url === "/campaigns") {
      const id = `new${++created}`;
      entities.set(`/campaigns/${id}`, { id, ...json });
      return { status: 201, json: { id, ...json } };
    }
    if (method === "POST" && entities.has(entity) && verb)
      entities.get(entity).status = verb === "pause" ? "paused" : "active";
    if (method === "POST" || entity === "") return { json: { done: url } };
    if (!entities.has(entity)) return { status: 404, json: { message: "No such thing" } };
    if (method === "DELETE") return { status: entities.delete(entity) ? 204 : 404 };
    if (method === "PATCH") entities.set(entity, { ...entities.get(entity), ...json });
    if (method === "PUT") entities.set(entity, { id: entities.get(entity).id, ...json });
    return { json: entities.get(entity) };
  }
  return { entities, handle };
}

export async function putStrategy({ url }: { url: string }, key: string, body: string) {
  const response = await fetch(`${url}/api/v1/strategy`, {
    method: "PUT",
    headers: { authorization: `Bearer ${key}` },
    body,
  });
  return { status: response.status, text: await response.text() };
}

/** Sets a tenant's rules, and fails if they are not accepted. */
export async function setRules(worker: { url: string }, key: string, ...rules: string[]): Promise<void> {
  const { status, text } = await putStrategy(
    worker,
    key,
    `## Guardrails\n${rules.map((rule) => `- ${rule}\n`).join("")}`,
  );
  if (status !== 200) throw new Error(text);
}

/** Holds an upstream's reply until the test lets it go. */
export function gate() {
  const [arrived, opened] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  return {
    arrived: arrived.promise,
    open: opened.resolve,
    async pass(): Promise<void> {
      arrived.resolve();
      await opened.promise;
    },
  };
}
