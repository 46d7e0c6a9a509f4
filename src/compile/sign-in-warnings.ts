import { takesCallerKey } from "../core/config/credentials.ts";
import type { Config } from "../core/config/types.ts";

/** Settings of `signIn` that are valid, and probably do not do what the operator meant. */
export function signInWarnings({ signIn, connectors }: Config): string[] {
  if (!signIn) return [];
  const keyed = connectors.find((connector) => takesCallerKey(connector, connectors));
  return [
    signIn.tenant &&
      !signIn.owner &&
      "signIn.tenant is set and signIn.owner is not, so nobody who signs in can enter the console. Set signIn.owner.",
    signIn.owner &&
      keyed &&
      !keyed.verify?.owner &&
      `Connector "${keyed.id}": It takes the caller's key and has no verify.owner, so any key of the API is an owner, ` +
        "whatever signIn.owner says. Set verify.owner, or give it another credential.",
    signIn.tenant &&
      keyed?.verify?.tenant &&
      `Connector "${keyed.id}": signIn.tenant and verify.tenant name the same tenants, so both must give the same ` +
        "kind of id. If they do not, two customers whose ids happen to match share one tenant.",
  ].filter((warning) => typeof warning === "string");
}
