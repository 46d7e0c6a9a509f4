import { describe, expect, test } from "vitest";
import { formOf, useNetLicensing, wireOf } from "./setup.ts";
import { CATALOG } from "./wire-catalog.ts";
import { CUSTOMERS } from "./wire-customers.ts";

const WIRE = [...CATALOG, ...CUSTOMERS];
const world = useNetLicensing();

function parsed(request: string) {
  const [method, target = "", form = ""] = request.split(" ");
  const [path, query] = target.split("?");
  return {
    route: `${method} ${path}`,
    query: [...new URLSearchParams(query)].sort(),
    form: [...new URLSearchParams(form)].sort(),
  };
}

const byRoute = (a: { route: string }, b: { route: string }) => a.route.localeCompare(b.route);

describe("the 60 tools", () => {
  test("are listed directly, with annotations and one plain type for each argument", async () => {
    const { client } = await world.tenant();
    const tools = (await client.tools()).filter(({ name }) => !name.startsWith("toolweir_"));
    expect(tools.map(({ name }) => name).sort()).toEqual(WIRE.map(([name]) => `netlicensing_${name}`).sort());
    expect(tools).toHaveLength(60);
    for (const { name, annotations, inputSchema } of tools) {
      expect(annotations.readOnlyHint, name).toBe(/^netlicensing_(list|get|preview|explain)_/.test(name));
      expect(annotations.destructiveHint === true, name).toBe(/^netlicensing_(delete|transfer)_/.test(name));
      expect(Object.hasOwn(inputSchema.properties, "confirm_token"), name).toBe(
        /^netlicensing_(delete_|transfer_|create_api|update_(product|license_template|payment_method)$)/.test(name),
      );
      for (const schema of Object.values<any>(inputSchema.properties)) expect(schema.type, name).toBeTypeOf("string");
    }
    expect(JSON.stringify(tools).length).toBeLessThan(60_000);
  });

  test.for(WIRE)("%s", async ([tool, args, ...requests]) => {
    const { confirmed, client } = await world.tenant();
    const result = await confirmed(tool, args);
    expect(result.outcome.status, result.text).toBe("ok");
    const isRead = /^(list|get|preview|explain)_/.test(tool);
    const sent = isRead ? world.api.seen : world.api.writes;
    expect(sent.map(wireOf).sort(byRoute)).toEqual(requests.map(parsed).sort(byRoute));
    for (const { headers } of world.api.seen)
      expect(headers.authorization).toBe(`Basic ${btoa(`apiKey:${client.key}`)}`);
  });

  test("do not include the internal dry run", async () => {
    const { client } = await world.tenant();
    const { result, error } = await client.request("tools/call", {
      name: "netlicensing_dry_run_validation",
      arguments: { licensee_number: "C1" },
    });
    expect(error ?? result.isError).toBeTruthy();
    expect(world.api.seen).toEqual([]);
  });
});

describe("forms", () => {
  test("write a space as + and booleans in lower case", async () => {
    const { call } = await world.tenant();
    await call("update_licensee", { licensee_number: "C1", name: "A B+ü", active: false });
    expect(world.api.writes[0]!.text).toBe("name=A+B%2B%C3%BC&active=false");
    expect(world.api.writes[0]!.headers["content-type"]).toMatch(/^application\/x-www-form-urlencoded/);
  });

  test.for(["", null])("leave out %j whatever the type, and keep false and 0", async (empty) => {
    const { call } = await world.tenant();
    const blanks = [
      "name",
      "active",
      "price",
      "currency",
      "time_volume",
      "time_volume_period",
      "confirm_token",
      "include_raw",
    ];
    const result = await call("update_license_template", {
      ...Object.fromEntries(blanks.map((name) => [name, empty])),
      template_number: "T1",
      hidden: false,
      quantity: 0,
      custom_properties: { note: empty, count: 0 },
    });
    expect(result.outcome.status, result.text).toBe("ok");
    expect(formOf(world.api.writes[0]!)).toEqual({ hidden: "false", quantity: "0", count: "0" });
  });

  test.for(["", null])("leave out %j inside module_parameters and for a list", async (empty) => {
    const { call } = await world.tenant();
    const module_parameters = [{ product_module_number: "M1", action: empty, session_id: empty, node_secret: empty }];
    await call("explain_validation", { licensee_number: "C1", module_parameters });
    await call("update_bundle", { bundle_number: "B1", name: "n", license_template_numbers: empty });
    expect(world.api.writes.map(formOf)).toEqual([{ productModuleNumber0: "M1", dryRun: "true" }, { name: "n" }]);
  });

  test.for<[string, object, object]>([
    ["create_product", { number: "P9", name: "n", version: "" }, { version: "1.0" }],
    [
      "create_license_template",
      { module_number: "M1", number: "T9", name: "n", license_type: "FEATURE", currency: "" },
      { currency: "EUR" },
    ],
    ["create_transaction", { status: "CLOSED", source: "" }, { source: "SHOP" }],
  ])("%s sends the default in place of an empty value", async ([tool, args, expected]) => {
    await (await world.tenant()).call(tool, args);
    expect(formOf(world.api.last)).toMatchObject(expected);
  });

  test.for<[string, object, string]>([
    ["update_license_template", { template_number: "T1" }, "USD"],
    ["update_license", { license_number: "L1" }, "GBP"],
    ["update_bundle", { bundle_number: "B1" }, "CHF"],
    ["create_license", { licensee_number: "C1", license_template_number: "T1" }, "USD"],
    ["create_bundle", { number: "B9", name: "n", license_template_numbers: ["T1"] }, "USD"],
  ])("%s sends a price with the current currency", async ([tool, args, currency]) => {
    await (await world.tenant()).confirmed(tool, { ...args, price: 0 });
    expect(world.api.writes.map(formOf)).toMatchObject([{ price: "0", currency }]);
  });

  test("a price is refused when there is no currency to go with it", async () => {
    const { call, account } = await world.tenant();
    delete account.license!.get("L1")!.currency;
    const result = await call("update_license", { license_number: "L1", price: 3 });
    expect(result.text).toContain("Give a currency");
    expect(world.api.writes).toEqual([]);
  });

  test("the same validation can be run twice", async () => {
    const { call, account } = await world.tenant();
    await call("validate_licensee", { licensee_number: "C1" });
    await call("validate_licensee", { licensee_number: "C1" });
    expect(account.licensee!.get("C1")!.validations).toBe("2");
  });

  test("a number is encoded as one segment", async () => {
    await (await world.tenant()).call("get_product", { product_number: "P2?x=1 #" });
    expect(world.api.last.url).toMatch(/\/product\/P2%3Fx%3D1%20%23$/);
  });
});

const template = (custom_properties: object) => ({ template_number: "T1", custom_properties });

test.for<[string, object, string]>([
  ["get_product", { product_number: "" }, "product_number"],
  ["get_product", { product_number: ".." }, "product_number"],
  ["get_product", { product_number: "../token" }, "product_number"],
  ["get_product", { product_number: "..%2Ftoken" }, "product_number"],
  ["get_product", { product_number: "a/b" }, "product_number"],
  ["get_licensee", { licensee_number: "a\\b" }, "licensee_number"],
  ["get_product", { product_number: "a\nb" }, "product_number"],
  ["list_licensees", { product_number: "" }, "product_number"],
  ["list_licensees", { product_number: " " }, "cannot be blank"],
  ["list_licensees", { product_number: "P1;active=true" }, "product_number"],
  ["list_licenses", { licensee_number: "a=b" }, "licensee_number"],
  ["list_licensees", { product_number: "P1", filter: "page=0; PRODUCTNUMBER =P2" }, "cannot set productNumber"],
  ["get_token", { token_number: "000****4444" }, "handle"],
  ["list_products", { filter: "active" }, "name=value"],
  ["validate_licensee", { licensee_number: "C1", session_id: "s" }, "product_module_number"],
  ["validate_licensee", { licensee_number: "C1", product_module_number: "M1", action: "checkIn" }, "session_id"],
  ["explain_validation", { licensee_number: "C1", module_parameters: [{ session_id: "s" }] }, "product_module_number"],
  ["create_bundle", { number: "B", name: "n", license_template_numbers: ["T1,T2"] }, "comma"],
  ["create_bundle", { number: "B", name: "n", license_template_numbers: [] }, "license_template_numbers"],
  ["create_product", { number: "P9", name: "" }, "name"],
  ["update_product", { product_number: "P1", vat_mode: "HALF" }, "vat_mode"],
  ["update_product", { product_number: "P1", logo: "data:" }, "logo"],
  ["update_license_template", template({ price: 1 }), '"price"'],
  ["update_license_template", template({ " Active": false }), "own fields"],
  ["update_license_template", template({ number: "T2" }), '"number"'],
  ["update_license_template", template({ maxSessions: 99 }), '"maxSessions"'],
  ["update_license_template", template({ logo: "data:" }), '"logo"'],
  ["update_license_template", template({ "": "x" }), "no name"],
  ["update_license_template", template({ tier: { a: 1 } }), "tier"],
])("%s refuses %j and sends nothing", async ([tool, args, cause]) => {
  const result = await (await world.tenant()).call(tool, args);
  expect(result.outcome).toMatchObject({ status: "refused", code: "invalid_arguments" });
  expect(result.text).toContain(cause);
  expect(world.api.seen).toEqual([]);
});
