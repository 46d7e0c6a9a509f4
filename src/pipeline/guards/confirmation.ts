import type { Confirmer } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { type Cited, cite, enforcedOn } from "../../strategy/judge.ts";
import { accept, standsFor } from "../confirm/accept.ts";
import { afterDecline, ask, type Need, preview } from "../confirm/ask.ts";
import { confirmSetting, mayNeedConfirmation, needsConfirmation } from "../needs-confirmation.ts";
import { isIrreversible } from "../undo/capture.ts";
import type { Case, RequestGuard, Terms } from "./guard.ts";
import { overQuota } from "./totals.ts";

type Asking = Extract<Cited, { confirm: Confirmer }>;

export const confirmation: RequestGuard = {
  async check(judged, terms) {
    const { call } = judged;
    const need = await needOf(judged, terms);
    const by = need?.by ?? confirmSetting(call.tool).by;
    if (!call.previewOnly) {
      const confirmedBy = confirmersOf(judged, terms).find((who) => standsFor(who, by));
      if (confirmedBy) return { confirmedBy };
      if (!need) return undefined;
      // Only the operator's guard can want this where `asks` did not say so.
      if (judged.isOnSnapshot) return "stale";
      const accepted = await accept(judged, by);
      if (accepted === "declined") throw await afterDecline(judged);
      if (accepted) return accepted;
    }
    // This spares a person from confirming a write that the running limits would then refuse.
    const quota = terms.claim && (await tenantOf(call.scope).overQuota(terms.claim));
    if (quota) throw overQuota(judged, quota);
    return { outcome: await (call.previewOnly ? preview(call, by) : ask(judged, { ...need, by })) };
  },
  asks: (judged) =>
    judged.call.previewOnly === true || mayNeedConfirmation(judged.call.tool) || askingRules(judged).length > 0,
};

/** The strictest of what the config, the rules and the operator's guards ask for. None can ask for less than the config's `by`. */
async function needOf(judged: Case, { wanted = [], resumes }: Terms): Promise<Need | undefined> {
  const { tool, judged: args } = judged.call;
  const needs: Need[] = wanted.map((by) => ({ by, because: "The operator's guard asks for it." }));
  for (const ruling of askingRules(judged)) {
    // A later request of an intent was judged for its undo when it began.
    if (ruling.onlyIfIrreversible && (resumes || !(await isIrreversible(judged)))) continue;
    needs.push({ by: ruling.confirm, because: ruling.because && cite(ruling, ruling.because) });
  }
  if (needs.length === 0 && !needsConfirmation(tool, args)) return undefined;
  const strictest = needs.reduce<Need | undefined>(
    (most, need) => (standsFor(most?.by, need.by) ? most : need),
    undefined,
  );
  const { by } = confirmSetting(tool);
  return strictest && standsFor(strictest.by, by) ? strictest : { ...strictest, by };
}

/** `toolweir_undo` sends its write as a call of its own, and that is the one to confirm, since it shows the request. */
function askingRules({ call: { tool }, rulings }: Case): Asking[] {
  if (tool.effect !== "read" && !tool.connector.traits.hasUpstream) return [];
  return rulings.filter((ruling) => "confirm" in ruling);
}

/** Who has agreed already: to the call that this is part of, or to the earlier request that it carries on. */
function confirmersOf({ call, strategies }: Case, { resumes }: Terms): (Confirmer | undefined)[] {
  // Agreeing to start a task is not agreeing to steer it, where a rule asks about `toolweir_task` itself.
  const ofSteering = call.steers && enforcedOn({ tool: TASK_TOOL, changesUpstream: false, isOurs: true }, strategies);
  const asksAnew = ofSteering?.some((ruling) => "confirm" in ruling);
  return [resumes?.confirmedBy, call.confirmedBy, asksAnew ? undefined : call.steers?.startedBy];
}
