import { programOf } from "../core/config/local.ts";
import type { Connector } from "../core/connector.ts";
import { localBridge } from "../core/local-bridge.ts";
import type { Runtime, Visit } from "../core/scope.ts";

export type CredentialSource = "caller" | "vault" | "none" | "signIn" | { secret: string };

export function credentialSource(scope: Pick<Runtime, "deployment">, connector: Connector): CredentialSource {
  if (programOf(connector.config)) return "none";
  return connector.config.credential ?? (connector === scope.deployment.callerConnector ? "caller" : "vault");
}

/**
 * Whether a connector is tried with no credential until one is stored. A client's file does not say whether a server
 * wants a sign-in, so that holds for the remote servers of `--mcp-config`.
 */
export function mayBeOpen({ env }: Pick<Runtime, "env">, { id }: Connector): boolean {
  return localBridge(env)?.mayBeOpen.includes(id) ?? false;
}

/**
 * The console page where a person can store a credential. The link holds no secret and signs nobody in, so a model may
 * see it.
 */
export function connectionsLink({ origin }: Pick<Visit, "origin">, connectorId: string): string {
  return `${origin}/console/connections?connector=${encodeURIComponent(connectorId)}`;
}
