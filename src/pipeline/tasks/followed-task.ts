import {
  type Finished,
  lostTask,
  RemoteTask,
  type Running,
  type Steering,
  type TaskMeta,
  type TaskSecret,
} from "../../connectors/remote/index.ts";
import { errorText } from "../../core/error-text.ts";
import { type Confirmer, type Done, type Failed, isDone, isFailed, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import { DAY } from "../../lib/time.ts";
import { type Kept, RecordSet } from "../../state/record-set.ts";
import { callTool } from "../call.ts";
import { alone } from "../context.ts";
import { connectorOf } from "../find.ts";
import { keepable } from "../keepable.ts";
import { consentOf } from "../prepare.ts";
import { CallRedaction } from "../redaction.ts";
import { recordEnd } from "../settle.ts";

export type OpenTask = Kept<TaskMeta, TaskSecret>;

/** How a task ended, redacted. This is a stored format. */
export interface TaskEnd {
  status: Finished["status"];
  endedAt: number;
  outcome: Done | Failed;
}

export type TaskState = Running | TaskEnd;

/** What the caller of `toolweir_task` has agreed to. The protocol's own task methods can carry neither. */
export interface Agreed {
  token?: string;
  confirmedBy?: Confirmer;
}

export const endedTasks = new RecordSet<TaskMeta, TaskEnd>("task_end");

const KEPT_FOR = 7 * DAY;
/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST_KEPT = 1_400_000;

/** A task that has not ended. What its server says is redacted here, and whatever changes it passes the guards. */
export class FollowedTask {
  readonly #scope: Scope;
  readonly #task: OpenTask;
  readonly #args: JsonObject;
  readonly #remote: RemoteTask;

  private constructor(scope: Scope, task: OpenTask, args: JsonObject, remote: RemoteTask) {
    this.#scope = scope;
    this.#task = task;
    this.#args = args;
    this.#remote = remote;
  }

  /** A task that can never be reached again has ended. Throws a `Refusal` when only this caller cannot reach it. */
  static async of(scope: Scope, task: OpenTask): Promise<FollowedTask | TaskEnd> {
    const ended = await (await endedTasks.get(scope, task.id))?.open();
    if (ended) return ended;
    const [secret, connector] = await Promise.all([task.open(), connectorOf(scope, task.meta.connector)]);
    const remote = secret && (await RemoteTask.of(scope, connector, task.meta, secret));
    if (remote) return new FollowedTask(scope, task, secret.arguments, remote);
    // Only our own sentence is in this reply, so there is nothing to redact.
    const { raw } = lostTask(task.meta, "This task can no longer be followed: the deployment has changed.");
    return end(scope, task, "failed", raw as Failed);
  }

  get isLegacy(): boolean {
    return this.#remote.isLegacy;
  }

  async poll(patienceMs?: number): Promise<TaskState> {
    return this.#stateOf(await this.#remote.poll((text) => this.#redaction().text(text), patienceMs));
  }

  async cancel(agreed: Agreed = {}): Promise<TaskState> {
    const { learnt, problem } = await this.#steer({ kind: "cancel" }, agreed);
    const state = learnt ?? (await this.poll());
    if ("outcome" in state || problem === undefined) return state;
    throw new Refusal("unavailable", `The task was not cancelled: ${problem}`);
  }

  async answer(responses: JsonObject, agreed: Agreed = {}): Promise<void> {
    const { problem } = await this.#steer({ kind: "answer", responses }, agreed);
    if (problem !== undefined) throw new Refusal("unavailable", `The answers were not taken: ${problem}`);
  }

  /** An older server puts its questions to whoever waits for the result. */
  async collect(agreed: Agreed): Promise<TaskState> {
    return (await this.#steer({ kind: "collect" }, agreed)).learnt ?? this.poll();
  }

  /** Runs `deliver`, which sends a response in the caller's upstream session. If this task lives there, it is guarded. */
  async respond(deliver: () => Promise<void>): Promise<void> {
    if (!this.#remote.isInCallersSession) return deliver();
    const { problem } = await this.#steer({ kind: "respond", deliver }, {});
    if (problem !== undefined) throw new Refusal("unavailable", `The answer was not taken: ${problem}`);
  }

  /** The guards judge it as a call of the tool that started the task. Their refusal is thrown. */
  async #steer(steering: Steering, { token, confirmedBy }: Agreed): Promise<{ learnt?: TaskState; problem?: string }> {
    let news: Running | Finished | undefined;
    const prepared = this.#remote.prepare(steering, (state) => {
      news = state;
    });
    // A record that does not say who confirmed the task is from a version that would have asked if it had to.
    const { confirmedBy: startedBy = "person" } = this.#task.meta;
    const steers = { prepared, actsOnArguments: steering.kind !== "cancel", startedBy: startedBy ?? undefined };
    const scope = alone(this.#scope);
    const request = { scope, tool: this.#remote.tool, arguments: this.#args, consent: consentOf({ scope }, token) };
    const outcome = await callTool({ ...request, via: "task", steers, confirmedBy });
    if (outcome.status === "refused") {
      const { code, message, confirm, retryAfter } = outcome;
      throw new Refusal(code, message, { confirm, retryAfter });
    }
    return { learnt: news && (await this.#stateOf(news)), problem: isFailed(outcome) ? errorText(outcome) : undefined };
  }

  /** A task's result can be read any number of times, so a credential that is to be shown once is masked in it. */
  async #stateOf(state: Running | Finished): Promise<TaskState> {
    if (!("raw" in state)) return state;
    const redaction = this.#redaction();
    return end(this.#scope, this.#task, state.status, redaction.forKeeping(redaction.reply(state)) as Done | Failed);
  }

  #redaction(): CallRedaction {
    const { tool, secrets } = this.#remote;
    return new CallRedaction({ scope: this.#scope, tool, args: this.#args, isValid: true, secrets });
  }
}

/** The intent is settled first: that can be done twice, and must not be missed. */
async function end(
  scope: Scope,
  { id, meta }: OpenTask,
  status: TaskEnd["status"],
  reply: Done | Failed,
): Promise<TaskEnd> {
  const action = reply.status === "failed" ? undefined : meta.intent;
  const recorded = action && isDone(reply) ? `Recorded as action ${action}.` : undefined;
  const kept = keepable(scope, reply, LARGEST_KEPT) as Done | Failed;
  const ended = { status, endedAt: Date.now(), outcome: withNotes({ ...kept, action }, recorded) };
  if (meta.intent) await recordEnd(scope, meta.intent, ended.outcome);
  const record = { meta, secret: ended, expiresAt: Date.now() + KEPT_FOR };
  if (await endedTasks.put(scope, id, record, { ifVersion: null })) return ended;
  return (await (await endedTasks.get(scope, id))?.open()) ?? ended;
}
