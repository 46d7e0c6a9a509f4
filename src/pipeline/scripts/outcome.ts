import { type Failed, isDone, isFailed, type Outcome, type Refused, withNotes } from "../../core/outcome.ts";
import type { Scope } from "../../core/scope.ts";
import { nestsDeeperThan, tryParseJson } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import type { HistoryEntry } from "../history.ts";
import { whyNot } from "./answer.ts";
import type { Execution, StepTaken } from "./execute.ts";
import { isSure, placeOf, stepNotes, undoNote, writtenNotes } from "./notes.ts";
import type { Fault } from "./sandbox/machine.ts";

const DID_NOTHING =
  "It called no tool and returned nothing. The code is the body of an async function: await the tools, and return a value.";

const ENDS_THE_SAME =
  "Repeating the same call would end the same way. Changed code is a new run, so it must leave out what is written.";

/** How a script ended, apart from what it has written. */
export function outcomeOf(scope: Scope, execution: Execution): Outcome {
  const { end, steps, printed } = execution;
  if ("stop" in end) return withNotes(atStep(end.stop, end.at), ...stepNotes(execution));
  if ("error" in end) {
    const step = steps[end.step ?? -1];
    return withNotes(step ? atStep(step.outcome, step) : ownError(end), ...stepNotes(execution, step));
  }
  const { nesting } = scope.deployment.limits;
  if (end.value === undefined && steps.length === 0 && !printed) return ownError({ error: DID_NOTHING });
  const isDeep = nestsDeeperThan(end.value ?? "", nesting);
  const outcome: Outcome = isDeep
    ? ownError({ error: `What it returns nests deeper than ${nesting}.` })
    : { status: "ok", data: tryParseJson(end.value ?? "") ?? null };
  return withNotes(outcome, ...stepNotes(execution));
}

function ownError({ error, line, isNear }: Fault): Failed {
  const where = line === undefined ? "" : ` ${isNear ? "at or after" : "at"} line ${line}`;
  const summary = `ScriptError${where}`;
  return { status: "failed", cause: "tool", summary, text: `${summary}: ${clip(error, 2000)}` };
}

/** A step's failure as the script's. The step's action is not the run's, and the run was no repeat. */
function atStep(outcome: Outcome, step: Pick<StepTaken, "tool" | "line"> | undefined): Outcome {
  const where = step ? `The script stopped at ${placeOf(step)}. ` : "";
  if (outcome.status === "refused") return { ...outcome, message: where + outcome.message };
  return isFailed(outcome)
    ? { ...outcome, text: where + whyNot(outcome), action: undefined, repeat: undefined }
    : outcome;
}

/** A script that has written something is never a plain failure. */
export function withWrites(
  scope: Scope,
  run: string,
  writes: HistoryEntry[],
  outcome: Outcome,
  execution: Execution,
): Outcome {
  if (writes.length === 0 || outcome.status === "input_required") return outcome;
  const recorded = undoNote(scope, run, writes);
  if (outcome.status !== "refused" && !isFailed(outcome)) return withNotes({ ...outcome, run }, recorded);
  const { code, confirm, approval, retryAfter, notes } = outcome;
  const stopped: Failed = {
    status: writes.some(isSure) ? "partial" : "unknown",
    cause: "tool",
    text: whyNot(outcome),
    ...(outcome.status !== "refused" && { httpStatus: outcome.httpStatus, summary: outcome.summary }),
    ...{ run, code, confirm, approval, retryAfter, notes },
  };
  return withNotes(stopped, ...writtenNotes(writes), canGoOn(execution) ? advice(outcome) : ENDS_THE_SAME, recorded);
}

/** A replay tries again only the steps that did not succeed and that no write came after. */
function canGoOn({ end, steps }: Execution): boolean {
  const lastWrite = steps.findLastIndex(({ isWrite }) => isWrite);
  return "stop" in end || steps.some(({ outcome }, index) => index >= lastWrite && !isDone(outcome));
}

function advice(outcome: Refused | Failed): string {
  if (outcome.status === "unknown" || (outcome.status === "refused" && outcome.isUnresolved))
    return 'Check that step with a read. If it did not happen, repeat the same call with a new "_idempotency_key", which sends it again and goes on. If it did, run a script for what is left.';
  if (outcome.status === "partial" && !outcome.code) return "Run a script for what is left.";
  return "Repeating the same call goes on from there, and sends no write again. Changed code is a new run, so it must leave out what is written.";
}
