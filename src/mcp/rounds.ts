import {
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { NeedsInput, RoundState } from "../core/outcome.ts";
import type { Round, Scope } from "../core/scope.ts";
import { sha256 } from "../lib/crypto.ts";
import { canonicalJson, type Json } from "../lib/json.ts";
import { MINUTE } from "../lib/time.ts";
import { seal, unseal } from "../state/seal.ts";

const STATE_LIFE = 15 * MINUTE;

interface SealedRound {
  state: RoundState;
  expiresAt: number;
}

/** `subject` is what was asked for, such as a tool's name and arguments. State is good for that request alone. */
async function binding({ caller }: Scope, context: ServerContext, subject: Json): Promise<string> {
  return `round:${await sha256(canonicalJson([caller.tenant, context.mcpReq.method, subject]))}`;
}

/** The SDK's own codec signs without encrypting, and this state holds a confirmation and an upstream's state. */
export async function askClient(
  scope: Scope,
  context: ServerContext,
  subject: Json,
  { requests, state }: NeedsInput,
): Promise<InputRequiredResult> {
  const sealed: SealedRound = { state, expiresAt: Date.now() + STATE_LIFE };
  return inputRequired({
    inputRequests: requests,
    requestState: await seal(scope.env, await binding(scope, context, subject), sealed),
  });
}

/** The client's answers and our state, when this request carries on an earlier one. */
export async function roundOf(scope: Scope, context: ServerContext, subject: Json): Promise<Round | undefined> {
  const { inputResponses, requestState } = context.mcpReq;
  const text = requestState<string>();
  if (text === undefined) return inputResponses && { responses: inputResponses, state: {} };
  const sealed = await unseal<SealedRound>(scope.env, await binding(scope, context, subject), text);
  if (sealed && sealed.expiresAt > Date.now()) return { responses: inputResponses ?? {}, state: sealed.state };
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Invalid or expired requestState", {
    reason: "invalid_request_state",
  });
}
