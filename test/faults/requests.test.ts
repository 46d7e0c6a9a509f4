import { expect, test } from "vitest";
import { newOwnerKey } from "../edge/oauth/app.ts";
import { connect, GENERATIONS, LEGACY, type McpClient, MODERN } from "../support/mcp.ts";
import { putStrategy, setRules } from "../support/shop.ts";
import { range } from "./support/checks.ts";
import { garbled, mutated, ROUNDS, text, value } from "./support/generate.ts";
import type { Dice } from "./support/seed.ts";
import { campaign, capabilities, message, type Sent, send, survives, worker } from "./support/survival.ts";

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
