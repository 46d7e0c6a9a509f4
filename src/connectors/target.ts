import { BEARER } from "../core/config/credentials.ts";
import type { Auth, ConnectorConfig } from "../core/config/types.ts";
import { type Env, fetcherOf, variable } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";
import type { Runtime } from "../core/scope.ts";
import { overNetwork, type Send, uncached } from "../lib/network.ts";
import { remoteUrl, requireHttp } from "./base-url.ts";

/** A connector's upstream in one environment, as much of it as getting and presenting a credential needs. */
export interface Target {
  env: Env;
  config: ConnectorConfig;
  auth: Auth;
  baseUrl?: string;
}

/** A server from the registry is not in the catalog, and its config says everything. */
export function targetOf({ env, deployment }: Pick<Runtime, "env" | "deployment">, config: ConnectorConfig): Target {
  const compiled = deployment.catalog.connectors.find(({ id }) => id === config.id);
  return { env, config, auth: compiled?.auth ?? config.auth ?? BEARER, baseUrl: compiled?.baseUrl };
}

/** A remote server's URL, or an API's base URL. Throws a `Refusal` when there is no usable one. */
export function upstreamUrl({ env, config, baseUrl }: Omit<Target, "auth">): string {
  const url = config.mcp ? remoteUrl(env, config) : variable(env, config.baseUrlEnv)?.replace(/\/+$/, "");
  if (url !== undefined) return requireHttp(url, config);
  if (baseUrl !== undefined) return baseUrl;
  throw new Refusal(
    "unavailable",
    `The description of ${config.id} names no server, so the operator must set its baseUrl.`,
  );
}

/** An OAuth endpoint's URL. One that is relative follows the upstream, to a sandbox for instance. */
export function endpointUrl(target: Target, endpoint: string): string {
  return (URL.parse(endpoint) ?? new URL(endpoint, `${upstreamUrl(target)}/`)).href;
}

/** How requests get to the upstream: through the connector's `binding`, or over the network. */
export function carrierOf({ env, config: { binding } }: Pick<Target, "env" | "config">): Send {
  if (binding === undefined) return overNetwork;
  const fetcher = fetcherOf(env, binding);
  if (!fetcher) throw new Refusal("unavailable", `This deployment lacks the binding ${binding}.`);
  return (url, init) => fetcher.fetch(url, uncached(init));
}

/**
 * How requests get to the upstream's authorization server. A service binding answers whatever host it is asked for, so
 * only requests for the upstream's own origin go through the binding.
 */
export function issuerCarrierOf(target: Target): Send {
  if (target.config.binding === undefined) return overNetwork;
  const [carrier, { origin }] = [carrierOf(target), new URL(upstreamUrl(target))];
  return (url, init) => (new URL(url).origin === origin ? carrier : overNetwork)(url, init);
}
