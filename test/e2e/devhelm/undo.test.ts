import { beforeEach, describe, expect, test } from "vitest";
import { comparable, GROUP, GROUPED, LOOSE, MAIN, newAccount, OTHER, POLICY, serveAccount } from "./account.ts";
import { CALLS } from "./calls.ts";
import { line, useDevHelm } from "./server.ts";

const api = useDevHelm();
const [monitor_id, page_id] = [MAIN, MAIN];
let account: Record<string, any>;
let monitor: any;

beforeEach(() => {
  account = newAccount();
  monitor = account[`/monitors/${MAIN}`];
  api.answer((seen) => serveAccount(account, seen));
});

async function write(tool: string, args: object) {
  const { outcome, text, notes } = await api.client.call(tool, args);
  expect(outcome.status, text).toBe("ok");
  return { notes, undo: () => api.client.call("toolweir_undo", { action: outcome.action, apply: true }) };
}

async function expectUndone(tool: string, args: object) {
  const before = comparable(account);
  const { undo } = await write(tool, args);
  expect(comparable(account)).not.toEqual(before);
  const { outcome, raw } = await undo();
  expect(outcome.status, raw).toBe("ok");
  expect(comparable(account)).toEqual(before);
}

async function expectNoUndo(tool: string, args: object) {
  const { notes, undo } = await write(tool, args);
  expect(notes).toMatch(/cannot be undone/i);
  expect((await undo()).outcome.status).toBe("refused");
  expect(api.writes).toHaveLength(1);
}

const HTTP = { url: "https://other.example.com", method: "HEAD" };

// biome-ignore format: one update a line
const UPDATES: [string, object][] = [
  ["update_monitor", { monitor_id, body: { name: "New", frequencySeconds: 30, regions: ["us-east"], enabled: null } }],
  ["update_monitor", { monitor_id, body: { config: { ...HTTP, customHeaders: { "X-Custom": "a-new-secret-0123456789" } } } }],
  ["update_monitor", { monitor_id, body: { environmentId: OTHER, auth: { type: "bearer", vaultSecretId: OTHER } } }],
  ["update_monitor", { monitor_id, body: { assertions: [], alertChannelIds: [], tags: { tagIds: [GROUP] } } }],
  ["update_monitor", { monitor_id, body: { incidentPolicy: { ...POLICY, recovery: { ...POLICY.recovery, cooldownMinutes: 9 } } } }],
  ["update_alert_channel", { channel_id: MAIN, body: { name: "New", config: { channelType: "email", recipients: ["b@example.com"] } } }],
  ["update_notification_policy", { policy_id: MAIN, body: { matchRules: [], enabled: false } }],
  ["update_environment", { slug: "prod", body: { variables: { PORT: "80" }, isDefault: true } }],
  ["update_tag", { tag_id: MAIN, body: { color: "#ffffff" } }],
  ["update_resource_group", { group_id: MAIN, body: { name: "New", alertPolicyId: OTHER } }],
  ["update_webhook", { webhook_id: MAIN, body: { description: "New", enabled: false } }],
  ["update_dependency_alert_sensitivity", { subscription_id: MAIN, alert_sensitivity: "ALL" }],
  ["update_maintenance_window", { window_id: MAIN, body: { startsAt: "2027-01-01T00:00:00.000Z", endsAt: "2027-01-05T01:00:00+01:00" } }],
  ["update_status_page", { page_id, body: { description: "New", branding: { brandColor: "#123456" } } }],
  ["update_status_page_component", { page_id, component_id: LOOSE, body: { groupId: GROUP, startDate: "2026-06-01", description: "New" } }],
  ["update_status_page_component", { page_id, component_id: GROUPED, body: { removeFromGroup: true } }],
  ["update_status_page_group", { page_id, group_id: GROUP, body: { name: "New", defaultOpen: false } }],
  ["update_status_page_incident", { page_id, incident_id: OTHER, body: { status: "RESOLVED", postmortemBody: "New", affectedComponents: [] } }],
  ["reorder_status_page_components", { page_id, body: { positions: [{ componentId: GROUPED, displayOrder: 3 }] } }],
  ["reorder_status_page_layout", { page_id, body: { sections: [{ componentId: LOOSE, pageOrder: 0 }, { groupId: GROUP, pageOrder: 1 }] } }],
];

describe("updates", () => {
  test.each(UPDATES)("%s %j is undone", expectUndone);

  test("are all covered above, except a secret's", () => {
    const updates = CALLS.filter(([, , request]) => /^(PUT|PATCH)/.test(request)).map(([tool]) => tool);
    expect(updates.filter((tool) => !UPDATES.some(([name]) => name === tool))).toEqual(["update_secret"]);
  });

  test("that clear a monitor's environment and auth are undone", async () => {
    Object.assign(monitor, { environment: { id: OTHER }, auth: { type: "bearer", vaultSecretId: OTHER } });
    await expectUndone("update_monitor", { monitor_id, body: { clearEnvironmentId: true, clearAuth: true } });
  });

  test("are undone around a secret that they did not touch", async () => {
    monitor.config.customHeaders = { Authorization: "Bearer a-real-secret-0123456789" };
    await expectUndone("update_monitor", { monitor_id, body: { name: "New" } });
  });

  test("keep a later edit to another field", async () => {
    const { undo } = await write("update_monitor", { monitor_id, body: { name: "New" } });
    monitor.frequencySeconds = 300;
    await undo();
    expect(monitor).toMatchObject({ name: "Site", frequencySeconds: 300 });
  });

  test("are not undone over a later edit to the same field", async () => {
    const { undo } = await write("update_monitor", { monitor_id, body: { name: "New" } });
    monitor.name = "Newer";
    expect((await undo()).outcome.code).toBe("conflict");
    expect(monitor.name).toBe("Newer");
  });

  test("are not reported as undone when DevHelm kept the change", async () => {
    const { undo } = await write("update_monitor", { monitor_id, body: { tags: { tagIds: [OTHER, GROUP] } } });
    api.answer((seen) => serveAccount(account, { ...seen, json: {} }));
    expect((await undo()).isError).toBe(true);
  });
});

describe("there is no undo for", () => {
  test("a secret's value", async () => {
    api.answer(() => undefined);
    await expectNoUndo("update_secret", { key: "DB", body: { value: "second-plaintext" } });
  });

  test("a config whose old headers are masked", async () => {
    monitor.config.customHeaders = { "X-Custom": "a-real-secret-0123456789" };
    await expectNoUndo("update_monitor", { monitor_id, body: { name: "New", config: HTTP } });
  });

  test("a channel whose credentials DevHelm does not return", async () => {
    account[`/alert-channels/${MAIN}`] = { name: "Ops", channelType: "slack", displayConfig: null };
    const config = { channelType: "slack", webhookUrl: "https://hooks.example.com/0123456789" };
    await expectNoUndo("update_alert_channel", { channel_id: MAIN, body: { name: "New", config } });
  });

  test("a first value in a field that cannot be emptied", async () => {
    const body = { postmortemUrl: "https://example.com/why" };
    await expectNoUndo("update_status_page_incident", { page_id, incident_id: OTHER, body });
  });
});

describe.each([
  ["pause_monitor", "resume", true],
  ["resume_monitor", "pause", false],
])("%s", (tool, opposite, enabled) => {
  test(`is undone by ${opposite}`, async () => {
    monitor.enabled = enabled;
    await expectUndone(tool, { monitor_id });
    expect(api.writes.map(line).at(-1)).toBe(`POST /monitors/${MAIN}/${opposite}`);
  });

  test.for([{ status: 404 }, { json: { data: { id: MAIN } } }])(
    "is undone with a caveat when the read before it gives %j",
    async (unhelpful) => {
      api.answer((seen) => (seen.method === "GET" ? unhelpful : serveAccount(account, seen)));
      const { action } = (await api.client.call(tool, { monitor_id })).outcome;
      expect((await api.client.call("toolweir_undo", { action })).raw).toContain("could not be read");
      expect((await api.client.call("toolweir_undo", { action, apply: true })).isError).toBe(false);
      expect(api.writes.map(line).at(-1)).toBe(`POST /monitors/${MAIN}/${opposite}`);
    },
  );

  test("has no undo when it changed nothing", async () => {
    monitor.enabled = !enabled;
    await expectNoUndo(tool, { monitor_id });
  });
});
