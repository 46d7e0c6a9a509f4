import { type CallToolResult, type InputRequiredResult, ProtocolError } from "@modelcontextprotocol/server";
import { isFailed, type NeedsInput, type Outcome, refused, withNotes } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { taskNews } from "../pipeline/tasks/news.ts";
import { type Carrier, inCallSpan } from "./call-span.ts";
import { protocolError } from "./errors.ts";
import { remotesOf } from "./relay/remotes.ts";
import { takesTasks } from "./relay/tasks.ts";
import { toResult } from "./result.ts";
import { askClient, type Subject } from "./rounds.ts";
import type { ServerSetup } from "./surface.ts";
import { surfaceOf } from "./surfaces.ts";

export interface ToolCall {
  name: string;
  args: JsonObject;
}

export type CallResult = CallToolResult | InputRequiredResult;

/** Runs one round of a `tools/call`, for the dispatcher and the SDK's server alike. It throws only `ProtocolError`. */
export function runCall(scope: Scope, call: ToolCall, carrier: Carrier): Promise<CallResult> {
  return inCallSpan(scope, call.name, carrier, (traced) => runRound(traced, call));
}

async function runRound(scope: Scope, call: ToolCall): Promise<CallResult> {
  try {
    const outcome = await surfaceOf(scope).call(scope, call.name, call.args).catch(refusedOrThrown);
    if (outcome.status === "input_required") return await askClient(scope, subjectOf(call), outcome);
    return await resultOf(scope, outcome);
  } catch (error) {
    throw protocolError(scope.requestId, error);
  }
}

export function subjectOf({ name, args }: ToolCall): Subject {
  return { method: "tools/call", params: [name, args] };
}

/** Only a remote server starts tasks, whether the config names it or a caller mounts it from the registry. */
export function mayHaveTasks(setup: ServerSetup): boolean {
  return remotesOf(setup).length > 0 || setup.deployment.config.registry !== undefined;
}

function refusedOrThrown(error: unknown): Outcome {
  if (error instanceof Refusal) return refused(error);
  throw error;
}

async function resultOf(scope: Scope, outcome: Exclude<Outcome, NeedsInput>): Promise<CallToolResult> {
  if (isFailed(outcome) && outcome.protocolError) {
    throw new ProtocolError(outcome.protocolError.code, outcome.problem?.message ?? "", outcome.protocolError.data);
  }
  const started = outcome.status === "task" ? outcome : undefined;
  if (started && takesTasks(scope.client)) return { ...started.taskResult, resultType: "task", content: [] };
  const result = toResult(
    mayHaveTasks(scope) ? withNotes(outcome, ...(await taskNews(scope, started?.task))) : outcome,
  );
  // Before 2026-07-28, structured content had to be an object.
  const { structuredContent = {} } = result;
  const fits = scope.client?.generation === "modern" || isObject(structuredContent);
  return fits ? result : { ...result, structuredContent: { result: structuredContent } };
}
