import type { Confirmer } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { asksConfirmation, rulingsOn } from "../../strategy/judge.ts";
import { accept, standsFor } from "../confirm/accept.ts";
import { afterDecline, ask, preview } from "../confirm/ask.ts";
import { confirmSetting, mayNeedConfirmation, needsConfirmation } from "../needs-confirmation.ts";
import type { Case, RequestGuard, Terms } from "./guard.ts";
import { overQuota } from "./totals.ts";

export const confirmation: RequestGuard = {
  async check(judged, terms) {
    const { call } = judged;
    if (!call.previewOnly) {
      const { by } = confirmSetting(call.tool);
      const confirmedBy = confirmersOf(judged, terms).find((who) => standsFor(who, by));
      if (confirmedBy) return { confirmedBy };
      if (!rulesAsk(judged) && !needsConfirmation(call.tool, call.judged)) return undefined;
      const accepted = await accept(judged, by);
      if (accepted === "declined") throw await afterDecline(judged);
      if (accepted) return accepted;
    }
    // This spares a person from confirming a write that the running limits would then refuse.
    const quota = terms.claim && (await tenantOf(call.scope).overQuota(terms.claim));
    if (quota) throw overQuota(quota);
    return { outcome: await (call.previewOnly ? preview(call) : ask(judged)) };
  },
  asks: (judged) => judged.call.previewOnly === true || mayNeedConfirmation(judged.call.tool) || rulesAsk(judged),
};

/** `toolweir_undo` sends its write as a call of its own, and that is the one to confirm, since it shows the request. */
function rulesAsk({ call: { tool }, rulings }: Case): boolean {
  return asksConfirmation(rulings) && (tool.effect === "read" || tool.connector.traits.hasUpstream);
}

/** Who has agreed already: to the call that this is part of, or to the earlier request that it carries on. */
function confirmersOf({ call, strategies }: Case, { resumes }: Terms): (Confirmer | undefined)[] {
  // Agreeing to start a task is not agreeing to steer it, where a rule asks about `toolweir_task` itself.
  const asksAnew = call.steers && asksConfirmation(rulingsOn({ tool: TASK_TOOL, changesUpstream: false }, strategies));
  return [resumes?.confirmedBy, call.confirmedBy, asksAnew ? undefined : call.steers?.startedBy];
}
