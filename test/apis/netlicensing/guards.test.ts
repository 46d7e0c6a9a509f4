import { describe, expect, test } from "vitest";
import { GENERATIONS } from "../../support/mcp.ts";
import { formOf, useNetLicensing } from "./setup.ts";

const world = useNetLicensing({
  topLevel: `strategy: "./STRATEGY.md"`,
  files: { "STRATEGY.md": "## Guardrails\n- max(netlicensing_create_product_module.body.seats): 10\n" },
});

const NEEDS_CONFIRMATION = { status: "refused", code: "confirmation_required" };

test.for(GENERATIONS)("create, validate, update, undo, preview and delete (%s)", async (generation) => {
  const { call, undo, account } = await world.tenant({ empty: true, generation });
  await call("create_product", { number: "P", name: "Editor" });
  await call("create_product_module", {
    product_number: "P",
    number: "M",
    name: "Pro",
    licensing_model: "Subscription",
    custom_properties: { seats: 5 },
  });
  await call("create_license_template", { module_number: "M", number: "T", name: "Year", license_type: "TIMEVOLUME" });
  await call("create_licensee", { product_number: "P", number: "C" });
  const isValid = async () => (await call("validate_licensee", { licensee_number: "C" })).data.items[0].valid;
  expect(await isValid()).toBe("false");

  await call("create_license", { licensee_number: "C", license_template_number: "T", number: "L" });
  expect(await isValid()).toBe("true");

  const update = await call("update_license", { license_number: "L", active: false });
  expect(await isValid()).toBe("false");
  expect(
    (await call("get_customer_health", { licensee_number: "C", refresh_warning_level: true })).data.overall_status,
  ).toBe("critical");

  expect((await undo(update.outcome.action)).outcome.status).toBe("ok");
  expect(await isValid()).toBe("true");
  expect(account.licensee!.get("C")!.validations).toBe("4");

  const plain = await call("preview_delete_product", { product_number: "P" });
  const blocked = await call("delete_product", { product_number: "P", confirm_token: plain.data.confirmation_token });
  expect(blocked.text).toContain("ApiError (400 IllegalOperationException)");

  const args = { product_number: "P", force_cascade: true };
  const preview = await call("preview_delete_product", args);
  expect(preview).toMatchObject({ isError: false, outcome: { status: "ok" } });
  expect(preview.data).toMatchObject({ operation: "delete_product", target: "P", force_cascade: true });
  expect(Date.parse(preview.data.expires_at)).toBeGreaterThan(Date.now());
  expect(account.product!.size).toBe(1);

  const deleted = await call("delete_product", { ...args, confirm_token: preview.data.confirmation_token });
  expect(deleted.data).toMatchObject({ type: "Product", number: "P", deleted: true });
  expect(Object.values(account).flatMap((entities) => [...entities.keys()])).toEqual([]);
});

describe("previews", () => {
  test.for<[string, string, string, object, object]>([
    ["product", "product_number", "P1", { product_modules: 1, licensees: 2 }, { licensees: ["C1", "C2"] }],
    ["product_module", "module_number", "M1", { license_templates: 1 }, { license_templates: ["T1"] }],
    ["licensee", "licensee_number", "C1", { licenses: 1 }, { licenses: ["L1"] }],
    [
      "license_template",
      "template_number",
      "T1",
      { licenses: expect.stringContaining("Unknown") },
      { template_name: "Yearly", price: "10.00" },
    ],
    ["bundle", "bundle_number", "B1", { license_templates: expect.stringContaining("kept") }, { bundle_name: "Suite" }],
    ["license", "license_number", "L1", {}, { licensee: "C1", template: "T1" }],
  ])(
    "of a %s delete show its impact, and fail when it does not exist",
    async ([noun, argument, target, affected, samples]) => {
      const { call } = await world.tenant();
      expect((await call(`preview_delete_${noun}`, { [argument]: target })).data).toMatchObject({
        target,
        affected,
        samples,
      });
      const missing = await call(`preview_delete_${noun}`, { [argument]: "NONE" });
      expect(missing.isError).toBe(true);
      expect(missing.text).toContain("NotFoundException");
      expect(world.api.writes).toEqual([]);
    },
  );

  test("count children beyond the first page", async () => {
    const { call, account } = await world.tenant();
    for (let n = 0; n < 150; n++) account.license!.set(`N${n}`, { number: `N${n}`, licenseeNumber: "C2" });
    const { data } = await call("preview_delete_licensee", { licensee_number: "C2" });
    expect(data).toMatchObject({ affected: { licenses: 150 }, samples: { licenses: ["N0", "N1", "N2"] } });
  });

  test.for(["confirm_token", "_confirm"])(
    "of an update list the final fields, and give a token for %s",
    async (name) => {
      const { call } = await world.tenant();
      const args = { template_number: "T1", price: 12, custom_properties: { sku: "a" } };
      const { data } = await call("preview_update_license_template", args);
      expect(data.changes).toEqual([
        { field: "price", from: "10.00", to: "12" },
        { field: "sku", from: null, to: "a" },
        { field: "currency", from: "USD", to: "USD" },
      ]);
      const result = await call("update_license_template", {
        ...args,
        name: "",
        include_raw: true,
        [name]: data.confirmation_token,
      });
      expect(result.data).toMatchObject({ price: "12.00", sku: "a" });
    },
  );

  test("of an update that needs no confirmation still give a token that works", async () => {
    const { call } = await world.tenant();
    const args = { product_number: "P1", name: "New" };
    const confirm_token = (await call("preview_update_product", args)).data.confirmation_token;
    expect(confirm_token).toBeTypeOf("string");
    expect((await call("update_product", { ...args, confirm_token })).data.name).toBe("New");
  });

  test("hide the old and the new value of a secret", async () => {
    const { call } = await world.tenant();
    const args = { payment_method_number: "PAYPAL", active: false, paypal_subject: "new@example.com" };
    const results = [await call("preview_update_payment_method", args), await call("update_payment_method", args)];
    expect(results[0]!.data.changes).toContainEqual({ field: "active", from: "true", to: "false" });
    for (const { raw } of results) expect(raw).not.toContain("@example.com");
  });
});

describe("confirmation", () => {
  test.for<[string, object]>([
    ["update_product", { product_number: "P1", licensee_auto_create: false }],
    ["update_product", { product_number: "P1", vat_mode: "GROSS" }],
    ["update_license_template", { template_number: "T1", price: 0 }],
    ["update_license_template", { template_number: "T1", currency: "EUR" }],
    ["update_license_template", { template_number: "T1", active: false }],
    ["update_payment_method", { payment_method_number: "PAYPAL", active: false }],
    ["delete_license", { license_number: "L1", confirm_token: "" }],
    ["transfer_licenses", { from_licensee_number: "C1", to_licensee_number: "C2" }],
    ["create_api_token", { api_key_role: "ROLE_APIKEY_ADMIN" }],
    ["create_api_token", { api_key_role: "ROLE_APIKEY_OPERATION" }],
  ])("is needed for %s with %j", async ([tool, args]) => {
    expect((await (await world.tenant()).call(tool, args)).outcome).toMatchObject(NEEDS_CONFIRMATION);
    expect(world.api.writes).toEqual([]);
  });

  test.for<[string, object, object]>([
    ["update_license_template", { template_number: "T1", price: 12 }, { price: 0 }],
    ["update_license_template", { template_number: "T1", price: 12 }, { custom_properties: { sku: "b" } }],
    ["delete_product", { product_number: "P1" }, { force_cascade: true }],
    ["delete_product", { product_number: "P1" }, { product_number: "P2" }],
  ])("of %s with %j does not cover %j", async ([tool, args, change]) => {
    const { call } = await world.tenant();
    const confirm_token = (await call(`preview_${tool}`, args)).data.confirmation_token;
    expect((await call(tool, { ...args, ...change, confirm_token })).outcome.status).toBe("refused");
    expect(world.api.writes).toEqual([]);
  });

  test("is for one tenant, and works once", async () => {
    const [mine, theirs] = [await world.tenant(), await world.tenant()];
    const args = { payment_method_number: "PAYPAL", active: false };
    const confirm_token = (await mine.call("preview_update_payment_method", args)).data.confirmation_token;
    const update = ({ call }: typeof mine) => call("update_payment_method", { ...args, confirm_token });
    expect((await update(theirs)).outcome.status).toBe("refused");
    expect((await update(mine)).outcome.status).toBe("ok");
    const again = await mine.call("update_payment_method", { ...args, confirm_token, _idempotency_key: "again" });
    expect([again.outcome.status, world.api.writes.length]).toEqual(["refused", 1]);
  });

  test("lets a transfer through, whose empty reply is a success", async () => {
    const { confirmed, account } = await world.tenant();
    const result = await confirmed("transfer_licenses", { from_licensee_number: "C1", to_licensee_number: "C2" });
    expect(result).toMatchObject({ isError: false, data: { transferred: true } });
    expect(account.license!.get("L1")!.licenseeNumber).toBe("C2");
  });
});

test("a cap sees a custom property as the form field it becomes", async () => {
  const { call } = await world.tenant();
  const module = { product_number: "P1", number: "M9", name: "n", licensing_model: "Floating" };
  const create = (seats: number) => call("create_product_module", { ...module, custom_properties: { seats } });
  expect((await create(11)).outcome).toMatchObject({ status: "refused", code: "policy" });
  expect((await create(10)).outcome.status).toBe("ok");
  expect(world.api.writes.map(formOf)).toMatchObject([{ seats: "10" }]);
});

describe("undo", () => {
  test.for<[string, string, string, object, Record<string, string>]>([
    ["product", "product_number", "P1", { name: "x", vat_mode: "GROSS" }, {}],
    [
      "product_module",
      "module_number",
      "M1",
      { red_threshold: 1, custom_properties: { tier: 2 } },
      { redThreshold: "7", tier: "gold" },
    ],
    ["license_template", "template_number", "T1", { price: 12.5, active: false }, {}],
    ["bundle", "bundle_number", "B1", { license_template_numbers: ["T7"] }, { licenseTemplateNumbers: "T1,T2" }],
    ["licensee", "licensee_number", "C1", { marked_for_transfer: false }, {}],
    [
      "license",
      "license_number",
      "L1",
      { start_date: "2028-01-01", quantity: "5" },
      { startDate: "2027-01-01T00:00:00.000Z", quantity: "9" },
    ],
    ["transaction", "transaction_number", "X1", { status: "CANCELLED" }, {}],
    ["payment_method", "payment_method_number", "PAYPAL", { active: false }, {}],
  ])("restores a %s", async ([noun, argument, number, change, initial]) => {
    const { confirmed, undo, account } = await world.tenant();
    const entity = Object.assign(account[noun.replace("_", "")]!.get(number)!, initial);
    const original = { ...entity };
    const update = await confirmed(`update_${noun}`, { [argument]: number, ...change });
    expect(entity).not.toEqual(original);
    const undone = await undo(update.outcome.action);
    expect(undone.outcome.status, undone.text).toBe("ok");
    expect(entity).toEqual(original);
  });

  test("refuses when the field has been edited since", async () => {
    const { call, undo, account } = await world.tenant();
    const update = await call("update_licensee", { licensee_number: "C1", name: "Mine" });
    account.licensee!.get("C1")!.name = "Theirs";
    expect((await undo(update.outcome.action)).outcome).toMatchObject({ status: "refused", code: "conflict" });
    expect(world.api.writes).toHaveLength(1);
  });

  test("says what it cannot restore, and never writes a mask back", async () => {
    const { call, client, undo, account } = await world.tenant();
    account.licensee!.get("C2")!.licenseeSecret = "the-old-licensee-secret";
    const change = { name: "First name", marked_for_transfer: true, licensee_secret: "the-new-licensee-secret" };
    const { action } = (await call("update_licensee", { licensee_number: "C2", ...change })).outcome;
    const plan = await client.call("toolweir_undo", { action });
    expect(plan.raw).toContain("name was not set");
    expect(plan.raw).toContain("licensee_secret is secret");
    expect((await undo(action)).outcome.status).toBe("ok");
    expect(formOf(world.api.writes.at(-1)!)).toEqual({ markedForTransfer: "false" });
  });
});
