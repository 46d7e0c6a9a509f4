// The forms in which real systems write a secret, and the ordinary data that resembles them.

import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { shopDescription } from "../support/shop.ts";
import type { Answer } from "../support/upstream.ts";

// Keys are put together here, so that no scanner takes this file for a leak.
const HEX = "8f14e45fceea167a5a36dedd4bea2543";
const MASKED = "8f1****2543";
const MIXED = btoa(HEX).slice(0, 40);
const UUID = HEX.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
const ARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-AbC123";
const ESC = "\u001b";

const operation = (operationId: string, summary?: string) => ({
  operationId,
  summary,
  responses: { 200: { description: "OK" } },
});
const paths = {
  ...shopDescription.paths,
  "/tokens": { get: operation("tokens") },
  "/kv/data": { get: operation("vault", "Read a secret") },
  "/pipelines": { get: operation("pipelines", "List trigger tokens") },
  "/runners": { get: operation("runners") },
  "/issues": { get: operation("issues", "Find issues by project key, using an access token") },
};
const shop = useShop((baseUrl) => ({
  config: {
    name: "shop",
    limits: { callsPerMinute: 10_000 },
    connectors: [{ id: "shop", openapi: { ...shopDescription, paths } as any, baseUrl }],
  },
}));

async function reply(answer: Answer, tool = "get_me") {
  shop.upstream.answer(() => answer);
  return (await connect(shop.worker)).call(tool);
}

async function redacted(json: unknown, tool?: string) {
  return (await reply({ json }, tool)).data;
}

/** In a sample, each part in «» is a secret, and the rest has to stay. */
async function expectMasked(sample: unknown, tool?: string): Promise<void> {
  const marked = JSON.stringify(typeof sample === "string" ? { content: sample } : sample);
  const shown = marked.replace(/«([^»]*)»/g, (_all, secret: string) =>
    secret.length < 16 ? "****" : `${secret.slice(0, 3)}****${secret.slice(-4)}`,
  );
  expect(await redacted(JSON.parse(marked.replace(/[«»]/g, "")), tool)).toEqual(JSON.parse(shown));
}

describe("the end of a private key, with no header before it", () => {
  const LINE = btoa(HEX + HEX).slice(0, 64);
  const footer = (label: string) => `-----END ${label}-----`;
  const [SSH, RSA] = [footer("OPENSSH PRIVATE KEY"), footer("RSA PRIVATE KEY")];

  test.each([
    `«${LINE}\n${LINE}\nAQIDBA==»\n${SSH}\n`,
    `«${LINE}\r\n${LINE}\r\nabcd»\r\n${RSA}\r\n`,
    `key: «${LINE}\\n${LINE}\\r\\nAQIDBAUG»\\n${footer("EC PRIVATE KEY")}\\n`,
    `«${LINE}\nAQ==\n=njUN»\n${footer("PGP PRIVATE KEY BLOCK")}`,
    `    11\t«${LINE}\n    12\t${LINE}\n    13\tabcd»\n    14\t${RSA}`,
    `id_rsa-11-«${LINE}\nid_rsa-12-AQIDBAUG»\nid_rsa:13:${RSA}`,
    `«+${LINE}\n+${LINE}»\n+${RSA}`,
    `  "«${LINE}\\n" +\n  "AQIDBAUG»\\n" +\n  "${RSA}"`,
    `Last lines: «${LINE} ${LINE} AQIDBA==» ${RSA}`,
    `«x9Qz\n${LINE}»${footer("PRIVATE KEY")}`,
    `«AQIDBA==»\n${SSH}`,
    `«${LINE}»\nPrivate-MAC: 00`,
    `${LINE.toLowerCase()}\n${footer("CERTIFICATE")}\nand then\n«${LINE}»\n${RSA}\n«${LINE}»\n${SSH}`,
    `The file has to end with\n${RSA}`,
    `const count = 1;\nconst footer = "${RSA}";`,
    `${LINE}\n${footer("PUBLIC KEY")}`,
  ])("%j", async (sample) => {
    const { content } = await redacted({ content: sample.replace(/[«»]/g, "") });
    expect(content.replace(/[\w+/]{3}\*{4}[\w+/=]{4}/g, "****")).toBe(sample.replace(/«[^»]*»/g, "****"));
  });
});

describe("JSON text", () => {
  test.each([
    '{\n  "ratio": 1.0,\n  "port": 3000,\n  "password": "«abcdefgh12»"\n}\n',
    '[\r\n\t{ "2": 1e3, "1": 9007199254740993, "a\\"]": [[], {}, null], "password" : "«x»" }\r\n]',
    String.raw`{ "name": "caf\u00e9", "url": "https:\/\/bob:«hunter2»@db\/caf\u00e9" }`,
    String.raw`{ "inner": "{\n  \"ratio\": 1.0, \"password\": \"«x»\"\n}" }`,
    `{ "«${["ghp", MIXED].join("_")}»": { "ratio": 1.0 } }`,
  ])("keeps all but its secrets as they were: %j", (sample) => expectMasked(sample));

  test.each([
    '{ "password": "first-one", "password": "x" }',
    '{ "password": { "a": "first-one" }, "password": "x" }',
    '{ "password": "first-one", "pass\\u0077ord": "x" }',
  ])("is written anew where a repeated key hides a value: %j", async (content) => {
    expect(await redacted({ content })).toEqual({ content: '{"password":"****"}' });
  });
});

describe("is masked", () => {
  test.each([
    `${ESC}[1mpassword${ESC}[0m: ${ESC}[32m«sunshine»${ESC}[0m`,
    `found ${ESC}[31m«${["ghp", MIXED].join("_")}»${ESC}[0m`,
    String.raw`\033[36mDB_PASSWORD\033[0m=«x»`,
    `${ESC}[32m/a?next=%3Fpassword%3D«a%21»${ESC}[0m`,
    'const apiKey: string = "«sunshine»";',
    'var password string = "«sunshine»"',
    'let password: &str = "«sunshine»";',
    'self.password = "«sunshine»"',
    'password = b"«sunshine»"',
    "<b>Password:</b> «sunshine»<br>",
    "<strong>Password</strong>: <code>«sunshine»</code>",
    '<tr><td>Password</td>\n<td class="a">«sunshine»</td></tr>',
    "Password:\n«hunter2»\nThanks",
    "Your password is:\n\n«hunter2»",
    "Password (prod): «sunshine»",
    "the password for admin is: «sunshine»",
    "the password for the admin user is «hunter2»",
    '  ~ password = "«old»" -> "«new»"',
    '  ~ password = null -> "«new»"',
    '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n«blue horse»\r\n--b--',
    `Unseal Key 1: «${MIXED}»\nUnseal Key 2: «${HEX}»`,
    "NAME    PASSWORD    ROLE\nbob     «sunshine»    admin\nal      «x»\n\nDone     now",
    "INSERT INTO users (name, `password`) VALUES ('a,b', '«it''s»'), (lower('B'), crypt('«x»', gen_salt('bf')));",
    "data:\n  url: «YWJj»\n  file: |\n    «one»\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  url: abc",
    "items:\n- data:\n    a: b\n  kind: ConfigMap\n- stringData:\n    a: '«b»'\n  kind: Secret",
    `found${ESC}[31m«${["ghp", MIXED].join("_")}»`,
    'password: Credential = "«sunshine»"',
    "**Password:**\n«!hunter2» (expires soon)",
    "Recovery codes:\n«abcd-efgh»\n«ijkl-mnop»\n\nKeep them safe",
    'sent {"backup_codes": ["«one»", "«two»"], "a": 1}',
    "secureJsonData:\n  httpHeaderValue1: «x»\nurl: db",
    "privateKey: «KeyObject»\nA KeyObject is returned",
    "Authorization: «Custom abcdef»",
    "user: bob, password: «BlueHorse», role: admin",
    "password: «password»",
    "connect(password=«hunter2»)",
    "password: «Summer(2024)»",
    "invalid password: «sunshine»",
    "run --secret=«hunter2»",
  ])("in text: %j", (sample) => expectMasked(sample));

  test.each([
    "port 6379\nrequirepass «sunshine»",
    "redis-server --requirepass «sunshine»",
    "bindpw «sunshine»",
    `mvn verify -Dsonar.token=«${HEX}»`,
    "az login -u bob \\\n  -p «sunshine» --tenant a",
    "sqlcmd -S db -U sa -P '«blue horse»'",
    "sqlcmd -P «x»",
    "mvn -Dsonar.login=«x»",
    "sqlplus scott/«tiger»@db",
    "echo «sunshine» | docker login -u bob --password-stdin",
    'ConvertTo-SecureString "«sunshine»" -AsPlainText',
    "::add-mask::«abc»",
    "define('AUTH_SALT', '«a b+[c»');",
    "RABBITMQ_ERLANG_COOKIE=«sunshine»",
    "NEO4J_AUTH=«neo4j/sunshine»",
    'psk="«blue horse»"',
  ])("in a command or a setting: %j", (sample) => expectMasked(sample));

  test.each([
    ["Salesforce", `«${["00D5g000004Abcd", `AQ${MIXED}`].join("!")}»`],
    ["Docker's join token", `«${["SWMTKN", 1, HEX, HEX].join("-")}»`],
    ["Docker's unlock key", `«${["SWMKEY", 1, MIXED].join("-")}»`],
    ["Vault", `«${["s", MIXED.slice(0, 24)].join(".")}»`],
    ["AWS session", `«${["IQoJb3Jp", "Z2lu", MIXED].join("")}»`],
    ["a signed URL", `https://example.test/a?X-Amz-Expires=60&X-Amz-Signature=«${HEX}${HEX}»`],
    ["htpasswd", `bob:«${["", "apr1", "abcdefgh", MIXED.slice(0, 22)].join("$")}»`],
    ["Django", `«${["pbkdf2_sha256", 600000, "abcdefgh", MIXED].join("$")}»`],
    ["Jupyter", `/user/bob/lab?token=«${HEX}»`],
  ])("by shape: %s", (_name, sample) => expectMasked(sample));

  test.each<object>([
    ...[
      "ansible_become_pass",
      "bindpw",
      "psk",
      "REDISCLI_AUTH",
      "RABBITMQ_ERLANG_COOKIE",
      "fernet_key",
      "AUTH_SALT",
    ].map((name) => ({ [name]: "«sunshine»" })),
    ...["unseal_keys_b64", "recovery_codes", "backup_codes"].map((name) => ({ [name]: ["«abcd-efgh»"] })),
    { secureJsonData: { httpHeaderValue1: "«x»" } },
    { primaryKey: `«${MIXED}»`, table: { primaryKey: "id" } },
    { kind: "Secret", metadata: { name: "db" }, data: { username: "«Ym9i»" }, stringData: { url: "«x»" } },
    { kind: "SecretList", items: [{ metadata: { name: "db" }, data: { a: "«Ym9i»" } }] },
    { secrets: { DB: { raw: "«sunshine»", computed: "«sunshine»", note: "main" } } },
    { Name: "/app/db", Type: "SecureString", Value: "«x»" },
    ...[{ masked: true }, { sensitive: true }, { type: "secret" }, { type: "CONCEALED" }].map((marker) => ({
      key: "A",
      value: "«x»",
      ...marker,
    })),
    { OptionName: "DB_PASSWORD", Value: "«x»" },
    { name: "password", old_value: "«x»", new_value: "«y»" },
    { op: "replace", path: "/db/password", value: "«x»" },
    { schema: { fields: [{ name: "user" }, { name: "api key" }] }, rows: [{ f: [{ v: "bob" }, { v: "«x»" }] }] },
    { resultSetMetaData: { rowType: [{ name: "USER" }, { name: "PASSWORD" }] }, data: [["bob", "«x»"]] },
    { password: "«blue-horse»", copy: "use «blue-horse»" },
    { secret: "«db-login»", volume: "db-login" },
  ])("in JSON: %j", (sample) => expectMasked(sample));
});

describe("in an operation about tokens or secrets", () => {
  test.each([
    ...["tokenValue", "token_value", "keyString", "token_string", "raw_key", "sha1", "plainTextToken", "result"],
    ...["encoded", "plaintext", "full_key", "secret_id", "SecretID"],
  ])("a random %s is masked, and stays elsewhere", async (name) => {
    expect(await redacted({ [name]: HEX }, "tokens")).toEqual({ [name]: MASKED });
    expect(await redacted({ [name]: HEX })).toEqual({ [name]: HEX });
  });

  test.each([
    `Created key: «${HEX}»`,
    `Token created successfully: «${HEX}»`,
    `New key "ci" for bob:\n«${HEX}»`,
    `Token created successfully!\n\n«${HEX}»`,
    `Token id: ${HEX}`,
    `Public key: ${HEX}`,
    { key_id: HEX, public_key: HEX, next_token: HEX, result: "created" },
  ])("%j", (sample) => expectMasked(sample, "tokens"));

  test.each([
    { data: { data: { db: "«sunshine»", user: "«bob»" }, metadata: { version: 1, created_time: "2026-01-05" } } },
    { data: { db: "«sunshine»" }, lease_id: "" },
    { data: { keys: ["db", "mail"] } },
    { data: { id: "1", region: "west" } },
    { data: [{ region: "west" }] },
  ])("%j", (sample) => expectMasked(sample, "vault"));

  test.each([
    ["pipelines", MASKED],
    ["runners", MASKED],
    ["issues", HEX],
  ])("the summary or the path of %s decides", async (tool, token) => {
    expect(await redacted({ token: HEX }, tool)).toEqual({ token });
  });
});

describe("stays", () => {
  test.each([
    ...[ARN, `valueFrom: ${ARN}`, `docker-pullable://registry:5000/app@sha256:${HEX}${HEX}`],
    ...["invalid API key: unauthorized", "Authorization: pending manager approval", `checksum/secret: ${HEX}`],
    ...["password = models.CharField(max_length=128)", "password = Column(String(128))", "self.password = password"],
    ...[
      "this.apiKey = key;",
      "password = parts[1]",
      "login(\n  password=password,\n)",

      "const password = input;",
      "connect(user=user, password=password)",
    ],
    ...["password: Option<String>,", "password: String!", "  string password = 2;", "password VARCHAR(255) NOT NULL"],
    ...[
      "  password  VARCHAR(255),",
      "WHERE password = $1",
      "SET password = :password",
      "password: Optional[str] = None",
    ],
    ...["Authorization: Bearer {token}", '{"Authorization": f"Bearer {token}"}', "Authorization: Bearer <your token>"],
    ...["password: <%= ENV['X'] %>", "password: !secret db", "password = (sensitive value)"],
    ...["bob ALL=(ALL) NOPASSWD: ALL", "PASS: test_login", "--- PASS: TestLogin2 (0.01s)", "PASS: test_login_2fa_404"],
    ...[
      "gcloud secrets versions access 1 --secret=db-login",
      "existingSecret: db-login",
      "secret: projects/1/secrets/db",
    ],
    ...['"cookie": "^0.6.0",', "jwt: 2.7.1", "Username:\nPassword:\nLogin", "requirepass is not set"],
    ...["<tr><th>Password</th><th>Email</th></tr>", "<td>Password</td><td>The one that you chose</td>"],
    ...["NAME      SECRETS   AGE\ndefault   1         5d", "auth_method   password\nrole          admin"],
    ...[
      "s.handleIncomingConnection",
      "echo $PASSWORD | docker login --password-stdin",
      "Invalid password for user: bob123",
    ],
  ])("in text: %j", (sample) => expectMasked(sample));

  test.each<object>([
    { tlsSecret: "ingress-tls", existingSecret: "regcred", imagePullSecrets: ["registry-v2"] },
    { secrets: ["AWS_S3_KEY", "GH_TOKEN2"], secret: "projects/1/secrets/db", password: ARN },
    { PWD: "/Users/Bob/app", private_key: "/etc/ssl/site.pem" },
    { cookie: "^0.6.0", jwt: "2.7.1", "generate-password": "~1.7.0" },
    { authorization: `iauth_${MIXED.slice(0, 24)}` },
    { Authorization: "Bearer {token}" },
    { Authorization: "pending manager approval" },
    { ClientToken: HEX, clientToken: UUID, primaryKey: UUID },
    { api_key: { id: "1", last4: "4242" }, "checksum/secret": HEX },
    {
      rows: [
        ["id", "integer"],
        ["password", "text"],
      ],
    },
    {
      rows: [
        ["password", "varchar(255)", "NO"],
        ["email", "text", "YES"],
      ],
    },
    {
      options: [
        { label: "API Key", value: "api_key" },
        { label: "Password", value: "password" },
      ],
    },
    { en: { password: "Password", api_key: "API Key", confirm_password: "Confirm password" } },
    { fr: { password: "Mot de passe" }, ja: { password: "パスワード" } },
    { title: "Password: best practices" },
    { secret: "false" },
    { invalid_api_key: 1200, "Account recovery password": 1532, "/account/password": 4000 },
    { key: "A", value: "x", masked: false, type: "string" },
  ])("in JSON: %j", (sample) => expectMasked(sample));

  test.each(["is too short (minimum is 8 characters)", "Must contain 1 upper-case letter, and a digit.", "too_short"])(
    "in an error: %j",
    async (complaint) => {
      expect((await reply({ status: 422, json: { password: [complaint] } })).text).toContain(complaint);
    },
  );
});
