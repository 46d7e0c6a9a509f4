import { oauthClientOf } from "../core/config/auth.ts";
import { takesCallerKey } from "../core/config/credentials.ts";
import type { Config } from "../core/config/types.ts";

/** Settings for signing in that are valid, and probably do not do what the operator meant. */
export function signInWarnings({ signIn, connectors }: Config): string[] {
  const keyed = connectors.find((connector) => takesCallerKey(connector, connectors));
  if (!signIn) {
    const byHand = keyed?.verify ? undefined : connectors.find(({ auth }) => oauthClientOf(auth));
    const fix = "Issue them keys with `toolweir keys create`, or set signIn.";
    return byHand
      ? [`Connector "${byHand.id}": Only verified tenants can sign in to it, and nothing here verifies one. ${fix}`]
      : [];
  }
  return [
    keyed &&
      keyed.credential === undefined &&
      `Connector "${keyed.id}": People who sign in bring no key for it, so an owner must store one. To send each ` +
        'person\'s own token, set credential: "signIn". To keep it as it is, set credential: "caller".',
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
