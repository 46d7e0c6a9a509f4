import { isDone, type Outcome, type Reply, withNotes } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import { SECOND } from "../lib/time.ts";
import { unseal } from "../state/seal.ts";
import type { Earlier } from "../state/tenant/repeats.ts";
import { type TenantRef, tenantOf } from "../state/tenant-stub.ts";
import { mayBeLost, probeClient, recordDelivery } from "./delivery.ts";
import type { Call } from "./types.ts";

/** The longest that a duplicate waits for the write that it repeats. */
const PATIENCE = 40 * SECOND;
const NEW_KEY = 'add "_idempotency_key" with a new, unique value to the arguments';

export function resultBinding({ caller }: TenantRef, id: string): string {
  return `result:${caller.tenant}:${id}`;
}

/** What to say to a write that is not sent because of an earlier one. */
export async function answerRepeat(call: Call, { kind, id, isResent }: Earlier): Promise<Outcome> {
  const { scope } = call;
  if (kind === "key_taken") {
    throw new Refusal(
      "conflict",
      "This _idempotency_key was used for a different call in the last 24 hours. Use a new one.",
    );
  }
  if (kind === "unresolved" && isResent) {
    throw new Refusal(
      "conflict",
      `An identical write (${id}) has been sent again since its outcome was unknown, and has happened. Only if the user wants it once more, ${NEW_KEY}.`,
    );
  }
  if (kind === "unresolved") {
    throw new Refusal(
      "conflict",
      `An identical write (${id}) may already have happened: its outcome is unknown. Check with a read. If it did not happen, ${NEW_KEY}.`,
      { isUnresolved: true },
    );
  }
  if (kind === "partial") {
    throw new Refusal(
      "conflict",
      `Part of an identical write (${id}) has already happened. Send only what failed. To send all of it again, ${NEW_KEY}.`,
    );
  }
  if (kind === "finished_in_doubt") {
    throw new Refusal(
      "conflict",
      `This script has finished (${id}), and one of its writes has an unknown outcome. Running it again would repeat all the others. Check that write with a read. If it did not happen, call its tool by itself, and ${NEW_KEY}.`,
    );
  }
  if (kind === "undecided") {
    throw new Refusal(
      "conflict",
      `An identical write has just succeeded, and one that may reverse it (${id}) is still running, so this one was not sent.`,
      { retryAfter: 2 },
    );
  }
  const first = await tenantOf(scope).resultOf(id, PATIENCE);
  if (first?.status === "sending") {
    throw new Refusal("conflict", `An identical write (${id}) is still running, so this one was not sent.`, {
      retryAfter: 10,
    });
  }
  if (first?.undelivered) await probeClient(call);
  if (first?.undelivered && !mayBeLost(call)) await recordDelivery(call, id, true);
  const kept = first?.result && (await unseal<Reply>(scope.env, resultBinding(scope, id), first.result));
  const reply = kept || withoutResult(id, first?.status);
  if (reply.status === "input_required") return reply;
  // A client throws a success away if it lacks the structured content that the tool's listing promises.
  if (isDone(reply) && call.via === "direct" && call.tool.listing?.outputSchema && reply.structured === undefined) {
    throw new Refusal(
      "conflict",
      `An identical write (${id}) has already succeeded, so this one was not sent. Its result could not be kept.`,
    );
  }
  const note = `This call was not sent: it repeats an earlier one (${id}), whose result this is. To repeat it on purpose, ${NEW_KEY}.`;
  return withNotes({ ...reply, repeat: true }, note);
}

/** The first call never settled, or its result no longer opens. */
function withoutResult(action: string, status: string | undefined): Reply {
  if (status === "ok" || status === "pending") return { status, action, notes: ["Its reply is no longer available."] };
  if (status === "partial") return { status, action, cause: "tool", text: "The first attempt was only partly done." };
  if (status === "failed" || status === "refused")
    return { status: "failed", cause: "tool", text: "The first attempt failed." };
  return {
    status: "unknown",
    cause: "transport",
    action,
    problem: { message: "The first attempt was interrupted before its reply was recorded." },
  };
}
