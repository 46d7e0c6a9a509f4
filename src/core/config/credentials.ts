import { oauthClientOf, secretsNamedBy } from "./auth.ts";
import { programOf } from "./local.ts";
import type { Auth, Config, ConnectorConfig, Placement } from "./types.ts";

/**
 * Only the first connector takes the caller's key without saying so, and not if tenants sign in to it or it is a local
 * program.
 */
export function takesCallerKey(each: ConnectorConfig, connectors: ConnectorConfig[]): boolean {
  return (
    each.credential === "caller" ||
    (each.credential === undefined && each === connectors[0] && !oauthClientOf(each.auth) && !programOf(each))
  );
}

/**
 * Where the operator's provider sends people back. No other issuer may use it, because two that share a redirect URI
 * can mix up their codes (RFC 9700, 4.4).
 */
export const SIGN_IN_CALLBACK = "/oauth/sign-in";

/** Whether MCP clients can sign in to the deployment. */
export function servesOAuth({ oauth, signIn }: Config): boolean {
  return oauth ?? signIn !== undefined;
}

/** Every secret that the config names, with the setting or the connector that needs it. */
export function namedSecrets({ signIn, connectors }: Config): { name: string; user: string }[] {
  return [
    ...(signIn?.clientSecret ? [{ name: signIn.clientSecret.secret, user: "signIn" }] : []),
    ...connectors.flatMap((each) => secretsNamedBy(each).map((name) => ({ name, user: each.id }))),
  ];
}

export const BEARER: Placement = { header: "Authorization", value: "Bearer {key}" };

/** The `auth` that the config decides. A key that signs requests is not sent as well, unless `auth` asks for that. */
export function configuredAuth({ auth, sign }: ConnectorConfig): Auth | undefined {
  return auth ?? (sign && []);
}
