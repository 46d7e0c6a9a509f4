import { describe, expect, test } from "vitest";
import { api, build, content, object, query, text } from "../compile/support.ts";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { shopDescription } from "../support/shop.ts";
import type { Answer } from "../support/upstream.ts";

// Keys are put together here, so that no scanner takes this file for a leak.
const RANDOM = "8f14e45fceea167a5a36dedd4bea2543";
const MASKED = "8f1****2543";
const STRIPE = ["sk", "live", RANDOM].join("_");
const JWT = [{ alg: "HS256" }, { sub: "1234567890" }, RANDOM]
  .map((part) => btoa(JSON.stringify(part)).replaceAll("=", ""))
  .join(".");

const ok = { responses: { 200: { description: "OK" } } };
const path = (name: string) => ({ parameters: [{ name, in: "path", required: true, schema: text }] });
const paths = {
  ...shopDescription.paths,
  "/users/{name}/tokens": { ...path("name"), post: { operationId: "issue", ...ok } },
  "/tokens/{id}/view_key": { ...path("id"), get: { operationId: "view", ...ok } },
  "/hooks/{id}/mute": { ...path("id"), post: { operationId: "mute", ...ok } },
  "/hooks/{id}/clients": { ...path("id"), post: { operationId: "register", ...ok } },
  "/search": { post: { operationId: "everything", ...ok } },
  "/keys/public": { get: { operationId: "public", ...ok } },
  "/signing-keys": { get: { operationId: "signing", ...ok } },
};
const shop = useShop((baseUrl) => ({
  config: {
    name: "shop",
    limits: { resultBytes: 1_000_000 },
    connectors: [
      {
        id: "shop",
        openapi: { ...shopDescription, paths } as any,
        baseUrl,
        unmask: ["trade_secret", "build.sid"],
        operations: {
          "GET /campaigns": { unmask: ["data[].password", "apiKey"] },
          "GET /signing-keys": { unmask: ["key"] },
        },
      },
    ],
  },
  vars: { MCP_VERBOSE: "true" },
}));

async function reply(answer: Answer, tool = "get_me", args = {}) {
  shop.upstream.answer(() => answer);
  return (await connect(shop.worker)).call(tool, args);
}

async function redacted(json: unknown, tool?: string, args?: object) {
  return (await reply({ json }, tool, args)).data;
}

describe("text inside a JSON string", () => {
  // In each, the part in «» is the secret.
  test.each([
    "A=1\nDB_PASSWORD=«x»",
    "A=1\nDB_PASSWORD=«ab&cd=ef»\nB=2",
    "DB_PASSWORD=«ab&cd»",
    "DB_PASSWORD:  «x»",
    "DB_PASSWORD\t«x»\nDB_USER\tbob",
    "password:«x»",
    "password=«123»",
    "API Key: «x»",
    "Secret access key: «abc/def»",
    "Database password: «blue horse»",
    "password: «p@ss#word» # old",
    "password: '«it''s»'",
    "password: |\n  «one\n  two»\nuser: bob",
    "password: >-\r\n  «one»\r\nuser: bob",
    "passwords:\n  - «one»\n  - «two»\nuser: bob",
    "Cookie: theme=«dark»; session=«abc»",
    "Set-Cookie: id=«abc»; Path=/; HttpOnly",
    "Server=db;Password=«a b»;User Id=app",
    "Password=«ab12»;User Id=app",
    "curl -H 'Authorization: Basic «dTpw»' -u bob:«hunter2» example.test",
    "mysql -u root -p«hunter2» shop",
    "machine a login bob password «sunshine»",
    "CREATE USER bob WITH PASSWORD '«sunshine»';",
    "define('DB_PASSWORD', '«sunshine»');",
    "<key>password</key><string>«sunshine»</string>",
    "Your password is «hunter2».",
    "user=bob password=«sunshine» host=db",
    "postgres://app:«a/b@c»@db.example.test:5432/app?user=a@example.test",
    "https://example.test/?next=%2Fa%3Fpassword%3D«x»%26b%3D1",
  ])("%j", async (marked) => {
    const shown = await redacted({ content: marked.replace(/[«»]/g, "") });
    expect(shown.content).toBe(marked.replace(/«[^»]*»/g, "****"));
  });

  test.each([
    // biome-ignore lint/suspicious/noTemplateCurlyInString: This is how a config file names a variable.
    ...["password: ${DB_PASSWORD}", "password: {{ secrets.PW }}", "link=[link]&password=[password]", "PWD=/home/app"],
    ...[
      'password = os.environ["PW"]',
      'pw = input("Password: ")\nprint("x")',
      "password: string;",
      "if password == b:",
    ],
    ...["Forgot password: 1532", "Reset your password: https://example.test/reset", "API key: see the docs"],
    ...["Password: must be at least 8 characters", "Use --password to set it", "secret:\n  secretName: tls"],
    ...["https://host:8080/a?to=a@example.test", "https://example.test:443/@scope/name", "ssh://git@host:22/a"],
    `https://example.test/checkout?token=${RANDOM}&cursor=${JWT}`,
  ])("%j stays", async (content) => {
    expect(await redacted({ content })).toEqual({ content });
  });
});

test("a list's neighbours and a table's headings name its values", async () => {
  const table = (secret: string) => ({
    headers: [["Authorization", secret]],
    result: { columns: [{ name: "user" }, { name: "password" }], rows: [["bob", secret]] },
    sheet: [
      ["password", "user"],
      [secret, "bob"],
    ],
    command: ["run", "--password", secret, "now"],
    required: ["password", "email"],
  });
  expect(await redacted(table("Bearer x"))).toEqual(table("****"));
});

test("publishable keys and paging tokens stay, and a provider's key does not under any name", async () => {
  const open = { api_key: `pk_live_${RANDOM}`, next_cursor: JWT, NEXT_TOKEN: RANDOM };
  expect(await redacted(open)).toEqual(open);
  expect(await redacted({ cursor: STRIPE, id: JWT })).toEqual({ cursor: "sk_****2543", id: `eyJ****${JWT.slice(-4)}` });
});

test("ordinary data under a name like a secret's stays", async () => {
  const json = {
    events: [
      { name: "Forgot password", value: 1532 },
      { name: "Forgot password", value: "1532" },
    ],
    sales: { "Victoria's Secret": 1200 },
    reset_password: 42,
    forgot_password: "Forgot your password?",
    volume: { secret: { secretName: "tls", defaultMode: 420, items: [{ key: "tls.crt", path: "cert" }] } },
    credentials: "include",
  };
  expect(await redacted(json)).toEqual(json);
  expect(await redacted({ api_key: { id: "key_1", key: "short" }, wifi_password: 12345678 })).toEqual({
    api_key: { id: "key_1", key: "****" },
    wifi_password: "****",
  });
});

describe("a bare token, key or data", () => {
  const json = {
    id: `${RANDOM}0`.slice(1),
    token: RANDOM,
    inner: { key: "production-deploy-key" },
    next_page_token: `a${RANDOM.slice(2)}`,
  };

  test("is masked where the operation is about tokens and the value looks random", async () => {
    expect(await redacted(json, "issue", { name: "bob" })).toEqual({ ...json, token: MASKED });
    expect(await redacted({ data: RANDOM }, "view", { id: "1" })).toEqual({ data: MASKED });
    expect((await reply({ body: RANDOM }, "view", { id: "1" })).text).toBe(MASKED);
  });

  test.each(["get_me", "public", "signing"])("stays in %s", async (tool) => {
    expect(await redacted({ key: RANDOM }, tool)).toEqual({ key: RANDOM });
  });

  test("is decided by the build, with the reply's declared names and without a paging parameter's", async () => {
    const get = { parameters: [query("token", text, { description: "The next page" })] };
    const responses = { 200: content(object({ sha1: text, name: text, deploy_key: text, public_key: text })) };
    const { masked } = await build(api({ "/tokens": { get: { ...get, responses } }, "/keywords": { get: ok } }));
    expect(masked).toEqual([
      { tool: expect.any(String), route: "GET /tokens", fields: ["key", "data", "value", "deploy_key", "sha1"] },
    ]);
  });
});

describe("a secret that was sent", () => {
  test("and is an ordinary word is masked only as a password", async () => {
    const database = (password: string) => ({
      host: "postgres.internal",
      engine: "postgres",
      note: "Runs postgres 16",
      url: `postgres://postgres:${password}@postgres/app`,
      password,
      warning: `The password "${password}" is weak`,
    });
    const body = { engine: "postgres", password: "postgres" };
    expect(await redacted(database("postgres"), "ping", { body })).toEqual(database("****"));
    const failure = await reply({ status: 400, json: { message: "Rejected postgres for postgres.internal" } }, "ping", {
      body,
    });
    expect(failure.text).toContain("Rejected **** for postgres.internal");
  });

  test("cannot hide the prefix or the name by which another is found", async () => {
    const json = { note: STRIPE, content: `A=1\nDB_PASSWORD=${RANDOM}0` };
    const { raw } = await reply({ json }, "ping", { body: { password: "sk_live_", secret: "DB_PASSWORD" } });
    expect(raw).not.toContain(RANDOM.slice(4, -4));
  });

  test("in text or in the path is masked in the history and the log", async () => {
    const client = await connect(shop.worker);
    await client.call("pause_campaign", { id: STRIPE });
    await client.call("ping", { body: { file: `A=1\nDB_PASSWORD=${RANDOM}` } });
    const { raw } = await client.call("toolweir_history", { attempts: true });
    expect(raw).toContain("sk_****2543");
    await expect.poll(() => shop.worker.logs.join()).toContain(`DB_PASSWORD=${MASKED}`);
    expect(raw + shop.worker.logs.join()).not.toContain(RANDOM);
  });
});

describe("many secrets", () => {
  const many = (count: number) => Array.from({ length: count }, (_, index) => `value-${index}-hidden-${index}`);

  test("are each masked where they are copied, before their name or after it", async () => {
    const secrets = many(3000);
    const json = { before: secrets.join(" "), users: secrets.map((password) => ({ password })), after: secrets };
    const { text } = await reply({ json });
    expect([text.includes("hidden"), text.split("****").length]).toEqual([false, 9001]);
  });

  test("that were sent are each masked in an echo", async () => {
    const secrets = [...many(599), "hidden7"];
    const { text } = await reply({ json: { said: secrets } }, "ping", {
      body: { users: secrets.map((password) => ({ password })) },
    });
    expect([text.includes("hidden"), text.split("****").length]).toEqual([false, 601]);
  });

  test.each([
    ["more than are kept", () => ({ passwords: many(100_001) })],
    ["text that is made to be slow to search", () => ({ content: `${"token=".repeat(20_000)}@ hidden` })],
  ])("withhold the reply: %s", async (_name, json) => {
    const { raw, isError, notes } = await reply({ json: json() });
    expect([isError, raw.includes("hidden"), notes]).toEqual([
      false,
      false,
      expect.stringContaining("too many secrets"),
    ]);
  });
});

describe("unmask", () => {
  test("takes names and paths, for a connector or one operation", async () => {
    const twilio = `SK${RANDOM}`;
    const json = {
      trade_secret: "a",
      build: { sid: twilio },
      note: "trade_secret=b",
      apiKey: "c",
      data: [{ password: "d" }],
    };
    expect(await redacted({ ...json, password: "e", sid: twilio }, "list_campaigns")).toEqual({
      ...json,
      password: "****",
      sid: "SK8****2543",
    });
    expect(await redacted(json)).toEqual({ ...json, apiKey: "****", data: [{ password: "****" }] });
  });

  test("never uncovers the caller's key", async () => {
    const client = await connect(shop.worker);
    shop.upstream.answer(() => ({ json: { trade_secret: `is ${client.key}`, build: { sid: client.key } } }));
    expect((await client.call("get_me")).raw).not.toContain(client.key);
  });
});

describe("a write with stars", () => {
  test.each([
    "Refunded to card **** 4242",
    "Visa **** **** **** 4242, thanks",
    "card: ****-4242",
    "ends ****4242",
    "4242****4242",
    "Rating: ****",
    "a **** hotel",
    "what the ****",
  ])("is sent: %j", async (note) => {
    await reply({ json: {} }, "ping", { body: { note } });
    expect(shop.upstream.last.json).toEqual({ note });
  });

  test.each([
    "psql --password **** 5432",
    "user,password\nbob,****\n",
    "password: |\n  ****\n",
    "DB_PASSWORD\t****",
    "Rejected **** today",
    "Login: ****",
    "424****4242",
    "Rating: ****, password: ****",
    "sqlplus scott/****@db",
    "\u001b[1mpassword: \u001b[32m****\u001b[0m",
  ])("is refused, since we could have made them: %j", async (note) => {
    const { outcome } = await reply({ json: {} }, "ping", { body: { note } });
    expect([outcome.code, shop.upstream.seen]).toEqual(["invalid_arguments", []]);
  });
});

describe("a reveal", () => {
  const OFFER = "The reply held a secret";

  test("is offered for a secret that the write produced", async () => {
    expect((await reply({ json: { token: RANDOM } }, "issue", { name: "bob" })).notes).toContain(OFFER);
    shop.upstream.answer(({ method }) => ({
      json: { name: "a", api_key: method === "GET" ? `old-${RANDOM}` : RANDOM },
    }));
    const client = await connect(shop.worker);
    expect((await client.call("update_campaign", { id: "1", body: { name: "b" } })).notes).toContain(OFFER);
  });

  test.each([
    ["pause_campaign", { id: "1" }, { secret: RANDOM }, false],
    ["mute", { id: "1" }, { id: 1, secret: RANDOM }, false],
    ["everything", {}, { hits: [{ secret: RANDOM }] }, false],
    ["ping", { body: {} }, { password: "********", secret: "[REDACTED]", api_key: "sk-...abcd" }, false],
    ["mute", { id: "1" }, { id: 2, secret: RANDOM }, true],
    ["register", { id: "1" }, { id: 1, secret: RANDOM }, true],
  ])("after %s %j that returns %j is offered: %s", async (tool, args, json, isOffered) => {
    const { notes, isError } = await reply({ json }, tool, args);
    expect([isError, notes.includes(OFFER)]).toEqual([false, isOffered]);
  });

  test("is not offered for one that the record already had, or that was sent", async () => {
    const json = { name: "a", api_key: RANDOM, env: "A=1\nDB_PASSWORD=abc" };
    expect((await reply({ json }, "update_campaign", { id: "1", body: { name: "b" } })).notes).not.toContain(OFFER);
    expect((await reply({ json }, "delete_campaign", { id: "1" })).notes).not.toContain(OFFER);
    expect((await reply({ json: { password: "abc" } }, "ping", { body: { password: "abc" } })).notes).not.toContain(
      OFFER,
    );
  });
});

test("parameters that are described as credentials are no arguments", async () => {
  const described = (name: string, description: string) => query(name, text, { description });
  const google = [
    described(
      "key",
      "API key. Your API key identifies your project and provides you with API access, quota, and reports.",
    ),
    described("oauth_token", "OAuth 2.0 token for the current user."),
    described("access_token", "OAuth access token."),
    described("fields", "Selector specifying which fields to include."),
  ];
  const { tool, names } = await build(
    api({
      "/files": { get: { parameters: google, ...ok } },
      "/flags": { get: { parameters: [described("key", "The key of the flag.")], ...ok } },
      "/revoke": { post: { parameters: [described("key", "The API key to revoke.")], ...ok } },
    }),
  );
  expect(names.map((name) => Object.keys(tool(name).input.properties))).toEqual([["fields"], ["key"], ["key"]]);
});

test.each([
  ["private_token", "", false],
  ["hapikey", "", false],
  ["appid", "Your unique API key", false],
  ["auth", "A token of the database", false],
  ["appid", "The id of the app whose key is wanted", true],
  ["auth", "Whether a token is needed", true],
  ["auth", "", true],
])("a parameter %s, described as %j, is an argument: %s", async (name, description, isArgument) => {
  const { tool } = await build(api({ "/files": { get: { parameters: [query(name, text, { description })], ...ok } } }));
  expect(name in tool().input.properties).toBe(isArgument);
});

describe("the build", () => {
  const keys = { type: "array", items: object({ sid: text, "tls.key": text }) };
  const description = api({
    "/accounts": { get: { responses: { 200: content(object({ keys })) } } },
    "/me": { get: { responses: { 200: content(object({ name: text })) } } },
  });
  const onAccounts = (rules: object) => ({ operations: { "GET /accounts": rules } });

  test.each([
    [onAccounts({ unmask: ["keys[].sidd"] }), "keys[].sidd may match nothing. Did you mean sid?"],
    [{ unmask: ["keys[].sidd"] }, "keys[].sidd in unmask may match nothing. Did you mean sid?"],
    [{ unmask: ["*"] }, "names no field"],
    [onAccounts({ unmask: ["**.*"] }), "names no field"],
    [{ redact: [{ name: "home.street", personal: true }] }, "{ path, personal: true }"],
  ])("warns of %j", async (connector, warning) => {
    expect((await build(description, connector)).warnings).toEqual([expect.stringContaining(warning)]);
  });

  test("does not warn of what a reply declares", async () => {
    const unmask = ["keys[].sid", "keys.*", "tls.key", "sid"];
    expect((await build(description, { unmask, ...onAccounts({ unmask }) })).warnings).toEqual([]);
  });

  test.each([
    { redact: [{ name: "a", personal: true, remove: true }] },
    onAccounts({ redact: [{ path: "a", personal: true, remove: true }] }),
  ])("refuses %j", async (connector) => {
    await expect(build(description, connector)).rejects.toThrow("redact[0]: takes remove or personal, and not both");
  });
});
