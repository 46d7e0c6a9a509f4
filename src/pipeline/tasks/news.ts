import { openTasks, type Running, type TaskMeta } from "../../connectors/remote/index.ts";
import { logFault } from "../../core/log.ts";
import { isDone } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { polledAt } from "./access.ts";
import { FollowedTask, type OpenTask, type TaskEnd } from "./followed-task.ts";

/** Polling rides on another call, which it may not hold up for long. */
const PATIENCE = 3 * SECOND;
const MOST_POLLED = 5;

/** A note for each task that has ended since the tenant last heard. It never rejects. */
export async function taskNews(scope: Scope, justStarted?: string): Promise<string[]> {
  try {
    const snapshot = await snapshotOf(scope);
    if (!snapshot?.tasks || snapshot.suspended) return [];
    const lastPoll = ({ id }: OpenTask): number => polledAt.get(id) ?? 0;
    const isDue = (task: OpenTask): boolean =>
      task.id !== justStarted && Date.now() - lastPoll(task) >= Math.min(task.meta.pollIntervalMs ?? 0, MINUTE);
    const due = (await openTasks.list(scope)).filter(isDue).sort((a, b) => lastPoll(a) - lastPoll(b));
    return (await Promise.all(due.slice(0, MOST_POLLED).map((task) => newsOf(scope, task)))).flat();
  } catch (error) {
    logFault("tasks", error, scope.requestId);
    return [];
  }
}

async function newsOf(scope: Scope, task: OpenTask): Promise<string[]> {
  const { id, meta } = task;
  const startedAt = Date.now();
  polledAt.set(id, startedAt);
  try {
    const followed = await FollowedTask.of(scope, task);
    const state = followed instanceof FollowedTask ? await followed.poll(PATIENCE) : followed;
    // A server that hangs must not slow every call that the tenant makes.
    if (Date.now() - startedAt >= PATIENCE) polledAt.set(id, Date.now() + MINUTE);
    if (!("outcome" in state)) return await questionNews(scope, task, state);
    // Of several requests that see the end, one takes the record.
    if (scope.client?.signal.aborted || !(await openTasks.take(scope, id))) return [];
    return [`${endLine(id, meta, state)} ${TASK_TOOL} with this id gives its result.`];
  } catch (error) {
    if (!(error instanceof Refusal)) logFault("tasks", error, scope.requestId);
    return [];
  }
}

/** A parked task would otherwise wait for ever, so that is said too, once for each time it stops. */
async function questionNews(scope: Scope, task: OpenTask, { status }: Running): Promise<string[]> {
  const { id, meta, version, expiresAt } = task;
  const parked = status === "input_required";
  if (parked === Boolean(meta.parked)) return [];
  const record = { meta: { ...meta, parked }, secret: await task.open(), expiresAt };
  const isFirst = await openTasks.put(scope, id, record, { ifVersion: version });
  return parked && isFirst ? [`Task ${id} (${meta.tool}) is waiting for input. Call ${TASK_TOOL} with this id.`] : [];
}

export function endLine(id: string, { tool }: TaskMeta, { status, outcome }: TaskEnd): string {
  const failure = outcome.status === "unknown" ? "has failed, and whether it did its work is unknown" : "has failed";
  return `Task ${id} (${tool}) ${isDone(outcome) ? "has completed" : status === "cancelled" ? "was cancelled" : failure}.`;
}
