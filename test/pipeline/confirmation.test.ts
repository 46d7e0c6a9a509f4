import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { signedIn } from "../edge/oauth/visitor.ts";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, newKey } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { setRules, shopConfig } from "../support/shop.ts";

const shop = useShop((url) => ({
  config: shopConfig(url, {
    forwardHeaders: ["x-workspace"],
    operations: {
      "POST /keys": { confirm: { by: "person" } },
      "POST /orders/{id}/refunds": { confirm: { by: "owner" } },
      "POST /pings": { confirm: { fields: ["body.loud"] } },
      "DELETE /campaigns/archived": { confirm: false },
    },
  }),
}));
beforeEach(() => shop.upstream.answer(() => ({ json: { done: true } })));

const ONE = { id: "1" };
const REFUND = { id: "1", body: { amount: 19_000 } };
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
  await setRules(shop.worker, client.key, "confirm_operations: pause_campaign, get_ad");
  const asks = async (tool: string, args = {}) => (await client.call(tool, args)).outcome.code === ASKED;
  expect([await asks("ping", { body: {} }), await asks("ping", { body: { loud: false } })]).toEqual([false, true]);
  expect([await asks("delete_archived"), await asks("pause_campaign", ONE), await asks("get_ad", ONE)]).toEqual([
    false,
    true,
    true,
  ]);
  expect((await client.tools()).find(({ name }) => name === "pause_campaign").inputSchema.properties).toHaveProperty(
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

const linkIn = ({ text }: { text: string }) => /\/console\/approvals\/\w+/.exec(text)?.[0] ?? "";

async function decide(key: string, link: string, decision: string): Promise<void> {
  const owner = await signedIn(shop.worker.url, key);
  const [, version = ""] = /name="version" value="(\w+)"/.exec((await owner.open(link)).html) ?? [];
  expect((await owner.submit(link, { decision, version })).status).toBe(303);
}

describe.each(SDKS)("with %s", (sdk) => {
  async function scripted(answer: object, query = "") {
    const [key, asked] = [newKey(), [] as any[]];
    const elicit = (question: any) => asked.push(question) && answer;
    const client = await connectOfficial(sdk, `${shop.worker.url}/${key}/mcp${query}`, { elicit });
    onTestFinished(() => client.close());
    return { key, asked, client };
  }

  test("no answer of a client's stands in for the owner, and an approval in the console does, once", async () => {
    const { key, asked, client } = await scripted({ action: "accept", content: { confirm: true } });
    const refused = await client.call("refund_order", REFUND);
    expect([refused.outcome, asked, shop.upstream.seen]).toEqual([{ status: "refused", code: ASKED }, [], []]);
    await decide(key, linkIn(refused), "approve");
    expect((await client.call("refund_order", REFUND)).outcome.status).toBe("ok");
    expect((await client.call("refund_order", { ...REFUND, _idempotency_key: "k" })).outcome.code).toBe(ASKED);
  });

  test("the box starts unticked, and a person who leaves it so has not agreed", async () => {
    const { asked, client } = await scripted({ action: "accept", content: {} });
    expect([(await client.call("create_key")).outcome.code, shop.upstream.seen]).toEqual([ASKED, []]);
    expect(asked[0].requestedSchema.properties.confirm.default).toBe(false);
  });

  test.each([
    ["decline", "delete_campaign", ONE],
    ["cancel", "create_key", {}],
  ])("a %s of %s gives the console's link and no token, and the owner decides", async (action, tool, args) => {
    const { key, asked, client } = await scripted({ action });
    const declined = await client.call(tool, args);
    expect([declined.outcome.confirm, declined.text.includes("cf_")]).toEqual([undefined, false]);
    await decide(key, linkIn(declined), "decline");
    expect([linkIn(await client.call(tool, args)), shop.upstream.seen]).toEqual(["", []]);
    await decide(key, linkIn(declined), "approve");
    expect([(await client.call(tool, args)).outcome.status, asked.length]).toEqual(["ok", 1]);
  });

  test("?elicit=false treats the client as one that cannot elicit", async () => {
    const { asked, client } = await scripted({ action: "decline" }, "?elicit=false");
    expect((await client.call("delete_campaign", ONE)).outcome.confirm).toMatch(/^cf_/);
    expect([linkIn(await client.call("create_key")), asked]).toEqual([expect.stringContaining("approvals"), []]);
  });
});

test("X-MCP-Elicit does the same, and a value that cannot be read is an error", async () => {
  const saying = (value: string) =>
    connect(shop.worker, { capabilities: { elicitation: {} }, headers: { "x-mcp-elicit": value } });
  expect((await (await saying("false")).call("delete_campaign", ONE)).outcome.confirm).toMatch(/^cf_/);
  expect((await (await saying("true")).call("delete_campaign", ONE)).result.resultType).toBe("input_required");
  expect(await (await saying("flase")).request("tools/list")).toMatchObject({
    status: 400,
    raw: expect.stringContaining("elicit must be"),
  });
});

test("whoever is asked about a request that has already gone through is told so", async () => {
  const client = await connect(shop.worker);
  const owner = await signedIn(shop.worker.url, client.key);
  const link = linkIn(await client.call("refund_order", REFUND));
  expect((await owner.open(link)).html).toContain("Nothing has been sent");
  await decide(client.key, link, "approve");
  const { action } = (await client.call("refund_order", REFUND)).outcome;
  await client.callConfirmed("delete_campaign", ONE);
  await shop.worker.advance(31_000);

  const again = await client.call("refund_order", REFUND);
  expect(again.text).toMatch(new RegExp(`already sent 3\\d s ago \\(${action}\\), and went through`));
  const { html } = await owner.open(linkIn(again));
  expect([html.includes("Nothing has been sent"), again.text.includes("Nothing was sent")]).toEqual([false, false]);
  expect(html).toMatch(new RegExp(`already sent.*went through.*/console/activity/${action}`, "s"));
  const eliciting = await connect(shop.worker, { key: client.key, capabilities: { elicitation: {} } });
  for (const asker of [client, eliciting])
    expect((await asker.call("delete_campaign", ONE)).raw).toContain("already sent");
});
