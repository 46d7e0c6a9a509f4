import type { ConnectorConfig } from "../core/config/types.ts";
import type { Runtime, Visit } from "../core/scope.ts";

/** The parts of a request that decide which headers go upstream with it. */
export type Outbound = Pick<Runtime, "deployment"> & Pick<Visit, "forwarded" | "trace">;

/** The inbound headers that this connector lets through. */
export function forwardedTo({ forwardHeaders = [] }: ConnectorConfig, { forwarded }: Outbound): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of forwardHeaders) {
    const value = forwarded[name.toLowerCase()];
    if (value !== undefined) headers[name.toLowerCase()] = value;
  }
  return headers;
}

/**
 * The headers of every request to a connector's upstream. No inbound header is among them unless the config names it,
 * apart from the trace context.
 */
export function connectorHeaders(config: ConnectorConfig, outbound: Outbound): Record<string, string> {
  const { name, version } = outbound.deployment.catalog;
  const headers: Record<string, string> = { "user-agent": `${name}/${version}`.replace(/[^\x21-\x7e]/g, "-") };
  for (const [header, value] of Object.entries(config.headers ?? {})) headers[header.toLowerCase()] = value;
  return Object.assign(headers, forwardedTo(config, outbound), outbound.trace);
}
