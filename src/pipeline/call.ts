// The one path. Whatever reaches an upstream on a caller's behalf starts at `callTool`:
//
//   guard the caller → canonical arguments → prepare → guard the request → admit → send → redact → settle → shape

import { logFault } from "../core/log.ts";
import { type Outcome, refused, StepEnded } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import { toolAttributes } from "../core/spans/span.ts";
import type { ApprovalRequest } from "../state/confirmations.ts";
import { admit } from "./admit.ts";
import type { Described } from "./entry.ts";
import { caseNow, caseOnSnapshot } from "./guards/case.ts";
import type { Case, Held, Stale, Terms } from "./guards/guard.ts";
import { guardCaller, guardRequest, mayJudgeBySnapshot } from "./guards/run.ts";
import { prepareCall, unprepared } from "./prepare.ts";
import { describeRequest } from "./preview.ts";
import { answerRepeat } from "./repeat.ts";
import { report } from "./report.ts";
import { send } from "./send.ts";
import { settle } from "./settle.ts";
import { shape } from "./shape.ts";
import { type Call, type CallRequest, type Ended, isModelsOwn } from "./types.ts";
import { captureOnce } from "./undo/capture.ts";

/** The one way to call a tool, however the call arrived and wherever the tool came from. It never rejects. */
export async function callTool(request: CallRequest): Promise<Outcome> {
  const startedAt = Date.now();
  if (isModelsOwn(request)) request.scope.span?.set(toolAttributes(request.tool.name));
  const [call, ended] = await attempt(request);
  await report(call, ended, startedAt);
  call.intake?.release();
  return shape(call, ended.outcome);
}

/** What a call would send, redacted, for a person to see. It sends and records nothing, and may throw a `Refusal`. */
export async function previewRequest(request: CallRequest): Promise<ApprovalRequest> {
  return describeRequest(await prepareCall(request, callTool));
}

async function attempt(request: CallRequest): Promise<[Described, Ended]> {
  let call: Call | undefined;
  try {
    const snapshot = await guardCaller(request);
    call = await prepareCall(request, callTool);
    const end = await decide(await caseOnSnapshot(call, snapshot));
    return [call, "earlier" in end ? { outcome: await answerRepeat(call, end.earlier) } : end];
  } catch (error) {
    const described = call ?? (await unprepared(request));
    return [described, { outcome: stopped(described, error) }];
  }
}

/**
 * Admission looks for a repeat and checks that the rules are current, so a plain call is judged by the snapshot, which
 * saves an object call. If the snapshot proves stale, or refuses a write, the tenant as it is now decides.
 */
async function decide(quick: Case): Promise<Ended | Held> {
  const first =
    quick.isOnSnapshot && mayJudgeBySnapshot(quick) ? await carryOut(quick, quick.identity !== undefined) : "stale";
  let final = first === "stale" ? await carryOut(await caseNow(quick), false) : first;
  // A script reads before it is admitted, which leaves time for the settings to change.
  if (final === "stale" && quick.call.prepared.script) final = await carryOut(await caseNow(quick), false);
  if (final !== "stale") return final;
  throw new Refusal("unavailable", "This tenant's settings changed during the call. Call again.");
}

async function carryOut(judged: Case, doubtsRefusal: boolean): Promise<Ended | Held | Stale> {
  const terms = await guardRequest(judged).catch((error: unknown) =>
    doubtsRefusal && error instanceof Refusal ? ("stale" as const) : Promise.reject(error),
  );
  if (terms === "stale" || "outcome" in terms || "earlier" in terms) return terms;
  // A script runs up to its first write before it is admitted, so that one which only reads is a read like any other.
  const { script } = judged.call.prepared;
  if (script && (await script.endsWithoutWriting(judged, terms)))
    return admitAndSend({ ...judged, identity: undefined }, { claim: terms.claim });
  return admitAndSend(judged, terms);
}

async function admitAndSend(judged: Case, terms: Terms): Promise<Ended | Held | Stale> {
  const { call, identity } = judged;
  // A plain read leaves no record, so it goes straight out.
  if (!identity && !terms.spend && !terms.claim && !terms.resumes) return send(call, terms);

  const undo = identity && !terms.resumes ? await captureOnce(judged, terms.confirmedBy) : undefined;
  const admitted = admit(judged, terms).then(async (intent) => {
    if (intent === "stale" || "earlier" in intent) return intent;
    return settle(judged, intent, await verified(call, await send(call, terms, intent)), undo);
  });
  // From the admission on, the work goes on to settle even if the client hangs up.
  call.scope.waitUntil(admitted.catch(() => {}));
  return admitted;
}

async function verified({ verify, scope }: Call, sent: Ended): Promise<Ended> {
  if (!verify || sent.outcome.status !== "ok") return sent;
  const outcome = await verify(sent.outcome).catch((error: unknown): Outcome => {
    logFault("verify", error, scope.requestId);
    return { status: "unknown", cause: "tool", text: "The upstream accepted the write, but it could not be checked." };
  });
  return { ...sent, outcome };
}

/** Nothing after the send throws, so whatever lands here sent nothing. A guard that cannot decide refuses. */
function stopped({ scope, tool, redaction }: Described, error: unknown): Outcome {
  if (error instanceof Refusal) return redaction.refusal(refused(error));
  if (error instanceof StepEnded) return error.outcome;
  logFault(tool.name, error, scope.requestId);
  const message = "The call could not be checked or recorded, so nothing was sent. Try again shortly.";
  return { status: "refused", code: "unavailable", message };
}
