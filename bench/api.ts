export const READ_TOOL = "get-record0";
export const REMOTE_TOOL = "get_remote_record";
export const WRITE_TOOL = "create-refund";
export const LIST_TOOL = "list-records";
/** In every record that is read. A result that has been redacted does not hold it. */
export const PLANTED_SECRET = "planted-4f9c2b7e1d";
/** The reason that makes a refund's reply hold the secret too. */
export const WITH_SECRET = "Reissued";

const text = { type: "string" };
const id = { name: "id", in: "path", required: true, schema: text };
const responses = { 200: { description: "Done" } };
const query = (name: string, schema: object) => ({ name, in: "query", description: `The ${name} to use`, schema });

/** An API of `tools` operations: a write, a list, one to block, and reads for the rest. */
export function description(tools: number) {
  const refund = {
    type: "object",
    required: ["amount", "reference"],
    properties: { amount: { type: "number", minimum: 0 }, reference: text, reason: text },
  };
  const requestBody = { required: true, content: { "application/json": { schema: refund } } };
  const reads = readTools(tools).map(({ name, path }) => {
    const parameters = [id, query("view", { enum: ["short", "full"] }), query("limit", { type: "integer" })];
    return [`${path}/{id}`, { get: { operationId: name, summary: "Gets one record", parameters, responses } }];
  });
  return {
    openapi: "3.1.0",
    info: { title: "Records", version: "1" },
    paths: {
      "/refunds": { post: { operationId: WRITE_TOOL, requestBody, responses } },
      "/lists/{id}": { get: { operationId: LIST_TOOL, parameters: [id, query("kb", { type: "integer" })], responses } },
      "/account": { delete: { operationId: "delete-account", responses } },
      ...Object.fromEntries(reads),
    },
  };
}

export function readTools(tools: number): { name: string; path: string }[] {
  return Array.from({ length: tools - 3 }, (_, n) => ({ name: `get-record${n}`, path: `/records${n}` }));
}

/** About 2 kB of JSON. */
export function record(id: string, hasSecret: boolean) {
  return {
    id,
    name: "Spring campaign for returning customers",
    status: "active",
    created_at: "2026-03-01T09:30:00Z",
    owner: hasSecret ? { id: 4211, email: "owner@example.com", api_key: PLANTED_SECRET } : { id: 4211 },
    tags: ["spring", "retention", "email"],
    lines: Array.from({ length: 12 }, (_, n) => ({
      sku: `SKU-${1000 + n}`,
      title: `Line ${n} of the order, as the customer saw it`,
      quantity: n + 1,
      price: 19.5 + n,
      taxable: n % 2 === 0,
      link: `/products/${1000 + n}`,
    })),
    last: true,
  };
}
