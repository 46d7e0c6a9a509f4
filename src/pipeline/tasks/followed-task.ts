import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { failureOf, rpcErrorOf, type Trouble } from "../../connectors/remote/answer.ts";
import { patienceOf } from "../../connectors/remote/call.ts";
import { isRemote } from "../../connectors/remote/connector.ts";
import { explain } from "../../connectors/remote/explain.ts";
import { CallerRelay } from "../../connectors/remote/listener.ts";
import { isStale, type RequestOptions, requestOn } from "../../connectors/remote/request.ts";
import { judgeResult } from "../../connectors/remote/result.ts";
import { type Route, redactorOf } from "../../connectors/remote/route.ts";
import type { TaskMeta, TaskSecret } from "../../connectors/remote/task-records.ts";
import { remoteTool } from "../../connectors/remote/tool.ts";
import type { Tool } from "../../core/connector.ts";
import { type Done, type Failed, isDone, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { isObject, type JsonObject, objectOf } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import { DAY, SECOND } from "../../lib/time.ts";
import { type Kept, RecordSet } from "../../state/record-set.ts";
import { connectorOf } from "../find.ts";
import { keepable } from "../keepable.ts";
import { CallRedaction } from "../redaction.ts";
import { recordEnd } from "../settle.ts";
import type { ReadyCall } from "../types.ts";

export type OpenTask = Kept<TaskMeta, TaskSecret>;

export interface Running {
  status: "working" | "input_required";
  message?: string;
  inputRequests?: JsonObject;
}

export interface Ended {
  /** As the server has it: a tool that reports an error has still `completed`. */
  status: "completed" | "failed" | "cancelled";
  endedAt: number;
  outcome: Done | Failed;
}

/** The redacted results of tasks that have ended. */
export const endedTasks = new RecordSet<TaskMeta, Ended>("task_end");

const KEPT_FOR = 7 * DAY;
/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST_KEPT = 1_400_000;
const FORGOTTEN = "The upstream no longer knows this task, so how it ended cannot be learned.";

/** One task at its server, reached with the credential of the request being served. */
export class FollowedTask {
  readonly #task: OpenTask;
  readonly #secret: TaskSecret;
  readonly #route: Route;
  readonly #tool: Tool;

  private constructor(task: OpenTask, secret: TaskSecret, route: Route) {
    this.#task = task;
    this.#secret = secret;
    this.#route = route;
    // The server may no longer list the tool, and the operator's rules for its reply apply all the same.
    const item = { name: secret.upstreamTool, inputSchema: {} };
    this.#tool = remoteTool(route.connector, item, { name: task.meta.tool, tasks: "any", redactor: redactorOf(route) });
  }

  /** A task that can never be reached again has ended. Throws a `Refusal` when only this caller cannot reach it. */
  static async of(scope: Scope, task: OpenTask): Promise<FollowedTask | Ended> {
    const ended = await (await endedTasks.get(scope, task.id))?.open();
    if (ended) return ended;
    const [secret, connector] = await Promise.all([task.open(), connectorOf(scope, task.meta.connector)]);
    const route = secret && isRemote(connector) && (await connector.route({ ...scope, forwarded: secret.forwarded }));
    // The credential is for the connector's server, and the task may be from before that was changed.
    if (route && new URL(route.url).origin === new URL(secret.link.url).origin)
      return new FollowedTask(task, secret, route);
    return end(scope, task, "failed", lost(task, "This task can no longer be followed: the deployment has changed."));
  }

  get isLegacy(): boolean {
    return this.#secret.link.era === "legacy";
  }

  async poll(patienceMs: number = 10 * SECOND): Promise<Running | Ended> {
    const answer = await this.#send("tasks/get", {}, { ceilingMs: patienceMs });
    return "trouble" in answer ? this.#troubled(answer.trouble) : this.#read(answer.result, patienceMs);
  }

  /** The server may still finish it, so only its word ends the task. */
  async cancel(): Promise<Running | Ended> {
    const answer = await this.#send("tasks/cancel");
    if ("result" in answer && answer.result.status === "cancelled") return this.#read(answer.result);
    const state = await this.poll();
    if ("outcome" in state || "result" in answer) return state;
    throw new Refusal("unavailable", `The task was not cancelled: ${explain(this.#route, answer.trouble)}`);
  }

  async update(inputResponses: JsonObject): Promise<void> {
    const answer = await this.#send("tasks/update", { inputResponses });
    if ("trouble" in answer)
      throw new Refusal("unavailable", `The answers were not taken: ${explain(this.#route, answer.trouble)}`);
  }

  /** An older server puts its questions to whoever waits for the result. */
  collect(): Promise<Running | Ended> {
    return this.#collect({ ...patienceOf(this.#route), signal: this.#route.scope.client?.signal });
  }

  async #read(task: JsonObject, patienceMs?: number): Promise<Running | Ended> {
    const { status, statusMessage, result, error, inputRequests } = task;
    const said =
      typeof statusMessage === "string" ? this.#redacted({ status: "ok", notes: [statusMessage] }).notes : [];
    const message = said?.[0] && clip(said[0], 500);
    const saidNo = (text: string): Failed => ({
      status: "failed",
      cause: "tool",
      text: `${text} ${message ?? ""}`.trim(),
    });
    if (status === "cancelled") return this.#end(status, saidNo("The task was cancelled."));
    if (status === "completed" && !this.isLegacy) return this.#end(status, this.#judged(objectOf(result)));
    if (status === "completed") return this.#collect({ ceilingMs: patienceMs ?? 10 * SECOND });
    if (status === "failed") {
      const stored = this.isLegacy ? await this.#send("tasks/result", {}, { ceilingMs: 3 * SECOND }) : undefined;
      const told = stored && "result" in stored && stored.result.isError ? this.#judged(stored.result) : undefined;
      const reason = isObject(error) && typeof error.message === "string" ? `: ${error.message}` : ".";
      return this.#end(status, told ?? saidNo(`The task failed${reason}`));
    }
    if (status !== "input_required") return { status: "working", message };
    const requests = isObject(inputRequests) ? new CallerRelay(this.#route).question(inputRequests) : undefined;
    return { status, message, inputRequests: requests };
  }

  async #collect(options: RequestOptions): Promise<Running | Ended> {
    const answer = await this.#send("tasks/result", {}, options);
    if ("result" in answer) return this.#end("completed", this.#judged(answer.result));
    const { trouble } = answer;
    const isOwnError = trouble.kind === "error" && !this.#isForgotten(trouble);
    return isOwnError ? this.#end("failed", failureOf(trouble, !this.#task.meta.intent)) : this.#troubled(trouble);
  }

  async #troubled(trouble: Trouble): Promise<Running | Ended> {
    if (this.#isForgotten(trouble)) return this.#end("failed", lost(this.#task, FORGOTTEN));
    return { status: "working", message: `Its state could not be read just now: ${explain(this.#route, trouble)}` };
  }

  #isForgotten(trouble: Trouble): boolean {
    const { code, message = "" } = rpcErrorOf(trouble) ?? {};
    const isUnknownId =
      code === ProtocolErrorCode.InvalidParams ||
      code === ProtocolErrorCode.MethodNotFound ||
      /task.*(not found|expired)|unknown task/i.test(message);
    return isUnknownId || (this.isLegacy && isStale(this.#secret.link, trouble));
  }

  async #send(
    method: string,
    params: JsonObject = {},
    options: RequestOptions = {},
  ): Promise<{ result: JsonObject } | { trouble: Trouble }> {
    const { link, upstreamId } = this.#secret;
    const message = { method, params: { ...params, taskId: upstreamId } };
    const answer = await requestOn(this.#route, link, message, { ...options, takesTasks: true });
    return answer.kind === "result" ? answer : { trouble: answer };
  }

  #judged(result: JsonObject): Done | Failed {
    const effect = this.#task.meta.intent ? "write" : "read";
    return judgeResult(this.#route.scope, { ...this.#tool, effect }, result);
  }

  #redaction(): CallRedaction {
    const { scope, secrets } = this.#route;
    const args = this.#secret.arguments;
    const redaction = new CallRedaction({ scope, tool: this.#tool, arguments: args, via: "direct" });
    redaction.prepared({ args, prepared: { secrets } } as ReadyCall);
    return redaction;
  }

  #redacted(outcome: Done | Failed): Done | Failed {
    return this.#redaction().reply(outcome);
  }

  /** A task's result can be read any number of times, so a credential that is to be shown once is masked in it. */
  #end(status: Ended["status"], outcome: Done | Failed): Promise<Ended> {
    const redaction = this.#redaction();
    return end(this.#route.scope, this.#task, status, redaction.forKeeping(redaction.reply(outcome)));
  }
}

function lost({ meta }: OpenTask, message: string): Failed {
  return { status: meta.intent ? "unknown" : "failed", cause: "transport", problem: { message } };
}

/** The intent is settled first: that can be done twice, and must not be missed. */
async function end(
  scope: Scope,
  { id, meta }: OpenTask,
  status: Ended["status"],
  reply: Done | Failed,
): Promise<Ended> {
  const action = reply.status === "failed" ? undefined : meta.intent;
  const recorded = action && isDone(reply) ? `Recorded as action ${action}.` : undefined;
  const kept = keepable(scope, reply, LARGEST_KEPT) as Done | Failed;
  const ended = { status, endedAt: Date.now(), outcome: withNotes({ ...kept, action }, recorded) };
  if (meta.intent) await recordEnd(scope, meta.intent, ended.outcome);
  const record = { meta, secret: ended, expiresAt: Date.now() + KEPT_FOR };
  if (await endedTasks.put(scope, id, record, { ifVersion: null })) return ended;
  return (await (await endedTasks.get(scope, id))?.open()) ?? ended;
}
