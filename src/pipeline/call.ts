import { logFault } from "../core/log.ts";
import { type Outcome, refused, StepEnded } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import { checkAccess } from "./access.ts";
import { finalArguments, splitControls } from "./arguments.ts";
import { readOnlyContext } from "./context.ts";
import { read } from "./read.ts";
import { CallRedaction } from "./redaction.ts";
import { report } from "./report.ts";
import { shape } from "./shape.ts";
import type { Call, CallRequest, ReadyCall } from "./types.ts";
import { needsLedger, write } from "./write.ts";

/**
 * The one way to call a tool, however the call arrived and wherever the tool came from. It never rejects.
 *
 *   access → repair and validate → force fields → prepare → read or write → report → shape
 */
export async function callTool(request: CallRequest): Promise<Outcome> {
  const startedAt = Date.now();
  const call: Call = {
    ...request,
    controls: {},
    redaction: new CallRedaction(request),
    reenter: callTool,
    upstreamMs: 0,
  };
  const outcome = await guardAndSend(call).catch((error: unknown) => stopped(call, error));
  await report(call, outcome, startedAt);
  return shape(call, outcome);
}

async function guardAndSend(call: Call): Promise<Outcome> {
  const { scope, tool } = call;
  const [given, controls] = splitControls(call);
  call.controls = controls;
  const snapshot = await checkAccess(call);
  const args = await finalArguments(call, given);
  const context = readOnlyContext(call, args);
  const prepared = await tool.connector.prepare({ scope, tool, args, context, ...controls });
  const ready: ReadyCall = Object.assign(call, { args: prepared.guarded ?? args, prepared });
  call.redaction.prepared(ready);
  return needsLedger(ready, snapshot) ? write(ready) : read(ready, snapshot);
}

/** Nothing after the send throws, so whatever lands here sent nothing. A guard that cannot decide refuses. */
function stopped(call: Call, error: unknown): Outcome {
  if (error instanceof Refusal) return call.redaction.refusal(refused(error));
  if (error instanceof StepEnded) return error.outcome;
  logFault(call.tool.name, error, call.scope.requestId);
  const message = "The call could not be checked or recorded, so nothing was sent. Try again shortly.";
  return { status: "refused", code: "unavailable", message };
}
