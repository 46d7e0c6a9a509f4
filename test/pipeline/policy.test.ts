import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS } from "../support/mcp.ts";
import { putStrategy, setRules, shopConfig } from "../support/shop.ts";

const HOUR = 3_600_000;
const operations = {
  "POST /keys": { budget: false as const },
  "POST /campaigns": { budget: { daily: "body.daily_budget", current: "body.daily_budget" } },
  "PATCH /ads/{id}": {
    budget: { daily: "body.spend", lifetime: "body.total", current: "body.was", unit: "micros" as const },
  },
  "POST /ads/{id}": { budget: { daily: "body.spend", current: "body.was" } },
};
const STRATEGY =
  "## Goals\nSpend little.\n\n## Guardrails\n- blocked_operations: delete_arch*\n- max(refund_order.body.amount): $500\n";

const shop = useShop((url) => ({
  config: shopConfig(url, { operations }, { strategy: "./STRATEGY.md" }),
  files: { "STRATEGY.md": STRATEGY },
}));

async function ruled(...rules: string[]) {
  const client = await connect(shop.worker);
  await setRules(shop.worker, client.key, ...rules);
  return client;
}
const refund = (id: number | string, amount?: unknown) => ({ id: String(id), body: { amount } });
const DENIED = { status: "refused", code: "policy" };

describe("a tenant's strategy", () => {
  test("is read as typed, kept as typed, and applies at once to that tenant alone", async () => {
    const [client, other] = [await connect(shop.worker), await connect(shop.worker)];
    await client.call("get_me");
    const text = "# Mine\r\n## GUARDRAILS\r\n* Max(refund_order.body.amount): $10 # for now\r\n";
    expect((await putStrategy(shop.worker, client.key, `\uFEFF${text}`)).status).toBe(200);
    expect(await (await fetch(`${shop.worker.url}/api/v1/strategy`, { headers: client.headers })).text()).toBe(text);
    expect((await client.call("refund_order", refund(1, 11))).text).toMatch(
      /^PolicyError: 11 is over the limit of 10 .*line 3 of the tenant's/,
    );
    expect((await other.call("refund_order", refund(1, 11))).isError).toBe(false);
  });

  test.each([
    ["max_write_per_hour: 5", "max_writes_per_hour"],
    ["max_writes_per_hour: 1,5", "1,5"],
    ["blocked_operations: refund_ordr", "refund_order"],
    ["max(refund_order.body.amont): 5", "amount"],
  ])("with %s is rejected by line, and the earlier one stays", async (rule, hint) => {
    const client = await ruled("read_only: true");
    const { status, text } = await putStrategy(shop.worker, client.key, `## Guardrails\n\n- ${rule}\n`);
    expect([status, text]).toEqual([400, expect.stringMatching(new RegExp(`^line 3: .*${hint}`))]);
    expect((await client.call("ping")).outcome).toEqual(DENIED);
  });

  const FILE =
    "# Strategy\n\n## Goals\n\nSpend little.\n\n## Guardrails\n\n- max_writes_per_hour: 5\n- read_only: true\n";
  const RULES = FILE.slice(FILE.indexOf("## Guardrails"));
  test.each([
    ["with its line breaks stripped", FILE.replaceAll("\n", ""), "--data-binary"],
    ["that begins at Guardrails, stripped", RULES.replaceAll("\n", ""), "--data-binary"],
    ["of one bare rule, stripped", "# Guardrailsread_only: true", "--data-binary"],
    ["of rules alone, stripped", "## Guardrails\n- read_only: true # for now- max_writes_per_hour: 5", "--data-binary"],
    ["of a misspelt rule, stripped", "## Guardrails- max_daily_budget: 100", "--data-binary"],
    ["of an argument's rule, stripped", "# Mine## Guardrails* max(refund_order.body.amount): 5", "--data-binary"],
    ["with spaces for its line breaks", FILE.replaceAll("\n", " "), "--data-binary"],
    ["with a literal backslash-n", FILE.replaceAll("\n", "\\n"), "--data-binary"],
    ["that is percent-encoded", encodeURIComponent(FILE), "line 1"],
    ["as a JSON body", JSON.stringify({ strategy: FILE }), "JSON"],
    ["as JSON settings", JSON.stringify({ max_writes_per_hour: 5 }, null, 2), "JSON"],
    ["that is a file's name", "STRATEGY.md", "name of a file"],
    ["that a script left undefined", "undefined", "would remove every rule"],
    ["that is an error page", "<html><title>404: Not Found</title></html>", "would remove every rule"],
    ["with a near miss that lacks its colon", "## Limits\n- max_daily_budget 100", "max_daily_budget"],
    ["with one of a single word", "## Limits\n- deny: refund_order", "deny"],
    ["with a near miss and no heading", "- max_daily_budget: 100", "max_daily_budget"],
    ["with one in words", "- Max daily budget: $100", "Max daily budget"],
    ["with one on an argument", "## Limits\n- cap(refund_order.body.amount): 5", "cap(refund_order"],
    ["with a rule inside a sentence", "## Goals\nPlease keep max_writes_per_hour: 5 in mind.", "line 2"],
    ["with a near miss beside real rules", `- allowed_tools: ping\n${RULES}`, "allowed_tools"],
  ])("%s is a 400, and the earlier one stays", async (_name, text, hint) => {
    const client = await ruled("read_only: true");
    expect(await putStrategy(shop.worker, client.key, text)).toEqual({
      status: 400,
      text: expect.stringContaining(hint),
    });
    expect((await client.call("ping")).outcome).toEqual(DENIED);
  });

  test.each([
    [FILE, "2 rules are"],
    ["## Guardrails\n- read_only: true # was max_writes_per_hour: 5\n# - max_writes_per_hour: 5", "1 rule is"],
    [
      `## Goals\n- daily_budget: 50\n- max_retries: 3\n- Read-only: the dashboards\n- Budget: 100\nWe set read_only: true for now.\n${RULES}`,
      "2 rules are",
    ],
    ["## Goals\nRead only: the finance team.\n<!-- - max_daily_budget: 100 -->", "0 rules are"],
    ["", "0 rules are"],
  ])("%j is saved, and the reply counts its rules", async (text, count) => {
    const { key } = await connect(shop.worker);
    expect(await putStrategy(shop.worker, key, text)).toEqual({ status: 200, text: `Saved. ${count} in force.\n` });
  });

  test("cannot loosen the operator's", async () => {
    const client = await ruled("max(refund_order.body.amount): 9,000", "read_only: false");
    expect((await client.call("refund_order", refund(1, 501))).text).toContain("operator's");
    expect((await client.call("delete_archived")).outcome).toEqual(DENIED);
    expect(shop.upstream.seen).toEqual([]);
  });

  test("blocks reads by name, and read_only leaves the others", async () => {
    const client = await ruled("read_only: yes", "blocked_operations: get_me");
    expect((await client.call("get_me")).outcome).toEqual(DENIED);
    expect((await client.call("list_campaigns")).isError).toBe(false);
  });
});

describe("max", () => {
  test.each([500, "500", 0, 499.99])("lets %j through", async (amount) => {
    expect((await (await connect(shop.worker)).call("refund_order", refund(1, amount))).isError).toBe(false);
  });

  test.each([500.01, "501", "5e3", 1e300, -1, undefined, null, "", true, "0x10", "1,000", "Infinity", [1], { n: 1 }])(
    "denies %j",
    async (amount) => {
      expect((await (await connect(shop.worker)).call("refund_order", refund(1, amount))).outcome).toEqual(DENIED);
      expect(shop.upstream.seen).toEqual([]);
    },
  );

  test("sees a body sent as text, and a second spelling of the field", async () => {
    const client = await connect(shop.worker);
    expect((await client.call("refund_order", { id: "1", body: '{"amount":501}' })).outcome).toEqual(DENIED);
    expect((await client.call("refund_order", { id: "1", body: { amount: 1, Amount: 501 } })).outcome).toEqual(DENIED);
  });
});

describe("a declared budget", () => {
  const capped = () => ruled("max_daily_budget_per_campaign: 100", "max_lifetime_budget_per_campaign: 1,000");
  const status = async (body: object) => {
    shop.entities.set("/ads/1", {});
    return (await (await capped()).call("update_ad", { id: "1", body })).outcome.status;
  };

  test.each([
    { spend: 100e6 },
    { spend: "100000000" },
    { spend: null },
    { spend: " " },
    {},
    { total: 1000e6 },
    { amount: 9e12 },
  ])("allows %j", async (body) => {
    expect(await status(body)).toBe("ok");
  });

  test.each([100e6 + 1, "100000001", "NaN", "Infinity", "1e999", true, "lots", {}, [1], -5])(
    "denies a daily %j",
    async (spend) => {
      expect(await status({ spend })).toBe("refused");
      expect(shop.upstream.writes).toEqual([]);
    },
  );

  test("caps the lifetime budget too", async () => {
    expect(await status({ total: 1001e6 })).toBe("refused");
  });

  test.each([
    [{ daily_budget: 101 }, true],
    [{ dailyBudget: "101" }, true],
    [{ settings: { budget_amount_micros: 101e6 } }, true],
    [{ settings: { budget: { daily: 101, currency: "EUR" } } }, true],
    [{ items: [{ max_spend: 101 }] }, true],
    [{ lifetime_budget: 1001 }, true],
    [{ daily_budget: true }, true],
    [{ daily_budget: { a: "x" } }, true],
    [{ daily_budget: 100, lifetime_budget: 1000, budget_id: 98765, suspend_after: 500, budget_type: "fixed" }, false],
  ])("gives way to common names where there is none: %j", async (body, denied) => {
    expect((await (await capped()).call("ping", { body })).isError).toBe(denied);
  });
});

test("an amount with a limit of its own, or on a tool that declares no budget, is not taken for one", async () => {
  const client = await ruled("max_daily_budget_per_campaign: 10", "max_daily_budget_increase_pct: 20");
  expect((await client.call("refund_order", refund(1, 50))).isError).toBe(false);
  expect((await client.call("create_key", { body: { amount: 50 } })).isError).toBe(false);
  expect((await client.call("ping", { body: { amount: 50 } })).outcome).toEqual(DENIED);
});

describe("the percentage cap", () => {
  test("does not let a proposal be its own baseline", async () => {
    const client = await ruled("max_daily_budget_increase_pct: 20");
    expect((await client.call("create_campaign", { body: { daily_budget: 999 } })).text).toContain("cannot be known");
  });

  const raise = async (body: object, tool = "update_campaign") =>
    (await ruled("max_daily_budget_increase_pct: 20%")).call(tool, { id: "1", body });

  test.each([
    [100, 120, false],
    [100, 120.01, true],
    [0.1, 0.12, false],
    [100, 5, false],
    [0, 1, true],
    [undefined, 1, true],
  ])("from %j to %j is denied: %j", async (current, daily_budget, denied) => {
    shop.entities.set("/campaigns/1", { daily_budget: current });
    expect((await raise({ daily_budget })).isError).toBe(denied);
    expect(shop.upstream.seen.map(({ method }) => method)).toEqual(denied ? ["GET"] : ["GET", "PATCH"]);
  });

  test("believes the upstream and not the model", async () => {
    shop.entities.set("/ads/1", { spend: 10e6 });
    expect((await raise({ spend: 100e6, was: 99e6 }, "update_ad")).text).toContain("above the current 10");
    shop.entities.clear();
    expect((await raise({ spend: 100e6, was: 99e6 }, "update_ad")).text).toContain("cannot be known");
  });

  test("denies where there is nothing to ask and nothing declared", async () => {
    const client = await ruled("max_daily_budget_increase_pct: 20");
    expect((await client.call("ping", { body: { daily_budget: 5, current_daily_budget: 5 } })).text).toContain(
      "cannot be known",
    );
  });
});

describe("running limits", () => {
  test.each(GENERATIONS)("of 50 parallel refunds of 100 against 1,000, ten are sent (%s)", async (generation) => {
    const client = await connect(shop.worker, { generation });
    await setRules(shop.worker, client.key, "daily_total(refund_order.body.amount): 1,000");
    const results = await Promise.all(
      Array.from({ length: 50 }, (_, id) => client.call("refund_order", refund(id, 100))),
    );
    expect([shop.upstream.seen.length, results.filter(({ outcome }) => outcome.code === "policy").length]).toEqual([
      10, 40,
    ]);
  });

  test("the hour's writes are exact under concurrency, and come back after an hour", async () => {
    const client = await ruled("max_writes_per_hour: 7");
    const results = await Promise.all(Array.from({ length: 20 }, (_, n) => client.call("ping", { body: { n } })));
    expect(shop.upstream.seen).toHaveLength(7);
    expect(results.find(({ isError }) => isError)!.text).toMatch(/max_writes_per_hour.*Retry after 3\d{3} s/);
    expect((await client.call("get_me")).isError).toBe(false);
    await shop.worker.advance(HOUR);
    expect((await client.call("ping")).isError).toBe(false);
  });

  test.each(["daily_total(refund_order.body.amount): 100", "max_writes_per_hour: 1"])(
    "%s: a failed write gives its share back, and an unknown one does not",
    async (rule) => {
      const client = await ruled(rule);
      const statuses = [];
      for (const [id, status] of [422, 500, 200].entries()) {
        shop.upstream.answer(() => ({ status }));
        statuses.push((await client.call("refund_order", refund(id, 100))).outcome.status);
      }
      expect(statuses).toEqual(["failed", "unknown", "refused"]);
    },
  );

  test("a total adds decimals exactly, counts a repeat once, survives a restart and a new strategy, and ends with the day", async () => {
    await shop.worker.advance(24 * HOUR - ((Date.now() + HOUR) % (24 * HOUR)) + HOUR);
    const rule = "daily_total(refund_order.body.amount): 0.3";
    const client = await ruled(rule);
    for (const [id, amount] of [
      [1, 0.1],
      [1, 0.1],
      [2, 0.2],
    ])
      expect((await client.call("refund_order", refund(id!, amount))).isError).toBe(false);
    await shop.worker.restart();
    await setRules(shop.worker, client.key, "read_only: no", rule.toUpperCase());
    expect((await client.call("refund_order", refund(3, 0.01))).text).toContain("on top of today's 0.3");
    await shop.worker.advance(24 * HOUR);
    expect((await client.call("refund_order", refund(3, 0.3))).isError).toBe(false);
  });
});

test("one block reminds the model of the sections after a write is sent, and at no other time", async () => {
  const client = await connect(shop.worker);
  await putStrategy(shop.worker, client.key, "# Our strategy\n\n## Brand safety\nNo cats.");
  const reminders = async (tool: string, args = {}) =>
    (await client.call(tool, args)).notes.split("\n").filter((note) => note.includes("reminder"));
  expect(await reminders("ping")).toEqual([expect.stringContaining("Goals, Guardrails, Brand safety.")]);
  expect(await reminders("update_campaign", { id: "missing", body: { name: "x" } })).toHaveLength(1);
  expect([await reminders("get_me"), await reminders("delete_archived")]).toEqual([[], []]);
});

test("after a release that drops a rule's tool, the connector's writes are refused and say why", async () => {
  const client = await ruled("blocked_operations: ping");
  const renamed = { operations: { "POST /pings": { name: "nudge" } } };
  await shop.worker.restart({
    config: shopConfig(shop.upstream.url, renamed, { strategy: "./STRATEGY.md", reminder: false }),
  });
  expect((await client.call("nudge")).text).toMatch(/line 2 of the tenant's strategy.*No tool is named ping/);
  expect((await client.call("get_me")).isError).toBe(false);
  await setRules(shop.worker, client.key, "max_writes_per_hour: 5");
  expect(await client.call("nudge")).toMatchObject({ isError: false, notes: expect.not.stringContaining("reminder") });
});
