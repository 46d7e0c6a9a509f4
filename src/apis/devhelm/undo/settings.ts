import { isObject, type Json, type JsonObject, type ToolContext } from "../../../index.ts";

/**
 * How to undo one kind of update. Sending back what was read is not enough, because in DevHelm's updates null means
 * "leave unchanged", so a field that was empty would keep its new value.
 */
export interface Settings {
  /** The present values, named and shaped as the update's body takes them. Null is a field with no value. */
  read(target: JsonObject, context: ToolContext): Promise<JsonObject>;
  /** For each field that can be emptied, the flag that does it. */
  clearFlags?: Record<string, string>;
  /** For each field that an undo cannot fully restore, the warning to show. */
  caveats?: Record<string, string>;
}

export const SETTINGS = {
  update_monitor: {
    async read(target, { call }) {
      const monitor = object(await call("get_monitor", target));
      const { environment, incidentPolicy } = monitor;
      return {
        ...pick(monitor, "name", "config", "frequencySeconds", "enabled", "regions", "auth"),
        environmentId: object(environment).id ?? null,
        assertions: objects(monitor.assertions).map((assertion) => pick(assertion, "config", "severity")),
        incidentPolicy: isObject(incidentPolicy)
          ? pick(incidentPolicy, "triggerRules", "confirmation", "recovery")
          : null,
        alertChannelIds: Array.isArray(monitor.alertChannelIds) ? monitor.alertChannelIds.toSorted() : [],
        tags: { tagIds: byId(monitor.tags).map(({ id }) => id ?? null) },
      };
    },
    clearFlags: { environmentId: "clearEnvironmentId", auth: "clearAuth" },
    caveats: { tags: "Tags that the update created stay in the organisation." },
  },

  update_alert_channel: {
    // Only an email channel shows its whole config. The others hold credentials that DevHelm never returns.
    async read(target, { call }) {
      const { name, channelType, displayConfig } = object(await call("get_alert_channel", target));
      const { recipients } = object(displayConfig);
      return { name, config: channelType === "email" && recipients ? { channelType, recipients } : null };
    },
  },

  update_environment: {
    read: async (target, { call }) => pick(await call("get_environment", target), "name", "variables", "isDefault"),
    caveats: { isDefault: "If another environment was the default before, make it the default again yourself." },
  },

  update_webhook: {
    read: async (target, { call }) =>
      described(await call("get_webhook", target), "url", "subscribedEvents", "enabled"),
  },

  update_status_page: {
    read: async (target, { call }) =>
      described(await call("get_status_page", target), "name", "branding", "visibility", "enabled", "incidentMode"),
  },

  update_status_page_component: {
    async read({ page_id, component_id }, { call }) {
      const component = member(await call("list_status_page_components", { page_id }), component_id);
      return {
        ...described(component, "name", "groupId", "showUptime", "displayOrder", "excludeFromOverall"),
        // DevHelm returns `startDate` as a timestamp, but takes it as a date.
        startDate: typeof component.startDate === "string" ? component.startDate.slice(0, "yyyy-mm-dd".length) : null,
      };
    },
    clearFlags: { groupId: "removeFromGroup" },
  },

  update_status_page_group: {
    async read({ page_id, group_id }, { call }) {
      const group = member(await call("list_status_page_groups", { page_id }), group_id);
      return described(group, "name", "displayOrder", "defaultOpen");
    },
  },

  update_status_page_incident: {
    async read(target, { call }) {
      const incident = object(await call("get_status_page_incident", target));
      return {
        ...pick(incident, "title", "status", "impact", "postmortemUrl"),
        postmortemBody: incident.postmortemBody ?? "",
        affectedComponents: byId(incident.affectedComponents, "statusPageComponentId").map((affected) => ({
          componentId: affected.statusPageComponentId,
          status: affected.componentStatus,
        })),
      };
    },
    caveats: { status: "Any email that subscribers were sent cannot be recalled." },
  },

  reorder_status_page_components: {
    read: async (target, { call }) => ({
      positions: byId(await call("list_status_page_components", target)).map(position),
    }),
  },

  reorder_status_page_layout: {
    async read(target, { call }) {
      const groups = byId(await call("list_status_page_groups", target));
      const components = byId(await call("list_status_page_components", target));
      const within = (group: Json | undefined): JsonObject[] =>
        components.filter(({ groupId = null }) => groupId === group);
      return {
        sections: [
          ...groups.map(({ id, pageOrder }) => ({ groupId: id, pageOrder })),
          ...within(null).map(({ id, pageOrder }) => ({ componentId: id, pageOrder })),
        ],
        groupOrders: groups
          .map(({ id }) => ({ groupId: id, positions: within(id).map(position) }))
          .filter(({ positions }) => positions.length > 0),
      };
    },
  },
} satisfies Record<string, Settings>;

function position({ id, displayOrder, groupId = null }: JsonObject): JsonObject {
  return { componentId: id, displayOrder, groupId };
}

export function object(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function objects(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

/** Sorts a list by id, so that the same members in another order do not look like a later edit. */
function byId(value: Json | undefined, key = "id"): JsonObject[] {
  return objects(value).toSorted((a, b) => JSON.stringify([a[key]]).localeCompare(JSON.stringify([b[key]])));
}

function member(members: Json, id: Json | undefined): JsonObject {
  return objects(members).find((candidate) => typeof id === "string" && candidate.id === id.toLowerCase()) ?? {};
}

export function pick(value: Json, ...fields: string[]): JsonObject {
  return Object.fromEntries(fields.map((field) => [field, object(value)[field] ?? null]));
}

/** Picks the fields and `description`. An absent description becomes an empty string, which is what clears one. */
function described(value: Json, ...fields: string[]): JsonObject {
  return { ...pick(value, ...fields), description: object(value).description ?? "" };
}
