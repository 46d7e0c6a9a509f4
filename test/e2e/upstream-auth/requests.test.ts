import { createHmac } from "node:crypto";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../../src/lib/time.ts";
import { type RemoteServer, startRemote, text } from "../../connectors/remote/server.ts";
import { connect, type McpClient } from "../../support/mcp.ts";
import { type Seen, startUpstream, type Upstream } from "../../support/upstream.ts";
import { ADMIN_TOKEN, startWorker, type TestWorker } from "../../support/worker.ts";
import { issueKey, notesApi, PAGED, secured, TWO_KEYS } from "./notes.ts";

const [APP_KEY, PAID_KEY, SIGNING] = ["app-key-0123456789", "paid-key-0123456789", "key-id:signing-secret-0123"];
const VARS = { APP_KEY, TOOLWEIR_ADMIN_TOKEN: undefined };

let api: Upstream;
let bound: Upstream;
let other: Upstream;
let remote: RemoteServer;
let worker: TestWorker;
let agent: McpClient;

async function sign(request: Request, key: string): Promise<Request> {
  const body = await request.clone().text();
  if (body.includes("throw")) throw new TypeError(`No use for ${key}`);
  if (body.includes("move")) return new Request(/http:[^"]+/.exec(body)![0], request);
  if (body.includes("forget")) return undefined as never;
  if (body.includes("spend")) return request.text().then(() => request);
  if (body.includes("hang")) return new Promise(() => {});
  const { pathname, search } = new URL(request.url);
  const covered = [
    request.method,
    pathname + search,
    request.headers.get("idempotency-key"),
    request.headers.get("traceparent"),
    body,
  ];
  const bytes = (value: string) => new TextEncoder().encode(value);
  const secret = await crypto.subtle.importKey("raw", bytes(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const mac = new Uint8Array(await crypto.subtle.sign("HMAC", secret, bytes(covered.join("\n"))));
  request.headers.set("x-signature", `v=1, mac=${btoa(String.fromCharCode(...mac))}`);
  return request;
}

function macOf({ method, url, headers, text }: Seen): string {
  const covered = [method, url, headers["idempotency-key"], headers.traceparent, text];
  return createHmac("sha256", SIGNING).update(covered.join("\n")).digest("base64");
}

function expectSigned(requests: Seen[]): void {
  for (const seen of requests) {
    expect(seen.headers["x-signature"]).toBe(`v=1, mac=${macOf(seen)}`);
    expect(JSON.stringify([seen.url, seen.headers])).not.toContain("signing-secret");
  }
}

beforeAll(async () => {
  [api, bound, other] = await Promise.all([startUpstream(), startUpstream(), startUpstream()]);
  const run = (_params: unknown, { seen }: any) => text(`Saw ${macOf(seen)} at ${seen.url}`);
  remote = await startRemote("modern", { tools: { act: { run, annotations: { destructiveHint: false } } } });
  const openapi = notesApi(api.url);
  const credential = { secret: "PAID_KEY" };
  const twoKeys = notesApi(api.url, secured(TWO_KEYS.schemes, { api_key: [], api_token: [] }), TWO_KEYS.parameters);
  const both = [{ query: "key", value: { secret: "APP_KEY" } }, { query: "token" }];
  const far = { mcp: remote.url, trustHints: true };
  worker = await startWorker({
    vars: { ...VARS, SIGNING },
    storedSecrets: ["PAID_KEY", "TOOLWEIR_ADMIN_TOKEN"],
    services: { INSIDE: bound.url, INSIDE_MCP: remote.url },
    config: {
      surface: "direct",
      connectors: [
        {
          id: "signed",
          openapi,
          sign,
          verify: { route: "GET /me" },
          idempotencyHeader: "Idempotency-Key",
          operations: PAGED,
          timeoutMs: 1500,
          allowOrigins: [bound.url],
        },
        { id: "boards", prefix: "boards_", openapi: twoKeys, credential, auth: both },
        {
          id: "inside",
          prefix: "inside_",
          openapi,
          credential,
          binding: "INSIDE",
          baseUrl: `${api.url}/v1`,
          allowOrigins: [other.url],
        },
        { id: "far", prefix: "far_", ...far, credential: { secret: "SIGNING" }, sign },
        {
          id: "near",
          prefix: "near_",
          ...far,
          mcp: `${api.url}/mcp`,
          credential,
          auth: both,
          binding: "INSIDE_MCP",
        },
      ],
    },
  });
  expect(await (await fetch(`${worker.url}/mcp`)).text()).toMatch(/lacks PAID_KEY.*Secrets Store gave no value/);
  await worker.storeSecret("PAID_KEY", PAID_KEY);
  await worker.storeSecret("TOOLWEIR_ADMIN_TOKEN", ADMIN_TOKEN);
  await worker.advance(6 * SECOND);
  const traceparent = `00-${"1".repeat(32)}-${"2".repeat(16)}-01`;
  agent = await connect(worker, { key: SIGNING, headers: { traceparent } });
});
beforeEach(() => {
  api.reset();
  bound.reset();
});
afterAll(async () => {
  await worker?.close();
  await Promise.all([api.close(), bound.close(), other.close(), remote.close()]);
});

describe("sign", () => {
  test("covers verify and a write as they are sent, and what it adds is masked", async () => {
    api.answer((seen) => ({ json: { note: `Saw ${macOf(seen)} from signing-secret-0123` } }));
    const { outcome, raw } = await agent.call("add_note", { body: { text: "é" } });
    expect([outcome.status, api.seen.map(({ url }) => url)]).toEqual(["ok", ["/me", "/notes"]]);
    expect(api.last.headers).toMatchObject({ "idempotency-key": expect.any(String), traceparent: expect.any(String) });
    expectSigned(api.seen);
    const said = raw + (await agent.call("toolweir_history")).raw;
    for (const secret of [macOf(api.last), "signing-secret-0123"]) expect(said).not.toContain(secret);
  });

  test("covers each retry, redirect and page, and nothing that goes to another origin", async () => {
    const answers = [
      { status: 503 },
      { status: 307, headers: { location: "/moved" } },
      { json: { items: [1], more: true } },
      { status: 307, headers: { location: `${bound.url}/elsewhere` } },
    ];
    api.answer(() => answers.shift());
    bound.answer(() => ({ json: { items: [2], more: false } }));
    expect((await agent.call("list_notes")).data.items).toEqual([1, 2]);
    expect(api.seen.map(({ url }) => url)).toEqual(["/notes", "/notes", "/moved", "/notes?page=1"]);
    expectSigned(api.seen);
    expect(bound.last.headers["x-signature"]).toBeUndefined();
  });

  test.each(["throw", "move", "forget", "spend", "hang"])(
    "that is made to %s is a refusal, with nothing sent",
    async (text) => {
      const { outcome, text: said, raw } = await agent.call("add_note", { body: { text, to: bound.url } });
      expect([outcome.status, said, [...api.seen, ...bound.seen]]).toEqual([
        "refused",
        expect.stringContaining("sign hook"),
        [],
      ]);
      expect(raw + worker.logs.join()).not.toContain("signing-secret");
      expect((await agent.call("toolweir_history")).text).not.toContain('"unknown"');
    },
  );

  test("does the same for a remote server", async () => {
    const { outcome, raw } = await agent.callConfirmed("far_act");
    expect([outcome.status, raw.includes(macOf(remote.seen.at(-1)!))]).toEqual(["ok", false]);
    expectSigned(remote.seen);
    const sent = remote.seen.length;
    for (const how of ["throw", "move"])
      expect((await agent.callConfirmed("far_act", { how, to: bound.url })).outcome.status).toBe("refused");
    expect(remote.seen).toHaveLength(sent);
  });
});

describe("several credentials", () => {
  test("are all sent and all masked, and none is an argument", async () => {
    api.answer(({ url }) => ({ status: 400, json: { message: `Bad ${url.replace(/\w+=/g, " ")}` } }));
    const { raw } = await agent.call("boards_me", { key: "mine", token: "mine" });
    expect(api.last.url).toBe(`/me?key=${APP_KEY}&token=${PAID_KEY}`);
    for (const secret of [APP_KEY, PAID_KEY]) expect(raw).not.toContain(secret);
    const { inputSchema } = (await agent.tools()).find(({ name }) => name === "boards_me");
    expect(JSON.stringify(inputSchema)).not.toMatch(/"(key|token)"/);
  });
});

describe("binding", () => {
  test("carries a REST call, but not a redirect to another origin", async () => {
    bound.answer(() => ({ status: 307, headers: { location: `${other.url}/public` } }));
    expect((await agent.call("inside_me")).isError).toBe(false);
    expect(bound.seen.map(({ url, headers }) => [url, headers.authorization])).toEqual([
      ["/v1/me", `Bearer ${PAID_KEY}`],
    ]);
    expect([api.seen, other.last.url, other.last.headers.authorization]).toEqual([[], "/public", undefined]);
  });

  test("carries a remote server's requests", async () => {
    const { outcome, raw } = await agent.callConfirmed("near_act");
    expect([outcome.status, remote.seen.at(-1)!.url]).toEqual(["ok", `/mcp?key=${APP_KEY}&token=${PAID_KEY}`]);
    expect(raw).not.toContain(APP_KEY);
  });
});

describe("a Secrets Store", () => {
  test("can hold the admin token", async () => {
    expect(await issueKey(worker, "acme")).toMatch(/^tw_/);
  });

  test("is not asked by each read, and a new value applies within a minute, in a session too", async () => {
    const older = await connect(worker, { key: SIGNING, generation: "legacy" });
    await worker.advance(2 * MINUTE);
    await older.call("inside_me");
    await worker.storeSecret("PAID_KEY", "rotated-0123456789");
    await older.call("inside_me");
    await worker.advance(MINUTE);
    await older.call("inside_me");
    expect(bound.seen.map(({ headers }) => headers.authorization?.slice(7))).toEqual([
      PAID_KEY,
      PAID_KEY,
      "rotated-0123456789",
    ]);
  });
});

test.each([
  ["lacks the binding INSIDE", { services: {} }],
  ["lacks APP_KEY", { vars: { ...VARS, APP_KEY: undefined } }],
  [
    "TOOLWEIR_SECRET cannot be a Secrets Store binding",
    { vars: { TOOLWEIR_SECRET: undefined }, storedSecrets: ["TOOLWEIR_SECRET"] },
  ],
])("a deployment answers 503 with %s", async (message, changes) => {
  await worker.restart(changes);
  const response = await fetch(`${worker.url}/mcp`);
  expect([response.status, await response.text()]).toEqual([503, expect.stringContaining(message)]);
});
