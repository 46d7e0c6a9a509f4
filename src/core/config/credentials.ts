import type { Auth, Config, ConnectorConfig } from "./types.ts";

/** Only the first connector takes the caller's key without saying so. */
export function takesCallerKey(each: ConnectorConfig, connectors: ConnectorConfig[]): boolean {
  return each.credential === "caller" || (each.credential === undefined && each === connectors[0]);
}

/** Whether MCP clients can sign in to the deployment. */
export function servesOAuth({ oauth, signIn }: Config): boolean {
  return oauth ?? signIn !== undefined;
}

export const BEARER: Auth = { header: "Authorization", value: "Bearer {key}" };
