import type { Confirmer } from "../../core/outcome.ts";
import { TASK_TOOL } from "../../core/own-names.ts";
import { type Cited, cite, enforcedOn } from "../../strategy/judge.ts";
import { accept, standsFor } from "../confirm/accept.ts";
import { afterDecline, ask, preview } from "../confirm/ask.ts";
import { digestOf } from "../identity.ts";
import { confirmSetting, mayNeedConfirmation, needsConfirmation } from "../needs-confirmation.ts";
import type { Call, Need } from "../types.ts";
import { isIrreversible } from "../undo/capture.ts";
import type { Case, RequestGuard, Terms } from "./guard.ts";
import { checkQuota } from "./totals.ts";

type Asking = Extract<Cited, { confirm: Confirmer }>;

export const confirmation: RequestGuard = {
  async check(judged, terms) {
    const { call } = judged;
    const need = await needOf(judged, terms);
    const by = need?.by ?? confirmSetting(call.tool).by;
    if (call.foresee) return { outcome: await call.foresee(judged, terms, need) };
    if (!call.previewOnly) {
      // Agreeing to a run covers its own steps, so a plan stands in only for a confirmation that it showed to be needed.
      const planned = need && (await isAsPlanned(call)) ? call.underPlan?.by : undefined;
      const planners = [call.tool.code?.run && standsFor(planned, by) ? by : planned];
      const confirmedBy = [...confirmersOf(judged, terms), ...planners].find((who) => standsFor(who, by));
      if (confirmedBy) return { confirmedBy };
      if (!need) return undefined;
      // Only the operator's guard can want this where `asks` did not say so.
      if (judged.isOnSnapshot) return "stale";
      const accepted = await accept(judged, by);
      if (accepted === "declined") throw await afterDecline(judged);
      if (accepted) return accepted;
    }
    // This spares a person from confirming a write that the running limits would then refuse.
    await checkQuota(judged, terms.claim);
    return { outcome: await (call.previewOnly ? preview(call, by) : ask(judged, { ...need, by })) };
  },
  asks(judged) {
    const { previewOnly, underPlan, prepared, tool } = judged.call;
    return (
      Boolean(previewOnly || underPlan || prepared.planned) ||
      mayNeedConfirmation(tool) ||
      askingRules(judged).length > 0
    );
  },
};

/** The strictest of what the config, the rules and the operator's guards ask for. None can ask for less than the config's `by`. */
async function needOf(judged: Case, { wanted = [], resumes }: Terms): Promise<Need | undefined> {
  const { tool, judged: args, prepared, underPlan } = judged.call;
  const needs: Need[] = wanted.map((by) => ({ by, because: "The operator's guard asks for it." }));
  if (prepared.planned) needs.push({ by: prepared.planned.by });
  if (underPlan && !(await isAsPlanned(judged.call)))
    needs.push({ by: "caller", because: "It is not one of the writes in the plan." });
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

async function isAsPlanned(call: Call): Promise<boolean> {
  const digest = call.underPlan?.digest;
  return digest === true || (digest !== undefined && digest === (await digestOf(call)));
}

/** Our own tools send each write as a call of its own, and that is the one to confirm, since it shows the request. */
function askingRules({ call: { tool }, rulings }: Case): Asking[] {
  if (tool.effect !== "read" && !tool.connector.traits.hasUpstream) return [];
  return rulings.filter((ruling) => "confirm" in ruling);
}

/** Who has agreed already: to the call that this is part of, or to the earlier request that it carries on. */
function confirmersOf({ call, strategies }: Case, { resumes }: Terms): (Confirmer | undefined)[] {
  // These are writes that nobody has seen yet, whatever was agreed to in an earlier request.
  if (call.prepared.planned) return [];
  // Agreeing to start a task is not agreeing to steer it, where a rule asks about `toolweir_task` itself.
  const ofSteering = call.steers && enforcedOn({ tool: TASK_TOOL, changesUpstream: false, isOurs: true }, strategies);
  const asksAnew = ofSteering?.some((ruling) => "confirm" in ruling);
  return [resumes?.confirmedBy, call.confirmedBy, asksAnew ? undefined : call.steers?.startedBy];
}
