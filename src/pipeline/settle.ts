import { logFault } from "../core/log.ts";
import { isDone, type Outcome, withNotes } from "../core/outcome.ts";
import type { TenantAccess } from "../core/scope.ts";
import { DAY, MINUTE } from "../lib/time.ts";
import { seal } from "../state/seal.ts";
import type { Settlement } from "../state/tenant/ledger.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import type { Admitted } from "./admit.ts";
import { mayBeLost, probeClient, recordDelivery } from "./delivery.ts";
import { storedEntry } from "./entry.ts";
import type { Case } from "./guards/guard.ts";
import { keepable } from "./keepable.ts";
import { reminder } from "./policy/reminder.ts";
import { resultBinding } from "./repeat.ts";
import { revealNote, revealRecord } from "./reveal.ts";
import type { Call, Ended } from "./types.ts";
import { type Begun, type Captured, UNDECLARED, uncaptured } from "./undo/capture.ts";
import { finishCapture } from "./undo/finish.ts";
import { openUndo, sealUndo } from "./undo/stored.ts";

const OPEN_FOR: Partial<Record<Outcome["status"], number>> = { input_required: 15 * MINUTE, task: 7 * DAY };
/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST_KEPT = 400_000;

/** Records how an admitted call ended, and says so in a write's result. Nothing here can fail the call. */
export async function settle(
  { call, strategies }: Case,
  intent: Admitted,
  { outcome: reply, upstreamMs }: Ended,
  captured?: Begun,
): Promise<Ended> {
  const { scope } = call;
  let outcome = withIntent(call, reply, intent);
  try {
    if (intent.isWrite) outcome = await settleWrite(call, intent, outcome, captured);
    else await recordEnd(scope, intent.id, withoutContent(outcome), { entry: storedEntry(call, outcome) });
  } catch (error) {
    logFault("settle", error, scope.requestId);
    const lost = "This result could not be recorded, so the history will show the write as unknown.";
    outcome = withNotes(outcome, intent.isWrite ? lost : undefined);
  }
  const wasSent = intent.isWrite && outcome.status !== "input_required" && outcome.status !== "refused";
  // A script's result has one reminder for all of its steps.
  const reminds = wasSent && call.via !== "script";
  return {
    outcome: withNotes(outcome, reminds ? reminder(scope.deployment, scope.requestId, strategies) : undefined),
    upstreamMs,
    isRecorded: true,
    approvedBy: intent.approvedBy,
  };
}

async function settleWrite(call: Call, intent: Admitted, outcome: Outcome, captured?: Begun): Promise<Outcome> {
  const { scope, redaction } = call;
  const { id, resends } = intent;
  // A later request of the intent finishes the capture that its first request made.
  const begun = captured ?? (await openUndo(scope, intent)) ?? uncaptured(call.tool);
  const undo = await finishCapture(call, begun, outcome, intent).catch((error: unknown) => {
    logFault("capture", error, scope.requestId);
    return { none: "its reversal could not be worked out" };
  });
  const reversal = ("reversal" in undo && (await sealUndo(scope, id, undo))) || null;
  const record = await revealRecord(call, id, outcome, begun);
  const noted = withNotes(
    outcome,
    isDone(outcome) ? actionNote(call, id, reversal ? undefined : undo) : partialNote(call, id, outcome),
    record && revealNote(scope.origin, record),
    isDone(outcome) ? resendNote(call, resends) : undefined,
  );
  if (isDone(outcome)) await probeClient(call);
  const undelivered = isDone(outcome) && mayBeLost(call);
  const entry = storedEntry(call, noted, "none" in undo && undo !== UNDECLARED ? undo.none : undefined);
  const script = call.prepared.script && { round: intent.round, hasWritten: !isWithoutWrites(call, outcome) };
  await recordEnd(scope, id, redaction.forKeeping(noted), { entry, reversal, record, undelivered, script });
  // The client may have left while that was being stored.
  if (isDone(outcome) && !undelivered && mayBeLost(call)) await recordDelivery(call, id, false);
  return noted;
}

/** A script is admitted at its first write, which may then be refused, fail or be held back. */
function isWithoutWrites({ prepared }: Call, outcome: Outcome): boolean {
  return (
    prepared.script !== undefined &&
    (outcome.status === "refused" || (outcome.run === undefined && outcome.status !== "unknown"))
  );
}

function withIntent(call: Call, reply: Outcome, { id, round, confirmedBy, isWrite }: Admitted): Outcome {
  if (reply.status === "input_required")
    return { ...reply, state: { ...reply.state, intent: { id, round, confirmedBy } } };
  const isAction = isWrite && (isDone(reply) || reply.status === "unknown" || reply.status === "partial");
  return isAction && !isWithoutWrites(call, reply) ? { ...reply, action: id } : reply;
}

/** Only a write's result is kept for repeats. A read's task is not followed by the ledger, so its intent ends here. */
function withoutContent(outcome: Outcome): Outcome {
  if (isDone(outcome)) return { status: outcome.status };
  return outcome.status === "task" ? { status: "pending" } : outcome;
}

/** Settles an open intent. A task's is settled again when the task ends. */
export async function recordEnd(
  scope: TenantAccess,
  id: string,
  outcome: Outcome,
  more: Pick<Settlement, "entry" | "reversal" | "record" | "undelivered" | "script"> = {},
): Promise<void> {
  const result = await seal(scope.env, resultBinding(scope, id), keepable(scope, outcome, LARGEST_KEPT));
  const settlement = { status: outcome.status, result, openForMs: OPEN_FOR[outcome.status], ...more };
  await tenantOf(scope).settle(id, settlement);
}

function actionNote(
  { scope, undoes, via, prepared }: Call,
  id: string,
  undo: Captured | undefined,
): string | undefined {
  // A script says for itself what can be undone, in one note for all of its steps.
  if (prepared.script || via === "script") return undefined;
  if (scope.caller.kind === "anonymous" || undoes !== undefined) return undefined;
  if (undo === undefined) return `Recorded as action ${id}. toolweir_undo shows how it can be reversed.`;
  return `Recorded as action ${id}. It cannot be undone: ${"none" in undo ? undo.none : "its earlier state is too large to keep"}.`;
}

/** A run and an undo each say for themselves how to go on. */
function partialNote({ tool, undoes, prepared }: Call, id: string, { status }: Outcome): string | undefined {
  if (status !== "partial" || tool.code?.run || prepared.script) return undefined;
  if (undoes !== undefined) return 'To try the undo again, add "_idempotency_key" with a new, unique value.';
  return `Part of this write happened, and it is recorded as action ${id}. Do not repeat the call: send only what failed.`;
}

function resendNote({ tool }: Call, resends: string | undefined): string | undefined {
  if (resends === undefined || tool.connector.config.idempotencyHeader === undefined || tool.code?.run)
    return undefined;
  return `It was sent with the idempotency key of ${resends}, so the upstream applies the two as one write.`;
}
