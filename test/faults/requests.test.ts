import { request as httpRequest } from "node:http";
import { afterAll, expect, test } from "vitest";
import { visitor } from "../console/visitor.ts";
import { accounts, newApp, newOwnerKey, REDIRECT } from "../oauth/app.ts";
import { connect, GENERATIONS, LEGACY, type McpClient, MODERN } from "../support/mcp.ts";
import { putStrategy, setRules, shopConfig } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { ADMIN_TOKEN, startWorker } from "../support/worker.ts";
import { faultLines, range, signsOfFault } from "./support/checks.ts";
import { garbled, mutated, ROUNDS, text, value } from "./support/generate.ts";
import { notesConnector, serveNotes } from "./support/remote.ts";
import { type Dice, dice } from "./support/seed.ts";

const campaign = { name: "a", daily_budget: 10, tags: ["x"], settings: { a: 1 }, password: "hunter2hunter2" };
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
const worker = await startWorker({ config, vars: { MCP_VERBOSE: "true" } });
afterAll(() => Promise.all([worker.close(), upstream.close()]));

interface Sent {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
}

/** Unlike fetch, this sends any method and header. An event stream that stays open is read for a moment. */
function send({ method, path, headers, body = "" }: Sent): Promise<{ status: number; body: string }> {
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
async function survives<T>(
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

const RULES = [
  "max(refund_order.body.amount): 100",
  "daily_total(refund_order.body.amount): 1,000,000",
  "max_daily_budget_per_campaign: $500",
  "max_lifetime_budget_per_campaign: 5_000",
  "max_daily_budget_increase_pct: 20%",
  "max_writes_per_hour: 100000",
  "confirm_operations: ping, boost_*",
  "blocked_operations: delete_archived",
  "read_only: false",
];
const key = newOwnerKey("generated");
await setRules(worker, key, ...RULES);
const capabilities = { elicitation: { form: {} } };
const clients = await Promise.all(GENERATIONS.map((generation) => connect(worker, { key, generation })));
const { action } = (await clients[0]!.call("update_campaign", { id: "c", body: { name: "b" } })).outcome;

const CALLS: [string, object][] = [
  ["get_campaign", { id: "c", _select: "tags[0]" }],
  ["get_campaign", { id: "c", _select: "{n: name, t: sort_by(tags, &@)[?@ == 'x'] | join(',', @)}" }],
  ["create_campaign", { body: campaign, _idempotency_key: "k" }],
  ["create_campaign", { body: JSON.stringify(campaign) }],
  ["update_campaign", { id: "c", body: campaign }],
  ["replace_campaign", { id: "c", body: campaign }],
  ["delete_campaign", { id: "c", _confirm: "cf_0" }],
  ["refund_order", { id: "o", body: { amount: 5, reason: "r" } }],
  ["update_ad", { id: "a", body: { spend: 5, was: 5, total: 1 } }],
  ["create_key", { body: { a: { b: [1] }, secret: "0123456789abcdefghij" } }],
  ["ping", { body: { a: 1 } }],
  ["notes_look", { id: "n", amount: 1 }],
  ["notes_change", { id: "n", password: "p" }],
  ["toolweir_history", { limit: 5, cursor: action, attempts: true }],
  ["toolweir_undo", { action, apply: true }],
  ["toolweir_task", { id: "t", cancel: true }],
];
const LEAN_CALLS: [string, object][] = [
  ["status", {}],
  ["search", { query: "refund an order", compare: true }],
  ["auth", { server: "crm", value: "credential-0123456789" }],
  ["shapeshift", { server: "shop", keep: true, tools: ["ping"] }],
  ["call", { tool: "look", server: "notes", arguments: { id: "n" } }],
];
const WORDS = [
  "id",
  "body",
  "amount",
  "_select",
  "_confirm",
  "_idempotency_key",
  "api_token",
  "shop",
  "notes",
  "_meta",
  "ping",
];

function message(client: McpClient, method: string, params: object) {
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

function post(client: McpClient, body: any, path = "/mcp"): Sent {
  const name = body.params?.name ?? body.params?.uri ?? body.params?.taskId;
  const isModern = client.headers["mcp-protocol-version"] === MODERN;
  const routing = Object.entries({ "mcp-method": body.method, "mcp-name": name }).filter(
    ([, part]) => isModern && typeof part === "string",
  );
  return {
    method: "POST",
    path,
    headers: { ...client.headers, ...Object.fromEntries(routing) },
    body: JSON.stringify(body),
  };
}

test("generated tool arguments", { timeout: 300_000 * ROUNDS }, async () => {
  const lean = await Promise.all(
    GENERATIONS.map((generation) => connect(worker, { key, generation, path: "/mcp?surface=lean" })),
  );
  const make = (luck: Dice) => {
    const [tool, given] = luck.pick(CALLS);
    const args = mutated(luck, given, WORDS);
    if (typeof args._select === "string" && luck.oneIn(2)) args._select = garbled(luck, (given as any)._select ?? "@");
    const isLean = luck.oneIn(3);
    const [name, own] = luck.pick(LEAN_CALLS);
    const leanCall = luck.oneIn(3)
      ? { name: "call", arguments: { tool, arguments: args } }
      : { name, arguments: mutated(luck, own, WORDS) };
    const client = luck.pick(isLean ? lean : clients);
    const body = message(client, "tools/call", isLean ? leanCall : { name: tool, arguments: args });
    return post(client, body, isLean ? "/mcp?surface=lean" : "/mcp");
  };
  expect((await survives("arguments", 1200, make, send))[200]).toBeGreaterThan(1000);
});

const MESSAGES: [string, object][] = [
  ["initialize", { protocolVersion: LEGACY, capabilities, clientInfo: { name: "a", version: "1" } }],
  ["server/discover", {}],
  ["ping", {}],
  ["tools/list", { cursor: "c" }],
  [
    "tools/call",
    { name: "get_me", arguments: {}, _meta: { progressToken: 1, traceparent: "00-0", tracestate: "a=1" } },
  ],
  ["tools/call", { name: "notes_change", arguments: {}, task: { ttl: 1 } }],
  [
    "tools/call",
    {
      name: "delete_campaign",
      arguments: { id: "c" },
      requestState: "s",
      inputResponses: { confirm: { action: "accept", content: {} } },
    },
  ],
  ["prompts/list", {}],
  ["prompts/get", { name: "notes_greet", arguments: { who: "a" } }],
  ["resources/list", { cursor: "c" }],
  ["resources/templates/list", {}],
  ["resources/read", { uri: "note://one" }],
  ["resources/subscribe", { uri: "note://one" }],
  ["resources/unsubscribe", { uri: "note://one" }],
  ["completion/complete", { ref: { type: "ref/prompt", name: "notes_greet" }, argument: { name: "who", value: "" } }],
  ["logging/setLevel", { level: "debug" }],
  ["tasks/get", { taskId: "t" }],
  ["tasks/cancel", { taskId: "t" }],
  ["tasks/update", { taskId: "t", inputResponses: {} }],
  ["subscriptions/listen", { notifications: { toolsListChanged: true, resourceSubscriptions: ["note://one"] } }],
  ["notifications/cancelled", { requestId: 1, reason: "r" }],
];

test("generated JSON-RPC messages", { timeout: 300_000 * ROUNDS }, async () => {
  const words = [...WORDS, ...MESSAGES.map(([method]) => method), "result", "error", "cursor"];
  const make = (luck: Dice): Sent => {
    const client = luck.pick(clients);
    const one = () => mutated(luck, message(client, ...luck.pick(MESSAGES)), words, luck.below(3));
    const sent = post(client, luck.oneIn(10) ? [one(), one()] : luck.oneIn(30) ? [value(luck, words)] : one());
    if (luck.oneIn(5)) delete sent.headers["mcp-session-id"];
    return luck.oneIn(15) ? { ...sent, body: garbled(luck, sent.body!) } : sent;
  };
  expect((await survives("messages", 1000, make, send))[200]).toBeGreaterThan(200);
});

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

test("generated strategies", { timeout: 300_000 * ROUNDS }, async () => {
  const owner = await connect(worker, { key: newOwnerKey("strategies") });
  const make = (luck: Dice) => {
    const rules = range(1 + luck.below(3)).map(
      () => `${luck.pick(["- ", "* ", "1. ", "", "  - ", "> ", "| "])}${luck.pick(RULES)}`,
    );
    const around = () => luck.pick(["", "", "", "```", "<!--", "-->", "# Goals", "---", "===", text(luck)]);
    return garbled(
      luck,
      [around(), "## Guardrails", ...rules, around()].join(luck.pick(["\n", "\r\n", "\r"])),
      luck.below(3),
    );
  };
  const statuses = await survives("strategies", 400, make, async (strategy) => {
    const { status, text: body } = await putStrategy(worker, owner.key, strategy);
    if (status !== 200) return { status, body };
    return { status, body: (await owner.call("refund_order", { id: crypto.randomUUID(), body: { amount: 1 } })).raw };
  });
  expect(Object.keys(statuses)).toEqual(["200", "400"]);
});
