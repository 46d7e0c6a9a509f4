import { MissingRequiredClientCapabilityError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { TASKS_EXTENSION, taskFields } from "../../connectors/remote/index.ts";
import { errorText } from "../../core/error-text.ts";
import { isDone } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Client, Scope } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import { withTask } from "../../pipeline/tasks/access.ts";
import { toResult } from "../result.ts";

export function takesTasks(client: Client | undefined): boolean {
  return client?.generation === "modern" && client.capabilities.extensions?.[TASKS_EXTENSION] !== undefined;
}

function requireExtension(client: Client | undefined): void {
  if (takesTasks(client)) return;
  throw new MissingRequiredClientCapabilityError({ requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } } });
}

export async function getTask(scope: Scope, id: string): Promise<Record<string, unknown>> {
  requireExtension(scope.client);
  const { meta, state } = await withTask(scope, id, (task) => task.poll());
  if (!("outcome" in state))
    return { ...taskFields(id, meta, state.status), statusMessage: state.message, inputRequests: state.inputRequests };
  const { status, outcome, endedAt } = state;
  const fields = (shown: string): JsonObject => taskFields(id, meta, shown, endedAt);
  if (status === "cancelled") return fields(status);
  // In the extension, `failed` is for a fault of the protocol. A tool's own error is a result.
  if (status === "completed" || isDone(outcome) || outcome.blocks)
    return { ...fields("completed"), result: toResult(outcome) };
  const message = errorText(outcome);
  return { ...fields(status), statusMessage: message, error: { code: ProtocolErrorCode.InternalError, message } };
}

export async function updateTask(scope: Scope, id: string, responses: JsonObject): Promise<void> {
  requireExtension(scope.client);
  await withTask(scope, id, async (task) => {
    await task.answer(responses).catch(pointToTool);
    return { status: "working" };
  });
}

export async function cancelTask(scope: Scope, id: string): Promise<void> {
  requireExtension(scope.client);
  await withTask(scope, id, (task) => task.cancel().catch(pointToTool));
}

/** The protocol's task methods have no place for a token, so a confirmation has to be given through our own tool. */
export function pointToTool(error: unknown): never {
  if (!(error instanceof Refusal) || error.detail.confirm === undefined) throw error;
  throw new Refusal(error.code, `This needs confirmation, so nothing was sent. Call ${TASK_TOOL} with the task's id.`);
}
