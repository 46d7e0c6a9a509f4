import { describe, expect, test } from "vitest";
import { error, item, nested, reply } from "./service.ts";
import { useNetLicensing } from "./setup.ts";

const world = useNetLicensing();

type Properties = Record<string, string>;

const inDays = (days: number) => new Date(Date.now() + (days + 0.5) * 86_400_000).toISOString();
const verdict = (licensingModel: string, properties: Properties, lists: object[] = []) =>
  item("ProductModuleValidation", { productModuleNumber: "M1", licensingModel, ...properties }, lists);
const FAILED_FEATURE = verdict("MultiFeature", {}, [
  nested("F1", { valid: "true" }),
  nested("group", {}, [nested("F2", { valid: "false" })]),
]);

describe("explain_validation", () => {
  async function explain(verdicts: object[], infos: object[] = []) {
    world.api.answer(() => ({ json: { ...reply([item("Licensee", {}), ...verdicts], {}, infos), ttl: "soon" } }));
    return (await (await world.tenant()).call("explain_validation", { licensee_number: "C1" })).data;
  }

  test("has nothing to add about a valid module", async () => {
    expect(
      await explain([verdict("Subscription", { valid: "true", expires: inDays(31), productModuleName: "Pro" })]),
    ).toMatchObject({
      type: "ValidationExplanation",
      licensee_number: "C1",
      overall_status: "ok",
      ttl: "soon",
      modules: [
        {
          module_number: "M1",
          module_name: "Pro",
          valid: true,
          expires_in_days: 31,
          explanation: "Module M1 is valid.",
        },
      ],
      warnings: [],
      suggested_actions: [],
    });
  });

  test.for<[string, object, string, object, RegExp]>([
    [
      "an expiring subscription",
      verdict("Subscription", { valid: "true", expires: inDays(30), warningLevel: "yellow" }),
      "warning",
      { warning_level: "YELLOW", expires_in_days: 30 },
      /^Renew M1/,
    ],
    [
      "an expired one",
      verdict("Subscription", { valid: "false", expires: inDays(-2), warningLevel: "RED" }),
      "critical",
      { expires_in_days: -2 },
      /^Renew M1/,
    ],
    ["an ended trial", verdict("TryAndBuy", { valid: "false" }), "invalid", { valid: false }, /^Convert the trial/],
    [
      "a spent quota",
      verdict("PayPerUse", { valid: "false", remainingQuantity: "0" }),
      "invalid",
      { quota_remaining: 0 },
      /^Top up/,
    ],
    [
      "a low quota",
      verdict("Pay-per-Use", { valid: "true", quota: "10", quotaUsed: "9" }),
      "ok",
      { quota_pct: 0.9 },
      /^Top up/,
    ],
    [
      "full seats",
      verdict("Floating", { valid: "false", maxSessions: "2", activeSessions: "2" }),
      "invalid",
      { max_sessions: 2 },
      /^Free a seat/,
    ],
    [
      "another device",
      verdict("NodeLocked", { valid: "false", nodeMatched: "false" }),
      "invalid",
      { node_matched: false },
      /reset its binding/,
    ],
    [
      "a feature that fails deep in a list",
      FAILED_FEATURE,
      "invalid",
      { valid: false, invalid_features: ["F2"] },
      /^Review/,
    ],
    [
      "a feature at a red level",
      verdict("Rental", {}, [nested("F", { valid: "true", expirationWarningLevel: "red" })]),
      "critical",
      { valid: true },
      /^Review/,
    ],
    ["a module with no verdict", verdict("Quota", {}), "invalid", { valid: false }, /^Review/],
  ])("explains %s", async ([, module, overall_status, row, action]) => {
    const data = await explain([module]);
    expect(data).toMatchObject({ overall_status, modules: [row], suggested_actions: [expect.stringMatching(action)] });
    expect(data.warnings).toEqual([data.modules[0].explanation]);
    await expectOnlyRealTools(data.suggested_actions.join());
  });

  test("shows one module's error beside the other verdicts, and is not ok", async () => {
    const data = await explain([verdict("Subscription", { valid: "true" })], [error("E", "M2 is misconfigured")]);
    expect(data).toMatchObject({
      overall_status: "invalid",
      modules: [{ valid: true }],
      warnings: ["M2 is misconfigured"],
    });
  });

  test("is not ok when there is no verdict at all", async () => {
    expect(await explain([])).toMatchObject({ overall_status: "warning", modules: [] });
  });

  test("works on a read-only connection, where a real validation does not", async () => {
    const { call, client, account } = await world.tenant({ headers: { "X-MCP-Readonly": "true" } });
    expect((await call("explain_validation", { licensee_number: "C1" })).data.overall_status).toBe("ok");
    await client.request("tools/call", {
      name: "netlicensing_validate_licensee",
      arguments: { licensee_number: "C1" },
    });
    expect(account.licensee!.get("C1")).not.toHaveProperty("validations");
  });
});

describe("get_customer_health", () => {
  async function health(licenses: Properties[], args: object = {}, licensee: Properties = {}) {
    const { call, account } = await world.tenant();
    Object.assign(account.licensee!.get("C2")!, licensee);
    for (const [index, license] of licenses.entries()) {
      const number = `N${index}`;
      account.license!.set(number, {
        number,
        licenseeNumber: "C2",
        productModuleNumber: "M1",
        active: "true",
        ...license,
      });
    }
    return (await call("get_customer_health", { licensee_number: "C2", ...args })).data;
  }

  test("groups licenses by module, and validates only when asked", async () => {
    const data = await health([{ productModuleNumber: "M2" }, {}, { active: "false" }], {}, { name: "Beta" });
    expect(data).toEqual({
      type: "CustomerHealth",
      licensee_number: "C2",
      licensee_name: "Beta",
      active: true,
      overall_status: "ok",
      summary: "Licensee C2: ok. Active licenses: 2 of 3. Validity was not checked.",
      counts: { total_licenses: 3, active_licenses: 2, inactive_licenses: 1, modules: 2 },
      modules: [
        { module_number: "M1", license_count: 2 },
        { module_number: "M2", license_count: 1 },
      ],
      warnings: [],
      suggested_actions: [],
      console_url: "https://ui.netlicensing.io/#/licensees/C2",
    });
    expect(world.api.writes).toEqual([]);
  });

  test.for<[number, string]>([
    [31, "ok"],
    [30, "warning"],
    [8, "warning"],
    [7, "critical"],
    [-1, "critical"],
  ])("with %i days left is %s", async ([days, overall_status]) => {
    const data = await health([
      { expires: inDays(400) },
      { expires: inDays(days) },
      { expires: inDays(-9), active: "false" },
    ]);
    expect(data).toMatchObject({ overall_status, modules: [{ expires_in_days: days }] });
  });

  test("sums a PayPerUse quota over the active licenses", async () => {
    const metered = (quantity: string, usedQuantity: string) => ({
      licensingModel: "PayPerUse",
      quantity,
      usedQuantity,
    });
    expect(
      await health([metered("60", "60"), metered("40", "35"), { ...metered("900", "0"), active: "false" }]),
    ).toMatchObject({
      overall_status: "warning",
      modules: [{ quota_total: 100, quota_used: 95, quota_remaining: 5, quota_pct: 0.95 }],
      warnings: ["Module M1 has used 95% of its quota."],
    });
  });

  test("is critical for an invalid module that has no warning level", async () => {
    expect(await health([], { refresh_warning_level: true })).toMatchObject({
      overall_status: "critical",
      modules: [{ module_number: "M1", valid: false, license_count: 0 }],
    });
  });

  test("warns of an inactive licensee", async () => {
    const data = await health([{}], {}, { active: "false" });
    expect(data).toMatchObject({
      overall_status: "warning",
      suggested_actions: [expect.stringMatching(/^Reactivate/)],
    });
  });

  test("reads every page, and redacts the raw replies", async () => {
    const licenses = [...Array(100).fill({}), { expires: inDays(1) }];
    const data = await health(licenses, { include_raw: true }, { licenseeSecret: "example-secret-1234" });
    expect(data).toMatchObject({
      overall_status: "critical",
      counts: { total_licenses: 101 },
      raw: { validation: null },
    });
    expect(data.raw.licenses.items.item).toHaveLength(101);
    expect(data.raw.licensee.items.item[0].property).toContainEqual({ name: "licenseeSecret", value: "exa****1234" });
  });

  test("says when it stops before the last page", async () => {
    const items = [item("Licensee", { number: "C1", active: "true" }), item("License", { active: "true" })];
    world.api.answer(() => ({ json: reply(items, { pagenumber: "0", hasnext: "true" }) }));
    expect(await health([])).toMatchObject({
      overall_status: "warning",
      warnings: ["Only the first 20 licenses were read."],
    });
  });
});

describe("guidance", () => {
  test("the five audits use dry runs, and ask before they change anything", async () => {
    const { client } = await world.tenant();
    const { prompts } = (await client.request("prompts/list")).result;
    expect(prompts.map(({ name }: any) => name).sort()).toEqual(
      ["anomaly", "cleanup", "customer", "expiry", "full"].map((name) => `audit_${name}`),
    );
    for (const prompt of prompts) {
      const args = { [prompt.arguments[0].name]: "N-42" };
      const { messages } = (await client.request("prompts/get", { name: prompt.name, arguments: args })).result;
      const { text } = messages[0].content;
      expect(text).toMatch(/N-42.*Change nothing until.*Steps:\n1\. .*Report:/s);
      expect(text.split("Steps:")[1]).not.toContain("validate_licensee");
      await expectOnlyRealTools(text);
    }
  });

  test.for<[object, string]>([
    [{}, "30 days"],
    [{ days_threshold: "90" }, "90 days"],
  ])("audit_expiry with %j looks %s ahead", async ([args, span]) => {
    const { client } = await world.tenant();
    const { raw } = await client.request("prompts/get", {
      name: "audit_expiry",
      arguments: { product_number: "P1", ...args },
    });
    expect(raw).toContain(`within ${span}`);
  });

  test("the instructions give the hierarchy and the safety rules", async () => {
    const { client } = await world.tenant();
    const { instructions } = (await client.request("server/discover")).result;
    expect(instructions).toContain("A product has modules, and a module has license templates");
    // Claude Code keeps no more than this.
    expect(instructions.slice(0, 2048)).toMatch(
      /pass the token only if they agree.*Before any delete.*approval.*force_cascade only when the user asks.*deactivate.*shown once/s,
    );
  });

  test("descriptions name only tools that exist", async () => {
    await expectOnlyRealTools(JSON.stringify(await (await world.tenant()).client.tools()));
  });
});

let toolNames: string[] | undefined;

async function expectOnlyRealTools(text: string) {
  toolNames ??= (await (await world.tenant()).client.tools()).map(({ name }) => name);
  expect(toolNames).toEqual(expect.arrayContaining(text.match(/netlicensing_\w+/g)!));
}
