import { describe, expect, test } from "vitest";
import { error, item, nested, reply } from "./service.ts";
import { API_KEY, SHOP_TOKEN, useNetLicensing } from "./setup.ts";

const world = useNetLicensing({ vars: { MCP_VERBOSE: "true", MCP_REDACT_FIELDS: "taxId" } });
const answer = (json: unknown, status = 200) => world.api.answer(() => ({ status, json }));

describe("the envelope", () => {
  test("flattens an entity and its nested lists", async () => {
    const discounts = [nested("discount", { totalPrice: "10" }), nested("discount", { totalPrice: "20" })];
    const lists = [
      ...discounts,
      nested("limits", { a: "1" }, [nested("inner", { b: "2" })]),
      nested("price", { c: "3" }),
    ];
    answer(reply([item("Product", { number: "P 1#", active: "false", price: "9.00", type: "x" }, lists)]));
    const { data } = await (await world.tenant()).call("get_product", { product_number: "P1" });
    expect(data).toEqual({
      type: "Product",
      number: "P 1#",
      active: false,
      price: "9.00",
      discount: [{ totalPrice: "10" }, { totalPrice: "20" }],
      limits: { a: "1", inner: { b: "2" } },
      price_list: { c: "3" },
      console_url: "https://ui.netlicensing.io/#/products/P%201%23",
      warnings: [],
      suggested_actions: [],
      signature: null,
      infos: { info: [] },
      ttl: null,
    });
  });

  test.for<[string, object, string]>([
    ["get_product_module", { module_number: "M1" }, "modules/M1"],
    ["get_license_template", { template_number: "T1" }, "license-templates/T1"],
    ["get_licensee", { licensee_number: "C1" }, "licensees/C1"],
    ["get_license", { license_number: "L1" }, "licenses/L1"],
    ["get_bundle", { bundle_number: "B1" }, "bundles/B1"],
    ["get_transaction", { transaction_number: "X1" }, "transactions/X1"],
    ["get_payment_method", { payment_method_number: "PAYPAL" }, "payment-methods/PAYPAL"],
  ])("links %s to the console", async ([tool, args, page]) => {
    const { data } = await (await world.tenant()).call(tool, args);
    expect(data.console_url).toBe(`https://ui.netlicensing.io/#/${page}`);
  });

  test.for<[string, object, string]>([
    ["list_licensees", { product_number: "P2" }, "Licensee"],
    ["obtain_bundle", { bundle_number: "B1", licensee_number: "C2" }, "License"],
    ["validate_licensee", { licensee_number: "C1" }, "ProductModuleValidation"],
    ["list_licensing_models", {}, "LicensingModel"],
    ["list_countries", {}, "Country"],
  ])("keeps %s a list when it has one item", async ([tool, args, kind]) => {
    const { data } = await (await world.tenant()).call(tool, args);
    expect(data).toMatchObject({ type: "list", kind, count: 1, items: [expect.any(Object)] });
  });

  test("takes null items for an empty list, and passes on warnings", async () => {
    answer({ items: null, infos: { info: [{ id: "Plan", type: "WARNING", value: "Near the limit" }] } });
    const { data, isError } = await (await world.tenant()).call("list_products");
    expect(isError).toBe(false);
    expect(data).toMatchObject({ type: "list", count: 0, items: [], warnings: ["Near the limit"] });
  });

  test("gives a hint that leads to the next page", async () => {
    const { call } = await world.tenant();
    const { data: first } = await call("list_licensees", { product_number: "P1", filter: "page=0;items=1" });
    expect(first).toMatchObject({
      total: 2,
      page: 0,
      total_pages: 2,
      page_size: 1,
      has_more: true,
      items: [{ number: "C1" }],
    });
    const filter = first.next_page_hint.match(/"(.+)"/)[1];
    const { data: second } = await call("list_licensees", { product_number: "P1", filter });
    expect(second).toMatchObject({ page: 1, has_more: false, items: [{ number: "C2" }] });
    expect(second).not.toHaveProperty("next_page_hint");
  });

  test("adds the raw reply, without logos and with secrets masked", async () => {
    const secrets = { licenseeSecret: "example-secret-1234", nodeSecret: "123456789", taxId: "tax-id-0000-0000-42" };
    const licensee = item("Licensee", { number: "C1", logo: "PIXELS", licenseeSecretMode: "CLIENT", ...secrets }, [
      nested("brand", { logo: "PIXELS", password: "nested-password-5678" }),
    ]);
    answer({ ...reply([{ ...licensee, logo: "PIXELS" }]), logo: "PIXELS" });
    const { data, raw } = await (await world.tenant()).call("get_licensee", {
      licensee_number: "C1",
      include_raw: true,
    });
    expect(data).toMatchObject({ licenseeSecret: "exa****1234", nodeSecret: "****", licenseeSecretMode: "CLIENT" });
    expect(data.raw.items.item[0].property).toContainEqual({ name: "licenseeSecret", value: "exa****1234" });
    for (const hidden of ["logo", "PIXELS", "nested-password", ...Object.values(secrets)])
      expect(raw).not.toContain(hidden);
  });

  test("masks whatever it does not know about a payment method", async () => {
    const { call, account } = await world.tenant();
    Object.assign(account.paymentmethod!.get("PAYPAL")!, {
      "stripe.accessToken": "provider-access",
      future: "provider-other",
    });
    const { data, raw } = await call("list_payment_methods", { include_raw: true });
    expect(data.items).toMatchObject([
      { number: "PAYPAL", active: true, future: "****", "paypal.subject": "sho****.com" },
    ]);
    expect(raw).not.toMatch(/provider-|shop@example/);
  });
});

describe("failures", () => {
  test.for<[string, object]>([
    ["list_products", {}],
    ["create_product", { number: "P9", name: "n" }],
    ["explain_validation", { licensee_number: "C1" }],
  ])("an ERROR inside a 200 fails %s", async ([tool, args]) => {
    answer(reply([], {}, [error("IllegalOperationException", "First"), error("Other", "Second")]));
    const result = await (await world.tenant()).call(tool, args);
    expect(result).toMatchObject({ isError: true, outcome: { status: "failed" } });
    expect(result.outcome.action).toBeUndefined();
    expect(result.text).toContain("ApiError (200 IllegalOperationException): First; Second");
  });

  test("a validation that fails for one module names those that went through", async () => {
    answer(reply([item("ProductModuleValidation", { productModuleNumber: "M1" })], {}, [error("E", "M2 is broken")]));
    const { isError, text } = await (await world.tenant()).call("validate_licensee", { licensee_number: "C1" });
    expect(isError).toBe(true);
    expect(text).toMatch(/M2 is broken.*still validated.*M1/s);
  });

  test("a missing entity is the 400 that NetLicensing makes it", async () => {
    const { text, isError } = await (await world.tenant()).call("get_product", { product_number: "P404" });
    expect(isError).toBe(true);
    expect(text).toContain("ApiError (400 NotFoundException): Product P404 does not exist");
  });

  test("a 403 is put down to the key's role", async () => {
    answer(reply([], {}, [error("AccessDeniedException", "Access is denied")]), 403);
    expect((await (await world.tenant()).call("list_products")).text).toContain("role is too low");
  });

  test("a page of HTML is neither an empty list nor a finished write", async () => {
    const { call } = await world.tenant();
    world.api.answer(() => ({ headers: { "content-type": "text/html" }, body: "<html>Sign in</html>" }));
    expect((await call("list_products")).outcome.status).toBe("failed");
    expect((await call("create_product", { number: "P9", name: "n" })).outcome.status).toBe("unknown");
  });

  test.for<[string, object]>([
    ["create_licensee", { product_number: "P1", licensee_secret: "echoed-back-secret" }],
    ["validate_licensee", { licensee_number: "C1", product_module_number: "M1", node_secret: "echoed-back-secret" }],
    [
      "explain_validation",
      {
        licensee_number: "C1",
        module_parameters: [{ product_module_number: "M1", node_secret: "echoed-back-secret" }],
      },
    ],
    ["get_token", { token_number: "echoed-back-secret" }],
  ])("the error text of %s is redacted", async ([tool, args]) => {
    const { call, client } = await world.tenant();
    answer(reply([], {}, [error("Bad", `Not accepted: echoed-back-secret for ${client.key}`)]), 400);
    const { raw } = await call(tool, args);
    expect(raw).toContain("Not accepted");
    const everything = raw + (await client.call("toolweir_history", { attempts: true })).raw + world.worker.logs.join();
    expect(everything).not.toContain("echoed-back-secret");
    expect(everything).not.toContain(client.key);
  });
});

describe("tokens", () => {
  test("are read masked, with no link that would give them away", async () => {
    const { call } = await world.tenant();
    const list = await call("list_tokens", { include_raw: true });
    const one = await call("get_token", { token_number: list.data.items[1].handle, include_raw: true });
    expect(list.data.items).toMatchObject([
      { number: "000****4444", tokenType: "APIKEY", apiKeyRole: "ROLE_APIKEY_ADMIN" },
      { number: "555****9999", tokenType: "SHOP", shopURL: "htt****9999" },
    ]);
    expect(one.data).toMatchObject({ number: "555****9999", tokenType: "SHOP", handle: expect.any(String) });
    for (const hidden of [API_KEY, SHOP_TOKEN, "console_url"]) expect(list.raw + one.raw).not.toContain(hidden);
  });

  test("are revoked through a handle, without the key showing anywhere", async () => {
    const { call, client, account } = await world.tenant();
    const token_number = (await call("list_tokens")).data.items[0].handle;
    const asked = await call("delete_token", { token_number });
    const preview = await call("preview_delete_token", { token_number });
    expect(preview.data).toMatchObject({
      target: "000****4444",
      affected: { token_type: "APIKEY", role: "ROLE_APIKEY_ADMIN" },
    });
    const deleted = await call("delete_token", { token_number, confirm_token: preview.data.confirmation_token });
    expect(deleted.data).toMatchObject({ deleted: true, number: "000****4444" });
    expect([...account.token!.keys()]).toEqual([SHOP_TOKEN]);
    const history = await client.call("toolweir_history", { attempts: true });
    expect(history.text).toContain("delete_token");
    expect([asked.raw, preview.raw, deleted.raw, history.raw, ...world.worker.logs].join()).not.toContain(
      "00000000-1111",
    );
  });

  test("have handles that no other tenant can use", async () => {
    const token_number = (await (await world.tenant()).call("list_tokens")).data.items[0].handle;
    const other = await world.tenant();
    expect((await other.confirmed("delete_token", { token_number })).isError).toBe(true);
    expect(other.account.token!.has(API_KEY)).toBe(true);
  });

  test("give no handle for the caller's own key", async () => {
    const { call, client, account } = await world.tenant({ empty: true });
    account.token!.set(client.key, { number: client.key, tokenType: "APIKEY" });
    const { data, raw } = await call("list_tokens");
    expect(data.items[0]).not.toHaveProperty("handle");
    expect(raw).not.toContain(client.key);
  });

  test.for<[string, object, string[]]>([
    ["create_api_token", {}, []],
    ["create_shop_token", { licensee_number: "C1" }, ["shopURL", "console_url"]],
  ])("are shown once by %s", async ([tool, args, links]) => {
    const { call, client, account } = await world.tenant({ empty: true });
    const { data } = await call(tool, args);
    const [secret = ""] = account.token!.keys();
    expect(data).toMatchObject({ number: secret, shown_once: true, _warning: expect.stringContaining("Store") });
    expect(Object.keys(data).filter((key) => /url/i.test(key) && data[key].includes(secret))).toEqual(links);
    const later = [await call(tool, args), await call("list_tokens"), await client.call("toolweir_history")];
    expect(later[0]!.outcome.repeat).toBe(true);
    expect([...later.map(({ raw }) => raw), ...world.worker.logs].join()).not.toContain(secret);
  });
});

describe("a sparse reply", () => {
  test("keeps whichever paging fields it has", async () => {
    const items = { item: [item("Product", { number: "P1" })], totalitems: "250", hasnext: "true" };
    answer({ items });
    const { data } = await (await world.tenant()).call("list_products", { filter: "page=1" });
    expect(data).toMatchObject({ total: 250, page: 1, has_more: true });
    expect(data.next_page_hint).toContain("page=2");
  });

  test("does not make a preview blame its arguments", async () => {
    answer(reply([]));
    const { data } = await (await world.tenant()).call("preview_delete_licensee", { licensee_number: "C1" });
    expect(data).toMatchObject({ target: "C1", affected: { licenses: 0 } });
  });

  test("does not make a licensee that it lacks look healthy", async () => {
    answer(reply([]));
    const { data } = await (await world.tenant()).call("get_customer_health", { licensee_number: "C1" });
    expect(data).toMatchObject({ overall_status: "warning", warnings: [expect.stringContaining("no such licensee")] });
  });
});
