import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { storedText } from "../support/stored.ts";
import type { Answer } from "../support/upstream.ts";

const SECRET = "example-secret-1234";
const MASKED = "exa****1234";

const shop = useShop((url) => ({
  config: shopConfig(url, {
    auth: { basic: { user: "apiKey", password: "{key}" } },
    redact: ["iban", { name: "logo", remove: true }],
    operations: {
      "GET /campaigns": { redact: ["data[].key", "data.headers.*", { path: "**.hash", remove: true }] },
      "POST /keys": { showOnce: true },
      "POST /ads/{id}": { showOnce: ["apiKey"] },
      "POST /pings": { secretArguments: ["body.value"] },
      "PUT /campaigns/{id}": { arguments: { phrase: "body.password" }, undo: false },
    },
  }),
  vars: { MCP_REDACT_FIELDS: "tax_id, other", MCP_VERBOSE: "true" },
}));

async function reply(answer: Answer, tool = "get_me", args = {}) {
  shop.upstream.answer(() => answer);
  return (await connect(shop.worker)).call(tool, args);
}

test.each([
  ...["apiKey", "API_KEY", "api-key", "licenseeSecret", "nodeSecret", "password", "secret"],
  ...["access_token", "refreshToken", "client_secret", "PrivateKey", "smtp_password", "IBAN", "taxId"],
  ...["X-Auth-Token", "slack_bot_token", "password_hash", "API Key", "Authorization"],
])("%s is masked as a key and in a name/value list", async (name) => {
  const { data } = await reply({ json: { deep: [{ [name]: SECRET }], list: [{ name, value: "short" }] } });
  expect(data).toEqual({ deep: [{ [name]: MASKED }], list: [{ name, value: "****" }] });
});

test("paging tokens, flags and ordinary text are left alone", async () => {
  const json = {
    next_page_token: SECRET,
    pageToken: SECRET,
    continuation_token: SECRET,
    has_password: "yes",
    secret: false,
    password: null,
    authorization: { id: "iauth_1", amount: 5 },
    api_keys: [{ id: 1 }],
    tasks: [{ name: "Reset the password", value: 3 }],
    body: "Set password = input() and see https://example.test/?page_token=abc",
  };
  expect((await reply({ json })).data).toEqual(json);
});

test.each([
  ["", "****"],
  ["123456789012345", "****"],
  ["1234567890123456", "123****3456"],
  [123456, "****"],
  [{ value: "x" }, { value: "****" }],
])("%j is masked as %j", async (password, masked) => {
  expect((await reply({ json: { password } })).data).toEqual({ password: masked });
});

test("a field marked format: password is masked on its own operation", async () => {
  expect((await reply({ json: { pin: "1234" } }, "get_login")).data).toEqual({ pin: "****" });
  expect((await reply({ json: { pin: "1234" } })).data).toEqual({ pin: "1234" });
});

test("rules go by operation and path, and mask or remove", async () => {
  const json = {
    key: "top",
    logo: "big",
    data: [{ key: SECRET, headers: { a: "b" }, inner: { key: "kept", hash: "h" } }],
  };
  expect((await reply({ json }, "list_campaigns")).data).toEqual({
    key: "top",
    data: [{ key: MASKED, headers: { a: "****" }, inner: { key: "kept" } }],
  });
  expect((await reply({ json })).data.data).toEqual(json.data);
});

test.each<[string, Answer]>([
  ["a copy under another name", { json: { url: `https://example.test/${SECRET}`, secret: SECRET } }],
  [
    "a value and a key that come before its name",
    { json: { a: [`id ${SECRET}`], b: { [SECRET]: 1 }, z: { secret: SECRET } } },
  ],
  ["JSON inside a string", { json: { config: JSON.stringify({ password: SECRET }) } }],
  ["a URL's query", { json: { next: `https://example.test/?a=1&access_token=${SECRET}` } }],
  ["a URL's password", { json: { clone: `https://me:${SECRET}@example.test/` } }],
  ["a paging link", { json: [], headers: { link: `<https://example.test/?page=2&api_key=${SECRET}>; rel="next"` } }],
  ["broken JSON", { headers: { "content-type": "application/json" }, body: `{"password": "${SECRET}", ` }],
  ["XML", { headers: { "content-type": "text/xml" }, body: `<a><Password>${SECRET}</Password></a>` }],
  ["YAML", { headers: { "content-type": "text/yaml" }, body: `db:\n  password: ${SECRET}\n` }],
  ["a form", { headers: { "content-type": "text/plain" }, body: `scope=a&client_secret=${SECRET}` }],
  ["an entry with two labels", { json: [{ name: "Prod", key: "password", value: SECRET }] }],
  ["a list of values", { json: [{ name: "apiKey", values: [SECRET] }, { api_keys: [SECRET] }] }],
  [
    "JSON Lines",
    {
      headers: { "content-type": "application/x-ndjson" },
      body: `{"a":1}\n{"name":"secret","a":1,"value":"${SECRET}"}\n`,
    },
  ],
  ["namespaced XML and CDATA", { body: `<a:password>${SECRET}</a:password><secret><![CDATA[${SECRET}]]></secret>` }],
  ["an INI file", { body: `[db]\nsecret = ${SECRET}\n` }],
  ["a YAML list", { body: `env:\n  - name: API_KEY\n    value: ${SECRET}\n` }],
  ["an error's message", { status: 400, json: { message: `Bad value ${SECRET}`, password: SECRET } }],
  ["an error's text", { status: 400, body: `error: password=${SECRET} is wrong` }],
  [
    "a field error",
    { status: 400, json: { message: "Invalid", errors: [{ field: "password", rejected: 1, value: SECRET }] } },
  ],
  ["a message that quotes a field", { status: 400, json: { message: `refused for apiKey=${SECRET}` } }],
])("a secret in %s does not get through", async (_name, answer) => {
  const { raw } = await reply(answer);
  expect(raw).toContain(MASKED);
  expect(raw).not.toContain(SECRET);
});

test.each([
  ["CSV", `id,api_key,note\n1,${SECRET},a\n2,,b\n`, `id,api_key,note\n1,${MASKED},a\n2,,b\n`],
  ["TSV", `Password\tid\r\n${SECRET}\t1\r\nshort\t2`, `Password\tid\r\n${MASKED}\t1\r\n****\t2`],
  [
    "quoted cells",
    `"note";"Client Secret"\n"a;\n""b""";"${SECRET}"\n`,
    `"note";"Client Secret"\n"a;\n""b""";"${MASKED}"\n`,
  ],
  ["spaces", `id, name, password\n1, "Doe, Jane", ${SECRET}`, `id, name, password\n1, "Doe, Jane", ${MASKED}`],
  ["any script", `Größe (cm),password\n1,${SECRET}\n\n`, `Größe (cm),password\n1,${MASKED}\n\n`],
  ["stray quotes", `a\tpassword\n"Al\t${SECRET}\n5" disk\tshort\n`, `a\tpassword\n"Al\t${MASKED}\n5" disk\t****\n`],
  ["empty cells", `,secret,a,b\n0,${SECRET},,`, `,secret,a,b\n0,${MASKED},,`],
  [
    "a private key over several lines",
    `name,private_key\nweb,-----BEGIN PRIVATE KEY-----\n${"MIIEvQIB".repeat(8)}\n-----END PRIVATE KEY-----\n`,
    expect.not.stringContaining("MIIEvQIB"),
  ],
])("columns are masked by their headings: %s", async (_name, body, expected) => {
  expect((await reply({ headers: { "content-type": "text/csv" }, body })).text).toEqual(expected);
  expect((await reply({ json: { file: body } })).data.file).toEqual(expected);
});

test.each([
  "id,next_page_token\n1,abc\n",
  "Hello, reset your password\nThanks, Support\n",
  "Invalid password, please try again.\nYour account locks soon, so take care.\n",
  "def login(user, password, host):\n    conn = connect(host, port, timeout)\n",
  "let password;\nconst total = price * count;\n",
  "Rotate secret, bump deps\n\nThe old one expired on Friday.\nFixes #12",
  "SELECT id, password, email\nFROM users\nORDER BY id, created_at",
])("%j has no secret column", async (body) => {
  expect((await reply({ headers: { "content-type": "text/plain" }, body })).text).toBe(body);
});

test("a private key is masked under any name", async () => {
  const pem = `-----BEGIN RSA PRIVATE KEY-----\n${"MIIEow".repeat(20)}\n-----END RSA PRIVATE KEY-----`;
  for (const answer of [{ json: { file: pem } }, { body: `key: |\n  ${pem}` }])
    expect((await reply(answer)).raw).not.toContain("MIIEowMIIEow");
});

test.each(["is too short", "required", "Ensure this field has at least 8 characters."])(
  "a password's field error %j is still readable",
  async (error) => {
    const { text } = await reply({ status: 422, json: { message: "Invalid", errors: { password: [error] } } });
    expect(text).toBe(`ApiError (422): Invalid | Fields: password: ${error}`);
  },
);

test("_select sees only what is already masked", async () => {
  expect(
    (await reply({ json: { password: SECRET } }, "get_me", { _select: "{p: password, l: length(password)}" })).data,
  ).toEqual({ p: MASKED, l: 11 });
});

describe("the caller's key", () => {
  const key = "k/ey+with=odd-chars-0123456789";

  test.each([200, 401])("is scrubbed from a %i in every form that it was sent or could be written", async (status) => {
    shop.upstream.answer(({ headers }) => ({
      status,
      headers: { "x-request-id": key, "content-type": "application/json" },
      body: JSON.stringify({
        message: `${key} ${encodeURIComponent(key)} ${headers.authorization}`,
        [key]: 1,
      }).replaceAll("/", "\\/"),
    }));
    const { raw } = await (await connect(shop.worker, { key })).call("get_me");
    expect(raw).toContain("k/e****6789");
    for (const form of ["odd-chars", btoa(`apiKey:${key}`)]) expect(raw).not.toContain(form);
  });

  test("is scrubbed even from a reply that is shown once", async () => {
    shop.upstream.answer(() => ({ json: { madeBy: key } }));
    expect((await (await connect(shop.worker, { key })).call("create_key")).data).toEqual({ madeBy: "k/e****6789" });
  });
});

describe("a masked value", () => {
  test.each([
    MASKED,
    "****",
    `https://example.test/?token=${MASKED}`,
    "https://me:****@example.test/",
    "psql --password **** db",
    "https://chat.test/bot123****NoPQ/send",
  ])("%s is not written back", async (note) => {
    const { outcome, text } = await reply({ json: {} }, "ping", { body: { list: [{ note }] } });
    expect([outcome.code, text, shop.upstream.seen]).toEqual([
      "invalid_arguments",
      expect.stringContaining("body.list.0.note"),
      [],
    ]);
  });

  test.each(["**bold****bolder**", "above\n\n****\n\nbelow", "rated *****", "/**** header ****/"])(
    "is not seen in %j",
    async (note) => {
      expect((await reply({ json: {} }, "ping", { body: { note } })).isError).toBe(false);
    },
  );
});

describe("a new credential", () => {
  test("is shown once, with a note, and never to a repeat", async () => {
    shop.upstream.answer(() => ({
      json: { id: "identifier-7", plain: "brand-new-credential-1", apiKey: "brand-new-credential-2" },
    }));
    const client = await connect(shop.worker);
    const first = await client.call("create_key", { _idempotency_key: "k" });
    expect(first.data).toMatchObject({ plain: "brand-new-credential-1", apiKey: "brand-new-credential-2" });
    expect(first.notes).toContain("shown once");
    const again = await client.call("create_key", { _idempotency_key: "k" });
    expect([again.outcome.repeat, again.data]).toEqual([
      true,
      { id: "identifier-7", plain: "bra****al-1", apiKey: "bra****al-2" },
    ]);
  });

  test("named by path leaves the reply's other secrets masked", async () => {
    const { data } = await reply({ json: { apiKey: "brand-new-credential-3", password: SECRET } }, "boost_ad", {
      id: "1",
    });
    expect(data).toEqual({ apiKey: "brand-new-credential-3", password: MASKED });
  });

  test("is not shown by a failure", async () => {
    expect((await reply({ status: 409, json: { apiKey: SECRET } }, "create_key")).raw).not.toContain(SECRET);
  });
});

test("secret arguments reach the upstream, and no result, history, log or stored file", async () => {
  const body = { password: "typed-password-001", value: "typed-value-000002" };
  shop.upstream.answer(({ json }) => ({
    status: 400,
    json: { message: `Rejected ${json.password} and ${json.value}` },
  }));
  const client = await connect(shop.worker);
  const { raw } = await client.call("ping", { body });
  expect(shop.upstream.last.json).toEqual(body);
  await client.call("ping", {
    body: JSON.stringify(body),
    value: body.value,
    form: `password=${body.password}`,
    broken: `{"secret":"${SECRET}",`,
  });
  const history = await client.call("toolweir_history", { attempts: true });
  expect(history.data.attempts[1].arguments).toEqual({ body: { password: "typ****-001", value: "typ****0002" } });
  await expect.poll(() => shop.worker.logs.join()).toContain("typ****0002");
  const everything = [raw, history.raw, ...shop.worker.logs, await storedText(shop.worker)].join();
  for (const secret of [...Object.values(body), SECRET, "brand-new-credential", client.key])
    expect(everything).not.toContain(secret);
});

test("a secret field that is published under a plain name is still masked", async () => {
  const client = await connect(shop.worker);
  shop.upstream.answer(() => ({ json: { said: `You chose ${SECRET}` } }));
  const { data } = await client.call("replace_campaign", { id: "1", phrase: SECRET });
  expect(shop.upstream.seen.at(-1)?.json).toEqual({ password: SECRET });
  expect(data).toEqual({ said: `You chose ${MASKED}` });
  const history = (await client.call("toolweir_history")).raw;
  expect(history).toContain(MASKED);
  expect(history).not.toContain(SECRET);
});
