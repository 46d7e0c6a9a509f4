import { beforeEach, describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, newKey } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { setRules, shopConfig } from "../support/shop.ts";

const shop = useShop((url) => ({
  config: shopConfig(url, {
    forwardHeaders: ["x-workspace"],
    operations: {
      "POST /keys": { confirm: { by: "person" } },
      "POST /pings": { confirm: { fields: ["body.loud"] } },
      "DELETE /campaigns/archived": { confirm: false },
    },
  }),
}));
beforeEach(() => shop.upstream.answer(() => ({ json: { done: true } })));

const ONE = { id: "1" };
const ASKED = "confirmation_required";

describe.each(GENERATIONS)("a client that cannot elicit, %s", (generation) => {
  test("gets a preview and a token, which works once", async () => {
    const client = await connect(shop.worker, { generation });
    const preview = await client.call("delete_campaign", ONE);
    const { confirm } = preview.outcome;
    expect(preview).toMatchObject({ isError: true, outcome: { status: "refused", code: ASKED } });
    expect(preview.text).toMatch(new RegExp(`DELETE /campaigns/1.*"_confirm": "${confirm}"`, "s"));
    expect(shop.upstream.seen).toEqual([]);

    expect((await client.call("delete_campaign", { ...ONE, _confirm: confirm })).outcome.status).toBe("ok");
    const reused = await client.call("delete_campaign", { ...ONE, _confirm: confirm, _idempotency_key: "again" });
    expect([reused.outcome.code, shop.upstream.seen.map(({ method, url }) => `${method} ${url}`)]).toEqual([
      ASKED,
      ["DELETE /campaigns/1"],
    ]);
    expect((await client.call("toolweir_history", { attempts: true })).raw).not.toContain(confirm);
  });
});

describe("a token", () => {
  test("is for one tenant, one tool, one workspace and exactly those arguments, and a misuse does not spend it", async () => {
    const client = await connect(shop.worker);
    await setRules(shop.worker, client.key, "confirm_operations: pause_*");
    const _confirm = (await client.call("delete_campaign", ONE)).outcome.confirm;
    const elsewhere = await connect(shop.worker, { key: client.key, headers: { "x-workspace": "2" } });
    const misuses = [
      await (await connect(shop.worker)).call("delete_campaign", { ...ONE, _confirm }),
      await client.call("pause_campaign", { ...ONE, _confirm }),
      await elsewhere.call("delete_campaign", { ...ONE, _confirm }),
      await client.call("delete_campaign", { id: "2", _confirm }),
      await client.call("delete_campaign", { ...ONE, _confirm: true }),
    ];
    expect([misuses.map(({ outcome }) => outcome.code), shop.upstream.seen]).toEqual([Array(5).fill(ASKED), []]);
    expect((await client.call("delete_campaign", { ...ONE, _confirm })).isError).toBe(false);
  });

  test("is spent once by concurrent callers", async () => {
    const client = await connect(shop.worker);
    const _confirm = (await client.call("delete_campaign", ONE)).outcome.confirm;
    await Promise.all(
      Array.from({ length: 10 }, (_, n) =>
        client.call("delete_campaign", { ...ONE, _confirm, _idempotency_key: `k${n}` }),
      ),
    );
    expect(shop.upstream.seen).toHaveLength(1);
  });

  test("lasts five minutes", async () => {
    const client = await connect(shop.worker);
    const token = async (id: string) => ({
      id,
      _confirm: (await client.call("delete_campaign", { id })).outcome.confirm,
    });
    const [early, late] = [await token("1"), await token("2")];
    await shop.worker.advance(240_000);
    expect((await client.call("delete_campaign", early)).isError).toBe(false);
    await shop.worker.advance(60_000);
    expect((await client.call("delete_campaign", late)).text).toContain("has expired");
  });

  test("does not outrank a rule that came after it, and is not offered for a write that a rule refuses", async () => {
    const client = await connect(shop.worker);
    const _confirm = (await client.call("delete_campaign", ONE)).outcome.confirm;
    await setRules(shop.worker, client.key, "max_writes_per_hour: 0");
    for (const args of [{ ...ONE, _confirm }, ONE])
      expect((await client.call("delete_campaign", args)).outcome.code).toBe("policy");
  });
});

test("what needs confirmation follows the config and the strategy", async () => {
  const client = await connect(shop.worker);
  await setRules(shop.worker, client.key, "confirm_operations: refund_order, get_ad");
  const asks = async (tool: string, args = {}) => (await client.call(tool, args)).outcome.code === ASKED;
  expect([await asks("ping", { body: {} }), await asks("ping", { body: { loud: false } })]).toEqual([false, true]);
  expect([await asks("delete_archived"), await asks("refund_order", ONE), await asks("get_ad", ONE)]).toEqual([
    false,
    true,
    true,
  ]);
  expect((await client.tools()).find(({ name }) => name === "refund_order").inputSchema.properties).toHaveProperty(
    "_confirm",
  );
});

describe.each(SDKS)("%s asks its user", (sdk) => {
  async function answering(answer: object, tool: string, args: object) {
    const asked: string[] = [];
    const elicit = ({ message }: any) => asked.push(message) && answer;
    const client = await connectOfficial(sdk, `${shop.worker.url}/${newKey()}/mcp`, { elicit });
    const result = await client.call(tool, args);
    await client.close();
    return { asked, result };
  }

  test.each([
    ["delete_campaign", ONE, "DELETE /campaigns/1"],
    ["create_key", {}, "POST /keys"],
  ])("and a yes sends %s", async (tool, args, request) => {
    const { asked, result } = await answering({ action: "accept", content: { confirm: true } }, tool, args);
    expect([asked, result.outcome.status, shop.upstream.seen.length]).toEqual([
      [expect.stringContaining(request)],
      "ok",
      1,
    ]);
  });

  test.each([{ action: "decline" }, { action: "cancel" }, { action: "accept", content: { confirm: false } }])(
    "and %j sends nothing, and gives no token",
    async (answer) => {
      const { result } = await answering(answer, "delete_campaign", ONE);
      expect([result.isError, result.outcome, shop.upstream.seen]).toEqual([
        true,
        { status: "refused", code: ASKED },
        [],
      ]);
    },
  );
});

describe("the state of a 2026 round", () => {
  const yes = { confirm: { action: "accept", content: {} } };
  const eliciting = () => connect(shop.worker, { capabilities: { elicitation: {} } });

  test("cannot be left out, altered, or moved to another tenant or other arguments", async () => {
    const [client, other] = [await eliciting(), await eliciting()];
    const { requestState } = (await client.call("delete_campaign", ONE)).result;
    const answer = (who: typeof client, args: object, state?: string) =>
      who.request("tools/call", { name: "delete_campaign", arguments: args, inputResponses: yes, requestState: state });
    expect((await answer(client, ONE)).result.resultType).toBe("input_required");
    for (const misuse of [
      answer(client, ONE, `${requestState}x`),
      answer(other, ONE, requestState),
      answer(client, { id: "2" }, requestState),
    ]) {
      expect((await misuse).error.code).toBe(-32602);
    }
    expect(shop.upstream.seen).toEqual([]);
    expect((await answer(client, ONE, requestState)).result.isError).toBe(false);
    expect((await answer(client, ONE, requestState)).result._meta["toolweir/outcome"].repeat).toBe(true);
    expect(shop.upstream.seen).toHaveLength(1);
  });
});
