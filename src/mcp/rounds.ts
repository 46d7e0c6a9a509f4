import {
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { NeedsInput, RoundState } from "../core/outcome.ts";
import type { Round } from "../core/scope.ts";
import { sha256 } from "../lib/crypto.ts";
import { canonicalJson, type Json } from "../lib/json.ts";
import { MINUTE } from "../lib/time.ts";
import { seal, unseal } from "../state/seal.ts";
import type { TenantRef } from "../state/tenant-stub.ts";

const STATE_LIFE = 15 * MINUTE;

/** What a request asks for, which is the same in each of its rounds: for a call, the tool's name and arguments. */
export interface Subject {
  method: string;
  params: Json;
}

interface SealedRound {
  state: RoundState;
  expiresAt: number;
}

/** Ties sealed state to one tenant and one subject, so that a yes to one call cannot be spent on another. */
async function binding({ caller }: TenantRef, { method, params }: Subject): Promise<string> {
  return `round:${await sha256(canonicalJson([caller.tenant, method, params]))}`;
}

/**
 * The result that asks the client for input. Our state goes with it encrypted, because it holds a confirmation token and
 * a remote server's own state. The SDK's codec for `requestState` would only sign it.
 */
export async function askClient(
  ref: TenantRef,
  subject: Subject,
  { requests, state }: NeedsInput,
): Promise<InputRequiredResult> {
  const sealed: SealedRound = { state, expiresAt: Date.now() + STATE_LIFE };
  return inputRequired({
    inputRequests: requests,
    requestState: await seal(ref.env, await binding(ref, subject), sealed),
  });
}

/** The client's answers and our state, when this request is a later round of one that asked for input. */
export async function roundOf(
  ref: TenantRef,
  subject: Subject,
  { inputResponses, requestState }: Pick<ServerContext["mcpReq"], "inputResponses" | "requestState">,
): Promise<Round | undefined> {
  const text = requestState<string>();
  if (text === undefined) return inputResponses && { responses: inputResponses, state: {} };
  const sealed = await unseal<SealedRound>(ref.env, await binding(ref, subject), text);
  if (sealed && sealed.expiresAt > Date.now()) return { responses: inputResponses ?? {}, state: sealed.state };
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Invalid or expired requestState", {
    reason: "invalid_request_state",
  });
}
