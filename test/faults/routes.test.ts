import { expect, test } from "vitest";
import { visitor } from "../edge/console/visitor.ts";
import { newApp, newOwnerKey, REDIRECT } from "../edge/oauth/app.ts";
import { connect } from "../support/mcp.ts";
import { ADMIN_TOKEN } from "../support/worker.ts";
import { range } from "./support/checks.ts";
import { garbled, mutated, ROUNDS, text } from "./support/generate.ts";
import type { Dice } from "./support/seed.ts";
import { message, type Sent, send, survives, worker } from "./support/survival.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "PROPFIND"];
const HEADERS = [
  ...[
    "authorization",
    "accept",
    "content-type",
    "origin",
    "cookie",
    "x-api-key",
    "x-workspace",
    "traceparent",
    "tracestate",
    "baggage",
  ],
  ...[
    "mcp-session-id",
    "mcp-protocol-version",
    "mcp-method",
    "mcp-name",
    "mcp-param-id",
    "last-event-id",
    "sec-fetch-site",
  ],
  ...[
    "x-mcp-surface",
    "x-mcp-readonly",
    "x-mcp-tools",
    "x-mcp-toolsets",
    "x-mcp-exclude-tools",
    "access-control-request-headers",
  ],
];
const PARAMETERS = [
  "limit",
  "cursor",
  "attempts",
  "tool",
  "status",
  "before",
  "since",
  "next",
  "key",
  "done",
  "surface",
  "tools",
  "readonly",
  "connector",
  "server",
  "state",
  "code",
  "error",
];

test("generated HTTP requests, on every route", { timeout: 300_000 * ROUNDS }, async () => {
  const ownerKey = newOwnerKey("routes");
  const client = await connect(worker, { key: ownerKey, generation: "legacy" });
  const write = (await client.call("update_campaign", { id: "c", body: { name: "b" } })).outcome.action;
  const browser = visitor(worker);
  await browser.signIn(ownerKey);
  const { hidden } = await browser.open("/console/strategy");
  const cookie = [...browser.cookies].map((pair) => pair.join("=")).join("; ");
  const app = await newApp(worker.url);
  const authorize = Object.fromEntries(new URL(app.authorizeUrl()).searchParams);
  const tokens = await app.tokensFor(ownerKey);

  const owner = { authorization: `Bearer ${ownerKey}` };
  const admin = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const page = { cookie, origin: worker.url, "content-type": "application/x-www-form-urlencoded" };
  const json = { "content-type": "application/json" };
  const call = message(client, "tools/call", { name: "get_me", arguments: {} });
  const { "mcp-session-id": _session, ...sessionless } = client.headers;
  const each = (routes: string, headers: object, fields: object = {}) =>
    routes.split(", ").map((route): [string, object, object] => [route, headers, fields]);
  const routes = [
    ...each("GET /, GET /health, GET /console/sign-in, GET /oauth/callback, GET /oauth/client.json", {}),
    ...each("GET /.well-known/oauth-protected-resource/mcp, GET /.well-known/oauth-authorization-server", {}),
    ...each(`POST /mcp, POST /${ownerKey}/mcp`, sessionless, call),
    ...each("POST /mcp, GET /mcp", client.headers, call),
    ...each("POST /mcp", { ...sessionless, authorization: `Bearer ${tokens.access_token}` }, call),
    ...each(
      "GET /api/v1/strategy, PUT /api/v1/strategy, GET /api/v1/history, GET /api/v1/keys, POST /api/v1/keys",
      owner,
    ),
    ...each("DELETE /api/v1/keys/k, PUT /api/v1/credentials/crm, DELETE /api/v1/credentials/crm", owner),
    ...each(
      "GET /admin/v1/tenants, DELETE /admin/v1/tenants/t, GET /admin/v1/tenants/t/export, POST /admin/v1/tenants/t/reseal",
      admin,
    ),
    ...each(
      "PUT /admin/v1/tenants/t/suspension, GET /admin/v1/tenants/t/keys, DELETE /admin/v1/tenants/t/keys/k",
      admin,
    ),
    ...each("POST /admin/v1/tenants/t/keys", { ...admin, ...json }, { role: "agent", label: "l" }),
    ...each("GET /console, GET /console/activity.jsonl", page, { tool: "ping", status: "ok", before: write }),
    ...each(
      `GET /console/activity/${write}, GET /console/approvals, GET /console/approvals/a, GET /console/secrets/s`,
      page,
    ),
    ...each("GET /console/secrets, GET /console/strategy, GET /console/connections, GET /oauth/connect/crm", page),
    ...each(`POST /console/activity/${write}, POST /console/approvals/a, POST /console/secrets/s`, page, {
      ...hidden,
      do: "approve",
    }),
    ...each("POST /console/strategy", page, { ...hidden, strategy: "## Guardrails\n- read_only: false" }),
    ...["store", "remove", "issue", "revoke", "revoke_grant"].flatMap((job) =>
      each("POST /console/connections", page, {
        ...hidden,
        do: job,
        connector: "crm",
        credential: "c",
        label: "l",
        key: "k",
        grant: "g",
      }),
    ),
    ...each("POST /console/sign-in", page, { ...hidden, key: ownerKey, next: "/console" }),
    ...each("GET /oauth/authorize, POST /oauth/authorize", page, { ...authorize, scope: "read" }),
    ...each("POST /oauth/register", json, {
      client_name: "n",
      redirect_uris: [REDIRECT],
      grant_types: ["authorization_code"],
    }),
    ...each("POST /oauth/token", page, {
      ...authorize,
      grant_type: "authorization_code",
      code: "a:b:c",
      code_verifier: "v",
    }),
    ...each("POST /oauth/token", page, {
      client_id: authorize.client_id,
      grant_type: "refresh_token",
      refresh_token: tokens.refresh_token,
    }),
    ...each("POST /oauth/token", page, { client_id: authorize.client_id, token: "a:b:c" }),
  ];

  const make = (luck: Dice): Sent => {
    const [route, usual, given] = luck.pick(routes);
    const [method, path] = route.split(" ") as [string, string];
    const headers: Record<string, string> = { ...usual };
    for (const name of range(luck.below(3)).map(() => luck.pick(HEADERS))) {
      headers[name] = headers[name] && luck.oneIn(2) ? garbled(luck, headers[name]) : text(luck);
    }
    const fields = luck.oneIn(3) ? given : mutated(luck, given, PARAMETERS);
    const form = String(
      new URLSearchParams(
        Object.entries(fields).map(([name, part]) => [name, typeof part === "string" ? part : JSON.stringify(part)]),
      ),
    );
    const query = [method === "GET" ? form : "", luck.oneIn(3) ? `${luck.pick(PARAMETERS)}=${text(luck)}` : ""]
      .filter(Boolean)
      .join("&");
    const segments = path
      .slice(1)
      .split("/")
      .map((segment) => (luck.oneIn(segment.length === 1 ? 2 : 15) ? text(luck) : segment));
    const type = (usual as Sent["headers"])["content-type"];
    return {
      method: luck.oneIn(8) ? luck.pick(METHODS) : method,
      path: `/${segments.join("/")}${query && `?${query}`}`,
      headers,
      body:
        method === "GET"
          ? undefined
          : type === undefined
            ? text(luck)
            : type.includes("json")
              ? JSON.stringify(fields)
              : form,
    };
  };
  expect((await survives("routes", 1500, make, send))[200]).toBeGreaterThan(300);
});

test("the operator's jobs on a tenant that is being erased", async () => {
  const admin = (route: string) => {
    const [method, path] = route.split(" ") as [string, string];
    return send({ method, path: `/admin/v1/tenants/gone${path}`, headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  };
  const make = (luck: Dice) => luck.pick(["GET /export", "POST /reseal", "PUT /suspension", "GET /keys", "DELETE "]);
  await survives("erasures", 60, make, async (route) => {
    expect((await admin("POST /keys")).status).toBe(201);
    const replies = await Promise.all([admin("DELETE "), admin(route), admin(route)]);
    return replies.reduce((worst, reply) => (reply.status > worst.status ? reply : worst));
  });
});
