import { type Capture, type CodeTool, isMasked, isObject, type Json, type JsonObject } from "../../../index.ts";
import { object, pick, SETTINGS, type Settings } from "./settings.ts";

type Update = keyof typeof SETTINGS;

/**
 * The internal tool with which an undo reads a resource's settings, to notice later edits and to check its own work.
 */
export const readSettings: CodeTool = {
  name: "read_settings",
  description: "Read the values that an update can change, in the shape of its body.",
  internal: true,
  effect: "read",
  input: {
    type: "object",
    properties: { update: { enum: Object.keys(SETTINGS) }, target: { type: "object" } },
    required: ["update", "target"],
  },
  run: ({ update, target }, context) => SETTINGS[update as Update].read(object(target), context),
};

/**
 * Makes the undo for an update, which restores only the fields that the update sets. If any of them cannot be restored,
 * there is no undo.
 */
export function restoreSettings(update: Update): Capture {
  const { read, clearFlags = {}, caveats = {} }: Settings = SETTINGS[update];
  return async ({ body, ...target }, context) => {
    const fields = fieldsSetBy(object(body), clearFlags);
    const before = pick(await read(target, context), ...fields);
    const restored = bodyThatRestores(before, clearFlags);
    if (!restored || fields.length === 0) return undefined;
    return {
      tool: update,
      arguments: { ...target, body: restored },
      caveats: fields.flatMap((field) => caveats[field] ?? []),
      change: { read: { tool: readSettings.name, arguments: { update, target } }, before },
    };
  };
}

function fieldsSetBy(body: JsonObject, clearFlags: Record<string, string>): string[] {
  const fields = Object.entries(body).flatMap(([name, value]) => {
    const cleared = Object.keys(clearFlags).find((field) => clearFlags[field] === name);
    if (cleared) return value === true ? [cleared] : [];
    return value === null ? [] : [name];
  });
  return [...new Set(fields)];
}

function bodyThatRestores(before: JsonObject, clearFlags: Record<string, string>): JsonObject | undefined {
  if (holdsMask(before)) return undefined;
  const body: JsonObject = {};
  for (const [field, value] of Object.entries(before)) {
    const flag = clearFlags[field];
    if (value !== null) body[field] = value;
    else if (flag) body[flag] = true;
    else return undefined;
  }
  return body;
}

function holdsMask(value: Json | undefined): boolean {
  if (typeof value === "string") return isMasked(value);
  return (Array.isArray(value) || isObject(value)) && Object.values(value).some(holdsMask);
}

/**
 * Makes the undo for a pause or a resume. It reads the monitor first, because pausing one that was already paused
 * changes nothing, and undoing that must not start it.
 */
export function restoreEnabled(after: boolean): Capture {
  return async ({ monitor_id }, { call }) => {
    const read = { tool: "get_monitor", arguments: { monitor_id } };
    const { enabled } = object(await call(read.tool, read.arguments).catch(() => null));
    if (enabled === after) return undefined;
    const opposite = { tool: after ? "pause_monitor" : "resume_monitor", arguments: { monitor_id } };
    if (enabled === !after) return { ...opposite, change: { read, before: { enabled }, after: { enabled: after } } };
    const caveat = `The monitor's earlier state could not be read, so it may already have been ${after ? "running" : "paused"}.`;
    return { ...opposite, caveats: [caveat] };
  };
}

export const restoreSensitivity: Capture = async ({ subscription_id, alert_sensitivity }, { call }) => {
  const read = { tool: "get_dependency", arguments: { dependency_id: subscription_id } };
  const { alertSensitivity } = object(await call(read.tool, read.arguments));
  return {
    tool: "update_dependency_alert_sensitivity",
    arguments: { subscription_id, alert_sensitivity: alertSensitivity },
    change: { read, before: { alertSensitivity }, after: { alertSensitivity: alert_sensitivity } },
  };
};
