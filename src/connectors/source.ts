import type { Connector } from "../core/connector.ts";
import type { Runtime, Visit } from "../core/scope.ts";

export type CredentialSource = "caller" | "vault" | "none" | "signIn" | { secret: string };

export function credentialSource(scope: Pick<Runtime, "deployment">, connector: Connector): CredentialSource {
  return connector.config.credential ?? (connector === scope.deployment.callerConnector ? "caller" : "vault");
}

/**
 * The console page where a person can store a credential. The link holds no secret and signs nobody in, so a model may
 * see it.
 */
export function connectionsLink({ origin }: Pick<Visit, "origin">, connectorId: string): string {
  return `${origin}/console/connections?connector=${encodeURIComponent(connectorId)}`;
}
