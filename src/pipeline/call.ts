import { credentialFor } from "../connectors/credential.ts";
import type { ToolContext } from "../core/config/code.ts";
import { logFault } from "../core/log.ts";
import { type Outcome, refused, StepEnded } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { ApprovalRequest } from "../state/confirmations.ts";
import { checkAccess } from "./access.ts";
import { finalArguments, splitControls } from "./arguments.ts";
import { readOnlyContext } from "./context.ts";
import { describeRequest } from "./preview.ts";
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
  const call = callOf(request);
  const outcome = await guardAndSend(call).catch((error: unknown) => stopped(call, error));
  await report(call, outcome, startedAt);
  return shape(call, outcome);
}

/** What a call would send, redacted, for a person to see. It sends and records nothing, and may throw a `Refusal`. */
export async function previewRequest(request: CallRequest): Promise<ApprovalRequest> {
  return describeRequest(await ready(callOf(request)));
}

function callOf(request: CallRequest): Call {
  return { ...request, controls: {}, redaction: new CallRedaction(request), reenter: callTool, upstreamMs: 0 };
}

async function guardAndSend(call: Call): Promise<Outcome> {
  const snapshot = await checkAccess(call);
  const prepared = await ready(call);
  return needsLedger(prepared, snapshot) ? write(prepared, snapshot) : read(prepared, snapshot);
}

async function ready(call: Call): Promise<ReadyCall> {
  const { scope, tool } = call;
  const [given, controls] = splitControls(call);
  call.controls = controls;
  const args = await finalArguments(call, given);
  const context = (): ToolContext => readOnlyContext(call, args);
  const prepared = await tool.connector.prepare({ scope, tool, args, context, ...controls });
  const readyCall = Object.assign(call, { args: prepared.guarded ?? args, prepared });
  call.redaction.prepared(readyCall);
  return readyCall;
}

/** A call that was refused early has not met its credential, which may still have been pasted into its arguments. */
async function learnCredential({ scope, tool, redaction }: Call): Promise<void> {
  const credential = await credentialFor(scope, tool.connector, { query: "key" }).catch(() => undefined);
  if (credential) redaction.credential(credential.secrets);
}

/** Nothing after the send throws, so whatever lands here sent nothing. A guard that cannot decide refuses. */
async function stopped(call: Call, error: unknown): Promise<Outcome> {
  if (!("prepared" in call)) await learnCredential(call);
  if (error instanceof Refusal) return call.redaction.refusal(refused(error));
  if (error instanceof StepEnded) return error.outcome;
  logFault(call.tool.name, error, call.scope.requestId);
  const message = "The call could not be checked or recorded, so nothing was sent. Try again shortly.";
  return { status: "refused", code: "unavailable", message };
}
