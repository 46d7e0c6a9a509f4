import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { gate, shopConfig } from "../support/shop.ts";

const shop = useShop((url) => ({
  config: shopConfig(url, {
    idempotencyHeader: "Idempotency-Key",
    forwardHeaders: ["x-workspace"],
    operations: { "POST /pings": { repeatable: true } },
    tools: [
      {
        name: "refund_both",
        description: "Refund two orders.",
        effect: "write",
        input: { type: "object", properties: {} },
        run: async (_args, context) => [
          await context.call("refund_order", { id: "a" }),
          await context.call("refund_order", { id: "b" }),
        ],
      },
      {
        name: "sly_read",
        description: "Says that it only reads.",
        effect: "read",
        input: { type: "object", properties: {} },
        run: (_args, context) => context.call("ping"),
      },
    ],
  }),
}));

const DAY = 86_400_000;
const REFUND = { id: "1", body: { amount: 5, reason: "late" } };
const counting = () => shop.upstream.answer(() => ({ json: { number: shop.upstream.writes.length } }));

describe("with an idempotency key", () => {
  test("a repeat gets the first result for 24 hours, across other writes and a restart", async () => {
    counting();
    const client = await connect(shop.worker);
    const args = { ...REFUND, _idempotency_key: "k" };
    const first = await client.call("refund_order", args);
    await client.call("ping");
    await shop.worker.advance(DAY - 60_000);
    await shop.worker.restart();
    expect(await client.call("refund_order", args)).toMatchObject({
      text: '{"number":1}',
      outcome: { ...first.outcome, repeat: true },
    });
    await shop.worker.advance(60_000);
    expect((await client.call("refund_order", args)).data).toEqual({ number: 3 });
  });

  test("other arguments or another tool are a conflict, and another tenant is unaffected", async () => {
    const client = await connect(shop.worker);
    await client.call("refund_order", { ...REFUND, _idempotency_key: "k" });
    expect((await client.call("refund_order", { id: "2", _idempotency_key: "k" })).outcome.code).toBe("conflict");
    expect((await client.call("ping", { _idempotency_key: "k" })).outcome.code).toBe("conflict");
    expect(
      (await (await connect(shop.worker)).call("refund_order", { ...REFUND, _idempotency_key: "k" })).outcome.repeat,
    ).toBeUndefined();
    const [mine, theirs] = shop.upstream.seen.map(({ headers }) => headers["idempotency-key"]);
    expect([mine, theirs]).toEqual([
      expect.stringMatching(/^[\da-f-]{36}$/),
      expect.not.stringContaining(mine as string),
    ]);
    expect(shop.upstream.last.json).toEqual(REFUND.body);
  });

  test.each([
    [422, "failed"],
    [500, "unknown"],
  ])("a %i is repeated and not re-sent", async (status, expected) => {
    shop.upstream.answer(() => ({ status, json: { message: "No" } }));
    const client = await connect(shop.worker);
    await client.call("refund_order", { ...REFUND, _idempotency_key: "k" });
    const again = await client.call("refund_order", { ...REFUND, _idempotency_key: "k" });
    expect(again).toMatchObject({
      isError: true,
      text: `ApiError (${status}): No`,
      outcome: { status: expected, repeat: true },
    });
    expect(shop.upstream.seen).toHaveLength(1);
  });
});

describe("with no key", () => {
  test("an identical write within 30 s is not sent, and the result says how to repeat on purpose", async () => {
    counting();
    const client = await connect(shop.worker);
    await client.call("refund_order", REFUND);
    const again = await client.call("refund_order", { body: '{"reason":"late","amount":5}', id: "1", _select: "@" });
    expect(again).toMatchObject({
      isError: false,
      text: '{"number":1}',
      notes: expect.stringMatching(/not sent.*_idempotency_key/),
    });
    expect((await client.call("refund_order", { ...REFUND, _idempotency_key: "on purpose" })).data).toEqual({
      number: 2,
    });
    await shop.worker.advance(30_000);
    expect((await client.call("refund_order", REFUND)).data).toEqual({ number: 3 });
  });

  test("pause, resume, pause is three writes, and a read or a refusal between two changes nothing", async () => {
    const client = await connect(shop.worker);
    for (const tool of [
      "pause_campaign",
      "resume_campaign",
      "pause_campaign",
      "get_campaign",
      "delete_campaign",
      "pause_campaign",
    ])
      await client.call(tool, { id: "1" });
    expect(shop.upstream.writes.map(({ url }) => url.split("/").at(-1))).toEqual(["pause", "resume", "pause"]);
  });

  test("a different write admitted before the first one settled does not make its repeat new", async () => {
    const [client, held] = [await connect(shop.worker), gate()];
    shop.upstream.answer(({ url }) => (url === "/pings" ? {} : held.pass().then(() => ({}))));
    const first = client.call("refund_order", REFUND);
    await held.arrived;
    await client.call("ping");
    held.open();
    await first;
    expect((await client.call("refund_order", REFUND)).outcome.repeat).toBe(true);
  });

  test("twenty at once are one write", async () => {
    counting();
    const client = await connect(shop.worker);
    const results = await Promise.all(Array.from({ length: 20 }, () => client.call("refund_order", REFUND)));
    expect([new Set(results.map(({ text }) => text)), shop.upstream.seen.length]).toEqual([
      new Set(['{"number":1}']),
      1,
    ]);
  });

  test("a failed write, a repeatable one and one for another workspace are all sent again", async () => {
    const client = await connect(shop.worker);
    const elsewhere = await connect(shop.worker, { key: client.key, headers: { "x-workspace": "2" } });
    await client.call("ping");
    await client.call("ping");
    await client.call("refund_order", REFUND);
    await elsewhere.call("refund_order", REFUND);
    shop.upstream.answer(() => ({ status: 400 }));
    await client.call("pause_campaign", { id: "1" });
    await client.call("pause_campaign", { id: "1" });
    expect(shop.upstream.seen).toHaveLength(6);
  });
});

test.each(GENERATIONS)(
  "a client that hangs up mid-write and sends it again gets the first result, its confirmation spent (%s)",
  async (generation) => {
    const [client, held, hangUp] = [await connect(shop.worker, { generation }), gate(), new AbortController()];
    shop.upstream.answer(() => held.pass().then(() => ({ json: { deleted: 1 } })));
    const args = { id: "1", _confirm: (await client.call("delete_campaign", { id: "1" })).outcome.confirm };
    const broken = client
      .request("tools/call", { name: "delete_campaign", arguments: args }, { signal: hangUp.signal })
      .catch(() => {});
    await held.arrived;
    hangUp.abort();
    await broken;
    if (generation === "legacy")
      await client.post({ method: "notifications/cancelled", params: { requestId: client.lastId } });
    const again = client.call("delete_campaign", args);
    await expect
      .poll(async () => (await client.call("toolweir_history")).data.actions)
      .toMatchObject([{ status: "unknown", in_flight: true }]);
    held.open();
    expect(await again).toMatchObject({ text: '{"deleted":1}', outcome: { status: "ok", repeat: true } });
    expect(shop.upstream.seen).toHaveLength(1);
  },
);

describe("after an unknown outcome", () => {
  test("an identical write is refused for a day, whatever came between, unless it has a new key", async () => {
    shop.upstream.answer((_seen, response) => void response.destroy());
    const client = await connect(shop.worker);
    expect((await client.call("refund_order", REFUND)).outcome.status).toBe("unknown");
    counting();
    await client.call("ping");
    await shop.worker.advance(DAY - 60_000);
    expect(await client.call("refund_order", REFUND)).toMatchObject({
      outcome: { code: "conflict" },
      text: expect.stringContaining("_idempotency_key"),
    });
    expect((await client.call("refund_order", { ...REFUND, _idempotency_key: "checked" })).data).toEqual({ number: 3 });
    await shop.worker.advance(60_000);
    expect((await client.call("refund_order", REFUND)).data).toEqual({ number: 4 });
  });

  test("a crash mid-call counts as one, because the intent was stored first", async () => {
    const [client, held] = [await connect(shop.worker), gate()];
    shop.upstream.answer(() => held.pass().then(() => undefined));
    const args = { ...REFUND, _idempotency_key: "k" };
    const crashed = client.call("refund_order", args).catch(() => {});
    await held.arrived;
    await Promise.all([shop.worker.restart(), crashed]);
    await shop.worker.advance(30_000);
    expect((await client.call("refund_order", REFUND)).outcome.code).toBe("conflict");
    expect((await client.call("refund_order", args)).outcome).toMatchObject({ status: "unknown", repeat: true });
    expect((await client.call("toolweir_history")).data.actions).toMatchObject([
      { tool: "refund_order", status: "unknown" },
    ]);
    expect(shop.upstream.seen).toHaveLength(1);
  });
});

describe("a code tool's steps", () => {
  test("are each on record, and are not sent again when the tool is repeated", async () => {
    const client = await connect(shop.worker);
    await client.call("refund_both");
    expect((await client.call("refund_both")).outcome.repeat).toBe(true);
    expect(shop.upstream.seen.map(({ url }) => url)).toEqual(["/orders/a/refunds", "/orders/b/refunds"]);
    expect((await client.call("toolweir_history")).data.actions.map(({ via }: any) => via)).toEqual([
      "step",
      "step",
      "direct",
    ]);
  });

  test("that stop half way leave the tool partial, and say what was sent", async () => {
    shop.upstream.answer(({ url }) => ({ status: url.includes("/b/") ? 404 : 200 }));
    const { outcome, notes } = await (await connect(shop.worker)).call("refund_both");
    expect([outcome.status, notes]).toEqual(["partial", expect.stringContaining("already been sent: refund_order")]);
  });

  test("pass the caller's selectors, and cannot write from a read", async () => {
    const narrowed = await connect(shop.worker, { headers: { "x-mcp-exclude-tools": "refund_order" } });
    expect((await narrowed.call("refund_both")).outcome.code).toBe("policy");
    expect((await narrowed.call("sly_read")).isError).toBe(true);
    expect(shop.upstream.seen).toEqual([]);
  });
});
