// How the Worker reaches a program on the operator's machine: as a remote server, through the command line's bridge.

import { BRIDGE_HEADERS, bridgePath, localBridge } from "../../core/local-bridge.ts";
import { Refusal } from "../../core/refusal.ts";
import type { TenantAccess } from "../../core/scope.ts";
import { overNetwork, type Send } from "../../lib/network.ts";
import { tenantLabel } from "../../state/tenant-id.ts";

/**
 * The URL that a local server is known by. Nothing is sent to this host: it stands for the bridge, whose port changes
 * with every run, while sessions and tasks are stored under their server's URL.
 */
export function localUrl(part: "servers" | "packages", connectorId: string): string {
  return `http://local.invalid${bridgePath(part, connectorId)}`;
}

/** Sends to the bridge, in the caller's name. Throws a `Refusal` where there is none, as in a deployed Worker. */
export async function bridgeCarrier({ env, caller }: TenantAccess, connectorId: string): Promise<Send> {
  const bridge = localBridge(env);
  if (!bridge)
    throw new Refusal("unavailable", `${connectorId} is a local program, which only toolweir dev and stdio can run.`);
  // Callers with no key are strangers to each other, and would share whatever the program remembers.
  if (caller.kind === "anonymous")
    throw new Refusal("credential_required", `${connectorId} is a local program, and this request has no key.`);
  const tenant = await tenantLabel(caller.tenant);
  return (url, init) => {
    const headers = new Headers(init.headers);
    headers.set("authorization", `Bearer ${bridge.token}`);
    headers.set(BRIDGE_HEADERS.tenant, tenant);
    if (caller.vouched) headers.set(BRIDGE_HEADERS.vouched, "true");
    return overNetwork(bridge.origin + new URL(url).pathname, { ...init, headers });
  };
}

/**
 * Tells the bridge why each request is sent. `listening` starts no program, and is for the stream that a client opens as
 * it connects. `aside` does not restart one that has failed, and is for a call that may be meant for another server.
 */
export function marked(send: Send, purpose: "listening" | "aside"): Send {
  return (url, init) => {
    const headers = new Headers(init.headers);
    headers.set(BRIDGE_HEADERS[purpose], "true");
    return send(url, { ...init, headers });
  };
}
