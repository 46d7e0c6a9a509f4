import type { Config, ConnectorConfig } from "./config/types.ts";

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
} from "./config/code.ts";
export type { Config, ConnectorConfig, Operation } from "./config/types.ts";
export { InvalidArguments } from "./core/refusal.ts";
export { isMasked, mask } from "./redaction/mask.ts";
export { isObject, type Json, type JsonObject } from "./support/json.ts";

/** Adds types to a config, and nothing else. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Adds types to a connector that is written apart from its config, and nothing else. */
export function defineConnector(connector: ConnectorConfig): ConnectorConfig {
  return connector;
}
