import { describe, expect, test } from "vitest";
import { RESULTS, serveNotes } from "../faults/support/remote.ts";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { setRules } from "../support/shop.ts";
import type { Answer } from "../support/upstream.ts";
import { bankConnector } from "./bank.ts";

const ROUTES = [
  "pay POST /payouts",
  "get_payout GET /payouts/{id}",
  "edit_run PATCH /runs/{id}",
  "set_state POST /flows/{id}/set_state",
  "find POST /payouts/search",
  "reject_claim POST /claims/reject",
  "probe POST /probes",
  "hooked POST /hooked",
  "broken POST /broken",
];

const shop = useShop((url) => ({
  config: {
    connectors: [
      bankConnector(url, ROUTES, {
        failWhen: "verdict == 'NO'",
        failure: ({ tool, data }: any) => (tool === "hooked" ? data.problem : undefined),
        operations: {
          "POST /flows/{id}/set_state": { failWhen: "status == 'ABORT'" },
          "POST /probes": { failWhen: false },
          "POST /broken": { failWhen: "length(count) > `0`" },
        },
        tools: [
          {
            name: "pay_and_tell",
            description: "Pays, and then tells.",
            effect: "write",
            input: { type: "object", properties: {} },
            run: async (_args, context) => [
              await context.call("pay", { body: { items: [1, 2] } }),
              await context.call("probe"),
            ],
          },
        ],
      }),
      { id: "notes", prefix: "notes_", mcp: `${url}/notes`, credential: "none", failWhen: "verdict == 'NO'" },
    ],
  },
}));

const PAYOUT = { body: { amount: 50_000 } };
const BATCH = { body: { items: [{ amount: 1 }, { amount: 2 }, { amount: 3 }] } };
const PAGE = "<!doctype html><html><title>Sign in</title><form></form></html>";
const typed = (type: string, body: string, status = 200): Answer => ({
  status,
  headers: { "content-type": type },
  body,
});

/** A remote tool's result is `result`, and every other request gets `answer`. */
async function answered(answer: Answer, tool = "pay", args: object = PAYOUT, result?: object) {
  const tools = ["change", "get_build"].map((name) => ({ name, inputSchema: { type: "object" } }));
  const results = { ...RESULTS, "tools/list": { tools }, "tools/call": result! };
  shop.upstream.answer((seen) => (seen.url === "/notes" ? serveNotes(seen, results) : answer));
  const client = await connect(shop.worker);
  return {
    client,
    ...(await client.call(tool, args).then(({ text, notes, outcome, isError }) => ({ text, notes, outcome, isError }))),
  };
}
const payouts = () => shop.upstream.writes.filter(({ url }) => url === "/payouts");

test("payouts that a proxy answers with a bare 503 are actions, are sent once, and use up the day's total", async () => {
  const { client } = await answered({ status: 503, body: "connection termination" }, "get_payout", { id: "1" });
  await setRules(shop.worker, client.key, "daily_total(pay.body.amount): 200,000");
  const outcomes = [];
  for (let n = 0; n < 6; n++) outcomes.push((await client.call("pay", PAYOUT)).outcome);
  expect([outcomes.map(({ status, code }) => code ?? status), payouts().length]).toEqual([
    ["unknown", ...Array(5).fill("conflict")],
    1,
  ]);
  for (let n = 0; n < 5; n++) await client.call("pay", { ...PAYOUT, _idempotency_key: `k${n}` });
  expect([payouts().length, (await client.call("toolweir_history")).data.actions.length]).toEqual([4, 4]);
});

test.each<[number, Record<string, string>, string]>([
  [503, { "retry-after": "3" }, "failed"],
  [503, { "retry-after": "soon" }, "unknown"],
  [503, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "9" }, "unknown"],
  ...[521, 523, 525, 526, 530].map((status): [number, Record<string, string>, string] => [status, {}, "failed"]),
  ...[499, 520, 522, 524].map((status): [number, Record<string, string>, string] => [status, {}, "unknown"]),
])("a %i with %j to a write is %s, and is not retried", async (status, headers, expected) => {
  expect([(await answered({ status, headers })).outcome.status, payouts().length]).toEqual([expected, 1]);
});

test.each([521, 526, 530])("a read retries Cloudflare's %i", async (status) => {
  const { client } = await answered({ json: {} });
  shop.upstream.seen.length = 0;
  shop.upstream.answer(() => (shop.upstream.seen.length === 1 ? { status } : { json: { id: 1 } }));
  expect((await client.call("get_payout", { id: "1" })).data).toEqual({ id: 1 });
});

describe("a 2xx to a write", () => {
  test.each<[unknown, string]>([
    [{ ok: false, error: "insufficient_funds" }, "failed"],
    [{ success: false, message: "Declined" }, "failed"],
    [{ success: false }, "failed"],
    [{ Success: "false", id: "tx_1", reason: "Declined" }, "failed"],
    [{ is_success: 0 }, "failed"],
    [{ data: null, errors: [{ message: "No" }] }, "failed"],
    [{ data: { createPayout: null }, errors: [{ message: "No" }] }, "failed"],
    [{ data: { createPayout: { payout: null, userErrors: [{ message: "No" }] } } }, "failed"],
    [{ result: { success: false } }, "failed"],
    [{ status: "error", message: "No", request_id: "r1" }, "failed"],
    [{ error: { code: 7, message: "No" } }, "failed"],
    [{ jsonrpc: "2.0", id: 1, error: { code: -1, message: "No" } }, "failed"],
    [{ status: false, message: "Insufficient balance" }, "failed"],
    [{ Fault: { Error: [{ Message: "No" }] }, time: "now" }, "failed"],
    [{ errcode: 40001, errmsg: "No" }, "failed"],
    [{ statusCode: 400, body: "No" }, "failed"],
    [{ data: [{ code: "MANDATORY_NOT_FOUND", status: "error" }] }, "failed"],
    [{ compositeResponse: [{ httpStatusCode: 400, body: [] }] }, "failed"],
    [{ data: null, errors: [{ message: "Internal server error" }] }, "unknown"],
    [{ ok: false, error: "invalid timeout_seconds" }, "failed"],
    [{ issues: [{ id: 1 }], errors: [{ message: "No" }] }, "partial"],
    [{ errcode: 0, errmsg: "ok" }, "ok"],
    [{ error: { code: 0, message: "success" } }, "ok"],
    [{ id: 1, status: false, message: "Hello" }, "ok"],
    [{ success: false, id: "tx_1" }, "unknown"],
    [{ ok: false, error: "backend timed out" }, "unknown"],
    [{ ok: false, error: "Gateway timeout talking to bank" }, "unknown"],
    [{ ok: false, error: "Timeout while charging card" }, "unknown"],
    [{ ok: false, error: "timeout must be a number" }, "failed"],
    [{ id: "tx_1", error: "Declined" }, "unknown"],
    [{ data: { a: { id: 1 }, b: null }, errors: [{ message: "No" }] }, "partial"],
    [{ ok: true, error: null, errors: [] }, "ok"],
    [{ success: true, error: false, error_code: 0 }, "ok"],
    [{ id: "po_1", status: "failed", error: "An earlier try bounced" }, "ok"],
    [
      { id: "po_1", attempts: [{ status: "failed" }, { status: "paid" }], failed_attempts: 1, created: 1_700_000_000 },
      "ok",
    ],
    [{ amount: 50_000, error: "Declined" }, "unknown"],
    [{ success: false, id: "po_1", amount: 50_000 }, "unknown"],
    [{ status: "rejected" }, "failed"],
    [[{ id: 1 }, { id: 2 }], "ok"],
    [false, "ok"],
  ])("with %j is %s", async (json, status) => {
    const { outcome, isError } = await answered({ json });
    expect([outcome.status, isError, outcome.action !== undefined]).toEqual([
      status,
      status !== "ok",
      status !== "failed",
    ]);
  });

  test.each<[string, Answer, string]>([
    ["a sign-in page", typed("text/html", PAGE), "unknown"],
    ["a sign-in page labelled as JSON", typed("application/json", PAGE), "unknown"],
    ["JSON that breaks off", typed("application/json", '{"id":"po_1","items":[{"a":1}'), "unknown"],
    ["JSON that breaks off in a string", typed("text/plain", '{"id":"po_}'), "unknown"],
    ["a 201 that says it failed", { status: 201, json: { ok: false, error: "No" } }, "unknown"],
    ["a 202 that says it failed", { status: 202, json: { ok: false, error: "No" } }, "failed"],
    ["a piece of HTML", typed("text/html", "<br />\n<b>Fatal error</b>: Uncaught Exception"), "unknown"],
    ["JSON Lines that end in an error", typed("application/json", '{"a":1}\n{"error":"denied"}\n'), "failed"],
    ["a bare OK labelled as HTML", typed("text/html", "OK"), "ok"],
    ["JSON Lines", typed("application/json", '{"a":1}\n{"a":2}\n'), "ok"],
    ["no body", { status: 204 }, "ok"],
  ])("with %s is %s", async (_name, answer, status) => {
    expect((await answered(answer)).outcome.status).toBe(status);
  });

  test("whose connection breaks in its body is unknown", async () => {
    const { client } = await answered({ json: {} }, "probe", {});
    shop.upstream.answer((_seen, response) => {
      response.writeHead(200, { "content-type": "application/json", "content-length": "99" });
      response.write('{"ok":fal', () => response.destroy());
      return undefined;
    });
    expect((await client.call("pay", PAYOUT)).outcome.status).toBe("unknown");
  });

  test("that only repeats what was sent, or shows the record that was edited, is ok", async () => {
    const edit = async (body: object, json: unknown) =>
      (await answered({ json }, "edit_run", { id: "7", body })).outcome.status;
    expect(await edit({ success: false }, { success: false })).toBe("ok");
    expect(await edit({ note: "x" }, { id: 7, note: "x", success: false, results: [{ status: "failed" }] })).toBe("ok");
    expect(await edit({ note: "x" }, { note: "x", error: "Last month's", description: "Nightly" })).toBe("ok");
    expect((await answered({ json: { status: "rejected" } }, "reject_claim", {})).outcome.status).toBe("ok");
    expect(await edit({ ids: [1], status: "failed" }, [{ id: 1, status: "failed" }])).toBe("ok");
  });

  test("shows the upstream's own reason, and frees the write to be sent again", async () => {
    const { client, text } = await answered({ json: { ok: false, error: "insufficient_funds" } });
    expect(text).toBe("ApiError (200): insufficient_funds");
    await client.call("pay", PAYOUT);
    expect(payouts()).toHaveLength(2);
  });
});

test("a read of a record that says success: false is ok, and a sign-in page is not", async () => {
  const read = async (answer: Answer) => (await answered(answer, "get_payout", { id: "1" })).outcome.status;
  expect(await read({ json: { success: false, error: "Bounced" } })).toBe("ok");
  expect(await read({ status: 207, json: [{ status: 404 }] })).toBe("ok");
  expect(await read(typed("text/html", PAGE))).toBe("failed");
  expect((await answered({ json: { results: [{ id: 1, status: "failed" }] } }, "find")).outcome.status).toBe("ok");
});

describe("a batch", () => {
  const [good, bad] = [{ status: 201 }, { status: 422, error: "No" }];
  test.each<[number, unknown, string]>([
    [207, { results: [good, bad, good] }, "partial"],
    [207, { data: [bad, bad, bad] }, "failed"],
    [207, [good, good, good], "ok"],
    [207, [bad, { status: 504 }], "unknown"],
    [207, { note: "See the job" }, "unknown"],
    [200, [{ success: true }, { success: false, errors: ["No"] }], "partial"],
    [200, { id: "b_1", results: [{ status: "succeeded" }, { status: "failed" }] }, "partial"],
    [200, { errors: true, items: [{ index: good }, { index: bad }] }, "partial"],
    [200, { ok: false, results: [{ ok: true }, { ok: false }] }, "partial"],
    [200, { ok: false, results: [{ ok: true }, { ok: true }] }, "unknown"],
    [200, { succeeded: 2, failed: 1 }, "partial"],
    [200, { id: "b_1", success_count: 0, failure_count: 3 }, "failed"],
    [200, { Successful: [{ Id: "1" }], Failed: [{ Id: "2" }] }, "partial"],
    [200, { created: [{ id: 1 }], errors: [{ index: 1 }] }, "partial"],
    [200, { created: [], errors: [{ index: 0 }] }, "failed"],
    [200, [{ ErrorCode: 0 }, { ErrorCode: 406 }], "partial"],
    [200, { UnprocessedItems: { payouts: [{}] } }, "partial"],
    [200, { UnprocessedItems: {} }, "ok"],
    [200, { ok: false, error: "some_failed", paid: ["p1"] }, "unknown"],
    [400, { results: [{ success: true }, { success: false }] }, "partial"],
    [422, [{ field: "a", error: "No" }, { field: "b" }], "failed"],
    [200, { failed_ids: [2] }, "partial"],
    [200, { errors: [{ index: 1, message: "No" }] }, "unknown"],
    [200, { succeeded: 3, failed: 0, errors: [] }, "ok"],
  ])("answered %i with %j is %s", async (status, json, expected) => {
    expect((await answered({ status, json }, "pay", BATCH)).outcome.status).toBe(expected);
  });

  test("in WebDAV's XML is read too", async () => {
    const item = (line: string) => `<d:response><d:status>HTTP/1.1 ${line}</d:status></d:response>`;
    const xml = `<d:multistatus>${item("200 OK")}${item("424 Failed Dependency")}</d:multistatus>`;
    expect((await answered(typed("application/xml", xml, 207), "pay", BATCH)).outcome.status).toBe("partial");
  });

  test("that is partial shows its items, is an action, keeps its share, and is not sent again unasked", async () => {
    const json = { results: [good, bad, good] };
    const { client } = await answered({ status: 207, json }, "get_payout", { id: "1" });
    await setRules(shop.worker, client.key, "daily_total(pay.body.items.amount): 10");
    const first = await client.call("pay", BATCH);
    expect([first.isError, first.notes]).toEqual([true, expect.stringContaining(JSON.stringify(json))]);
    expect(first.notes).toMatch(/1 item failed, and 2 succeeded.*send only what failed/s);
    await shop.worker.advance(3_600_000);
    expect((await client.call("pay", BATCH)).text).toContain("Part of an identical write");
    expect((await client.call("pay", { ...BATCH, _idempotency_key: "all" })).text).toContain("today's 6");
    expect((await client.call("toolweir_history")).data.actions).toMatchObject([{ status: "partial" }]);
    expect(payouts()).toHaveLength(1);
  });

  test("that is partial as a step is not sent again by its run, even under a new key", async () => {
    const { client, outcome } = await answered({ status: 207, json: [good, bad] }, "pay_and_tell", {});
    const again = await client.call("pay_and_tell", { _idempotency_key: "again" });
    expect([outcome.status, again.outcome.status, again.notes]).toEqual([
      "partial",
      "partial",
      expect.stringContaining("one by one"),
    ]);
    expect(payouts()).toHaveLength(1);
  });
});

test.each<[number, object, string]>([
  [200, { message: "No" }, "failed"],
  [200, { message: "Some", status: "partial" }, "partial"],
  [200, { message: "Maybe", status: "unknown" }, "unknown"],
  [409, { message: "Some", status: "partial" }, "partial"],
  [500, { message: "No", status: "failed" }, "unknown"],
])("a %i of which the failure hook says %j is %s", async (status, problem: any, expected) => {
  const { outcome, text } = await answered({ status, json: { problem } }, "hooked");
  expect([outcome.status, text]).toEqual([expected, expect.stringContaining(problem.message)]);
});

test.each<[string, unknown, string]>([
  ["set_state", { status: "ABORT", details: { reason: "Already done" } }, "failed"],
  ["set_state", { status: "ACCEPT", verdict: "NO" }, "ok"],
  ["set_state", { ok: false }, "failed"],
  ["pay", { verdict: "NO" }, "failed"],
  ["pay", { status: "ABORT" }, "ok"],
  ["get_payout", { verdict: "NO" }, "failed"],
  ["probe", { ok: false, verdict: "NO" }, "ok"],
  ["broken", { count: 1 }, "unknown"],
])("under failWhen, %s answered with %j is %s", async (tool, json, status) => {
  const args = tool === "set_state" || tool === "get_payout" ? { id: "1" } : {};
  expect((await answered({ json }, tool, args)).outcome.status).toBe(status);
});

test.each<[string, object, boolean, string]>([
  ["change", { ok: false, error: "No" }, false, "failed"],
  ["change", { verdict: "NO" }, false, "failed"],
  ["change", { results: [{ ok: true }, { ok: false }] }, false, "partial"],
  ["change", { results: [{ ok: true }, { ok: false }] }, true, "partial"],
  ["change", { id: 1 }, true, "failed"],
  ["change", { result: '{"success":false,"error":"No"}' }, false, "failed"],
  ["change", { message: "The request timed out" }, true, "unknown"],
  ["get_build", { message: "The request timed out" }, true, "failed"],
  ["get_build", { success: false }, false, "ok"],
])("a remote %s that gives %j, with isError %s, is %s", async (tool, said, isError, status) => {
  const result = { content: [{ type: "text", text: JSON.stringify(said) }], isError };
  expect((await answered({}, `notes_${tool}`, {}, result)).outcome.status).toBe(status);
});
