import { type InputRequests, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Failed, NeedsInput } from "../../core/outcome.ts";
import type { Client, Round } from "../../core/scope.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { failureOf, rpcErrorOf, type Trouble, unusable } from "./answer.ts";
import { capabilityFor } from "./listener.ts";

/** The parameters that carry on an earlier round of the request called `subject`. */
export function continuation(round: Round | undefined, subject: string): JsonObject {
  if (!round) return {};
  // The answer to our own confirmation is not the server's to see, and nor are answers to another request's questions.
  const responses = round.state.confirmation === undefined ? round.responses : round.state.responses;
  const { upstream = { subject } } = round.state;
  if (!responses || !isObject(upstream) || upstream.subject !== subject) return {};
  const hasAnswers = Object.keys(responses).length > 0;
  return { inputResponses: hasAnswers ? (responses as JsonObject) : undefined, requestState: upstream.state };
}

/** A server's input requests as ours, or the error for a caller that could not answer them. */
export function needsInput(client: Client | undefined, result: JsonObject, subject: string): NeedsInput | Failed {
  const { inputRequests, requestState } = result;
  const requests = isObject(inputRequests) && Object.keys(inputRequests).length > 0 ? inputRequests : undefined;
  const state = typeof requestState === "string" ? requestState : undefined;
  const needed = Object.values(requests ?? {}).map((each) => capabilityFor(isObject(each) ? each.method : undefined));
  if (needed.includes(undefined) || (!requests && state === undefined))
    return failureOf(unusable("The upstream asked for input of no known kind."), true);
  const missing = [...new Set(needed)].filter((name) => name && !client?.capabilities[name]);
  if (client && missing.length === 0)
    return { status: "input_required", requests: requests as InputRequests, state: { upstream: { subject, state } } };
  const requiredCapabilities = Object.fromEntries(missing.map((name) => [name, {}]));
  return {
    status: "failed",
    cause: "tool",
    problem: {
      message: `The upstream needs ${missing.join(" and ") || "another round"}, which this client cannot give.`,
    },
    protocolError: { code: ProtocolErrorCode.MissingRequiredClientCapability, data: { requiredCapabilities } },
  };
}

/** An error that is for the client's code to act on, and not for the model. */
export function protocolErrorOf(client: Client | undefined, trouble: Trouble, sent: JsonObject): Failed | undefined {
  const error = rpcErrorOf(trouble);
  if (!error) return undefined;
  const { code, message, data } = error;
  const isLaterRound = sent.requestState !== undefined || sent.inputResponses !== undefined;
  const isRelayed =
    code === ProtocolErrorCode.MissingRequiredClientCapability ||
    (code === ProtocolErrorCode.UrlElicitationRequired && client?.generation === "legacy") ||
    (code === ProtocolErrorCode.InvalidParams &&
      (isLaterRound || (isObject(data) && data.reason === "invalid_request_state")));
  return isRelayed
    ? { status: "failed", cause: "tool", problem: { message }, protocolError: { code, data } }
    : undefined;
}
