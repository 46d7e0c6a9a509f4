import type { Cleared } from "../../core/clearance.ts";
import { type Done, dataOf, isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { isExactNumber, type Json, tryParseJson } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import type { RunLog } from "../runs/log.ts";
import { Steps } from "../runs/steps.ts";
import type { Call, CallRequest } from "../types.ts";
import { whyNot } from "./answer.ts";
import { BOUNDS, inMegabytes } from "./bounds.ts";

const LONGEST_ERROR = 2000;
const TOO_MUCH = `A script's steps may carry ${inMegabytes(BOUNDS.dataBytes)} together, and this is more. Ask for less, as with _select.`;

/** A script's steps are those of any run, except that the model has written them, and so each is guarded as its own call. */
export function stepsOf(
  call: Call,
  log: RunLog,
  run: { id: string; resumed?: Cleared["resumed"]; underPlan?: () => CallRequest["underPlan"] } = { id: "" },
): Steps {
  let room = BOUNDS.dataBytes - log.steps.reduce((sum, { outcome }) => sum + (outcome?.text?.length ?? 0), 0);
  const fits = ({ length }: string): boolean => {
    if (length > room) return false;
    room -= length;
    return true;
  };
  const reenter = async (request: CallRequest): Promise<Outcome> => {
    const { tool, step } = request;
    if (!fits(JSON.stringify(request.arguments))) return refused(new Refusal("invalid_arguments", TOO_MUCH));
    const outcome = forScript(
      await call.reenter({
        ...request,
        ...asScriptsOwn(request.scope),
        // A model that makes one write twice may not mean to, so the second is held back as a direct call would be.
        step: step && { ...step, repeatable: false, onPurpose: step.onPurpose && !step.repeatable },
        underPlan: step && run.underPlan?.(),
      }),
    );
    // These refusals come before the ledger is asked, so they do not say that the earlier request sent nothing.
    if (step?.mayBeSent && outcome.status === "refused" && ["rate_limited", "unavailable"].includes(outcome.code))
      throw new Refusal(outcome.code, outcome.message, { retryAfter: outcome.retryAfter });
    if (!isDone(outcome) || fits(outcome.text ?? "")) return outcome;
    if (tool.effect === "read") return { status: "failed", cause: "tool", text: TOO_MUCH };
    return withNotes({ ...outcome, text: "null" }, `Its reply was left out. ${TOO_MUCH}`);
  };
  // Whoever agreed to the script's plan has agreed to those requests, and not to whatever the script does.
  // A new key on a script that has stopped is about the write that it stopped at, and not about those after it.
  const purpose = run.resumed?.onPurpose ? "once" : undefined;
  return new Steps({ ...call, reenter }, run.id, { resumed: run.resumed, purpose }, log);
}

/** We may still ask the client to confirm a step. A remote server cannot ask it anything, since a script has no rounds. */
export function asScriptsOwn({ client, ...scope }: Scope): Pick<CallRequest, "scope" | "via"> {
  const confined = client && { ...client, capabilities: {}, confirmsBy: client.capabilities, progress: undefined };
  return { scope: { ...scope, client: confined, isInScript: true }, via: "script" };
}

/** Only what a script is told and its notes need, since the log keeps all of it. Data is kept as text, which is far smaller. */
function forScript(outcome: Outcome): Outcome {
  if (outcome.status === "refused") return outcome;
  const { action, repeat, httpStatus, notes } = outcome;
  const kept = { action, repeat, httpStatus, notes };
  switch (outcome.status) {
    case "ok":
    case "pending": {
      const { data = null, remarks } = contentOf(outcome);
      const done: Done = {
        ...kept,
        status: outcome.status,
        text: JSON.stringify(data, withIdsAsText),
        next: outcome.next,
      };
      return withNotes(done, ...remarks);
    }
    case "task":
      return { ...kept, status: "pending", text: JSON.stringify({ task: outcome.task }) };
    case "input_required":
      if (outcome.state.confirmation !== undefined) return outcome;
      return {
        status: "failed",
        cause: "tool",
        text: "Its server asks a question, which a script cannot answer. Call it by itself.",
      };
    default: {
      const { status, code, confirm, approval, retryAfter, problem } = outcome;
      // The lines after the first hold a confirmation's preview and its token.
      const text = code ? whyNot(outcome) : clip(whyNot(outcome), LONGEST_ERROR);
      const told = problem?.code === undefined ? undefined : { message: text, code: problem.code };
      return { ...kept, status, cause: "tool", text, code, confirm, approval, retryAfter, problem: told };
    }
  }
}

/** A remote tool may answer in several blocks: the items of a list, data with remarks after it, or one text in parts. */
function contentOf(done: Done): { data?: Json; remarks: string[] } {
  const { blocks = [] } = done;
  const texts = blocks.flatMap((block) => (block.type === "text" ? block.text : []));
  const others = [...new Set(blocks.flatMap(({ type }) => (type === "text" ? [] : type)))].join(", ");
  const remarks =
    others && done.structured === undefined ? [`A script is not given its blocks of type ${others}.`] : [];
  if (texts.length < 2 || (done.data ?? done.structured) !== undefined) return { data: dataOf(done), remarks };
  const parsed = texts.map((text) => tryParseJson(text));
  if (parsed[0] === undefined) return { data: texts.join("\n"), remarks };
  const data = parsed.filter((each) => each !== undefined);
  const said = texts.filter((_text, index) => parsed[index] === undefined).map((text) => clip(text, LONGEST_ERROR));
  return { data: data.length === 1 ? data[0] : data, remarks: [...said, ...remarks] };
}

/** A double would change the last digits of a 64-bit id. As text it is sent back exactly. */
export function withIdsAsText(_key: string, value: unknown): unknown {
  return isExactNumber(value) && /^-?\d+$/.test(value.rawJSON) ? value.rawJSON : value;
}
