import { ADMIN_TOKEN, type TestWorker } from "../../support/worker.ts";

const responses = { 200: { description: "OK" } };
const body = { content: { "application/json": { schema: { type: "object" } } } };

/** A description with a read, a read in pages and a write. `parameters` are given to each. */
export function notesApi(url: string, more: object = {}, parameters: object[] = []): any {
  return {
    openapi: "3.0.3",
    info: { title: "Notes", version: "1" },
    servers: [{ url }],
    paths: {
      "/me": { get: { operationId: "me", parameters, responses } },
      "/notes": {
        get: { operationId: "list_notes", parameters, responses },
        post: { operationId: "add_note", parameters, requestBody: body, responses },
      },
    },
    ...more,
  };
}

export const PAGED = { "GET /notes": { paginate: { query: "page", items: "items", more: "more", maxPages: 5 } } };

export const secured = (securitySchemes: object, ...security: object[]) => ({
  components: { securitySchemes },
  security,
});

/** Trello's way: a key for the app and a token for the person, as two schemes and again as parameters. */
export const TWO_KEYS = {
  schemes: {
    api_key: { type: "apiKey", in: "query", name: "key" },
    api_token: { type: "apiKey", in: "query", name: "token" },
  },
  parameters: ["key", "token"].map((name) => ({ name, in: "query", required: true, schema: { type: "string" } })),
};

/** An owner's key for a tenant of this name. */
export async function issueKey(worker: TestWorker, name: string): Promise<string> {
  const response = await fetch(`${worker.url}/admin/v1/tenants/named:${name}/keys`, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ role: "owner" }),
  });
  const issued: any = await response.json();
  return issued.key;
}
