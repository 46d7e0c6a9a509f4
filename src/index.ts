import type { Config, ConnectorConfig } from "./core/config/types.ts";

export type {
  CallInfo,
  Capture,
  CodeTool,
  Problem,
  Prompt,
  RequestPlan,
  Reversal,
  Store,
  ToolContext,
  UpstreamReply,
} from "./core/config/code.ts";
export type { Config, ConnectorConfig, Operation } from "./core/config/types.ts";
export { InvalidArguments } from "./core/refusal.ts";
export { isObject, type Json, type JsonObject } from "./lib/json.ts";
export { isMasked, mask } from "./lib/redaction/mask.ts";

/**
 * Returns the config unchanged. It is there so that an editor can check and complete `toolweir.config.ts`.
 *
 * @example
 * ```ts
 * import { defineConfig } from "toolweir";
 *
 * export default defineConfig({
 *   connectors: [{ id: "billing", openapi: "./billing.yaml", baseUrl: "https://api.example.com/v2" }],
 * });
 * ```
 */
export function defineConfig(config: Config): Config {
  return config;
}

/**
 * Returns the connector unchanged. It is there so that an editor can check one that is in a file of its own.
 *
 * @example
 * ```ts
 * import { defineConnector } from "toolweir";
 *
 * export const billing = defineConnector({
 *   id: "billing",
 *   openapi: "./billing.yaml",
 *   operations: { "DELETE /customers/{id}": false },
 * });
 * ```
 */
export function defineConnector(connector: ConnectorConfig): ConnectorConfig {
  return connector;
}
