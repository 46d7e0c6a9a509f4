import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, GENERATIONS, newKey } from "../support/mcp.ts";
import { setRules, shopConfig, shopDescription } from "../support/shop.ts";

describe("the key", () => {
  const shop = useShop((url) => ({
    config: shopConfig(url, { keyHeader: "X-Shop-Key", auth: { header: "Authorization", value: "token {key}" } }),
  }));
  const keyThatArrives = async (options: Parameters<typeof connect>[1]) => {
    await (await connect(shop.worker, options)).call("get_me");
    return shop.upstream.last.headers.authorization;
  };

  describe.each(GENERATIONS)("%s", (generation) => {
    test.each(["/mcp", "/mcp/", "//mcp", "/mcp//"])("%s answers directly", async (path) => {
      expect(await keyThatArrives({ generation, path, key: "in-header" })).toBe("token in-header");
    });

    test.each(["/in-path/mcp", "/in-path/mcp/", "//in-path//mcp"])(
      "%s answers with the key in its path",
      async (path) => {
        expect(await keyThatArrives({ generation, path, key: null })).toBe("token in-path");
      },
    );
  });

  test("is taken from the connector's header, then Bearer, then the path", async () => {
    const everywhere = { path: "/third/mcp", key: "second" };
    expect(await keyThatArrives({ ...everywhere, headers: { "x-shop-key": "first" } })).toBe("token first");
    expect(await keyThatArrives(everywhere)).toBe("token second");
    expect(await keyThatArrives({ key: null, headers: { authorization: "bEaReR   spaced " } })).toBe("token spaced");
  });

  test("in the path is decoded once", async () => {
    expect(await keyThatArrives({ key: null, path: "/a%2Fb%2541$&/mcp" })).toBe("token a/b%41$&");
  });

  test.each([
    ["none", "/mcp", 401],
    ["one in the query, which is off by default", "/mcp?apikey=abc", 401],
    ["one that looks like ours", "/tw_made_up/mcp", 401],
    ["one that would split a header", "/a%0D%0AX-Evil:%201/mcp", 401],
    ["a broken escape", "/%E0%A4%A/mcp", 400],
    ["a reserved segment", "/health/mcp", 404],
    ["another reserved segment", "/mcp/mcp", 404],
  ])("%s reaches no upstream", async (_name, path, status) => {
    const response = await (await connect(shop.worker, { key: null, path })).send("tools/call", { name: "get_me" });
    expect(response.status).toBe(status);
    if (status === 401) expect(response.headers.get("www-authenticate")).toMatch(/^Bearer realm="shop"/);
    expect(shop.upstream.seen).toEqual([]);
  });

  test("is never logged", async () => {
    const key = newKey();
    await keyThatArrives({ key: null, path: `/${key}/mcp` });
    await expect.poll(() => shop.worker.logs.join()).toContain('"tool":"get_me"');
    expect(shop.worker.logs.join()).not.toContain(key);
  });

  test("in an api_token argument is dropped when it is the caller's, and refused otherwise", async () => {
    const client = await connect(shop.worker);
    expect(JSON.stringify(await client.tools())).not.toContain("api_token");
    expect((await client.call("get_me", { api_token: client.key })).isError).toBe(false);
    expect(shop.upstream.last.url).toBe("/me");
    const other = await client.call("get_me", { api_token: "someone-elses-key" });
    expect(other.outcome.code).toBe("invalid_arguments");
    expect(other.raw).not.toContain("someone-elses-key");
    expect(shop.upstream.seen).toHaveLength(1);
  });

  test("is not needed for /health, which names the deployment", async () => {
    expect(await (await fetch(`${shop.worker.url}/health`)).json()).toEqual({
      status: "ok",
      name: "shop",
      version: "1.2.3",
    });
  });
});

describe("verify", () => {
  const shop = useShop((url) => ({
    config: shopConfig(
      url,
      { verify: { route: "GET /me", tenant: "account.id" }, auth: { query: "key" } },
      { keyInQuery: true },
    ),
  }));
  const accounts = (byKey: Record<string, unknown>) =>
    shop.upstream.answer(({ url }) => {
      const id = byKey[new URL(url, "http://shop").searchParams.get("key")!];
      return id === undefined ? { status: 401 } : { json: { account: { id } } };
    });
  const list = async (key: string) => (await connect(shop.worker, { key })).request("tools/list");

  test("answers 401 to a key that the upstream rejects", async () => {
    accounts({});
    const { status, headers } = await list(newKey());
    expect([status, headers.get("www-authenticate")]).toEqual([401, 'Bearer realm="shop", error="invalid_token"']);
  });

  test("keeps its answer for five minutes and no longer", async () => {
    const key = newKey();
    accounts({ [key]: 7 });
    expect([(await list(key)).status, (await list(key)).status, shop.upstream.seen.length]).toEqual([200, 200, 1]);
    accounts({});
    await shop.worker.advance(300_000);
    expect((await list(key)).status).toBe(401);
  });

  test.each([
    ["is down", { status: 500 }, "answered 500"],
    ["names no account", { json: { account: {} } }, "account.id"],
    ["shows a sign-in page", { headers: { "content-type": "text/html" }, body: "<html>" }, "web page"],
  ])("lets nobody in when the upstream %s", async (_name, answer, reason) => {
    shop.upstream.answer(() => answer);
    const { status, error } = await list(newKey());
    expect([status, error.message]).toEqual([503, expect.stringContaining(reason)]);
  });

  test("keeps history, caps and sessions across a change of key", async () => {
    const [old, fresh, stranger] = [newKey(), newKey(), newKey()];
    accounts({ [old]: "acme", [fresh]: "acme", [stranger]: "other" });
    await setRules(shop.worker, old, "max_writes_per_hour: 1");
    const before = await connect(shop.worker, { key: old, generation: "legacy" });
    const { action } = (await before.call("ping")).outcome;

    before.headers.authorization = `Bearer ${fresh}`;
    expect((await before.call("toolweir_history")).data.actions).toMatchObject([{ id: action }]);
    expect((await before.call("ping", { body: { n: 2 } })).outcome.code).toBe("policy");
    await before.call("list_campaigns");
    expect(shop.upstream.last.url).toBe(`/campaigns?key=${fresh}`);
    expect((await (await connect(shop.worker, { key: stranger })).call("toolweir_history")).data.actions).toEqual([]);
  });

  test("takes a key from the query last, where the operator allows it", async () => {
    accounts({ query: 1, path: 2 });
    await (await connect(shop.worker, { key: null, path: "/mcp?apikey=query" })).call("list_campaigns");
    expect(shop.upstream.last.url).toBe("/campaigns?key=query");
    await (await connect(shop.worker, { key: null, path: "/path/mcp?apikey=query" })).call("list_campaigns");
    expect(shop.upstream.last.url).toBe("/campaigns?key=path");
  });
});

describe("several connectors", () => {
  const other = (id: string, baseUrl: string, credential: any) => ({
    id,
    prefix: `${id}_`,
    openapi: shopDescription as any,
    baseUrl,
    credential,
  });
  const shop = useShop((url) => ({
    config: {
      surface: "direct",
      connectors: [
        { ...other("own", url, "caller"), anonymous: { key: "demo", ifEnv: "ALLOW_DEMO" } },
        other("open", url, "none"),
        other("paid", url, { secret: "PAID_KEY" }),
        other("stored", url, undefined),
      ],
    },
    vars: { PAID_KEY: "the-operators-key", ALLOW_DEMO: "Yes" },
  }));

  test("send the caller's key to its own upstream alone, and open nothing to an unverified key", async () => {
    const client = await connect(shop.worker);
    await client.call("open_get_me");
    expect(shop.upstream.last.headers.authorization).toBeUndefined();
    for (const tool of ["paid_get_me", "stored_get_me"])
      expect((await client.call(tool)).outcome.code).toBe("credential_required");
    expect(shop.upstream.seen).toHaveLength(1);
  });

  test("give callers with no key the demo credential, and no history or API", async () => {
    const client = await connect(shop.worker, { key: null });
    await client.call("own_ping");
    expect(shop.upstream.last.headers.authorization).toBe("Bearer demo");
    expect((await client.call("paid_get_me")).outcome.code).toBe("credential_required");
    expect((await client.tools()).map(({ name }) => name)).not.toContain("toolweir_history");
    expect((await fetch(`${shop.worker.url}/api/v1/history`)).status).toBe(401);
  });

  test.each(["PAID_KEY", "TOOLWEIR_SECRET"])("answer 503 and name %s when it is missing", async (name) => {
    await shop.worker.restart({ vars: { PAID_KEY: "set", [name]: undefined } });
    const { status, error } = await (await connect(shop.worker)).request("tools/list");
    expect([status, error.message]).toEqual([503, expect.stringContaining(name)]);
  });
});
