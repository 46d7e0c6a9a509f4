import { actorOf } from "../../core/actor.ts";
import { clip } from "../../lib/text.ts";
import { MINUTE } from "../../lib/time.ts";
import { type ApprovalMeta, type ApprovalRequest, approvals } from "../../state/confirmations.ts";
import type { SettingsEvent } from "../../state/settings-log.ts";
import type { Acting } from "../../state/tenant-stub.ts";

const DECISION_LIFE = 10 * MINUTE;

interface Decision {
  state: "approved" | "declined";
  /** The version of the request that was on the screen, so that an old tab cannot approve a newer one. */
  version: string;
}

/** Records an owner's decision on a request, and says whether that was still the version which they saw. */
export async function decideApproval(
  owner: Acting,
  { id, meta, request }: { id: string; meta: ApprovalMeta; request: ApprovalRequest },
  { state, version }: Decision,
): Promise<boolean> {
  const by = actorOf(owner.caller);
  const record = { meta: { ...meta, state, decidedBy: by }, secret: request, expiresAt: Date.now() + DECISION_LIFE };
  const about = { agent: meta.askedBy, tools: [meta.tool], request: clip(request.summary, 500) };
  const event: SettingsEvent = { type: `approval.${state}`, by, ...about };
  return (await approvals.put(owner, id, record, { ifVersion: version, event })) !== undefined;
}
