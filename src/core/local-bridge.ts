// What the Worker and the command line agree on, so that the one can reach the programs that the other runs. The bridge
// is the command line's loopback server, which gives each program a Streamable HTTP endpoint.

import type { NpmPackage } from "./config/local.ts";
import { type Env, variable } from "./env.ts";

/** Holds a `LocalBridge` as JSON. Only `dev` and `stdio` set it, so a deployed Worker has no bridge. */
export const BRIDGE_VARIABLE = "TOOLWEIR_LOCAL_BRIDGE";

export interface LocalBridge {
  origin: string;
  token: string;
  /** The secrets among the servers' settings. One server can read another's, so each is masked in the replies of all. */
  secrets: string[];
  /** The tenant of the key that belongs to whoever ran the command. */
  owner?: string;
  /** No key but the owner's is let in. */
  isPrivate: boolean;
  /** The connectors that are tried with no credential until one is stored. */
  mayBeOpen: string[];
}

export const BRIDGE_HEADERS = {
  /** The tenant's label. Each tenant has programs of its own. */
  tenant: "toolweir-tenant",
  /** Present for a tenant that someone vouches for. */
  vouched: "toolweir-vouched",
  /** Present on a request that only listens, and so starts no program. */
  listening: "toolweir-listening",
  /**
   * Present on a request that is made in passing, for a call that may be meant for another server. It does not wait for a
   * program that has failed, and the reply then has this header too.
   */
  aside: "toolweir-aside",
  /** A package's variables from the vault, as a query string. */
  variables: "toolweir-variables",
} as const;

/** The status with which the bridge says that a package is not installed. */
export const NOT_INSTALLED = 409;

/** The body of a request to install a package and start it. */
export interface Installation extends NpmPackage {
  args: string[];
  /** The variables whose values the registry's entry gives. */
  env: Record<string, string>;
  /** What our client can be asked for, which an older program is told once, as it starts. */
  capabilities: object;
}

/** One event of the stream that answers an `Installation`. */
export type InstallationEvent = { progress: string } | { failed: string } | { ready: true };

let last: { text: string; bridge: LocalBridge } | undefined;

export function localBridge(env: Env): LocalBridge | undefined {
  const text = variable(env, BRIDGE_VARIABLE);
  if (text === undefined) return undefined;
  if (last?.text !== text) last = { text, bridge: JSON.parse(text) as LocalBridge };
  return last.bridge;
}

export function bridgePath(part: "servers" | "packages", connectorId: string): string {
  return `/${part}/${encodeURIComponent(connectorId)}`;
}
