import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { called, connect, type McpClient, messagesOf } from "../support/mcp.ts";
import { setRules } from "../support/shop.ts";
import { billingConfig } from "./billing.ts";

const form = {
  budget: { daily: "body.budget.daily" },
  confirm: { fields: ["body.transfer_data.destination"], by: "person" as const },
  hide: ["body.owner.id", "body.managed_by"],
};
const lists = {
  budget: { daily: "body.items[].daily" },
  confirm: { fields: ["body.items[].role"] },
  hide: ["body.items[].internal"],
};
const api = useShop((url) => ({
  config: billingConfig(url, {
    operations: {
      "POST /charges": form,
      "POST /uploads": {
        ...form,
        confirm: { only: (args: any) => args.body?.transfer_data?.destination !== undefined },
      },
      "POST /invoices": lists,
      "POST /scans": lists,
      "POST /quotes": { force: { "body.items[].source": "agent" } },
      "POST /loose": {
        ...form,
        force: { "body.meta.source": "agent", "body.ads[].by": "agent" },
        secretArguments: ["body.card.pin"],
      },
      "POST /teams": {
        confirm: { fields: ["body.role", "body.members[].role", "message"] },
        secretArguments: ["body.members[].pin"],
        arguments: { message: "body.text" },
      },
    },
    tools: [
      {
        name: "refund_in_full",
        description: "Refund an order.",
        effect: "write",
        input: { type: "object", properties: { order: { type: "string" } } },
        request: ({ order }) => ({ method: "POST", path: "/orders/{order}/refunds", params: { order } }),
      },
    ],
  }),
}));

async function ruled(...rules: string[]) {
  const client = await connect(api.worker);
  await setRules(api.worker, client.key, ...rules);
  return client;
}

/** Sends arguments as text, since `JSON.stringify` would respell their numbers. */
async function callAsWritten(client: McpClient, name: string, args: string) {
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;
  const headers = { "content-type": "application/json", authorization: `Bearer ${client.key}` };
  const response = await fetch(`${api.worker.url}/mcp`, { method: "POST", headers, body });
  return called(messagesOf(await response.text())[0].result);
}

describe("a path in the config", () => {
  test.each([
    { role: "admin" },
    { Role: "admin" },
    { members: [{ name: "a" }, { role: "admin" }] },
    { Members: [{ Role: "admin" }] },
    { text: "published as message" },
    { Text: "published as message" },
  ])("finds %j, and asks", async (body) => {
    const client = await connect(api.worker);
    const { outcome } = await client.call("create_team", { body });
    expect([outcome.code ?? outcome.status, api.upstream.seen]).toEqual(["confirmation_required", []]);
  });

  test("does not ask about a null that is left out, in any spelling", async () => {
    await (await connect(api.worker)).call("create_team", { body: { ROLE: null } });
    expect(api.upstream.last.json).toEqual({});
  });

  test("does not ask where it finds nothing", async () => {
    const { outcome } = await (await connect(api.worker)).call("create_team", { body: { members: [{ name: "a" }] } });
    expect(outcome.status).toBe("ok");
  });

  test("masks a secret argument in each element of a list", async () => {
    const client = await connect(api.worker);
    await client.call("create_team", { body: { members: [{ pin: "1234" }, { PIN: "5678" }] } });
    expect(api.upstream.last.json).toEqual({ members: [{ pin: "1234" }, { pin: "5678" }] });
    const [{ arguments: shown }] = (await client.call("toolweir_history")).data.actions;
    expect(shown).toEqual({ body: { members: [{ pin: "****" }, { pin: "****" }] } });
  });
});

describe("a second spelling of a field", () => {
  test("is validated and sent under the declared name, while the keys of a map are left alone", async () => {
    const client = await connect(api.worker);
    expect((await client.call("create_team", { body: { Size: 11 } })).outcome.code).toBe("invalid_arguments");
    await client.callConfirmed("create_team", { body: { Role: "admin", Size: 3, labels: { ENV: "a", env: "b" } } });
    expect(api.upstream.seen.map(({ json }) => json)).toEqual([
      { role: "admin", size: 3, labels: { ENV: "a", env: "b" } },
    ]);
  });

  test("cannot stand in for an amount that the upstream would then not see", async () => {
    await (await ruled("max(refund.body.amount): 100")).call("refund", { id: 1, body: { Amount: 5 } });
    expect(api.upstream.last.text).toBe('{"amount":5}');
  });

  test("is refused beside the first", async () => {
    const { text } = await (await connect(api.worker)).call("create_team", { body: { size: 1, Size: 99 } });
    expect([text, api.upstream.seen]).toEqual([expect.stringContaining("body.size is given twice"), []]);
  });
});

describe.each(["charge", "upload"])("a nested field of a form, through %s", (tool) => {
  test.each([
    { "budget[daily]": 999999 },
    { "Budget[DAILY]": "999999" },
    { "[budget][daily]": 999999 },
    { "budget[daily]x": 999999 },
    { "budget.daily": 999999 },
    { budget: { daily: 1 }, "budget[daily]": 999999 },
    { "budget[daily]": 1, "budget.daily": 999999 },
    { budget: { "daily]": 999999 } },
    { extra: { "budget[daily]": 999999 } },
    { extra: { budget: { daily: 999999 } } },
    { "budget[daily]": "99999900e-6" },
  ])("does not pass a cap as %j", async (body) => {
    const { outcome } = await (await ruled("max_daily_budget_per_campaign: 100")).call(tool, { body });
    expect([outcome.status, api.upstream.seen]).toEqual(["refused", []]);
  });

  test("waits for its confirmation, which shows it nested", async () => {
    const { outcome, text } = await (await connect(api.worker)).call(tool, {
      body: { "transfer_data[destination]": "x" },
    });
    expect([outcome.code, api.upstream.seen]).toEqual(["confirmation_required", []]);
    expect(text).toContain('{"transfer_data":{"destination":"x"}}');
  });

  test.each(["owner[id]", "Owner[ID]", "owner.id", "owner[id][]", "managed.by", "managed by", "managed_by[0]"])(
    "is hidden as %s",
    async (name) => {
      const { outcome } = await (await connect(api.worker)).call(tool, { body: { note: "n", [name]: "smuggled" } });
      expect([outcome.status, api.upstream.last.text]).toEqual(["ok", expect.not.stringContaining("smuggled")]);
    },
  );
});

describe.each(["invoice", "scan"])("a list in a form, through %s", (tool) => {
  const spellings = ["items[0]", "items[]", "Items[ ]", "[]items[]", "items[][]"];

  test.each(spellings)("meets its cap, confirmation and hide as %s", async (element) => {
    const client = await ruled("max_daily_budget_per_campaign: 100");
    const codeOf = async (body: object) => (await client.call(tool, { body })).outcome.code;
    expect(await codeOf({ [`${element}[daily]`]: 101 })).toBe("policy");
    expect(await codeOf({ [`${element}[role]`]: "admin" })).toBe("confirmation_required");
    expect(api.upstream.seen).toEqual([]);
    await client.call(tool, { body: { note: "kept", [`${element}[internal]`]: "smuggled" } });
    expect(api.upstream.last.text).toContain("kept");
    expect(api.upstream.last.text).not.toContain("smuggled");
  });

  test("has an element for each value of a repeated name", async () => {
    const client = await ruled(`daily_total(${tool}.body.items[].daily): 100`);
    const statusOf = async (daily: number[]) =>
      (await client.call(tool, { body: { "items[][daily]": daily } })).outcome.status;
    expect([await statusOf([60, 41]), await statusOf([60, 40])]).toEqual(["refused", "ok"]);
  });

  test.each([{ internal: "smuggled" }, [{ internal: "smuggled" }], '{"internal":"smuggled"}'])(
    "hides a field of the element %j",
    async (element) => {
      await (await connect(api.worker)).call(tool, { body: { "items[]": element } });
      expect(api.upstream.last.text).not.toContain("smuggled");
    },
  );
});

describe("a field that is forced in each element of a list", () => {
  test("is sent in each, and makes no list where there is none", async () => {
    const client = await connect(api.worker);
    await client.call("quote", { body: { items: [{ role: "a" }, { source: "me" }] } });
    await client.call("quote", { body: { note: "n" } });
    expect(api.upstream.seen.map(({ text }) => decodeURIComponent(text))).toEqual([
      "items[0][role]=a&items[0][source]=agent&items[1][source]=agent",
      "note=n",
    ]);
  });

  test.each(["items[0][role]", "Items[][role]"])("is not lost to %s", async (name) => {
    const { text } = await (await connect(api.worker)).call("quote", { body: { [name]: "a" } });
    expect([text, api.upstream.seen]).toEqual([expect.stringContaining("as one nested object or list"), []]);
  });
});

describe("JSON text in a form, which is how an object is sent", () => {
  const sentFields = () => Object.fromEntries(new URLSearchParams(api.upstream.last.text));

  test.each<[string, object, string]>([
    ["loose", { budget: '{"daily":101}' }, "policy"],
    ["loose", { Budget: ' {"d\\u0061ily": "101"}' }, "policy"],
    ["loose", { budget: ['{"daily":1}', '{"daily":101}'] }, "policy"],
    ["loose", { transfer_data: '{"destination":"x"}' }, "confirmation_required"],
    ["loose", { budget: `{"daily":101,"pad":${"[".repeat(65)}${"]".repeat(65)}}` }, "invalid_arguments"],
    ["loose", { budget: "{daily:101}" }, "invalid_arguments"],
    ["loose", { transfer_data: "[{'destination':'x'}]" }, "invalid_arguments"],
    ["loose", { owner: JSON.stringify('{"id":7}') }, "invalid_arguments"],
    ["open", { campaign: '{"daily_budget":101,"daily_budget":1}' }, "invalid_arguments"],
    ["open", { campaign: '{"daily_budget":101}' }, "policy"],
    ["open", { "ads[0]": '[{"budget":{"daily":101}}]' }, "policy"],
  ])("is guarded as that object: %s %j", async (tool, body, code) => {
    const { outcome } = await (await ruled("max_daily_budget_per_campaign: 100")).call(tool, { body });
    expect([outcome.code, api.upstream.seen]).toEqual([code, []]);
  });

  test("loses a hidden field, gains a forced one, and keeps the rest", async () => {
    const body = { owner: '{"id":7,"big":12345678901234567891}', meta: '{"source":"me","order":1}' };
    await (await connect(api.worker)).call("loose", { body });
    expect(sentFields()).toEqual({ owner: '{"big":12345678901234567891}', meta: '{"order":1,"source":"agent"}' });
  });

  test("is still one field once a value is forced into its list", async () => {
    await (await connect(api.worker)).call("loose", { body: { ads: '[{"n":1},{"n":2}]', "owner[name]": "{first} B" } });
    expect(sentFields()).toMatchObject({
      ads: '[{"n":1,"by":"agent"},{"n":2,"by":"agent"}]',
      "owner[name]": "{first} B",
    });
  });

  test("does not grow when a value is forced into text within text", async () => {
    const quoted = (text: string) => text.replace(/["\\]/g, (char) => (char === '"' ? "\\u0022" : "\\u005c"));
    const meta = Array.from({ length: 16 }).reduce((text: string) => `["${quoted(text)}"]`, "[]");
    await (await connect(api.worker)).call("loose", { body: { meta } });
    expect(sentFields().meta?.slice(0, 100)).toBe('[{"source":"agent"}]');
  });

  test("has its secret argument masked in the history", async () => {
    const client = await connect(api.worker);
    await client.call("loose", { body: { card: '{"pin":"918273"}' } });
    expect(sentFields().card).toBe('{"pin":"918273"}');
    expect((await client.call("toolweir_history")).raw).not.toContain("918273");
  });

  test("is sent as it was written, and is only text in a field declared as text", async () => {
    const body = {
      note: '{"daily_budget": 5000}',
      campaign: '{ "daily_budget": 100 }',
      title: "{a: b}",
      time: '["1:2"]',
    };
    await (await ruled("max_daily_budget_per_campaign: 100")).call("open", { body });
    expect(sentFields()).toEqual(body);
  });
});

test("a form's nested fields are sent as they were given, once the rules have passed them", async () => {
  const client = await ruled("max(charge.body.budget.daily): 100");
  await client.call("charge", { body: { "budget[daily]": 100, "tags[]": "a", "owner[name]": "Al" } });
  expect(decodeURIComponent(api.upstream.last.text)).toBe("budget[daily]=100&tags[]=a&owner[name]=Al");
});

describe("a number", () => {
  test.each(["5000000000000000e-14", '"5000000000000000e-14"', "50.00000000000000000", "0.5e2"])(
    "written as %s is sent as 50",
    async (amount) => {
      const client = await ruled("max(charge.body.amount): 100");
      await callAsWritten(client, "charge", `{"body":{"amount":${amount}}}`);
      await callAsWritten(client, "refund", `{"id":1,"body":{"amount":${amount}}}`);
      expect(api.upstream.seen.map(({ text }) => text)).toEqual(["amount=50", '{"amount":50}']);
    },
  );

  test("never has an exponent in a query, and keeps every digit", async () => {
    await callAsWritten(await connect(api.worker), "refund", '{"id":1.2345678901234567891e19,"rate":9e-7}');
    expect(api.upstream.last.url).toBe("/orders/12345678901234567891/refunds?rate=0.0000009");
  });
});

describe("a budget that nothing declares", () => {
  const capped = () => ruled("max_daily_budget_per_campaign: 100", "max_lifetime_budget_per_campaign: 1,000");

  test.each([
    { budget: { lifetime: 1001 } },
    { budget_lifetime: 1001 },
    { budgetLifeTime: 1001 },
    { daily_budget_per_account: 101 },
    { budget_paid: 101 },
    { maxspend: 101 },
    { DAILYBUDGET: 101 },
    { "campaign[daily_budget]": 101 },
  ])("is capped as %j", async (body) => {
    expect((await (await capped()).call("anything", { body })).outcome.code).toBe("policy");
  });

  test.each([
    { budget: { lifetime: 1000 } },
    { budget_lifetime: 1000 },
    { items_pending: 5000, suspended_users: 5000 },
    { budget: { start_time: 1700000000, accountId: 5000 }, budget_count: 5000, current_budget: 5000 },
  ])("passes as %j", async (body) => {
    expect((await (await capped()).call("anything", { body })).outcome.status).toBe("ok");
  });

  test.each([
    [{ op: "replace", path: "/daily_budget", value: 101 }, "refused"],
    [{ op: "add", path: "/ads/-", value: { budget: { lifetime: 1001 } } }, "refused"],
    [{ op: "replace", path: "/budget", value: { daily: "101" } }, "refused"],
    [{ op: "copy", from: "/impressions", path: "/daily_budget" }, "refused"],
    [{ op: "replace", path: "/daily_budget", value: 100 }, "ok"],
    [{ op: "test", path: "/daily_budget", value: 5000 }, "ok"],
    [{ op: "replace", path: "/impressions", value: 5000 }, "ok"],
  ])("in the JSON Patch %j is %s", async (operation, status) => {
    api.entities.set("/goals/1", {});
    expect((await (await capped()).call("patch_goal", { id: 1, body: [operation] })).outcome.status).toBe(status);
    expect(api.upstream.writes).toHaveLength(status === "ok" ? 1 : 0);
  });
});

test("conversion is not version, so an undo restores it", async () => {
  api.entities.set("/goals/1", { name: "Before", conversion_goal: "signups" });
  const client = await connect(api.worker);
  const { action } = (await client.call("put_goal", { id: 1, body: { name: "After" } })).outcome;
  await client.call("toolweir_undo", { action, apply: true });
  expect(api.entities.get("/goals/1")).toEqual({ name: "Before", conversion_goal: "signups" });
});

describe("after an unknown outcome", () => {
  test.each<[string, object, string, object]>([
    ["refund", { id: "7" }, "refund", { id: 7 }],
    ["refund", { id: "7" }, "refund", { id: "7", tags: [] }],
    ["refund", { id: "7" }, "refund_in_full", { order: "7" }],
    ["refund", { id: 7, body: { amount: 5, reason: "a" } }, "refund", { id: 7, body: { Reason: "a", amount: "5" } }],
    [
      "charge",
      { body: { note: "n", budget: { daily: 5 } } },
      "charge",
      { body: { "budget[daily]": "5", note: "n", tags: [] } },
    ],
    ["upload", { body: { note: "n", amount: 5 } }, "upload", { body: { amount: 5, note: "n" } }],
  ])("%s %j is not sent again as %s %j", async (first, args, second, respelt) => {
    api.upstream.answer(() => ({ status: 500 }));
    const client = await connect(api.worker);
    expect((await client.call(first, args)).outcome.status).toBe("unknown");
    expect((await client.call(second, respelt)).outcome.code).toBe("conflict");
    expect(api.upstream.seen).toHaveLength(1);
  });

  test.each([{ id: 8 }, { id: 7, tags: ["a"] }, { id: 7, body: { amount: 1 } }])(
    "another request, %j, is sent",
    async (args) => {
      api.upstream.answer(() => ({ status: 500 }));
      const client = await connect(api.worker);
      await client.call("refund", { id: 7 });
      await client.call("refund", args);
      expect(api.upstream.seen).toHaveLength(2);
    },
  );
});
