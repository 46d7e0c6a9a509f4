import { describe, expect, test } from "vitest";
import type { CodeTool } from "../../src/index.ts";
import { signedIn } from "../edge/oauth/visitor.ts";
import { Transcript } from "../released/transcript.ts";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { connectOfficial } from "../support/official.ts";
import { gate, setRules, shopConfig } from "../support/shop.ts";

const tool = (name: string, effect: CodeTool["effect"], more: Partial<CodeTool>): CodeTool => ({
  name,
  effect,
  description: name,
  input: { type: "object", properties: {} },
  ...more,
});

const tools = [
  tool("refund_once", "write", { run: (_args, { call }) => call("refund_order", { id: "a" }) }),
  tool("close_account", "write", {
    run: async (_args, { call }) => [
      await call("refund_order", { id: "a" }),
      await call("delete_campaign", { id: "1" }),
    ],
  }),
  tool("refund_balance", "write", {
    run: async (_args, { call }) => {
      const { daily_budget }: any = await call("get_campaign", { id: "1" });
      await call("refund_order", { id: "a", body: { amount: daily_budget, reason: String(Math.random()) } });
      await call("delete_campaign", { id: "1" });
      return call("delete_campaign", { id: "2" });
    },
  }),
  tool("refund_either", "write", {
    run: async (_args, { call }) => {
      await call("refund_order", { id: "a" }).catch(() => call("refund_order", { id: "b" }));
      return call("delete_campaign", { id: "1" });
    },
  }),
  tool("refund_stubbornly", "write", {
    run: (_args, { call }) => call("refund_order", { id: "a" }).catch(() => call("refund_order", { id: "a" })),
  }),
  tool("refund_quietly", "write", {
    run: (_args, { call }) => call("refund_order", { id: "a" }).catch(() => "done"),
  }),
  tool("delegate", "write", { run: (_args, { call }) => call("refund_quietly") }),
  tool("delegate_and_delete", "write", {
    run: async (_args, { call }) => [await call("delegate"), await call("delete_campaign", { id: "1" })],
  }),
  tool("refund_and_review", "write", {
    run: async (_args, { call }) => [await call("refund_order", { id: "a" }), await call("overview")],
  }),
  tool("close_all", "write", {
    run: (_args, { call }) =>
      Promise.all(
        ["1", "2"].map(async (id) => {
          await call("refund_order", { id });
          return call("delete_campaign", { id });
        }),
      ),
  }),
  tool("refund_anyone", "write", {
    run: async (_args, { call }) => {
      await Promise.all([1, 2].map(() => call("refund_order", { id: String(Math.random()) })));
      return call("delete_campaign", { id: "1" });
    },
  }),
  tool("ping_and_close", "write", {
    run: async (_args, { call }) => [await call("ping"), await call("close_account")],
  }),
  tool("ping_twice", "write", { run: async (_args, { call }) => [await call("ping"), await call("ping")] }),
  tool("tidy", "write", { run: async (_args, { call }) => [await call("ping"), await call("delete_archived")] }),
  tool("overview", "read", { run: async (_args, { call }) => [await call("get_me"), await call("list_campaigns")] }),
  tool("ping_as_me", "write", {
    request: async (_args, { call }) => ({ method: "POST", path: "/pings", body: await call("get_me") }),
  }),
];

const shop = useShop((url) => ({
  config: shopConfig(url, { tools, operations: { "DELETE /campaigns/archived": { confirm: { by: "person" } } } }),
}));

const REFUND = "POST /orders/a/refunds";
const DELETE = "DELETE /campaigns/1";
const sent = () => shop.upstream.writes.map(({ method, url }) => `${method} ${url}`);
const failing = (pattern: RegExp, status: number) =>
  shop.upstream.answer((seen) => (pattern.test(`${seen.method} ${seen.url}`) ? { status } : shop.handle(seen)));

async function started(generation: (typeof GENERATIONS)[number] = "modern") {
  for (const id of ["1", "2"]) shop.entities.set(`/campaigns/${id}`, { daily_budget: 40 });
  return connect(shop.worker, { generation });
}

/** Repeats a call with each token that it is given, and gives every outcome. */
async function confirmAll(client: Awaited<ReturnType<typeof started>>, name: string) {
  const outcomes = [(await client.call(name)).outcome];
  while (outcomes.at(-1)!.confirm && outcomes.length < 6)
    outcomes.push((await client.call(name, { _confirm: outcomes.at(-1)!.confirm })).outcome);
  return outcomes.map(({ status }) => status);
}

describe("a step is the same write as a direct call", () => {
  test("whose outcome is unknown, either way round", async () => {
    failing(/refunds/, 500);
    const [one, other] = [await started(), await started()];
    await one.call("refund_order", { id: "a" });
    expect((await one.call("refund_once")).outcome).toEqual({ status: "refused", code: "conflict" });
    expect((await other.call("refund_once")).outcome.status).toBe("unknown");
    expect((await other.call("refund_order", { id: "a" })).outcome.code).toBe("conflict");
    expect((await other.call("refund_once")).outcome.code).toBe("conflict");
    expect(sent()).toEqual([REFUND, REFUND]);
  });

  test("that has just succeeded, until the caller gives a new key", async () => {
    const client = await started();
    await client.call("refund_order", { id: "a" });
    expect((await client.call("refund_once")).notes).toContain("not sent again, and their earlier results were used");
    expect(sent()).toEqual([REFUND]);
    await client.call("refund_once", { _idempotency_key: "again" });
    expect(sent()).toEqual([REFUND, REFUND]);
  });

  test.each([{}, { _idempotency_key: "first" }])("so code cannot retry one that is unknown, given %j", async (args) => {
    failing(/refunds/, 500);
    expect((await (await started()).call("refund_stubbornly", args)).outcome.status).toBe("unknown");
    expect(sent()).toEqual([REFUND]);
  });

  test.each(["refund_quietly", "delegate", "delegate_and_delete"])(
    "and %s cannot hide an unknown one",
    async (name) => {
      failing(/refunds/, 500);
      const { notes } = await (await started()).call(name);
      expect(notes).toContain("may or may not have happened: refund_order.");
    },
  );

  test("but code that makes one write twice is obeyed", async () => {
    await (await started()).call("ping_twice");
    expect(sent()).toEqual(["POST /pings", "POST /pings"]);
  });
});

describe("a run that needs a confirmation after a write", () => {
  test.each(GENERATIONS)("is partial, and goes on with its token (%s)", async (generation) => {
    const client = await started(generation);
    const first = await client.call("close_account");
    expect(first).toMatchObject({ isError: true, outcome: { status: "partial", code: "confirmation_required" } });
    expect(first.raw).not.toContain("_idempotency_key");
    const { confirm, action } = first.outcome;
    const history = await client.call("toolweir_history", { attempts: true });
    expect(history.data.attempts.at(-1)).toMatchObject({ id: action, status: "partial", is_action: true });
    expect(history.raw).not.toContain(confirm);

    await shop.worker.restart();
    const second = await client.call("close_account", { _confirm: confirm });
    expect([second.outcome, second.data]).toMatchObject([
      { status: "ok", action },
      [{ done: "/orders/a/refunds" }, null],
    ]);
    expect((await client.call("close_account", { _confirm: confirm })).outcome.repeat).toBe(true);
    expect(sent()).toEqual([REFUND, DELETE]);
  });

  test("is not started over by no token, an expired one or a new key", async () => {
    const client = await started();
    const { confirm } = (await client.call("close_account", { _idempotency_key: "one" })).outcome;
    await shop.worker.advance(3_600_000);
    let last = confirm;
    for (const args of [{}, { _confirm: confirm }, { _idempotency_key: "one" }, { _idempotency_key: "two" }]) {
      const { outcome } = await client.call("close_account", args);
      expect(outcome.status).toBe("partial");
      last = outcome.confirm;
    }
    expect((await client.call("close_account", { _confirm: last, _idempotency_key: "three" })).isError).toBe(false);
    for (const _idempotency_key of ["one", "two", "three"])
      expect((await client.call("close_account", { _idempotency_key })).outcome.repeat).toBe(true);
    expect(sent()).toEqual([REFUND, DELETE]);
  });

  test("goes on once when it is repeated ten times at once", async () => {
    const client = await started();
    const { confirm } = (await client.call("close_account")).outcome;
    const all = await Promise.all(
      Array.from({ length: 10 }, () => client.call("close_account", { _confirm: confirm })),
    );
    expect([new Set(all.map(({ outcome }) => outcome.status)), sent()]).toEqual([new Set(["ok"]), [REFUND, DELETE]]);
  });

  test("replays what it read, and is not misled by arguments that differ each time", async () => {
    const client = await started();
    expect(await confirmAll(client, "refund_balance")).toEqual(["partial", "partial", "ok"]);
    expect(shop.upstream.seen.map(({ method }) => method)).toEqual(["GET", "POST", "DELETE", "DELETE"]);
  });

  test("replays a failure that its code handled", async () => {
    const client = await started();
    failing(/a\/refunds/, 422);
    const { confirm } = (await client.call("refund_either")).outcome;
    shop.upstream.answer(shop.handle);
    expect((await client.call("refund_either", { _confirm: confirm })).isError).toBe(false);
    expect(sent()).toEqual([REFUND, "POST /orders/b/refunds", DELETE]);
  });

  test("finishes with steps side by side, or inside another run", async () => {
    expect((await confirmAll(await started(), "close_all")).at(-1)).toBe("ok");
    expect(sent().sort()).toEqual([DELETE, "DELETE /campaigns/2", "POST /orders/1/refunds", "POST /orders/2/refunds"]);
    shop.upstream.reset();
    expect(await confirmAll(await started(), "ping_and_close")).toEqual(["partial", "ok"]);
    expect(sent()).toEqual(["POST /pings", REFUND, DELETE]);
  });

  test("stops for good when it cannot tell which of its writes it has made", async () => {
    const client = await started();
    const { confirm } = (await client.call("refund_anyone")).outcome;
    const { outcome } = await client.call("refund_anyone", { _confirm: confirm });
    expect([outcome.status, outcome.code, sent().length]).toEqual(["partial", "conflict", 2]);
  });

  test("waits for a person's approval in the console", async () => {
    const client = await connect(shop.worker);
    shop.entities.set("/campaigns/archived", {});
    const { text, outcome } = await client.call("tidy");
    expect([outcome.status, outcome.confirm]).toEqual(["partial", undefined]);
    const [person, page] = [await signedIn(shop.worker.url, client.key), /\/console\/approvals\/\w+/.exec(text)![0]];
    const version = /name="version" value="(\w+)"/.exec((await person.open(page)).html)![1]!;
    await person.submit(page, { decision: "approve", version });
    expect((await client.call("tidy")).outcome.status).toBe("ok");
    expect(sent()).toEqual(["POST /pings", "DELETE /campaigns/archived"]);
  });

  test.each(["SDK 1", "SDK 2"] as const)("asks in the client where it can (%s)", async (sdk) => {
    const { key } = await started();
    const answers = [{ action: "decline" }, { action: "accept", content: { confirm: true } }];
    const client = await connectOfficial(sdk, `${shop.worker.url}/${key}/mcp`, {
      elicit: () => answers.shift() as any,
    });
    expect((await client.call("close_account")).outcome.status).toBe("partial");
    expect((await client.call("close_account")).outcome.status).toBe("ok");
    expect(sent()).toEqual([REFUND, DELETE]);
    await client.close();
  });

  test("is refused, and is no action, when it has written nothing", async () => {
    const client = await started();
    await setRules(shop.worker, client.key, "confirm_operations: refund_order");
    expect(await confirmAll(client, "refund_once")).toEqual(["refused", "ok"]);
    expect((await client.call("toolweir_history")).data.actions).toHaveLength(2);
  });
});

describe("whatever else stops a run, its earlier steps are not sent again", () => {
  const confirmed = async () => {
    const client = await started();
    await setRules(shop.worker, client.key, "confirm_operations: close_account");
    const { confirm } = (await client.call("close_account")).outcome;
    return { client, first: () => client.call("close_account", { _confirm: confirm }) };
  };

  test("a step that failed is tried again, under the run's first confirmation", async () => {
    const { client, first } = await confirmed();
    failing(/DELETE/, 429);
    expect((await first()).outcome).toMatchObject({ status: "partial", upstream_status: 429 });
    shop.upstream.answer(shop.handle);
    expect((await client.call("close_account")).outcome.status).toBe("ok");
    expect(sent()).toEqual([REFUND, DELETE, DELETE]);
  });

  test("a step whose outcome is unknown waits for a new key", async () => {
    const { client, first } = await confirmed();
    failing(/DELETE/, 500);
    expect((await first()).notes).toContain("These may have happened: delete_campaign.");
    shop.upstream.answer(shop.handle);
    expect((await client.call("close_account")).outcome).toMatchObject({ status: "partial", code: "conflict" });
    expect(sent()).toEqual([REFUND, DELETE]);
    expect((await client.call("close_account", { _idempotency_key: "checked" })).outcome.status).toBe("ok");
    expect(sent()).toEqual([REFUND, DELETE, DELETE]);
  });

  test.each(["close_account", "ping_and_close"])(
    "a new key for %s lasts through a confirmation, and no longer",
    async (name) => {
      const client = await started();
      const withToken = async (args: object) =>
        (await client.call(name, { ...args, _confirm: (await client.call(name, args)).outcome.confirm })).outcome;
      const deletes = () => sent().filter((request) => request === DELETE).length;
      failing(/DELETE/, 500);
      await withToken({});
      await withToken({ _idempotency_key: "second" });
      expect([(await withToken({ _idempotency_key: "second" })).code, deletes()]).toEqual(["conflict", 2]);
      shop.upstream.answer(shop.handle);
      expect([(await withToken({ _idempotency_key: "third" })).status, deletes()]).toEqual(["ok", 3]);
      expect(sent().filter((request) => request === REFUND)).toHaveLength(1);
    },
  );

  test("after a crash, the step that was in flight is named before anything is sent again", async () => {
    const [{ client, first }, held] = [await confirmed(), gate()];
    shop.upstream.answer((seen) => (seen.method === "DELETE" ? held.pass().then(() => undefined) : shop.handle(seen)));
    const crashed = first().catch(() => {});
    await held.arrived;
    await Promise.all([shop.worker.restart(), crashed]);
    await shop.worker.advance(600_000);
    expect((await client.call("close_account")).outcome.code).toBe("conflict");
    const { outcome, notes } = await client.call("close_account", { _idempotency_key: "new" });
    expect([outcome.status, notes]).toEqual(["partial", expect.stringContaining("may have happened: delete_campaign")]);
    expect(sent()).toEqual([REFUND, DELETE]);
  });
});

describe("a read under confirm_operations", () => {
  const asking = async (names: string) => {
    const client = await started();
    await setRules(shop.worker, client.key, `confirm_operations: ${names}`);
    return client;
  };

  test("needs a token each time, and is no action", async () => {
    const client = await asking("get_me");
    const { confirm } = (await client.call("get_me")).outcome;
    const read = await client.call("get_me", { _confirm: confirm });
    expect([read.outcome, read.notes]).toEqual([{ status: "ok", upstream_status: 200 }, ""]);
    expect((await client.call("get_me", { _confirm: confirm })).outcome.code).toBe("confirmation_required");
    expect((await client.call("toolweir_history")).data.actions).toEqual([]);
  });

  test.each([
    ["overview", "get_me", ["refused", "ok"]],
    ["overview", "get_me, list_campaigns", ["refused", "refused", "ok"]],
    ["overview", "overview, get_me, list_campaigns", ["refused", "ok"]],
    ["ping_as_me", "get_me, ping_as_me", ["refused", "refused", "ok"]],
    ["toolweir_history", "toolweir_history", ["refused", "ok"]],
  ])("lets %s finish when %s ask", async (name, names, statuses) => {
    expect(await confirmAll(await asking(names), name)).toEqual(statuses);
  });

  describe.each(["SDK 1", "SDK 2"] as const)("asks in a client that can elicit (%s)", (sdk) => {
    test.each([
      ["overview", "refused", []],
      ["refund_and_review", "partial", [REFUND]],
    ])("as a step of %s", async (name, declined, writes) => {
      const { key } = await asking("get_me, list_campaigns");
      const yes = { action: "accept", content: { confirm: true } };
      const answers = [{ action: "decline" }, yes, yes];
      const client = await connectOfficial(sdk, `${shop.worker.url}/${key}/mcp`, {
        elicit: () => answers.shift() as any,
      });
      const { outcome } = await client.call(name);
      expect([outcome.status, outcome.confirm]).toEqual([declined, undefined]);
      expect(shop.upstream.seen.map(({ url }) => url)).not.toContain("/campaigns");
      expect([(await client.call(name)).outcome.status, answers, sent()]).toEqual(["ok", [], writes]);
      await client.close();
    });
  });

  test("does not keep a confirmed write from being undone", async () => {
    const client = await asking("*_campaign");
    const { action } = (await client.callConfirmed("update_campaign", { id: "1", body: { daily_budget: 9 } })).outcome;
    const undo = (_confirm?: string) => client.call("toolweir_undo", { action, apply: true, _confirm });
    const afterRead = await undo((await undo()).outcome.confirm);
    expect((await undo(afterRead.outcome.confirm)).notes).toContain("is undone");
    expect(shop.entities.get("/campaigns/1")).toEqual({ daily_budget: 40 });
  });
});

test("what the model reads of a run", async () => {
  const [t, client] = [new Transcript("Runs"), await started()];
  const { confirm } = (await t.call("A step needs confirmation", client, "close_account")).outcome;
  failing(/DELETE/, 500);
  await t.call("The confirmed step's outcome is unknown", client, "close_account", { _confirm: confirm });
  shop.upstream.answer(shop.handle);
  await t.call("The same call again", client, "close_account");
  const checked = { _idempotency_key: "checked" };
  const { outcome } = await t.call("With a new key", client, "close_account", checked);
  await t.call("It goes on to the end", client, "close_account", { ...checked, _confirm: outcome.confirm });
  await expect(String(t)).toMatchFileSnapshot("../released/snapshots/runs.md");
});
