import type { Operation } from "../../../index.ts";
import { onePage } from "../replies.ts";
import { restoreEnabled, restoreSettings } from "../undo/captures.ts";
import { CLAIMS_OWNERSHIP, joinedList, KEEPS_OWNER, list, type Operations, pagedList } from "./kinds.ts";

const MONITOR = { monitor_id: "id" };
const WINDOW = { window_id: "id" };

/** The paths to mask in a monitor. Its ping URL is one, because whoever has that can fake a heartbeat. */
const secretsOfMonitorAt = (path: string): string[] => [
  `${path}.pingUrl`,
  `${path}.config.customHeaders.*`,
  `${path}.config.env.*`,
];
const credentialHeadersAt = (path: string): string[] =>
  ["authorization", "proxy-authorization", "cookie", "set-cookie"].map((name) => `${path}.${name}`);

const RETURNS_MONITOR: Operation = { redact: secretsOfMonitorAt("data") };
const TAKES_MONITOR: Operation = {
  ...RETURNS_MONITOR,
  secretArguments: ["body.config.customHeaders", "body.config.env"],
};

export const monitors: Operations = {
  "GET /api/v1/monitors": joinedList({
    name: "list_monitors",
    description: "List monitors with their current status. Assertions and alert channels come only from get_monitor.",
    arguments: { environment_id: "environmentId", managed_by: "managedBy" },
    ...RETURNS_MONITOR,
  }),
  "GET /api/v1/monitors/{id}": {
    name: "get_monitor",
    description: "Get a monitor with its config, assertions, incident policy, tags and alert channels.",
    arguments: MONITOR,
    ...RETURNS_MONITOR,
  },
  "POST /api/v1/monitors": {
    name: "create_monitor",
    description:
      "Create a monitor. `type` decides which shape `config` takes. " +
      "A heartbeat monitor's pingUrl is shown only in this result.",
    ...CLAIMS_OWNERSHIP,
    ...TAKES_MONITOR,
    showOnce: ["data.pingUrl"],
  },
  "PUT /api/v1/monitors/{id}": {
    name: "update_monitor",
    description:
      "Change a monitor. Fields left out or null keep their values. " +
      "Use clearAuth or clearEnvironmentId to remove those two.",
    arguments: MONITOR,
    ...KEEPS_OWNER,
    ...TAKES_MONITOR,
    undo: restoreSettings("update_monitor"),
  },
  "DELETE /api/v1/monitors/{id}": {
    name: "delete_monitor",
    description: "Delete a monitor. To stop its checks for a while, use pause_monitor.",
    arguments: MONITOR,
  },
  "POST /api/v1/monitors/{id}/pause": {
    name: "pause_monitor",
    description: "Stop a monitor's checks until it is resumed.",
    arguments: MONITOR,
    ...RETURNS_MONITOR,
    undo: restoreEnabled(false),
  },
  "POST /api/v1/monitors/{id}/resume": {
    name: "resume_monitor",
    description: "Start a paused monitor's checks again.",
    arguments: MONITOR,
    ...RETURNS_MONITOR,
    undo: restoreEnabled(true),
  },
  "POST /api/v1/monitors/{id}/test": {
    name: "test_monitor",
    description: "Run a monitor's check against its target now, without saving the result. `passed` is the verdict.",
    arguments: MONITOR,
    redact: credentialHeadersAt("data.responseHeaders"),
    repeatable: true,
  },
  "GET /api/v1/monitors/{id}/results": {
    name: "list_monitor_results",
    description: "List one page of a monitor's check results. While hasNext is true, pass nextCursor as `cursor`.",
    arguments: MONITOR,
    redact: credentialHeadersAt("data.details.responseHeaders"),
    present: onePage,
  },
  "GET /api/v1/monitors/{id}/versions": pagedList(20, {
    name: "list_monitor_versions",
    description: "List one page of a monitor's earlier configurations, newest first.",
    arguments: MONITOR,
    redact: secretsOfMonitorAt("data.snapshot"),
  }),

  "GET /api/v1/maintenance-windows": list({
    name: "list_maintenance_windows",
    description: "List maintenance windows. `status` is active or upcoming.",
    arguments: { monitor_id: "monitorId", status: "filter" },
  }),
  "GET /api/v1/maintenance-windows/{id}": {
    name: "get_maintenance_window",
    description: "Get a maintenance window.",
    arguments: WINDOW,
  },
  "POST /api/v1/maintenance-windows": {
    name: "create_maintenance_window",
    description:
      "Schedule a period in which alerts are held back. " +
      "Without monitorId it silences every monitor in the organisation.",
  },
  "PUT /api/v1/maintenance-windows/{id}": {
    name: "update_maintenance_window",
    description:
      "Replace a maintenance window: read it first and send every field. " +
      "Without monitorId it silences every monitor in the organisation.",
    arguments: WINDOW,
  },
  "DELETE /api/v1/maintenance-windows/{id}": {
    name: "cancel_maintenance_window",
    description: "Delete a maintenance window, so that it no longer holds back alerts.",
    arguments: WINDOW,
  },

  "GET /api/v1/dashboard/overview": {
    name: "get_status_overview",
    description: "Count monitors by status, with average uptime and incident totals. Up to a minute old.",
  },
};
