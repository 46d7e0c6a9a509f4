import { continuation, needsInput, type Running, type TaskMeta } from "../../connectors/remote/index.ts";
import { type Outcome, withNotes } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { isObject, toText } from "../../lib/json.ts";
import { isReadOnly, type Viewer } from "../selectors.ts";
import { listOpenTasks, withTask } from "../tasks/access.ts";
import type { Agreed, FollowedTask, TaskState } from "../tasks/followed-task.ts";
import { endLine } from "../tasks/news.ts";
import type { BuiltinTool } from "./connector.ts";

export const task: BuiltinTool = {
  name: TASK_TOOL,
  title: "Background tasks",
  description: "Get the state or result of a background task, or cancel it. With no id, list the open ones.",
  effect: "read",
  properties: {
    id: { type: "string", description: "The task's id, from the result that started it." },
    cancel: { type: "boolean", description: "Ask the upstream to stop it." },
  },
  async run({ scope, args, confirm }, { confirmedBy }) {
    const agreed = { token: confirm, confirmedBy };
    const id = toText(args.id ?? "").trim();
    if (id === "" && args.cancel) throw new InvalidArguments("id: say which task to cancel.");
    if (id === "") return { status: "ok", data: { tasks: await listOpenTasks(scope) } };
    const { meta, state } = await withTask(scope, id, (followed, about) =>
      args.cancel ? followed.cancel(agreed) : advance(scope, id, about, followed, agreed),
    );
    if (!("outcome" in state)) return running(scope, id, meta, state, args.cancel === true);
    if (args.cancel && state.status === "cancelled") return { status: "ok", data: { task: id, status: "cancelled" } };
    return withNotes(state.outcome, args.cancel ? `It was too late to cancel. ${endLine(id, meta, state)}` : undefined);
  },
};

/** A read-only connection can follow a write's task, so it is not asked questions whose answers would be refused. */
function maySteer(scope: Viewer, { intent }: TaskMeta): boolean {
  return intent === undefined || !isReadOnly(scope);
}

async function advance(
  scope: Scope,
  id: string,
  meta: TaskMeta,
  followed: FollowedTask,
  agreed: Agreed,
): Promise<TaskState> {
  const { inputResponses } = continuation(scope.client?.round, id);
  if (isObject(inputResponses)) await followed.answer(inputResponses, agreed);
  const state = await followed.poll();
  const { elicitation, sampling } = scope.client?.ask ? scope.client.capabilities : {};
  const canAnswer = followed.isLegacy && (elicitation || sampling) && maySteer(scope, meta);
  return state.status === "input_required" && canAnswer ? followed.collect(agreed) : state;
}

function running(scope: Scope, id: string, meta: TaskMeta, state: Running, isCancelling: boolean): Outcome {
  const { status, message, inputRequests } = state;
  const question =
    inputRequests && !isCancelling && maySteer(scope, meta) && needsInput(scope.client, { inputRequests }, id);
  if (question && question.status === "input_required") return question;
  const advice = isCancelling
    ? "The upstream has been asked to stop it, and has not yet."
    : status === "input_required"
      ? "It is waiting for input that this client cannot give. It can be cancelled."
      : "It has not finished. Ask again later.";
  return { status: "pending", data: { task: id, tool: meta.tool, status, message }, notes: [advice] };
}
