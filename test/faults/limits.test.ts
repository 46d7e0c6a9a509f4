import { afterAll, describe, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/core/config/limits.ts";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { putStrategy, shopConfig } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { faultLines, range, signsOfFault } from "./support/checks.ts";
import { startWorkerd } from "./support/workerd.ts";

/** In CPU time, for inputs of megabytes. Work that grew with the square of the input would take minutes. */
const QUICKLY = 5000;
const { requestBytes, nesting, resultBytes } = DEFAULT_LIMITS;
const RATE = 50;

const upstream = await startUpstream();
const limits = { callsPerMinute: RATE, newTenantsPerMinute: RATE, newSessionsPerMinute: RATE };
const worker = await startWorkerd(shopConfig(upstream.url, { forwardHeaders: ["X-Workspace"] }, { limits }));
afterAll(() => Promise.all([worker.close(), upstream.close()]));

let addresses = 0;
/** Cloudflare sets this header. It is only counted, and nothing connects to it. */
const newAddress = () => ({ "cf-connecting-ip": `127.1.0.${++addresses}` });

async function quickly<T>(work: () => Promise<T>): Promise<T> {
  const startedAt = await worker.busyMs();
  const result = await work();
  const spent = (await worker.busyMs()) - startedAt;
  expect(spent).toBeLessThan(QUICKLY);
  return result;
}

test.each([
  ["too large", "a-key-that-is-fine", 413],
  ["without a key", null, 401],
])("a client that is still sending a request %s hears the refusal, and no broken pipe", async (_name, key, status) => {
  const caller = await connect(worker, { key, headers: newAddress() });
  const body = " ".repeat(2 * requestBytes);
  for (const _try of range(20)) {
    const response = await caller.send("ping", {}, { body });
    expect([response.status, (await response.json()).jsonrpc]).toEqual([status, "2.0"]);
  }
});

const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const large = (unit: string) => unit.repeat(3_000_000 / unit.length);

describe.each(GENERATIONS)("for a %s client", (generation) => {
  const client = (options = {}) => connect(worker, { generation, headers: newAddress(), ...options });

  test.each<[string, RequestInit, number, RegExp]>([
    ["a request one byte too large", { body: " ".repeat(requestBytes + 1) }, 413, /limit of 4000000 bytes/],
    ["JSON one level too deep", { body: nested(nesting + 1) }, 400, /limit of 64/],
    ["JSON a million levels deep", { body: nested(1_000_000) }, 400, /limit of 64/],
    ["too many selectors", { headers: { "x-mcp-tools": range(501).join() } }, 400, /at most 500/],
    ["a long forwarded header", { headers: { "x-workspace": "w".repeat(1001) } }, 431, /1000/],
  ])("%s is refused", async (_name, init, status, reason) => {
    const caller = await client();
    upstream.reset();
    const response = await quickly(() => caller.send("tools/call", { name: "ping" }, init));
    expect([response.status, await response.text(), upstream.seen]).toEqual([
      status,
      expect.stringMatching(reason),
      [],
    ]);
  });

  test.each<[string, string, object]>([
    ["a long path value", "get_campaign", { id: large("%25") }],
    ["deep JSON inside a string", "create_campaign", { body: `{"settings":{"a":${nested(1_000_000)}}}` }],
    ["200,000 unknown arguments", "get_me", Object.fromEntries(range(200_000).map((index) => [`a${index}`, 1]))],
    ["500,000 wrong items", "create_campaign", { body: { tags: Array(500_000).fill({}) } }],
    ["a long argument name", "get_me", { [large("a")]: 1 }],
  ])("%s is refused, in few words", async (_name, tool, args) => {
    const caller = await client();
    upstream.reset();
    const { outcome, raw } = await quickly(() => caller.call(tool, args));
    expect([outcome.code, upstream.seen, signsOfFault(200, raw)]).toEqual(["invalid_arguments", [], []]);
    expect(raw.length).toBeLessThan(resultBytes);
  });

  test.each([
    ["long", large("(")],
    ["deep", `${"(".repeat(1900)}a`],
    ["explosive", `${"[@,@,@,@]|".repeat(100)}to_string(@)`],
  ])("a %s _select is left unapplied, with a note", async (_name, _select) => {
    upstream.reset();
    const { data, notes } = await quickly(async () => (await client()).call("get_me", { _select }));
    expect([data, notes]).toEqual([{ ok: true }, expect.stringContaining("This is the whole result")]);
  });

  // The same text is masked in the arguments and in the reply, by patterns that could backtrack.
  test.each(["a", " ", '"', "\\", "password=", '"secret":"', "a://a:", "<a ", "{", "****", "Bearer ", "?a=1&"])(
    "megabytes of %j, just within the limit, are sent and their echo is cut",
    async (unit) => {
      const note = large(unit).slice(0, 1_500_000);
      upstream.answer(({ json }) => (generation === "modern" ? { json } : { status: 400, body: json.note }));
      const caller = await client();
      const { raw, text, outcome } = await quickly(() => caller.call("ping", { body: { note } }));
      expect([outcome.status, signsOfFault(200, raw)]).toEqual([expect.stringMatching(/ok|failed|refused/), []]);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(resultBytes);
    },
  );

  test("calls past the rate are refused with a retry time", async () => {
    const caller = await client();
    upstream.reset();
    // Twice over and one, since a minute may end in the middle.
    const calls = await Promise.all(range(2 * RATE + 1).map(() => caller.call("get_me")));
    const refused = calls.filter(({ outcome }) => outcome.code === "rate_limited");
    expect(refused[0]?.text).toMatch(/retry.after/i);
    expect(upstream.seen).toHaveLength(calls.length - refused.length);
  });
});

test("a body of no stated length is refused once it passes the limit", async () => {
  const caller = await connect(worker, { headers: newAddress() });
  let chunks = 0;
  const body = new ReadableStream({
    pull: (controller) => (++chunks > 41 ? undefined : controller.enqueue(Buffer.alloc(100_000, " "))),
  });
  const hangUp = new AbortController();
  const init = { body, duplex: "half", signal: hangUp.signal } as RequestInit;
  expect((await quickly(() => caller.send("ping", {}, init))).status).toBe(413);
  hangUp.abort();
});

test("a large batch is refused", async () => {
  const caller = await connect(worker, { generation: "legacy", headers: newAddress() });
  const body = JSON.stringify(range(50_000).map((id) => ({ jsonrpc: "2.0", id, method: "tools/list" })));
  expect((await quickly(() => caller.post({}, { body }))).status).toBe(400);
});

test.each(["tenants", "sessions"])("new %s past the rate are refused with a retry time", async (what) => {
  const options = { headers: newAddress(), ...(what === "sessions" && { key: "key-of-many-sessions" }) };
  const arrive = async () => {
    if (what === "sessions") await connect(worker, { ...options, generation: "legacy" });
    else await (await connect(worker, options)).call("get_me");
  };
  const outcomes = await Promise.allSettled(range(2 * RATE + 1).map(arrive));
  const reasons = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? String(outcome.reason) : []));
  expect(reasons).toContainEqual(expect.stringMatching(`429.*new ${what}.*Retry after \\d+ s`));
});

test.each<[string, string, number]>([
  ["too large", "a".repeat(100_000), 413],
  ["one long number", `## Guardrails\n- max_writes_per_hour: ${"1,".repeat(15_000)}`, 400],
  ["one long pattern", `## Guardrails\n- blocked_operations: ${"*e".repeat(15_000)}!`, 400],
  ["thousands of errors", `## Guardrails\n${"- nonsense: 1\n".repeat(2000)}`, 400],
])("a strategy that is %s is refused", async (_name, strategy, status) => {
  expect((await quickly(() => putStrategy(worker, "key-of-strategies", strategy))).status).toBe(status);
});

test("none of this was a fault of the Worker's", () => {
  expect(faultLines(worker.logs)).toEqual([]);
});
