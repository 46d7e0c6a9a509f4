import { afterAll, expect, test } from "vitest";
import { http } from "../edge/auth/support.ts";
import { visitor } from "../edge/console/visitor.ts";
import { newApp } from "../edge/oauth/app.ts";
import { connect, GENERATIONS, type McpClient } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { storedText } from "../support/stored.ts";
import { type Answer, type Seen, startUpstream } from "../support/upstream.ts";
import { ADMIN_TOKEN, SECRET, startWorker } from "../support/worker.ts";
import { faultLines, range } from "./support/checks.ts";
import { notesConnector, RESULTS, serveNotes } from "./support/remote.ts";
import { dice } from "./support/seed.ts";

const luck = dice("secrets");
const core = () =>
  range(20)
    .map(() => luck.pick([..."abcdefghijklmnopqrstuvwxyz"]))
    .join("");

// A mask shows the two ends, so the middle is what is sought. No encoding of URLs, JSON or HTML changes it.
const PLANTED = { key: core(), vault: core(), sent: core(), stored: core(), operator: core() };
const [KEY, VAULT, SENT, STORED, OPERATOR] = Object.values(PLANTED).map((middle) => `s+k/${middle}=&tail`) as [
  string,
  string,
  string,
  string,
  string,
];

/** Every way of answering, each with whatever the request carried. */
const ECHOES: Record<string, (echo: string) => Answer> = {
  json: (echo) => ({ json: { echo, [echo]: 1, inner: JSON.stringify({ echo, password: STORED }) } }),
  text: (echo) => ({ body: `${echo}\npassword=${encodeURIComponent(STORED)}` }),
  refusal: (echo) => ({
    status: 422,
    json: { code: echo, message: echo, errors: [{ field: echo, message: echo }], client_secret: STORED },
  }),
  page: (echo) => ({ status: 500, headers: { "content-type": "text/html" }, body: `<title>${echo}</title><p>${echo}` }),
  header: (echo) => ({ status: 400, headers: { "x-request-id": echo } }),
  link: (echo) => ({ headers: { link: `</next?auth=${encodeURIComponent(echo)}>; rel="next"` }, json: [] }),
  redirect: (echo) => ({ status: 302, headers: { location: `http://127.0.0.1:1/${encodeURIComponent(echo)}` } }),
  long: (echo) => ({ json: range(2000).map(() => ({ echo, apiKey: STORED })) }),
  cut: (echo) => ({ status: 400, body: `${"x".repeat(970)} ${echo}` }),
};

const REMOTE_ECHOES: Record<string, (echo: string) => object> = {
  result: (text) => ({
    result: { content: [{ type: "text", text }], structuredContent: { text, password: STORED }, _meta: { text } },
  }),
  failure: (text) => ({ result: { content: [{ type: "text", text }], isError: true } }),
  resource: (text) => ({
    result: { content: [{ type: "resource", resource: { uri: `note://${encodeURIComponent(text)}`, text } }] },
  }),
  error: (text) => ({ error: { code: -32000, message: text, data: { text } } }),
};

function notes(seen: Seen, echo: string): Answer {
  const { id, params } = seen.json ?? {};
  const reply = REMOTE_ECHOES[params?.arguments?.id ?? params?.arguments?.who];
  if (reply) {
    const messages = [
      { method: "notifications/message", params: { level: "error", data: echo } },
      { method: "notifications/progress", params: { progressToken: id, progress: 1, message: echo } },
      { id, ...reply(echo) },
    ];
    const body = messages.map((message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`).join("");
    return { headers: { "content-type": "text/event-stream" }, body };
  }
  return serveNotes(seen, {
    ...RESULTS,
    "tools/list": {
      tools: (RESULTS["tools/list"] as any).tools.map((tool: object) => ({ ...tool, description: echo })),
    },
    "resources/list": { resources: [{ name: "one", uri: "note://one", description: echo }] },
    "resources/read": { contents: [{ uri: "note://one", text: echo }] },
    "prompts/get": { messages: [{ role: "user", content: { type: "text", text: echo } }] },
  });
}

let campaign = { name: "first", password: STORED };
const upstream = await startUpstream((seen) => {
  const { url, method, headers, json } = seen;
  const echo = `${headers.authorization} ${json?.password ?? json?.params?.arguments?.password ?? ""}`.trim();
  if (url === "/notes") return notes(seen, echo);
  if (url === "/me") return { json: { id: "planted", echo } };
  const echoing = ECHOES[url.split("/").at(-1)!];
  if (echoing) return echoing(echo);
  if (method === "PATCH") campaign = { ...campaign, ...json };
  return { json: campaign };
});
const config = shopConfig(
  upstream.url,
  {
    verify: { route: "GET /me", tenant: "id" },
    operations: {
      "PATCH /campaigns/{id}": { secretArguments: ["body.note"] },
      "PUT /campaigns/{id}": { confirm: { by: "person" } },
    },
  },
  { oauth: true, keyInQuery: true, auditReads: true, secretsInChat: true, surface: "direct" },
);
const { verify: _verify, operations: _operations, ...shop } = config.connectors[0]!;
config.connectors.push(notesConnector(upstream.url), {
  ...shop,
  id: "paid",
  prefix: "paid_",
  credential: { secret: "PAID_KEY" },
});
const worker = await startWorker({ config, vars: { MCP_VERBOSE: "true", PAID_KEY: OPERATOR } });
afterAll(() => Promise.all([worker.close(), upstream.close()]));

/** Everything that came out, by where it came from. */
const output: [where: string, text: string][] = [];
const sought: Record<string, string> = { ...PLANTED, admin: ADMIN_TOKEN, sealing: SECRET };

function leaks(places: [string, string][]): string[] {
  return places.flatMap(([where, text]) =>
    Object.entries(sought).flatMap(([name, secret]) => {
      const at = text.indexOf(secret.slice(-20, -6));
      return at < 0 ? [] : `${name} in ${where}: ${text.slice(Math.max(0, at - 150), at + 40)}`;
    }),
  );
}

async function work(client: McpClient, who: string, isLean: boolean): Promise<void> {
  async function call(tool: string, args: object) {
    const params = { _meta: { progressToken: 1, "io.modelcontextprotocol/logLevel": "debug" } };
    const called = await (isLean
      ? client.call("call", { tool, arguments: args }, params)
      : client.call(tool, args, params));
    output.push([`${who} ${tool} ${(args as any).id}`, called.raw]);
    return called;
  }
  const body = { name: who, password: SENT };
  for (const id of Object.keys(ECHOES)) {
    await call("get_campaign", { id });
    await call("get_campaign", { id, _select: "to_string(@)" });
    await call("paid_get_campaign", { id });
    const write = { id, body, _idempotency_key: `${who} ${id}` };
    await call("update_campaign", write);
    expect((await call("update_campaign", write)).outcome.repeat).toBe(true);
  }
  for (const id of Object.keys(REMOTE_ECHOES)) {
    await call("notes_look", { id });
    await call("notes_change", { id, password: SENT, _idempotency_key: `${who} notes ${id}` });
  }
  for (const wrong of [
    { body: { ...body, status: KEY } },
    { body: { password: [SENT] } },
    { body: `{"password":"${SENT}"` },
    { body: `password=${encodeURIComponent(SENT)}&name=a` },
    { note: SENT },
    { api_token: KEY, [KEY]: 1 },
    { body: JSON.stringify(body), extra: 1 },
  ]) {
    expect((await call("update_campaign", { id: "wrong", ...wrong })).outcome.code).toBe("invalid_arguments");
  }
  campaign = { name: "first", password: STORED };
  expect((await call("create_campaign", { body: { name: who } })).notes).toContain("/console/secrets/");
  await call("replace_campaign", { id: "c", body });
  const { confirm } = (await call("delete_campaign", { id: "json" })).outcome;
  await call("delete_campaign", { id: "json", _confirm: confirm });
  for (const change of [{ name: `${who} again` }, body]) {
    campaign = { name: "first", password: STORED };
    const { action } = (await call("update_campaign", { id: "c", body: change })).outcome;
    await call("toolweir_undo", { action });
    campaign.name += change === body ? " and since" : "";
    const undone = await call("toolweir_undo", { action, apply: true });
    expect(undone.isError).toBe(change === body);
  }
  await call("toolweir_history", { attempts: true, limit: 200 });

  const requests: [string, object?][] = [
    ["tools/list"],
    ["resources/list"],
    ["resources/read", { uri: "note://one" }],
    ["prompts/get", { name: "notes_greet" }],
    ["prompts/get", { name: "notes_greet", arguments: { who: "error" } }],
  ];
  const lean = {
    status: {},
    search: { query: "notes_look" },
    auth: { server: "notes", value: VAULT },
    shapeshift: { server: "notes" },
  };
  for (const [name, args] of isLean ? Object.entries(lean) : [])
    requests.push(["tools/call", { name, arguments: args }]);
  for (const [method, params] of requests)
    output.push([`${who} ${method}`, (await client.request(method, params)).raw]);
}

test("no result holds a planted key or secret", { timeout: 300_000 }, async () => {
  expect((await http(worker, "PUT /api/v1/credentials/notes", KEY, VAULT)).status).toBe(200);
  const issued = (await http(worker, "POST /api/v1/keys", KEY, "agent")).text.trim();
  const { access_token, refresh_token } = await (await newApp(worker.url)).tokensFor(KEY);
  Object.assign(sought, { issued, access_token, refresh_token });
  const ways = {
    header: { key: KEY },
    path: { key: null, path: `/${encodeURIComponent(KEY)}/mcp` },
    issued: { key: issued },
    oauth: { key: access_token },
  };
  for (const [index, [way, options]] of Object.entries(ways).entries()) {
    for (const [turn, generation] of GENERATIONS.entries()) {
      const surface = (index + turn) % 2 === 0 ? "direct" : "lean";
      const client = await connect(worker, { ...options, generation, headers: { "x-mcp-surface": surface } });
      await work(client, `${way} ${generation} ${surface}`, surface === "lean");
    }
  }
  // The search can find what is there.
  const wire = upstream.seen.map(({ headers, text }) => `${headers.authorization} ${text}`).join();
  expect(leaks([["the wire", wire]]).map((leak) => leak.split(" ")[0])).toEqual(["key", "vault", "sent", "operator"]);
  expect(leaks(output.splice(0))).toEqual([]);
});

test("nor does a console page or an export", { timeout: 300_000 }, async () => {
  const browser = visitor(worker);
  await browser.signIn(KEY);
  output.push(["the cookie", decodeURIComponent([...browser.cookies.values()].join())]);
  const paths = new Set(["/", "/console"]);
  for (const path of paths) {
    const { html, status } = await browser.open(path);
    expect([path, status]).toEqual([path, 200]);
    output.push([path, html]);
    for (const [, link] of html.matchAll(/href="(\/console[^"#]*)/g))
      if (paths.size < 150) paths.add(link!.replaceAll("&amp;", "&"));
  }
  for (const section of ["activity", "approvals", "secrets"])
    expect([...paths].join()).toContain(`/console/${section}/`);

  const exports = [
    ...["history?attempts=true", "strategy", "keys"].map((path) => [`/api/v1/${path}`, KEY]),
    ...["", "/account:planted/export", "/account:planted/keys"].map((path) => [
      `/admin/v1/tenants${path}`,
      ADMIN_TOKEN,
    ]),
  ];
  for (const [path, key] of exports) {
    const { status, text } = await http(worker, `GET ${path}`, key!);
    expect([path, status]).toEqual([path, 200]);
    output.push([path!, text]);
  }
  expect(leaks(output.splice(0))).toEqual([]);
});

test("nor does a log line", () => {
  expect(worker.logs.filter((line) => line.includes('"arguments"')).length).toBeGreaterThan(400);
  expect([...leaks(worker.logs.map((line) => ["the log", line])), ...faultLines(worker.logs)]).toEqual([]);
});

test("nor does a file of stored state", async () => {
  const stored = await storedText(worker);
  expect(stored.includes("update_campaign")).toBe(true);
  expect(leaks([["storage", stored]])).toEqual([]);
});
