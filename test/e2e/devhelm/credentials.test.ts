import { describe, expect, test } from "vitest";
import { CALLS } from "./calls.ts";
import { id, one, table, useDevHelm } from "./server.ts";

const api = useDevHelm(
  {
    headers: { "x-phelm-workspace-id": "5" },
    operations: { "DELETE /api/v1/tags/{id}": false, "POST /api/v1/tags": { confirm: { when: "writes" } } },
  },
  { DEVHELM_API_TOKEN: "dh_live_1_the-operators-own-key" },
);

const SECRET = "abc-very-secret-value-wxyz";
const MASK = "abc****wxyz";
const argumentsOf = (tool: string) => CALLS.find(([name]) => name === tool)![1];

describe("secrets in replies", () => {
  const monitor = (secret: string) => ({
    name: "Site",
    pingUrl: secret,
    config: { url: "https://example.com", customHeaders: { "X-Custom": secret }, env: { DSN: secret } },
    auth: { type: "bearer", vaultSecretId: id(9) },
  });
  const channel = (secret: string) => ({
    displayConfig: { routingKey: secret, customHeaders: { "X-Custom": secret }, projectKey: "OPS" },
  });
  const checked = (secret: string) => ({
    responseHeaders: { "Set-Cookie": [secret], authorization: [secret], "Content-Type": ["text/html"] },
  });
  const apiKey = (secret: string) => ({ id: 7, name: "CI", key: secret });

  const cases: [tools: string[], record: (secret: string) => object][] = [
    [["list_monitors", "get_monitor", "update_monitor", "pause_monitor", "resume_monitor"], monitor],
    [["list_monitor_versions"], (secret) => ({ version: 1, snapshot: monitor(secret) })],
    [["list_alert_channels", "get_alert_channel", "create_alert_channel", "update_alert_channel"], channel],
    [["test_monitor"], checked],
    [["list_monitor_results"], (secret) => ({ details: checked(secret) })],
    [["list_api_keys", "get_api_key", "revoke_api_key"], apiKey],
    [
      ["list_secrets", "create_secret", "update_secret"],
      (secret) => ({ key: "DB", ...(secret === SECRET && { valueHash: secret }) }),
    ],
    [["list_status_page_domains", "add_status_page_domain"], () => ({ verificationToken: "published-in-dns-0123" })],
  ];

  test.each(cases.flatMap(([tools, record]) => tools.map((tool) => [tool, record] as const)))(
    "%s hides its secrets and nothing else",
    async (tool, record) => {
      api.answer(() => (tool.startsWith("list_") ? table([record(SECRET)]) : one(record(SECRET))));
      const { data, raw } = await api.client.callConfirmed(tool, argumentsOf(tool));
      expect([data.data ?? data].flat()).toEqual([record(MASK)]);
      expect(raw).not.toContain(SECRET);
    },
  );

  test.each([
    ["create_api_key", apiKey(SECRET), apiKey(SECRET)],
    ["create_monitor", monitor(SECRET), { ...monitor(MASK), pingUrl: SECRET }],
  ])("%s shows its new credential once", async (tool, record, shown) => {
    const fresh = "new-credential-0123456789";
    const withFresh = (value: any) => ({ ...value, [value.key ? "key" : "pingUrl"]: fresh });
    api.answer(() => one(withFresh(record)));
    const first = await api.client.call(tool, argumentsOf(tool));
    expect(first.data).toEqual(withFresh(shown));
    expect(first.notes).toMatch(/once/);

    const repeat = await api.client.call(tool, argumentsOf(tool));
    const history = await api.client.call("toolweir_history");
    expect([repeat.outcome.repeat, api.writes.length]).toEqual([true, 1]);
    expect(repeat.raw + history.raw + api.worker.logs.join()).not.toContain(fresh);
  });

  test("a monitor with no ping URL has nothing to show once", async () => {
    api.answer(() => one({ name: "Site", pingUrl: null }));
    expect((await api.client.call("create_monitor", argumentsOf("create_monitor"))).notes).not.toMatch(/once/);
  });

  test("a masked header cannot be written back over the real one", async () => {
    const config = { url: "https://example.com", method: "GET", customHeaders: { "X-Custom": MASK } };
    const { outcome } = await api.client.call("update_monitor", { monitor_id: id(1), body: { config } });
    expect([outcome.status, api.writes]).toEqual(["refused", []]);
  });
});

describe("secrets in arguments", () => {
  const channel = (config: object): [string, object] => ["create_alert_channel", { name: "Ops", config }];
  const customHeaders = { "X-Custom": SECRET };

  test.each<[string, object]>([
    ["create_secret", { key: "DB", value: SECRET }],
    ["create_monitor", { name: "Site", type: "HTTP", config: { url: "https://a.test", method: "GET", customHeaders } }],
    ["create_monitor", { name: "Tools", type: "MCP_SERVER", config: { command: "serve", env: { DSN: SECRET } } }],
    channel({ channelType: "slack", webhookUrl: `https://hooks.example.com/${SECRET}` }),
    channel({ channelType: "splunk_oncall", apiKey: `1${SECRET}`, routingKey: `2${SECRET}` }),
    channel({ channelType: "jira", domain: "a.test", email: "a@a.test", apiToken: SECRET, projectKey: "OPS" }),
    channel({ channelType: "gitlab", endpointUrl: "https://a.test", authorizationKey: SECRET }),
    channel({ channelType: "pushbullet", accessToken: SECRET }),
    channel({ channelType: "pushover", userKey: `1${SECRET}`, appToken: `2${SECRET}` }),
    channel({ channelType: "telegram", botToken: SECRET, chatId: "1" }),
    channel({ channelType: "webhook", url: "https://a.test", signingSecret: `1${SECRET}`, customHeaders }),
  ])("%s %j reach DevHelm, and neither the history nor the log", async (tool, body) => {
    await api.client.call(tool, { body });
    expect(api.writes[0]!.json).toMatchObject(body);
    const history = await api.client.call("toolweir_history", { attempts: true });
    expect(history.text).toContain(tool);
    expect(history.raw + api.worker.logs.join()).not.toContain(SECRET);
  });
});

describe("the caller's key", () => {
  test("is required, even where the operator's is in the environment", async () => {
    const anonymous = await api.connect({ key: null });
    expect((await anonymous.request("tools/call", { name: "list_tags", arguments: {} })).status).toBe(401);
    expect([...api.seen, ...api.verifications]).toEqual([]);
  });

  test("gets 401 when DevHelm rejects it", async () => {
    const stranger = await api.connect({ key: "made-up-key-0123456789" });
    expect((await stranger.request("tools/list")).status).toBe(401);
  });

  test("reaches DevHelm from the URL, and stays out of the log", async () => {
    const key = api.newKey();
    await (await api.connect({ key: null, path: `/${key}/mcp/`, generation: "legacy" })).call("list_tags");
    expect(api.seen.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${key}`]);
    expect(api.worker.logs.join()).not.toContain(key);
  });

  test("cannot be replaced by an argument", async () => {
    const { outcome } = await api.client.call("list_tags", { api_token: api.newKey() });
    expect([outcome.code, api.seen]).toEqual(["invalid_arguments", []]);
  });

  test("decides the tenant by its organisation, whatever the header claims", async () => {
    const { outcome } = await (await api.connect({ key: api.newKey(42) })).call("pause_monitor", { monitor_id: id(1) });
    const colleague = await api.connect({ key: api.newKey(42) });
    const outsider = await api.connect({ key: api.newKey(43), headers: { "x-phelm-org-id": "42" } });
    expect((await colleague.call("toolweir_history")).text).toContain(outcome.action);
    expect((await outsider.call("toolweir_history")).text).not.toContain(outcome.action);
  });
});

describe("organisation and workspace", () => {
  const scopes = () => api.seen.map(({ headers }) => [headers["x-phelm-org-id"], headers["x-phelm-workspace-id"]]);

  test("come from each caller's own headers, or else from the config", async () => {
    const scoped = await api.connect({ headers: { "x-phelm-org-id": "8", "X-Phelm-Workspace-Id": "9" } });
    await scoped.call("list_tags");
    await api.client.call("list_tags");
    expect(scopes()).toEqual([
      ["8", "9"],
      ["1", "5"],
    ]);
  });

  test("stay with an action, so that its undo reaches the same workspace", async () => {
    let enabled = true;
    api.answer(({ method, url }) => {
      if (method === "POST") enabled = url.endsWith("resume");
      return one({ enabled });
    });
    const inNine = await api.connect({ key: api.client.key, headers: { "x-phelm-workspace-id": "9" } });
    const { action } = (await inNine.call("pause_monitor", { monitor_id: id(1) })).outcome;
    await api.client.call("toolweir_undo", { action, apply: true });
    expect(enabled).toBe(true);
    expect(new Set(scopes().map(String))).toEqual(new Set(["1,9"]));
  });

  test("travel with the surface's name, and no claim to be the Python SDK", async () => {
    await api.client.call("list_tags");
    const names = Object.entries(api.seen[0]!.headers).filter(([name]) => name.startsWith("x-devhelm"));
    expect(names).toEqual([["x-devhelm-surface", "mcp"]]);
  });
});

test("an operator can hide one tool and add a rule to another", async () => {
  expect((await api.client.tools()).map(({ name }) => name)).not.toContain("delete_tag");
  const { outcome } = await api.client.call("create_tag", { body: { name: "web" } });
  expect(outcome.code).toBe("confirmation_required");
});
