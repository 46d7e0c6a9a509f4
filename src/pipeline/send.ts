import type { Clearance } from "../core/connector.ts";
import { logFault } from "../core/log.ts";
import { type Done, isDone, type Outcome, withNotes } from "../core/outcome.ts";
import { parseJson } from "../lib/json.ts";
import { callInfo, type Steps, stepContext } from "./context.ts";
import type { ReadyCall } from "./types.ts";

/** Sends a call that has passed its guards, and gives the redacted reply. It never rejects. */
export async function send(
  call: ReadyCall,
  admitted?: Omit<Steps, "written"> & { idempotencyKey?: string },
): Promise<Outcome> {
  const { scope, tool, prepared, redaction } = call;
  const steps = admitted && { ...admitted, written: [] };
  const clearance = {
    // Once admitted, a write that was broken off would leave nobody knowing whether it happened.
    signal: admitted && !prepared.cancellable ? undefined : scope.client?.signal,
    intent: admitted?.intent,
    idempotencyKey: admitted?.idempotencyKey,
    round: scope.client?.round,
    context: () => stepContext(call, call.args, steps),
    redact: (reply) => redaction.reply(reply),
  } satisfies Omit<Clearance, symbol> as Clearance;

  const startedAt = Date.now();
  let reply: Outcome | undefined;
  try {
    reply = await prepared.send(clearance);
    call.upstreamMs = Date.now() - startedAt;
    // Our own tools give back what other calls have already redacted.
    if (!tool.connector.traits.hasUpstream) return reply;
    const redacted = redaction.reply(reply);
    return isDone(redacted) ? await presented(call, redacted) : afterSteps(redacted, steps?.written);
  } catch (error) {
    logFault(tool.name, error, scope.requestId);
    const lost = "The reply could not be processed, so it is withheld.";
    if (reply && isDone(reply))
      return { status: reply.status, httpStatus: reply.httpStatus, notes: [`The call succeeded. ${lost}`] };
    return { status: admitted ? "unknown" : "failed", cause: "transport", problem: { message: lost } };
  }
}

async function presented(call: ReadyCall, reply: Done): Promise<Done> {
  const { rules, connector, code } = call.tool;
  const present = code?.run ? undefined : (rules.present ?? connector.config.present);
  const isJson = reply.text === undefined && reply.blocks === undefined;
  const explained = reply.data === undefined && reply.notes?.length;
  if (!present || !isJson || explained) return reply;
  // The hook may change its input in place.
  const unpresented =
    call.via === "lookup" && reply.data !== undefined ? parseJson(JSON.stringify(reply.data)) : undefined;
  return {
    ...reply,
    unpresented,
    data: call.redaction.data(await present(reply.data ?? null, callInfo(call, call.args))),
  };
}

/** A tool that stops half way has neither happened nor not happened. */
function afterSteps(outcome: Outcome, written: string[] = []): Outcome {
  if (written.length === 0 || outcome.status === "input_required" || outcome.status === "task") return outcome;
  const note = `The tool stopped part way. These of its steps had already been sent: ${written.join(", ")}.`;
  if (outcome.status !== "refused") return withNotes({ cause: "tool", ...outcome, status: "unknown" }, note);
  return { status: "unknown", cause: "tool", text: `A step was refused: ${outcome.message}`, notes: [note] };
}
