import { type Approver, OPERATOR } from "../core/actor.ts";
import type { OpenIntent } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import { randomHex } from "../lib/crypto.ts";
import { SECOND } from "../lib/time.ts";
import { type Stub, withRetries } from "../state/stub.ts";
import type { Intent } from "../state/tenant/ledger.ts";
import type { Tenant } from "../state/tenant/tenant.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { approverOf } from "./confirm/accept.ts";
import { storedEntry } from "./entry.ts";
import { checkDeploymentFreeze, checkFreezes, freezableAs } from "./guards/freeze.ts";
import type { Case, Held, Stale, Terms } from "./guards/guard.ts";
import { noteWatched, overQuota } from "./guards/totals.ts";

/** How long after its timeout an intent may still settle before it counts as unknown. */
const GRACE = 5 * SECOND;

/** A call that is on record, and may be sent. */
export interface Admitted extends OpenIntent {
  /** It changes something. A read or a task's answer is admitted only to spend a confirmation or use a total. */
  isWrite: boolean;
  /** The sealed undo that an earlier request of this intent captured. */
  reversal?: string;
  /** The first try of the write of unknown outcome that this one sends again. */
  resends?: string;
  approvedBy?: Approver;
}

/** Puts the call on record. One transaction looks again for a repeat, reserves its totals and spends its confirmation. */
export async function admit(judged: Case, terms: Terms): Promise<Admitted | Held | Stale> {
  const { call, identity, tenant } = judged;
  const { scope, tool, prepared, undoes, readAt } = call;
  const { resumes, claim, spend, confirmedBy } = terms;
  // Reads and hooks may have taken longer since the guards ran than a freeze is allowed to take.
  await checkDeploymentFreeze(call);
  const approvedBy = approverOf(call, confirmedBy);
  if (scope.client?.signal.aborted)
    throw new Refusal("unavailable", "The client cancelled the call before it was sent.");
  const intent: Intent = {
    nonce: randomHex(4),
    identity,
    tool: tool.name,
    entry: storedEntry(call),
    openForMs: prepared.timeoutMs + GRACE,
    counted: identity !== undefined && !identity.resumable,
    resumes,
    claim,
    spend,
    undoes,
    readAt,
    approvedBy,
    undoFor: call.isOwnersUndo ? (scope.caller.id === OPERATOR ? "operator" : "owner") : undefined,
    freezableAs: freezableAs(call),
    origin: identity && scope.origin,
    plan: prepared.script?.agreedPlan(approvedBy),
  };
  const { record } = scope.caller;
  const ask = (isRetry: boolean): ReturnType<Stub<Tenant>["admit"]> =>
    tenantOf(scope).admit({ ...intent, isRetry }, tenant.strategy, record && { record, strategy: tenant.own });
  const admission = await (resumes ? ask(false) : withRetries(ask));
  switch (admission.kind) {
    case "admitted": {
      const { id, round, reversal, resends } = admission;
      noteWatched(judged, admission.watched);
      return { id, round, reversal, resends, confirmedBy, approvedBy, isWrite: identity !== undefined };
    }
    case "frozen":
      // A snapshot knows of no earlier write, and this may be the retry of one.
      if (!judged.isOnSnapshot) checkFreezes(call, admission.freezes);
      return "stale";
    case "settings_changed":
      return "stale";
    case "over_quota":
      throw overQuota(judged, admission.quota);
    case "confirmation_spent":
      throw new Refusal("confirmation_required", "That confirmation has just been used. Call again without it.");
    case "already_undone":
      throw new Refusal("conflict", `${undoes} has already been undone, or is being undone now.`);
    case "busy":
      throw new Refusal("conflict", "An undo and another write cannot change one record at the same time.", {
        retryAfter: 1,
      });
    default:
      return { earlier: admission };
  }
}
