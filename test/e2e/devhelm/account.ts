import type { Answer, Seen } from "../../support/upstream.ts";
import { id, one, table } from "./server.ts";

export const [MAIN, GROUP, GROUPED, LOOSE, OTHER] = [id(1), id(2), id(3), id(4), id(5)];

export const POLICY = {
  triggerRules: [{ type: "consecutive_failures", count: 2, scope: "per_region", severity: "down" }],
  confirmation: { type: "multi_region", minRegionsFailing: 1, maxWaitSeconds: 60 },
  recovery: { consecutiveSuccesses: 2, minRegionsPassing: 1, cooldownMinutes: 5 },
};

/** One of each resource, keyed by its path, in the shape that DevHelm returns it. */
// biome-ignore format: a few lines for each resource
export function newAccount(): Record<string, any> {
  const page = `/status-pages/${MAIN}`;
  const component = { name: "API", description: null, showUptime: true, excludeFromOverall: false, startDate: "2026-01-01T00:00:00Z" };
  return structuredClone({
    [`/monitors/${MAIN}`]: {
      name: "Site", type: "HTTP", config: { url: "https://example.com", method: "GET", customHeaders: null },
      frequencySeconds: 60, enabled: true, regions: ["eu-west"], managedBy: "TERRAFORM", environment: null, auth: null,
      assertions: [{ id: "generated", config: { type: "status_code", expected: "200", operator: "equals" }, severity: "fail" }],
      incidentPolicy: { id: "generated", ...POLICY }, alertChannelIds: [OTHER], tags: [{ id: OTHER }],
    },
    [`/alert-channels/${MAIN}`]: { name: "Ops", channelType: "email", displayConfig: { recipients: ["a@example.com"] } },
    [`/notification-policies/${MAIN}`]: {
      name: "Down", matchRules: [{ type: "severity_gte", value: "DOWN" }], enabled: true, priority: 1,
      escalation: { steps: [{ delayMinutes: 0, channelIds: [OTHER] }] },
    },
    "/environments/prod": { name: "Production", variables: { HOST: "a.test" }, isDefault: false },
    [`/tags/${MAIN}`]: { name: "web", color: "#000000" },
    [`/resource-groups/${MAIN}`]: { name: "Core", description: "Main", defaultFrequency: 60, alertPolicyId: null, managedBy: "CLI" },
    [`/webhooks/${MAIN}`]: { url: "https://example.com/in", description: null, subscribedEvents: ["incident.created"], enabled: true },
    [`/service-subscriptions/${MAIN}`]: { alertSensitivity: "AWARENESS" },
    [`/maintenance-windows/${MAIN}`]: {
      monitorId: OTHER, startsAt: "2027-01-01T00:00:00.000Z", endsAt: "2027-01-02T00:00:00.000Z", reason: "Upgrade", repeatRule: null,
    },
    [page]: { name: "Acme", description: null, branding: { brandColor: null }, visibility: "PUBLIC", enabled: true, incidentMode: "MANUAL" },
    [`${page}/groups/${GROUP}`]: { id: GROUP, name: "Core", description: null, displayOrder: 0, pageOrder: 0, defaultOpen: true },
    [`${page}/components/${GROUPED}`]: { ...component, id: GROUPED, groupId: GROUP, displayOrder: 0, pageOrder: 0 },
    [`${page}/components/${LOOSE}`]: { ...component, id: LOOSE, groupId: null, displayOrder: 1, pageOrder: 1 },
    [`${page}/incidents/${OTHER}`]: {
      title: "Slow", status: "INVESTIGATING", impact: "MINOR", postmortemBody: null, postmortemUrl: null,
      affectedComponents: [{ statusPageComponentId: LOOSE, componentStatus: "PARTIAL_OUTAGE" }],
    },
  });
}

/** What each body field does to the stored resource, where that is not a plain copy. */
const WRITES: Record<string, (value: any) => object> = {
  environmentId: (id) => ({ environment: { id } }),
  clearEnvironmentId: (clear) => (clear ? { environment: null } : {}),
  clearAuth: (clear) => (clear ? { auth: null } : {}),
  removeFromGroup: (clear) => (clear ? { groupId: null } : {}),
  assertions: (list) => ({
    assertions: list.map((entry: object) => ({ id: generated(), severity: "fail", ...entry })),
  }),
  incidentPolicy: (policy) => ({ incidentPolicy: { id: generated(), ...policy } }),
  tags: ({ tagIds }) => ({ tags: tagIds.map((id: string) => ({ id })) }),
  config: ({ channelType, ...config }) =>
    channelType ? { channelType, displayConfig: config } : { config: { customHeaders: null, ...config } },
  description: (text) => ({ description: text || null }),
  postmortemBody: (text) => ({ postmortemBody: text || null }),
  startDate: (date) => ({ startDate: `${date}T00:00:00Z` }),
  endsAt: (time) => ({ endsAt: new Date(time).toISOString() }),
  affectedComponents: (list) => ({
    affectedComponents: list.map((entry: any) => ({
      statusPageComponentId: entry.componentId,
      componentStatus: entry.status,
    })),
  }),
};

const generated = () => `generated-${crypto.randomUUID()}`;

/** The account without the ids that DevHelm makes anew on each write. */
export const comparable = (account: object) =>
  JSON.parse(JSON.stringify(account).replace(/generated-[\w-]+/g, "generated"));

/** Applies a request as the description says that DevHelm does. */
export function serveAccount(account: Record<string, any>, { method, url, json }: Seen): Answer {
  const [, path = "", action] = /^\/api\/v1(.*?)(?:\/(pause|resume|alert-sensitivity|\w+\/reorder))?$/.exec(url)!;
  const resource = account[path];
  if (method === "GET") {
    const members = Object.keys(account).filter((key) => key.startsWith(`${path}/`));
    return resource ? one(resource) : table(members.map((key) => account[key]));
  }
  if (action?.endsWith("reorder")) {
    const positions = json.positions ?? json.groupOrders?.flatMap((order: any) => order.positions) ?? [];
    for (const { componentId, displayOrder, groupId = null } of positions) {
      Object.assign(account[`${path}/components/${componentId}`], { displayOrder, groupId });
    }
    for (const { groupId, componentId, pageOrder } of json.sections ?? []) {
      account[groupId ? `${path}/groups/${groupId}` : `${path}/components/${componentId}`].pageOrder = pageOrder;
    }
    return { status: 204 };
  }
  if (action === "pause" || action === "resume") resource.enabled = action === "resume";
  if (/^\/(resource-groups|maintenance-windows)/.test(path)) {
    for (const field of Object.keys(resource)) if (field !== "managedBy") resource[field] = null;
  }
  for (const [field, value] of Object.entries(json ?? {})) {
    if (value !== null) Object.assign(resource, WRITES[field]?.(value) ?? { [field]: value });
  }
  return one(resource);
}
