import { serverUrlOf } from "../core/config/local.ts";
import type { ConnectorConfig } from "../core/config/types.ts";
import { type Env, variable } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";

/** Where a remote server is in this environment. */
export function remoteUrl(env: Env, config: ConnectorConfig): string {
  return variable(env, config.baseUrlEnv) ?? config.baseUrl ?? serverUrlOf(config) ?? "";
}

/**
 * Throws a `Refusal` unless the URL is http or https. The build checks the config's own URLs, so one that fails here
 * came from the variable.
 */
export function requireHttp(url: string, { baseUrlEnv }: ConnectorConfig): string {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url;
  throw new Refusal("unavailable", `The operator's ${baseUrlEnv} is not an http or https URL.`);
}
