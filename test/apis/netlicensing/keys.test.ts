import { beforeAll, describe, expect, test } from "vitest";
import { type ConnectOptions, connect } from "../../support/mcp.ts";
import { BASE_PATH } from "./service.ts";
import { useNetLicensing } from "./setup.ts";

const TEST_KEY = "Basic YXBpS2V5OnRlc3Qta2V5";
const DEMO = "Basic ZGVtbzpkZW1v";

const world = useNetLicensing({
  vars: { NETLICENSING_API_KEY: "the-operators-own-key", NETLICENSING_ALLOW_DEMO: "false" },
});

async function listWith(options: ConnectOptions) {
  const client = await connect(world.worker, { key: null, ...options });
  return client.request("tools/call", { name: "netlicensing_list_products", arguments: {} });
}

describe("by default", () => {
  test.for<[string, ConnectOptions]>([
    ["the vendor's header, before Bearer", { key: "other", headers: { "X-NetLicensing-API-Key": "test-key" } }],
    ["Bearer", { key: "test-key" }],
    ["the path", { path: "/test-key/mcp" }],
  ])("the key comes from %s, and goes upstream as Basic in one request", async ([, options]) => {
    await listWith(options);
    expect(world.api.seen.map(({ headers }) => headers.authorization)).toEqual([TEST_KEY]);
    expect(world.api.last.headers).not.toHaveProperty("x-netlicensing-api-key");
  });

  test.for(["/mcp", "/mcp?apikey=test-key"])(
    "%s has no key, and gets neither the operator's nor the demo",
    async (path) => {
      const { status, headers } = await listWith({ path });
      expect(status).toBe(401);
      expect(headers.get("www-authenticate")).toMatch(/^Bearer/);
      expect(world.api.seen).toEqual([]);
    },
  );

  test("a session does not lend its key to a request with another", async () => {
    const { client } = await world.tenant({ generation: "legacy" });
    const params = { name: "netlicensing_list_products", arguments: {} };
    const { status } = await client.request("tools/call", params, { headers: { authorization: "Bearer test-key" } });
    expect(status).toBeGreaterThanOrEqual(400);
    expect(world.api.seen).toEqual([]);
  });
});

describe("with verify, and every write confirmed", () => {
  beforeAll(() =>
    world.worker.restart({
      config: world.config("", `verify: { route: "GET /product" }, confirm: { when: "writes" }`),
    }),
  );

  test("a key that NetLicensing rejects gets 401", async () => {
    world.api.answer(() => ({ status: 401 }));
    expect((await listWith({ key: "a-rejected-key" })).status).toBe(401);
    expect(world.api.last.url).toBe(`${BASE_PATH}/product`);
  });

  test("a tool's own conditions do not loosen the operator's rule", async () => {
    const { call } = await world.tenant();
    const results = [await call("update_product", { product_number: "P1", name: "n" }), await call("create_api_token")];
    for (const { outcome } of results) expect(outcome.code).toBe("confirmation_required");
  });
});

describe("with the demo, keyInQuery and another console", () => {
  beforeAll(() =>
    world.worker.restart({
      config: world.config("keyInQuery: true"),
      vars: {
        NETLICENSING_BASE_URL: world.api.url + BASE_PATH,
        NETLICENSING_ALLOW_DEMO: "true",
        MCP_CONSOLE_BASE_URL: "https://console.example/#//",
      },
    }),
  );

  test("the key can come from the query", async () => {
    await listWith({ path: "/mcp?apikey=test-key" });
    expect(world.api.last.headers.authorization).toBe(TEST_KEY);
  });

  test("a real key wins, and links go to that console", async () => {
    const { data, raw } = await (await world.tenant()).call("get_product", { product_number: "P1" });
    expect(data.console_url).toBe("https://console.example/#/products/P1");
    expect(raw).not.toContain("demo");
  });

  test("with no key every result is tagged, and a warning is logged once a minute", async () => {
    const { call } = await world.tenant({ key: null });
    const warnings = () => world.worker.logs.filter((line) => /warn/.test(line) && /anonymous|demo/i.test(line));
    const tagged = [
      await call("create_product", { number: "demo-1", name: "n" }),
      await call("create_licensee", { product_number: "demo-1", number: "C" }),
      await call("list_products"),
      await call("create_api_token"),
      await call("get_customer_health", { licensee_number: "C" }),
      await call("explain_validation", { licensee_number: "C" }),
      await call("preview_delete_licensee", { licensee_number: "C" }),
    ];
    tagged.push(
      await call("delete_licensee", { licensee_number: "C", confirm_token: tagged.at(-1)!.data.confirmation_token }),
    );
    for (const { data } of tagged) expect(data.demo_mode).toBe(true);
    expect(tagged[0]!.data.number).toBe("demo-1");

    const errors = [
      await call("get_product", { product_number: "none" }),
      await call("get_product"),
      await call("delete_product", { product_number: "demo-1" }),
    ];
    for (const result of errors)
      expect(result).toMatchObject({ isError: true, notes: expect.stringContaining("demo_mode: true") });
    expect(new Set(world.api.seen.map(({ headers }) => headers.authorization))).toEqual(new Set([DEMO]));

    await expect.poll(warnings).toHaveLength(1);
    await world.worker.advance(61_000);
    await call("list_products");
    await expect.poll(warnings).toHaveLength(2);
  });
});
