import type { Cleared } from "../../core/clearance.ts";
import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { isDone, isFailed, type Outcome, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { type JsonObject, parseJson } from "../../lib/json.ts";
import { alone } from "../context.ts";
import type { OpenedRequest, StepIdentity } from "../types.ts";
import { type Purpose, type RunLog, type Step, waitsForConfirmation } from "./log.ts";

type Carried = Pick<Cleared, "confirmedBy" | "resumed"> & { purpose?: Purpose };

const WENT_ON = "The tool went on after steps that may or may not have happened:";

/** Takes the steps of a run that writes. One that an earlier request took gets its logged result, and is not sent. */
export class Steps {
  readonly #call: OpenedRequest;
  readonly #run: string;
  readonly #cleared: Carried;
  readonly #log: RunLog;
  readonly #inFlight = new Map<Step, Promise<Outcome>>();
  /** The writes whose results came from an earlier call. */
  readonly #notSent: string[] = [];
  /** A new `_idempotency_key` lets steps past the guard on repeats, until one of them ends in doubt. */
  #onPurpose: Purpose;
  #isClosed = false;

  constructor(call: OpenedRequest, run: string, cleared: Carried, log: RunLog) {
    this.#call = call;
    this.#run = run;
    this.#cleared = cleared;
    this.#log = log;
    const isKeyNew = cleared.resumed?.onPurpose ?? call.step?.onPurpose ?? call.controls.idempotencyKey !== undefined;
    this.#onPurpose = cleared.purpose ?? (isKeyNew || log.wasOnPurpose);
  }

  async take(tool: Tool, args: JsonObject): Promise<Outcome> {
    const step = await this.#log.stepFor(tool.name, args, tool.effect !== "read");
    if (this.#isClosed) throw new Refusal("unavailable", `${this.#call.tool.name} has already ended.`);
    if (step.outcome && step.wrote) this.#notSent.push(step.tool);
    if (step.outcome) return copyOf(step.outcome);
    if (this.#inFlight.size > 0) for (const each of [step, ...this.#inFlight.keys()]) each.overlapped = true;
    const sending = this.#send(step, tool, step.args ?? args);
    this.#inFlight.set(step, sending);
    return sending.finally(() => this.#inFlight.delete(step));
  }

  /** Waits for the steps in flight, and stores the log of a run that can go on. Says whether the run is over. */
  async finish(outcome: Outcome): Promise<boolean> {
    this.#isClosed = true;
    await Promise.allSettled(this.#inFlight.values());
    const hasWritten = this.#log.steps.some(({ wrote }) => wrote !== undefined);
    if (isDone(outcome) || (!hasWritten && outcome.status !== "input_required")) return true;
    // The log that was stored before the last write is enough to go on from, so a failure here changes no outcome.
    await this.#log.save(this.#onPurpose).catch((error: unknown) => logFault("run", error, this.#call.scope.requestId));
    return false;
  }

  /** The run's outcome, once every step has ended. One that has written something is never a plain failure. */
  async close(outcome: Outcome): Promise<Outcome> {
    const isOver = await this.finish(outcome);
    const written = this.#log.steps.filter(({ wrote }) => wrote !== undefined);
    const earlier = `These steps were not sent again, and their earlier results were used: ${this.#notSent.join(", ")}.`;
    if (isDone(outcome)) return withNotes(outcome, this.#notSent.length > 0 ? earlier : undefined, ...inDoubt(written));
    if (isOver || outcome.status === "input_required") return outcome;
    return withNotes(stoppedPartWay(outcome, written, this.#onPurpose), ...doubtsWithin(written));
  }

  async #send(step: Step, tool: Tool, args: JsonObject): Promise<Outcome> {
    const { scope, consent, reenter } = this.#call;
    const request = { tool, arguments: args, via: "step", consent, confirmedBy: this.#cleared.confirmedBy } as const;
    if (step.number === undefined) {
      const outcome = await reenter({ ...request, scope: stepScope(scope, tool) });
      step.outcome = copyOf(outcome);
      return outcome;
    }
    for (const each of this.#log.steps) if (each.outcome && !isDone(each.outcome)) each.wasHandled = true;
    const before = step.wrote;
    step.wrote ??= "maybe";
    await this.#log.save(this.#onPurpose).catch((error: unknown) => {
      step.wrote = before;
      logFault("run", error, scope.requestId);
      throw new Refusal("unavailable", `The step ${tool.name} could not be recorded, so it was not sent.`);
    });
    const outcome = await reenter({
      ...request,
      scope: stepScope(scope, tool),
      step: this.#identityOf(step, before !== undefined),
    });
    if (isDone(outcome) && outcome.repeat) this.#notSent.push(step.tool);
    const isSpent =
      this.#onPurpose === "once" && !waitsForConfirmation(outcome) && !(isDone(outcome) && outcome.repeat);
    if (isSpent || outcome.status === "unknown" || outcome.status === "partial") this.#onPurpose = false;
    if (outcome.status === "partial" && !tool.code?.run) step.isHalfDone = true;
    const isSure = isDone(outcome) || outcome.status === "partial";
    step.wrote = isSure ? "surely" : outcome.status === "unknown" ? (before ?? "maybe") : before;
    step.outcome = copyOf(outcome);
    return outcome;
  }

  #identityOf(step: Step, mayBeSent: boolean): StepIdentity {
    const { tool, step: outer, shares } = this.#call;
    // Code that makes the same write twice means it.
    const hasTwin = this.#log.steps.some(
      (each) => each !== step && each.tool === step.tool && each.digest === step.digest,
    );
    return {
      run: this.#run,
      within: [...(outer?.within ?? []), tool.name],
      key: `${this.#run}:${step.number}`,
      onPurpose: this.#onPurpose !== false,
      repeatable: hasTwin || tool.rules.repeatable === true || outer?.repeatable === true,
      mayBeSent,
      shares,
    };
  }
}

function namesOf(steps: Step[], wrote: Step["wrote"]): string {
  return steps.flatMap((step) => (step.wrote === wrote ? step.tool : [])).join(", ");
}

/** The run's code may catch a step's error and finish, and the caller must still hear of that step. */
function inDoubt(written: Step[]): string[] {
  const names = written.flatMap((step) => (step.wrote === "maybe" || step.isHalfDone ? step.tool : [])).join(", ");
  return [...(names ? [`${WENT_ON} ${names}. Check with a read.`] : []), ...doubtsWithin(written)];
}

/** What the steps that are themselves runs have said of their own steps. */
function doubtsWithin(written: Step[]): string[] {
  return written.flatMap(({ outcome }) => outcome?.notes ?? []).filter((note) => note.startsWith(WENT_ON));
}

function stoppedPartWay(stop: Outcome, written: Step[], onPurpose: Purpose): Outcome {
  const [sent, doubtful] = [namesOf(written, "surely"), namesOf(written, "maybe")];
  const isStuck = written.some(({ isHalfDone, wasHandled }) => isHalfDone && !wasHandled);
  const advice = isStuck
    ? "Only part of the last one happened, so make the remaining calls one by one."
    : doubtful && !onPurpose
      ? 'Check with a read. If they did not happen, repeat the same call with a new "_idempotency_key", which does not send again what succeeded. If they did, make the remaining calls one by one.'
      : "Repeating the same call goes on from there, and does not send again what succeeded.";
  const note = [
    "The tool stopped part way.",
    sent && `These of its steps had already been sent: ${sent}.`,
    doubtful && `These may have happened: ${doubtful}.`,
    sent && advice,
  ]
    .filter(Boolean)
    .join(" ");
  const status = sent ? "partial" : "unknown";
  if (isFailed(stop)) return withNotes({ ...stop, status, repeat: undefined }, note);
  if (stop.status !== "refused") return { status, cause: "tool", text: note };
  const { message, code, confirm, retryAfter, notes = [] } = stop;
  const text = `A step was refused: ${message}`;
  return { status, cause: "tool", text, code, confirm, retryAfter, notes: [...notes, note] };
}

/** The run's code may change what it is given, and the log must keep what the step really gave. */
function copyOf(outcome: Outcome): Outcome {
  const { text, ...rest } = outcome;
  return { ...(parseJson(JSON.stringify(rest)) as unknown as Outcome), text };
}

/**
 * A step may use the client's answer to a confirmation, but the open intent is its run's, and nobody can cancel a
 * write. A round holds one intent, so a step that is itself a run that writes asks with a token.
 */
export function stepScope(scope: Scope, tool: Tool): Scope {
  const { client } = scope;
  if (!client) return scope;
  const isRead = tool.effect === "read";
  const { signal } = isRead ? client : new AbortController();
  if (tool.code?.run && !isRead) return alone(scope, signal);
  const round = client.round && { ...client.round, state: { confirmation: client.round.state.confirmation } };
  return { ...scope, client: { ...client, round, signal } };
}
