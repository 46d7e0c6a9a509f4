import type { Config, ConnectorConfig } from "../../src/index.ts";

const text = { type: "string" };
const integer = { type: "integer" };
const object = (properties: object, more: object = {}) => ({ type: "object", properties, ...more });
const list = (items: object) => ({ type: "array", items });
const id = [{ name: "id", in: "path", required: true, schema: { type: ["string", "integer"] } }];
const responses = { 200: { description: "Done" } };
const deep = { style: "deepObject", explode: true };

function write(operationId: string, type: string, schema: object, encoding?: object, parameters: object[] = []) {
  return { operationId, parameters, requestBody: { content: { [type]: { schema, encoding } } }, responses };
}

const charge = object({
  amount: integer,
  note: text,
  tags: list(text),
  budget: object({ daily: integer }),
  transfer_data: object({ destination: text }),
  owner: object({ id: text, name: text }),
  managed_by: text,
  extra: { type: "object" },
  items: list(object({ role: text, daily: integer, internal: text, source: text })),
});
const encoding = { budget: deep, transfer_data: deep, owner: deep, extra: { style: "form", explode: true } };

const team = object({
  role: text,
  size: { type: "integer", maximum: 10 },
  text,
  members: list(object({ name: text, role: text, pin: text })),
  labels: object({ env: text }, { additionalProperties: text }),
});

/** An API with forms, lists and patches, where one field can be written in many ways. */
const description = {
  openapi: "3.1.0",
  info: { title: "Billing", version: "1" },
  servers: [{ url: "https://billing.invalid" }],
  paths: {
    "/charges": { post: write("charge", "application/x-www-form-urlencoded", charge, encoding) },
    "/uploads": { post: write("upload", "multipart/form-data", charge, encoding) },
    "/invoices": { post: write("invoice", "application/x-www-form-urlencoded", charge, encoding) },
    "/scans": { post: write("scan", "multipart/form-data", charge, encoding) },
    "/quotes": { post: write("quote", "application/x-www-form-urlencoded", charge, { ...encoding, items: deep }) },
    "/loose": { post: write("loose", "application/x-www-form-urlencoded", { type: "object" }) },
    "/open": { post: write("open", "application/x-www-form-urlencoded", object({ note: text })) },
    "/teams": { post: write("createTeam", "application/json", team) },
    "/anything": { post: write("anything", "application/json", {}) },
    "/orders/{id}/refunds": {
      parameters: id,
      post: write("refund", "application/json", object({ amount: integer, reason: text }), undefined, [
        { name: "tags", in: "query", schema: list(text) },
        { name: "rate", in: "query", schema: { type: "number" } },
      ]),
    },
    "/goals/{id}": {
      parameters: id,
      get: { operationId: "getGoal", responses },
      put: write("putGoal", "application/json", object({ name: text, conversion_goal: text, version: integer })),
      patch: write("patchGoal", "application/json-patch+json", list({ type: "object" })),
    },
  },
};

export function billingConfig(baseUrl: string, connector: Partial<ConnectorConfig> = {}): Config {
  return { connectors: [{ id: "billing", openapi: description as any, baseUrl, ...connector }] };
}
