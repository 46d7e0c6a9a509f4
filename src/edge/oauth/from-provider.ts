import { membershipOf } from "../../connectors/sign-in/claims.ts";
import { type Challenge, claimsOf, redeem } from "../../connectors/sign-in/exchange.ts";
import { ProviderError } from "../../connectors/sign-in/provider.ts";
import { keepUser } from "../../connectors/sign-in/users.ts";
import type { SignIn } from "../../core/config/types.ts";
import { log } from "../../core/log.ts";
import type { Caller, Scope } from "../../core/scope.ts";
import { admitTenant } from "../auth/authenticate.ts";
import { callerOfUser } from "../auth/person.ts";
import { scopeOf, visitOf } from "../auth/visit.ts";
import { enterAsPerson } from "../console/session/sign-in.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { consentAsPerson } from "./authorize.ts";
import { ration } from "./requests.ts";
import { couldNotSignIn, type Errand, takeUnderWay } from "./to-provider.ts";

/** Where the operator's provider sends a person back. It finishes whatever they were doing. */
export async function fromProvider(arrival: Arrival): Promise<Response> {
  const { signIn } = arrival.deployment.config;
  if (!signIn) throw new HttpError(404, "This deployment has no sign-in with a provider.");
  await ration(arrival, "oauth");
  const underWay = await takeUnderWay(arrival);
  if (!underWay)
    throw new HttpError(
      400,
      "This sign-in has expired, was already used, or was begun in another browser. Start it again.",
    );
  const { challenge, errand } = underWay;
  const finish = errand.to === "console" ? enterAsPerson : consentAsPerson;
  const atForm = { ...arrival, url: new URL(errand.url) };
  return finish(atForm, new URLSearchParams(errand.fields), () => signedIn(arrival, signIn, challenge, errand));
}

async function signedIn(arrival: Arrival, signIn: SignIn, challenge: Challenge, { to }: Errand): Promise<Scope> {
  const { env, url } = arrival;
  const tokens = await redeem(env, signIn, challenge, url.searchParams).catch((error: unknown) => {
    if (!(error instanceof ProviderError)) throw error;
    throw error.code === "access_denied"
      ? new HttpError(403, "The sign-in was cancelled or denied at the provider.")
      : couldNotSignIn(error);
  });
  const membership = membershipOf(signIn, claimsOf(tokens));
  if (!membership || (to === "console" && membership.role !== "owner")) {
    // The names of the claims show the operator what there was to choose from. Their values may be personal.
    const problem = membership ? "signIn.owner does not hold" : "signIn.tenant gives no single id";
    log("sign_in", { problem, claims: Object.keys(claimsOf(tokens)).slice(0, 100) });
  }
  if (!membership)
    throw new HttpError(
      403,
      "You signed in, but the provider did not say which one account you belong to. Ask the operator.",
    );
  const { tenant, role, user } = membership;
  if (to === "console" && role !== "owner")
    throw new HttpError(
      403,
      `You signed in as ${user}, who is not an owner of this account. You can still connect an agent.`,
    );
  const newcomer: Caller = { tenant, role, id: "", kind: "provider", vouched: true };
  await admitTenant(arrival, newcomer);
  const caller = await callerOfUser(arrival, tenant, await keepUser({ env, caller: newcomer }, signIn, tokens));
  if (!caller) throw new HttpError(403, "The provider ended the sign-in at once. Try again.");
  return scopeOf(arrival, visitOf(arrival, caller));
}
