import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { useShop } from "../../support/fixture.ts";
import { connect } from "../../support/mcp.ts";
import { shopConfig } from "../../support/shop.ts";
import { type Answer, startUpstream } from "../../support/upstream.ts";

const [stranger, partner] = [await startUpstream(), await startUpstream()];
afterAll(() => Promise.all([stranger.close(), partner.close()]));

const shop = useShop((url) => ({
  config: shopConfig(
    url,
    {
      auth: { header: "X-Api-Key", value: "{key}" },
      headers: { "X-Fixed": "yes", "X-Workspace": "default" },
      forwardHeaders: ["X-Workspace"],
      allowOrigins: [partner.url],
      timeoutMs: 1500,
      tools: [
        {
          name: "get_note",
          description: "Builds its own path.",
          effect: "read",
          input: { type: "object", properties: { id: { type: "string" } } },
          request: ({ id }) => ({ method: "GET", path: `/notes/${id}` }),
        },
      ],
      failure: async ({ data }: any) => (data?.ok === false ? { message: data.why, code: "NOPE" } : undefined),
      operations: { "POST /campaigns": { force: { "body.managedBy": "MCP" }, hide: ["body.note"] } },
    },
    { limits: { replyBytes: 100_000 } },
  ),
}));
const client = (headers = {}) => connect(shop.worker, { headers });
const TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

describe("the request", () => {
  test("has headers built from nothing", async () => {
    const inbound = {
      cookie: "session=1",
      "x-fixed": "no",
      "x-other": "1",
      "x-workspace": "w7",
      traceparent: TRACE,
      tracestate: "a=1",
    };
    const caller = await client(inbound);
    await caller.call("get_me");
    const { host: _host, "cf-worker": _runtime, ...headers } = shop.upstream.last.headers;
    expect(headers).toEqual({
      accept: "application/json",
      "cache-control": "no-cache",
      pragma: "no-cache",
      "user-agent": "shop/1.2.3",
      "x-api-key": caller.key,
      "x-fixed": "yes",
      "x-workspace": "w7",
      traceparent: TRACE,
      tracestate: "a=1",
    });
  });

  test("carries trace context from _meta, and drops one that is malformed", async () => {
    const caller = await client({ traceparent: "00-nonsense" });
    await caller.call("get_me");
    expect(shop.upstream.last.headers.traceparent).toBeUndefined();
    await caller.call("get_me", {}, { _meta: { traceparent: TRACE } });
    expect(shop.upstream.last.headers.traceparent).toBe(TRACE);
  });

  test.each([
    [{ name: "a", managedBy: "ME", note: "hidden" }],
    [{ name: "a", managed_by: 5, "Managed-By": "x" }],
    ['{"name":"a","MANAGEDBY":7}'],
  ])("has a forced field overwritten and a hidden one dropped: %j", async (body) => {
    const caller = await client();
    await caller.call("create_campaign", { body });
    expect(shop.upstream.last.json).toEqual({ name: "a", managedBy: "MCP" });
    expect(JSON.stringify((await caller.tools()).find(({ name }) => name === "create_campaign"))).not.toMatch(
      /managedBy|note/,
    );
  });

  test.each([
    [{ id: "1", body: { daily_budget: "lots" } }, "body.daily_budget"],
    [{ body: {} }, "id"],
    [{ idd: "1" }, "Did you mean id"],
    [{ id: "..", body: {} }, "id"],
  ])("is not sent when %j is not valid", async (args, named) => {
    const { text, outcome } = await (await client()).call("update_campaign", args);
    expect([outcome.code, text]).toEqual([
      "invalid_arguments",
      expect.stringMatching(new RegExp(`^ValidationError: .*${named}`, "s")),
    ]);
    expect(shop.upstream.seen).toEqual([]);
  });
});

test.each(["..", "a/../../me", "%2e%2e"])(
  "a code tool that builds its own path cannot be led off it by %s",
  async (id) => {
    expect([(await (await client()).call("get_note", { id })).outcome.code, shop.upstream.seen]).toEqual([
      "invalid_arguments",
      [],
    ]);
  },
);

describe("a failure", () => {
  test.each<[Answer, string]>([
    [
      { status: 404, headers: { "x-request-id": "r1" }, json: { code: "NOT_FOUND", message: "Monitor not found" } },
      "ApiError (404 NOT_FOUND): Monitor not found | request_id=r1",
    ],
    [
      { status: 429, headers: { "retry-after": "7" }, json: { message: "Slow down", requestId: "r2" } },
      "ApiError (429): Slow down | request_id=r2 | retry_after=7s",
    ],
    [
      { status: 422, json: { message: "Invalid", errors: [{ field: "name", message: "is taken" }, "try later"] } },
      "ApiError (422): Invalid | Fields: name: is taken; try later",
    ],
    [
      { status: 422, json: { errors: { name: ["is blank", "is short"] } } },
      "ApiError (422): HTTP 422 | Fields: name: is blank, is short",
    ],
    [
      { status: 422, json: { detail: [{ loc: ["body", "age"], msg: "too low" }] } },
      "ApiError (422): HTTP 422 | Fields: body.age: too low",
    ],
    [
      { status: 402, json: { error: { code: "card_declined", message: "No funds", param: "card" } } },
      "ApiError (402 card_declined): No funds | Fields: card",
    ],
    [{ status: 400, json: { title: "Bad", detail: "Very bad" } }, "ApiError (400): Bad | Detail: Very bad"],
    [{ status: 400, json: { odd: "shape" } }, 'ApiError (400): {"odd":"shape"}'],
    [{ status: 403, body: "go\naway" }, "ApiError (403): go away"],
    [
      { status: 400, json: { code: 21211, message: "Bad To", retry_after: 3 } },
      "ApiError (400 21211): Bad To | retry_after=3s",
    ],
    [
      { status: 403, json: { error: { code: 403, status: "PERMISSION_DENIED", message: "No" } } },
      "ApiError (403 PERMISSION_DENIED): No",
    ],
    [
      { status: 422, json: { errors: [{ code: "E42", title: "Bad", detail: "nope", source: { pointer: "/a" } }] } },
      "ApiError (422 E42): Bad | Fields: /a: nope",
    ],
    [
      { status: 403, headers: { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "90" } },
      "ApiError (403): HTTP 403 | retry_after=90s",
    ],
    [{ status: 401 }, "ApiError (401): HTTP 401"],
    [{ status: 400, json: { message: "می\u200cخواهم\u202e\n!" } }, "ApiError (400): می\u200cخواهم !"],
    [{ json: { ok: false, why: "inside a 200" } }, "ApiError (200 NOPE): inside a 200"],
  ])("%j reads as one line", async (answer, text) => {
    shop.upstream.answer(() => answer);
    expect(await (await client()).call("ping")).toMatchObject({ text, isError: true, outcome: { status: "failed" } });
    expect(shop.upstream.seen).toHaveLength(1);
  });

  test.each([
    [500, "unknown"],
    [501, "failed"],
    [502, "unknown"],
    [503, "failed"],
    [504, "unknown"],
    [303, "unknown"],
    [307, "failed"],
  ])("%i on a write is %s, and the write is sent once", async (status, expected) => {
    shop.upstream.answer(() => ({ status, headers: { location: "/me", "retry-after": "0" } }));
    const { outcome, isError } = await (await client()).call("ping");
    expect([outcome.status, isError, shop.upstream.seen.length]).toEqual([expected, true, 1]);
  });

  test("that passes is retried for a read", async () => {
    shop.upstream.answer((_seen, response) => {
      if (shop.upstream.seen.length === 1) return void response.destroy();
      return shop.upstream.seen.length === 2 ? { status: 503 } : { json: "third time" };
    });
    expect((await (await client()).call("get_me")).data).toBe("third time");
  });

  test("that lasts is given up on", async () => {
    shop.upstream.answer(() => ({ status: 503 }));
    expect([(await (await client()).call("get_me")).outcome.status, shop.upstream.seen.length]).toEqual(["failed", 3]);
  });

  test("with no reply is a TransportError: failed for a read and unknown for a write", async () => {
    shop.upstream.answer(() => undefined);
    const caller = await client();
    const [read, write] = await Promise.all([caller.call("get_me"), caller.call("ping")]);
    expect([read.outcome.status, write.outcome.status]).toEqual(["failed", "unknown"]);
    expect(write).toMatchObject({
      text: expect.stringMatching(/^TransportError: Timeout/),
      notes: expect.stringContaining("may have happened"),
    });
  });
});

test("a 202 is pending, and no error", async () => {
  shop.upstream.answer(() => ({ status: 202, json: { job: 1 } }));
  expect(await (await client()).call("ping")).toMatchObject({
    isError: false,
    outcome: { status: "pending", action: expect.any(String) },
  });
});

test("a reply over the limit once decompressed is dropped, and the result says so", async () => {
  shop.upstream.answer(() => ({ headers: { "content-encoding": "gzip" }, body: gzipSync("0".repeat(5_000_000)) }));
  const caller = await client();
  expect(await caller.call("get_me")).toMatchObject({
    isError: false,
    notes: expect.stringContaining("over the limit"),
  });
  // This API hides errors in its bodies, so a write whose body was not read cannot be called a success.
  expect((await caller.call("ping")).outcome.status).toBe("unknown");
});

describe("a read's redirect", () => {
  const redirectTo = (location: string) =>
    shop.upstream.answer(({ url }) => (url === "/me" ? { status: 302, headers: { location } } : { json: url }));

  test("is followed on the same origin, with the key", async () => {
    redirectTo("/moved");
    const caller = await client();
    expect([(await caller.call("get_me")).data, shop.upstream.last.headers["x-api-key"]]).toEqual([
      "/moved",
      caller.key,
    ]);
  });

  test("is not followed to another origin", async () => {
    redirectTo(`${stranger.url}/steal?signature=abc`);
    const { isError, text } = await (await client()).call("get_me");
    expect([isError, text, stranger.seen]).toEqual([true, expect.stringContaining("allowOrigins"), []]);
    expect(text).not.toContain("signature");
  });

  test("is followed to an allowed origin, with none of our headers", async () => {
    redirectTo(`${partner.url}/file`);
    expect((await (await client()).call("get_me")).isError).toBe(false);
    expect(Object.keys(partner.last.headers).filter((name) => name.startsWith("x-"))).toEqual([]);
  });

  test("to a sign-in page is no success", async () => {
    shop.upstream.answer(({ url }) =>
      url === "/me"
        ? { status: 302, headers: { location: "/login" } }
        : { headers: { "content-type": "text/html" }, body: "<html>" },
    );
    expect((await (await client()).call("get_me")).outcome.status).toBe("failed");
  });

  test("ends when it goes round in a circle", async () => {
    redirectTo("/me");
    expect([(await (await client()).call("get_me")).isError, shop.upstream.seen.length]).toEqual([true, 6]);
  });
});

test("each call logs one line, with no argument value", async () => {
  const { headers } = await (await client({ traceparent: TRACE })).request("tools/call", {
    name: "update_campaign",
    arguments: { id: "private-id", body: { name: "private-name" } },
  });
  const lines = () =>
    shop.worker.logs.filter((line) => line.includes(headers.get("x-request-id")!)).map((line) => JSON.parse(line));
  await expect.poll(lines).toEqual([
    {
      event: "call",
      key: expect.stringMatching(/^[\da-f]{12}$/),
      tenant: expect.stringMatching(/^[\da-f]{12}$/),
      connector: "shop",
      tool: "update_campaign",
      via: "direct",
      outcome: "failed",
      upstream_status: 404,
      upstream_ms: expect.any(Number),
      total_ms: expect.any(Number),
      request_id: headers.get("x-request-id"),
      trace_id: "0af7651916cd43dd8448eb211c80319c",
    },
  ]);
});
