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

/** Adds types to a config, and nothing else. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Adds types to a connector that is written apart from its config, and nothing else. */
export function defineConnector(connector: ConnectorConfig): ConnectorConfig {
  return connector;
}
