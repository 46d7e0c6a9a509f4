import { type Challenge, challengeFor } from "../../connectors/sign-in/exchange.ts";
import { ProviderError } from "../../connectors/sign-in/provider.ts";
import { SIGN_IN_CALLBACK } from "../../core/config/credentials.ts";
import type { SignIn } from "../../core/config/types.ts";
import { log } from "../../core/log.ts";
import { sha256 } from "../../lib/crypto.ts";
import { MINUTE } from "../../lib/time.ts";
import { signInUnderWay } from "../../state/directory-stubs.ts";
import { seal, unseal } from "../../state/seal.ts";
import { visitorToken } from "../console/session/forms.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { leaveFor } from "./leave.ts";

const SIGN_IN_LIFE = 15 * MINUTE;

/** The form that a person sent before they left, to be acted on once it is known who they are. */
export interface Errand {
  to: "console" | "consent";
  /** Where the form was sent. */
  url: string;
  fields: string;
}

interface UnderWay {
  challenge: Challenge;
  errand: Errand;
}

/** Answers a form by sending its sender to the operator's provider. */
export async function toProvider(
  arrival: Arrival,
  signIn: SignIn,
  to: Errand["to"],
  sent: URLSearchParams,
): Promise<Response> {
  const { env, url } = arrival;
  const { url: target, challenge } = await challengeFor(signIn, url.origin + SIGN_IN_CALLBACK).catch(
    (error: unknown) => {
      throw error instanceof ProviderError ? couldNotSignIn(error) : error;
    },
  );
  const name = await nameOf(arrival, challenge.state);
  const underWay: UnderWay = { challenge, errand: { to, url: url.href, fields: sent.toString() } };
  await signInUnderWay(env, name).hold(await seal(env, name, underWay), Date.now() + SIGN_IN_LIFE);
  return leaveFor(arrival, target);
}

/** The sign-in that this browser began with this `state`. It is given once. */
export async function takeUnderWay(arrival: Arrival): Promise<UnderWay | undefined> {
  const name = await nameOf(arrival, arrival.url.searchParams.get("state") ?? "");
  return unseal<UnderWay>(arrival.env, name, (await signInUnderWay(arrival.env, name).release()) ?? "");
}

export function couldNotSignIn({ message }: ProviderError): HttpError {
  log("sign_in", { problem: message });
  return new HttpError(502, `Signing in with the provider did not work: ${message}.`);
}

/** The browser's cookie is part of the name, so nobody can have another person finish a sign-in that they began. */
function nameOf(arrival: Arrival, state: string): Promise<string> {
  return sha256(JSON.stringify(["sign-in", arrival.url.origin, visitorToken(arrival).token, state]));
}
