import type { Confirmer, Started } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { fitsIn } from "../../lib/bytes.ts";
import { randomHex } from "../../lib/crypto.ts";
import type { JsonObject } from "../../lib/json.ts";
import { DAY } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import { forwardedTo } from "../headers.ts";
import type { Link } from "./handshake.ts";
import type { Peer } from "./peer.ts";

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";
export const TASK_LIFE = 7 * DAY;
/** Past this many, the server is told that we take no tasks. */
export const MOST_TASKS = 100;
const LARGEST_KEPT_ARGUMENTS = 100_000;

export interface TaskMeta {
  connector: string;
  /** As the model calls it. */
  tool: string;
  createdAt: number;
  pollIntervalMs?: number;
  /** The write's id in the history. */
  intent?: string;
  /** Who confirmed the call that started it, or `null` for nobody. An older record does not say. */
  confirmedBy?: Confirmer | null;
  /** The tenant has been told that it is waiting for input. */
  parked?: boolean;
  /** The record of the upstream session that it lives in, which must stay open. */
  session?: string;
}

/** It holds no credential: a task is polled with that of whichever of the tenant's requests is being served. */
export interface TaskSecret {
  upstreamId: string;
  upstreamTool: string;
  /** The tool's other names, in rules and in `operations`. An older record has neither. */
  formerName?: string;
  keys?: string[];
  link: Link;
  /** The audience whose cookies lead to the node that has the task, if the server has set any. */
  pinnedBy?: string;
  forwarded: Record<string, string>;
  /** So that an echo of a secret argument is masked in the result. */
  arguments: JsonObject;
}

/** Tasks whose end the tenant has not been told of. The snapshot counts them, so a tenant with none pays nothing. */
export const openTasks = new RecordSet<TaskMeta, TaskSecret>("task");

/** The task in a result of `tools/call`, in either revision's form. */
export interface UpstreamTask extends JsonObject {
  taskId: string;
}

export async function startTask(
  { scope, connector }: Peer,
  task: UpstreamTask,
  call: Pick<TaskMeta, "tool" | "intent" | "confirmedBy" | "session"> &
    Pick<TaskSecret, "upstreamTool" | "formerName" | "keys" | "link" | "pinnedBy" | "arguments">,
): Promise<Started> {
  const { tool, intent, confirmedBy, session, upstreamTool, formerName, keys, link, pinnedBy } = call;
  const id = `task_${randomHex(12)}`;
  const interval = task.pollIntervalMs ?? task.pollInterval;
  const pollIntervalMs = typeof interval === "number" && interval > 0 ? Math.ceil(interval) : undefined;
  const meta = { connector: connector.id, tool, createdAt: Date.now(), pollIntervalMs, intent, confirmedBy, session };
  const secret = {
    upstreamId: task.taskId,
    upstreamTool,
    formerName,
    keys,
    link: { ...link, capabilities: {} },
    pinnedBy,
    forwarded: forwardedTo(connector.config, scope),
    arguments: fitsIn(JSON.stringify(call.arguments), LARGEST_KEPT_ARGUMENTS) ? call.arguments : {},
  };
  await openTasks.put(scope, id, { meta, secret, expiresAt: meta.createdAt + TASK_LIFE });
  return {
    status: "task",
    task: id,
    data: { task: id, status: "working" },
    notes: [
      `${tool} has started in the background, and has not finished. ${TASK_TOOL} with id "${id}" gives its result, and a later result will say when it has ended.`,
    ],
    taskResult: taskFields(id, meta, "working"),
  };
}

/** A task as the 2026 extension describes one. */
export function taskFields(id: string, meta: TaskMeta, status: string, updatedAt: number = Date.now()): JsonObject {
  return {
    taskId: id,
    status,
    createdAt: new Date(meta.createdAt).toISOString(),
    lastUpdatedAt: new Date(updatedAt).toISOString(),
    ttlMs: TASK_LIFE,
    pollIntervalMs: meta.pollIntervalMs,
  };
}
