import type { ConnectorConfig } from "../../index.ts";
import { alerting } from "./operations/alerting.ts";
import { announcements } from "./operations/announcements.ts";
import { credentials } from "./operations/credentials.ts";
import { incidents } from "./operations/incidents.ts";
import { MAX_PAGES, PAGE_SIZE } from "./operations/kinds.ts";
import { monitors } from "./operations/monitors.ts";
import { services } from "./operations/services.ts";
import { statusPages } from "./operations/status-pages.ts";
import { workspace } from "./operations/workspace.ts";
import { failure, unwrap } from "./replies.ts";
import { fetchApiKey, getApiKey, listServiceIncidents } from "./tools.ts";
import { readSettings } from "./undo/captures.ts";

/**
 * What `devhelm` takes: DevHelm's description, and any other connector setting.
 *
 * @example
 * ```ts
 * import type { DevHelmOptions } from "toolweir/devhelm";
 *
 * // Hides the tool that creates API keys.
 * const options: DevHelmOptions = { openapi: "./monitoring-api.json", operations: { "POST /api/v1/api-keys": false } };
 * ```
 */
export interface DevHelmOptions extends Partial<ConnectorConfig> {
  /** The path or URL of DevHelm's OpenAPI description. */
  openapi: NonNullable<ConnectorConfig["openapi"]>;
}

const OPERATIONS = {
  ...monitors,
  ...incidents,
  ...alerting,
  ...workspace,
  ...credentials,
  ...services,
  ...statusPages,
  ...announcements,
};

/** `phelm` is DevHelm's spelling, and 1 is what its own client sends for a key with one organisation and workspace. */
const SCOPE_HEADERS = { "x-phelm-org-id": "1", "x-phelm-workspace-id": "1" };

const INSTRUCTIONS = `DevHelm is an uptime monitoring service.
- Monitors run checks. Failing checks open incidents, and the forensic tools (get_incident_timeline, get_check_trace) say why. Notification policies send incidents to alert channels, except during maintenance windows.
- Environments, tags, resource groups, secrets, webhooks, API keys and the deploy lock organise the workspace.
- A service is a third party in DevHelm's catalog, and a dependency is a service that you track.
- Status pages are read by your customers. They have their own incidents, components, groups, subscribers and domains.
A list that comes back as an array joins up to ${MAX_PAGES} pages (of ${PAGE_SIZE}, where the size can be chosen) and says if it stopped early. Any other list is one page: {data, hasNext}.
The connection carries the API key, organisation and workspace. Never put a DevHelm key in an argument, and never send a masked value back.`;

/**
 * The connector for DevHelm, an uptime monitoring service, with 121 tools. An option replaces the setting of that name,
 * except `headers`, `operations` and `tools`, which add to the connector's own.
 *
 * @example
 * ```ts
 * import { defineConfig } from "toolweir";
 * import { devhelm } from "toolweir/devhelm";
 *
 * export default defineConfig({ connectors: [devhelm({ openapi: "./monitoring-api.json" })] });
 * ```
 */
export function devhelm({ headers, operations = {}, tools = [], ...options }: DevHelmOptions): ConnectorConfig {
  const adjusted = Object.entries(operations).map(([route, rules]) => [
    route,
    rules && { ...OPERATIONS[route], ...rules },
  ]);
  return {
    id: "devhelm",
    surface: "direct",
    baseUrlEnv: "DEVHELM_API_URL",
    keyEnv: "DEVHELM_API_TOKEN",
    // The organisation that the key belongs to. Unlike the one in a header, the caller cannot choose it.
    // The route serves API keys only, and DevHelm also takes Auth0 tokens.
    verify: { route: "GET /api/v1/auth/me", tenant: "data.organization.id", optional: true },
    headers: { ...SCOPE_HEADERS, "x-devhelm-surface": "mcp", ...headers },
    forwardHeaders: Object.keys(SCOPE_HEADERS),
    expose: "listed",
    strictBody: true,
    operations: { ...OPERATIONS, ...Object.fromEntries(adjusted) },
    tools: [listServiceIncidents, getApiKey, fetchApiKey, readSettings, ...tools],
    instructions: INSTRUCTIONS,
    failure,
    present: unwrap,
    ...options,
  };
}

export default devhelm;
