import { logFault } from "../core/log.ts";
import { isDone, type Outcome, withNotes } from "../core/outcome.ts";
import type { Scope } from "../core/scope.ts";
import { randomHex } from "../lib/crypto.ts";
import { DAY, MINUTE } from "../lib/time.ts";
import { reveals } from "../state/reveals.ts";
import { seal } from "../state/seal.ts";
import type { Settlement } from "../state/tenant/ledger.ts";
import type { NewRecord } from "../state/tenant/records.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { entryOf } from "./entry.ts";
import { keepable } from "./keepable.ts";
import { reminder } from "./policy/reminder.ts";
import type { InForce } from "./policy/strategies.ts";
import { resultBinding } from "./repeat.ts";
import type { ReadyCall } from "./types.ts";
import { type Captured, finishCapture } from "./undo/capture.ts";
import { sealUndo } from "./undo/stored.ts";

const REVEAL_LIFE = 10 * MINUTE;
const OPEN_FOR: Partial<Record<Outcome["status"], number>> = { input_required: 15 * MINUTE, task: 7 * DAY };
/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST_KEPT = 400_000;

/** Records how an admitted write ended, and says so in its result. Nothing here can fail the call. */
export async function settle(
  call: ReadyCall,
  intent: { id: string; round: number },
  reply: Outcome,
  strategies: InForce[],
  captured?: Captured,
): Promise<Outcome> {
  const { scope } = call;
  const { id } = intent;
  call.settled = true;
  let outcome = withIntent(reply, intent);
  try {
    const undo = captured && (await finishCapture(call, captured, reply));
    const reversal = undo && "reversal" in undo ? await sealUndo(scope, id, undo) : undefined;
    const isUndoable = reversal !== undefined || intent.round > 0;
    const record = isDone(reply) ? await withheldSecrets(call, id) : undefined;
    const notes = isDone(reply)
      ? [actionNote(call, id, isUndoable ? undefined : undo), record && revealNote(scope, record)]
      : [];
    const noted = withNotes(outcome, ...notes);
    await recordEnd(scope, id, call.redaction.forKeeping(noted), { entry: entryOf(call, noted), reversal, record });
    outcome = noted;
  } catch (error) {
    logFault("settle", error, scope.requestId);
    outcome = withNotes(outcome, "This result could not be recorded, so the history will show the write as unknown.");
  }
  const wasSent = outcome.status !== "input_required" && outcome.status !== "refused";
  return withNotes(outcome, wasSent ? reminder(scope, strategies) : undefined);
}

function withIntent(reply: Outcome, intent: { id: string; round: number }): Outcome {
  if (reply.status === "input_required") return { ...reply, state: { ...reply.state, intent } };
  return isDone(reply) || reply.status === "unknown" ? { ...reply, action: intent.id } : reply;
}

/** Settles an open intent. A task's is settled again when the task ends. */
export async function recordEnd(
  scope: Scope,
  id: string,
  outcome: Outcome,
  more: Pick<Settlement, "entry" | "reversal" | "record"> = {},
): Promise<void> {
  const result = await seal(scope.env, resultBinding(scope, id), keepable(scope, outcome, LARGEST_KEPT));
  const settlement = { status: outcome.status, result, openForMs: OPEN_FOR[outcome.status], ...more };
  // A stub that has thrown is not usable again, so the second try makes a new one.
  await tenantOf(scope)
    .settle(id, settlement)
    .catch(() => tenantOf(scope).settle(id, settlement));
}

function actionNote({ scope, undoes }: ReadyCall, id: string, undo: Captured | undefined): string | undefined {
  if (scope.caller.kind === "anonymous" || undoes !== undefined) return undefined;
  if (undo === undefined) return `Recorded as action ${id}. toolweir_undo shows how it can be reversed.`;
  return `Recorded as action ${id}. It cannot be undone: ${"none" in undo ? undo.none : "its earlier state is too large to keep"}.`;
}

/** What we masked may be the only copy of a new secret, so a person can collect it. */
async function withheldSecrets({ scope, tool, redaction }: ReadyCall, action: string): Promise<NewRecord | undefined> {
  const secret = redaction.withheld;
  if (secret.length === 0 || scope.caller.kind === "anonymous") return undefined;
  const kept = { meta: { tool: tool.name, action }, secret, expiresAt: Date.now() + REVEAL_LIFE };
  const record = await reveals.record(scope, randomHex(16), kept);
  return (record.sealed?.length ?? 0) > 2 * LARGEST_KEPT ? undefined : record;
}

function revealNote({ origin }: Scope, { id }: NewRecord): string {
  return `The reply held a secret, which is masked here. For ten minutes, the owner can reveal it once at ${origin}/console/secrets/${id}`;
}
