import { afterAll, expect, onTestFinished, test } from "vitest";
import type { Config } from "../../src/index.ts";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { type Answer, startUpstream } from "../support/upstream.ts";
import { faultLines, range, signsOfFault } from "./support/checks.ts";
import { KEYWORDS } from "./support/descriptions.ts";
import { garbled, mutated, ROUNDS, value } from "./support/generate.ts";
import { notesConnector, RESULTS, serveNotes } from "./support/remote.ts";
import { type Dice, dice } from "./support/seed.ts";
import { startWorkerd } from "./support/workerd.ts";

const upstream = await startUpstream();
afterAll(upstream.close);

async function start(config: Config) {
  const limits = { callsPerMinute: 1e6, newTenantsPerMinute: 1e6, newSessionsPerMinute: 1e6 };
  const worker = await startWorkerd({ ...config, surface: "direct", limits });
  onTestFinished(worker.close);
  return worker;
}

const STATUSES = [200, 200, 200, 201, 202, 206, 300, 400, 401, 404, 422, 429, 500];
const TYPES = [
  "application/json",
  "application/problem+json",
  "text/html",
  "text/plain; charset=utf-16",
  "image/png",
  "text/xml; charset=no",
];
const FIELDS = [
  "id",
  "name",
  "message",
  "error",
  "errors",
  "code",
  "detail",
  "title",
  "field",
  "loc",
  "msg",
  "password",
  "value",
  "key",
  "tags",
];
const BODIES = [
  {
    id: "c",
    name: "a",
    tags: ["x"],
    settings: { a: 1 },
    password: "hunter2hunter2",
    list: [{ name: "secret", value: "v" }],
  },
  { message: "No", code: "NO", errors: [{ field: "name", message: "is taken" }], requestId: "r" },
  { error: { code: "NO", message: "No", param: "name" }, detail: [{ loc: ["body", 1], msg: "low" }] },
];

function reply(luck: Dice): Answer {
  const header = (usual: string) =>
    (luck.oneIn(4) ? garbled(luck, usual) : usual).replace(/[^ -~]/g, "").slice(0, 2000);
  const json = JSON.stringify(luck.oneIn(5) ? value(luck, FIELDS, 3) : mutated(luck, luck.pick(BODIES), FIELDS));
  const page = "<html><title>No &amp; &#x110000; &#55296;</title><h1>No</h1><password>x</password>";
  return {
    status: luck.pick(STATUSES),
    headers: {
      "content-type": header(luck.oneIn(2) ? "application/json" : luck.pick(TYPES)),
      link: header('</campaigns?page=2>; rel="next"'),
      "retry-after": header("9"),
      "x-request-id": header("r"),
    },
    body: luck.oneIn(5) ? garbled(luck, luck.pick([json, page])) : json,
  };
}

test("generated replies of a REST upstream", { timeout: 300_000 * ROUNDS }, async () => {
  const broken: string[] = [];
  const worker = await start(shopConfig(upstream.url, { undoCreates: true }));
  const clients = await Promise.all(GENERATIONS.map((generation) => connect(worker, { generation })));
  for (const index of range(500 * ROUNDS)) {
    const luck = dice(`reply ${index}`);
    const client = luck.pick(clients);
    const answers = [reply(luck), reply(luck)];
    upstream.reset();
    upstream.answer(({ method }) => answers[method === "GET" ? 0 : 1]);
    const tool = luck.pick(["get_campaign", "update_campaign", "replace_campaign", "create_campaign"]);
    const write = { body: { name: "b" }, _idempotency_key: `write ${index}` };
    const called = await client.call(tool, {
      ...(tool !== "create_campaign" && { id: "c" }),
      ...(tool !== "get_campaign" && write),
    });
    const { action } = called.outcome;
    const undone = action ? (await client.call("toolweir_undo", { action, apply: true })).raw : "";
    const signs = signsOfFault(200, called.raw + undone);
    if (!called.isError && answers[tool === "get_campaign" ? 0 : 1]!.status! >= 300) signs.push("a false success");
    if (signs.length > 0) broken.push(`${signs}: ${tool} with ${JSON.stringify(answers).slice(0, 1000)}`);
  }
  expect([...broken, ...faultLines(worker.logs)].slice(0, 10)).toEqual([]);
});

const schema = {
  type: "object",
  properties: { id: { $ref: "#/$defs/id" }, amount: { type: "number" } },
  $defs: { id: { type: "string" } },
};
const mureo = { budget: { daily: "amount", unit: "micros" }, reversal: { operation: "change", params: { id: "a" } } };
const blocks = [
  { type: "text", text: '{"a":1}', annotations: { priority: 1 } },
  { type: "image", data: "AAAA", mimeType: "image/png" },
  { type: "resource", resource: { uri: "note://one", text: "one" } },
  { type: "resource_link", uri: "note://one", name: "one" },
];
const USUAL: Record<string, object> = {
  ...RESULTS,
  "tools/list": {
    tools: [
      {
        name: "look",
        title: "Look",
        description: "Look",
        inputSchema: schema,
        outputSchema: schema,
        annotations: { readOnlyHint: true },
      },
      {
        name: "change",
        inputSchema: schema,
        annotations: { destructiveHint: false },
        _meta: { mureo },
        icons: [{ src: "data:," }],
      },
    ],
  },
  "tools/call": { content: blocks, structuredContent: { id: "a" }, isError: false, _meta: { a: 1 } },
};
const WORDS = [
  ...KEYWORDS,
  "resultType",
  "task",
  "input_required",
  "inputRequests",
  "nextCursor",
  "ttlMs",
  "text",
  "blob",
  "_meta",
];

const REQUESTS: [method: string, params?: object][] = [
  ["tools/list"],
  ...range(4).map((turn): [string, object] => [
    "tools/call",
    { name: turn % 2 ? "notes_look" : "notes_change", arguments: { id: `n${turn}` } },
  ]),
  ["prompts/list"],
  ["prompts/get", { name: "notes_greet" }],
  ["resources/list"],
  ["resources/templates/list"],
  ["resources/read", { uri: "note://one" }],
  ["completion/complete", { ref: { type: "ref/prompt", name: "notes_greet" }, argument: { name: "who", value: "" } }],
];
const LEAN_CALLS = { shapeshift: { server: "notes" }, search: { query: "notes_look" }, status: {} };

test("generated answers of a remote MCP server", { timeout: 300_000 * ROUNDS }, async () => {
  const broken: string[] = [];
  const worker = await start({ connectors: [notesConnector(upstream.url)] });
  let succeeded = 0;
  // A server's lists are kept for each tenant, so each generated server gets a new one.
  for (const index of range(60 * ROUNDS)) {
    const luck = dice(`remote ${index}`);
    let last = "";
    upstream.reset();
    upstream.answer((seen) => {
      const method = seen.json?.method;
      if (!USUAL[method]) return serveNotes(seen);
      const changes = method === "initialize" ? Number(luck.oneIn(5)) : luck.below(4);
      const answer = serveNotes(seen, { [method]: mutated(luck, USUAL[method], WORDS, changes) });
      last = JSON.stringify(answer.json);
      return answer;
    });
    const client = await connect(worker, { generation: luck.pick(GENERATIONS) });
    const lean = Object.entries(LEAN_CALLS).map(
      ([name, args]) => ["tools/call", { name, arguments: args }, "lean"] as const,
    );
    for (const [method, params, surface = "direct"] of [...REQUESTS, ...lean]) {
      const { status, raw, result } = await client.request(method, params, { headers: { "x-mcp-surface": surface } });
      // Only a tool's result can carry a failure. For the other methods, an upstream's is an internal error.
      const signs = signsOfFault(status, method === "tools/call" ? raw : raw.replace("-32603", "0"));
      if (signs.length > 0) broken.push(`${signs}: ${method} gave ${raw.slice(0, 400)} after ${last.slice(0, 700)}`);
      if (result?.content && !result.isError && surface === "direct") succeeded++;
    }
  }
  expect([...broken, ...faultLines(worker.logs)].slice(0, 10)).toEqual([]);
  expect(succeeded).toBeGreaterThan(30);
});
