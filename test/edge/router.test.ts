import { expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { newKey } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { ADMIN_TOKEN } from "../support/worker.ts";

const shop = useShop((url) => ({ config: shopConfig(url) }));

const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
const TOKENS = { nobody: undefined, owner: newKey(), operator: ADMIN_TOKEN };
const TYPES = { json: "application/json", text: "text/plain", page: "text/html", none: undefined };

type Case = [request: string, as: keyof typeof TOKENS, status: number, type: keyof typeof TYPES, allow?: string];

test.for<Case>([
  // MCP forgives slashes, and takes any first segment that is not reserved for a key.
  ["POST //mcp//", "owner", 200, "json"],
  ["POST //a.b$1+c//mcp/", "nobody", 200, "json"],
  ["POST /a%2Fb/mcp", "nobody", 200, "json"],
  ["POST /:key/mcp", "nobody", 200, "json"],
  ["POST /%61pi/mcp", "nobody", 200, "json"],
  ["POST /%zz/mcp", "nobody", 400, "json"],
  ["HEAD /mcp", "nobody", 405, "json", "GET, POST, DELETE"],
  ["OPTIONS /key/mcp", "nobody", 204, "none"],
  ["POST /%6dcp", "owner", 404, "text"],
  ["POST /a/b/mcp", "owner", 404, "text"],
  ["POST /mcp/mcp", "nobody", 404, "text"],
  ["POST /health/mcp", "nobody", 404, "text"],
  ["POST /oauth/mcp", "nobody", 404, "text"],
  ["POST /.well-known/mcp", "nobody", 404, "text"],
  ["POST /console/mcp", "nobody", 404, "page"],
  ["POST /api/mcp", "nobody", 401, "text"],
  ["POST /admin/mcp", "nobody", 401, "text"],

  ["HEAD /health", "nobody", 200, "json"],
  ["GET /health/", "nobody", 404, "text"],
  ["POST /health", "nobody", 404, "text"],
  ["HEAD //", "nobody", 200, "page"],
  ["POST /", "nobody", 405, "text", "GET, HEAD"],

  // The two APIs authenticate before they say whether a route exists, and forgive only a trailing slash.
  ["PATCH /api/v1/keys", "nobody", 401, "text"],
  ["HEAD /api/v1/keys", "owner", 405, "text", "GET, POST"],
  ["GET /api/v1/strategy/", "owner", 200, "text"],
  ["GET /api//v1/strategy", "owner", 404, "text"],
  ["DELETE /api/v1/keys/%zz", "owner", 400, "text"],
  ["OPTIONS /api/nothing", "nobody", 204, "none"],
  ["OPTIONS /admin/v1/tenants", "nobody", 401, "text"],
  ["GET /admin/v1/tenants/a.b/suspension", "operator", 405, "text", "PUT, DELETE"],
  ["GET /admin/nothing", "operator", 404, "text"],

  // The console says whether a page exists before it asks for a sign-in.
  ["HEAD //console//secrets/a.b/", "nobody", 303, "none"],
  ["GET /console/secrets/a/b", "nobody", 404, "page"],
  ["GET /console/sign-out", "nobody", 404, "page"],
  ["POST /console/approvals", "nobody", 405, "page", "GET"],
  ["PUT /console/nothing", "nobody", 405, "page", "GET, POST"],

  // OAuth's paths are exact, and those of the authorization server exist only with `oauth: true`.
  ["HEAD /oauth/client.json", "nobody", 200, "json"],
  ["OPTIONS /oauth/client.json", "nobody", 204, "none"],
  ["POST /oauth/client.json", "nobody", 405, "json", "GET, HEAD"],
  ["GET /oauth/client.json/", "nobody", 404, "text"],
  ["HEAD /oauth/callback", "nobody", 405, "page", "GET"],
  ["GET /oauth/token", "nobody", 404, "text"],
])("$0 as $1 gets $2", async ([request, as, status, type, allow]) => {
  const [method, path] = request.split(" ");
  const token = TOKENS[as];
  const response = await fetch(shop.worker.url + path, {
    method,
    redirect: "manual",
    headers: {
      accept: "application/json",
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: method === "POST" ? PING : undefined,
  });
  await response.arrayBuffer();
  const { headers } = response;
  expect([response.status, headers.get("content-type")?.split(";")[0], headers.get("allow") ?? undefined]).toEqual([
    status,
    TYPES[type],
    allow,
  ]);
});
