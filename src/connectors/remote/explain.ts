import { programOf } from "../../core/config/local.ts";
import { errorText } from "../../core/error-text.ts";
import { NOT_INSTALLED } from "../../core/local-bridge.ts";
import { Refusal } from "../../core/refusal.ts";
import { connectionsLink, credentialSource } from "../source.ts";
import { failureOf, type Trouble } from "./answer.ts";
import { type Peer, redactorOf } from "./peer.ts";

/** A package cannot be listed until `shapeshift` has installed it. */
export class NotInstalled extends Refusal {}

/** Describes a failed request in one redacted line, for failures that the pipeline will not see as a tool's reply. */
export function explain(peer: Peer, trouble: Trouble): string {
  const redactor = redactorOf(peer);
  const { data, text, problem, ...failed } = failureOf(trouble, true);
  const detail = problem?.detail && redactor.text(problem.detail);
  return redactor.scrub(
    errorText({
      ...failed,
      data: data === undefined ? undefined : redactor.json(data),
      text: text && redactor.text(text),
      problem: problem && { ...problem, message: redactor.text(problem.message), detail },
    }),
  );
}

/** The refusal for a list that could not be read. If a stored credential was rejected, it says where to replace it. */
export function unlistable(peer: Peer, what: string, trouble: Trouble): Refusal {
  const { scope, connector } = peer;
  if (programOf(connector.config) && trouble.kind === "http" && trouble.status === NOT_INSTALLED) {
    const next = `shapeshift(${JSON.stringify({ server: connector.id })})`;
    return new NotInstalled("unavailable", `${connector.id} is not installed. Next: ${next}.`);
  }
  const message = `The ${what} of ${connector.id} could not be listed: ${explain(peer, trouble).replace(/\.?$/, ".")}`;
  if (trouble.kind !== "http" || (trouble.status !== 401 && trouble.status !== 403)) {
    return new Refusal("unavailable", message, { retryAfter: failureOf(trouble, true).retryAfter });
  }
  const isStored = credentialSource(scope, connector) === "vault";
  const advice = isStored ? ` Ask the user to replace its credential at ${connectionsLink(scope, connector.id)}.` : "";
  return new Refusal("credential_required", message + advice);
}
