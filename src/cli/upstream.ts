import type { Config } from "../core/config/types.ts";

/** Applies `--upstream` to the first connector. The Worker that `dev` generates runs this too, so it imports nothing. */
export function withUpstream(config: Config, url: string | undefined): Config {
  const [first, ...rest] = config.connectors;
  if (url === undefined || !first) return config;
  const { baseUrlEnv: _replaced, ...connector } = first;
  return { ...config, connectors: [{ ...connector, baseUrl: url }, ...rest] };
}
