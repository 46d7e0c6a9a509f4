import { openTasks, type TaskMeta } from "../../connectors/remote/index.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { clip } from "../../lib/text.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { endedTasks, FollowedTask, type TaskState } from "./followed-task.ts";

/** When this isolate last asked about each task, so that news is not sought again straight away. */
export const polledAt = new BoundedMap<string, number>(5000);

/** The tasks whose end the tenant has not been told of, oldest first. It asks no upstream. */
export async function listOpenTasks(scope: Scope): Promise<{ id: string; tool: string; started: string }[]> {
  if (!(await snapshotOf(scope))?.tasks) return [];
  const tasks = (await openTasks.list(scope)).sort((a, b) => a.meta.createdAt - b.meta.createdAt);
  return tasks.map(({ id, meta }) => ({ id, tool: meta.tool, started: new Date(meta.createdAt).toISOString() }));
}

/** Does something with one task for a caller that names it. An end that it learns of needs no note afterwards. */
export async function withTask(
  scope: Scope,
  id: string,
  act: (task: FollowedTask, meta: TaskMeta) => Promise<TaskState>,
): Promise<{ meta: TaskMeta; state: TaskState }> {
  const task = await openTasks.get(scope, id);
  if (!task) {
    const ended = await endedTasks.get(scope, id);
    const state = await ended?.open();
    if (ended && state) return { meta: ended.meta, state };
    throw new InvalidArguments(`There is no task ${clip(id, 100)}, or it ended too long ago.`);
  }
  polledAt.set(id, Date.now());
  const followed = await FollowedTask.of(scope, task);
  const state = followed instanceof FollowedTask ? await act(followed, task.meta) : followed;
  if ("outcome" in state) await openTasks.take(scope, id);
  return { meta: task.meta, state };
}

/**
 * Sends a client's response to a question that an older server asked outside any call. The response does not say which
 * task it lets go on, so it must pass the guards of each of that server's unfinished writes. Their refusal is thrown.
 */
export async function respondPastTasks(scope: Scope, connector: string, deliver: () => Promise<void>): Promise<void> {
  const writes = (await openTasks.list(scope)).filter(({ meta }) => meta.connector === connector && meta.intent);
  let respond = deliver;
  for (const task of writes) {
    const [followed, next] = [await FollowedTask.of(scope, task), respond];
    if (followed instanceof FollowedTask) respond = () => followed.respond(next);
  }
  await respond();
}
