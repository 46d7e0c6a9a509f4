import type { Outcome } from "../core/outcome.ts";
import { Refusal, SUSPENDED } from "../core/refusal.ts";
import { SECOND } from "../lib/time.ts";
import type { Identity } from "../state/tenant/ledger.ts";
import type { Snapshot, Standing } from "../state/tenant/tenant.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { confirm, offeredConfirmation } from "./confirm.ts";
import { entryOf } from "./entry.ts";
import { mayNeedConfirmation } from "./needs-confirmation.ts";
import { checkBudget } from "./policy/budget.ts";
import { checkStillApplies } from "./policy/known.ts";
import { checkRules, claimOf, overQuota, rulesAsk } from "./policy/rules.ts";
import { type InForce, strategiesOf } from "./policy/strategies.ts";
import { answerRepeat, identify, upstreamKey } from "./repeat.ts";
import { send } from "./send.ts";
import { settle } from "./settle.ts";
import type { ReadyCall } from "./types.ts";
import { captureUndo } from "./undo/capture.ts";

/** How long after its timeout an intent may still settle before it counts as unknown. */
const GRACE = 5 * SECOND;

/** Writes, and the rare read that a strategy confirms or totals. An undo's write is a call of its own. */
export function needsLedger(call: ReadyCall, snapshot: Snapshot): boolean {
  if (!call.tool.connector.traits.hasUpstream) return false;
  if (call.tool.effect !== "read") return true;
  const strategies = strategiesOf(call.scope, snapshot.strategy);
  return rulesAsk(call, strategies) || claimOf(call, strategies).totals.length > 0;
}

/**
 * Admission looks for a repeat and checks that the strategy is current, so a plain write is first judged by the snapshot,
 * which saves an object call. A refusal sent nothing, and is decided again on the tenant as it is now.
 */
export async function write(call: ReadyCall, snapshot: Snapshot): Promise<Outcome> {
  const identity = await identify(call);
  const afresh = async (): Promise<Outcome> =>
    guarded(call, identity, await tenantOf(call.scope).standing(identity, await offeredConfirmation(call, identity)));
  if (!isPlain(call, snapshot)) return afresh();
  return guarded(call, identity, snapshot).catch((error: unknown) =>
    error instanceof Refusal ? afresh() : Promise.reject(error),
  );
}

/** Nothing is asked of the client or the upstream before it is admitted. */
function isPlain(call: ReadyCall, { strategy }: Snapshot): boolean {
  const { scope, tool } = call;
  const readsFirst = tool.detail.reader !== undefined || typeof tool.rules.undo === "function";
  const asksFirst = call.previewOnly || mayNeedConfirmation(tool) || rulesAsk(call, strategiesOf(scope, strategy));
  return !readsFirst && !asksFirst && scope.client?.round === undefined;
}

/** look for a repeat → policy → confirm → capture undo → admit → send → redact → settle */
async function guarded(call: ReadyCall, identity: Identity, standing: Standing): Promise<Outcome> {
  const { scope, tool } = call;
  if (standing.suspended) throw new Refusal("policy", SUSPENDED);
  const strategies = strategiesOf(scope, standing.strategy);
  const openForMs = call.prepared.timeoutMs + GRACE;
  const open = scope.client?.round?.state.intent;
  if (open) return nextRound(call, open, strategies, openForMs);
  if (standing.earlier && !call.previewOnly) return answerRepeat(call, standing.earlier);

  await checkStillApplies(call, strategies);
  checkRules(call, strategies);
  await checkBudget(call, strategies);
  const claim = claimOf(call, strategies);
  const confirmed = await confirm(call, {
    identity,
    claim,
    offered: standing.confirmation,
    asked: rulesAsk(call, strategies),
  });
  if ("status" in confirmed) return confirmed;
  const undo = await captureUndo(call);
  if (scope.client?.signal.aborted)
    throw new Refusal("unavailable", "The client cancelled the call before it was sent.");

  return outlivingClient(call, async () => {
    const counted = tool.effect !== "read" && !tool.code?.run;
    const intent = { ...identity, tool: tool.name, entry: entryOf(call), openForMs, claim, counted };
    const admission = await tenantOf(scope).admit(
      { ...intent, spend: confirmed.spend, undoes: call.undoes },
      standing.strategy,
    );
    switch (admission.kind) {
      case "admitted": {
        const { id } = admission;
        const reply = await send(call, {
          intent: id,
          confirmedBy: confirmed.by,
          idempotencyKey: await upstreamKey(call, id),
        });
        return settle(call, { id, round: 0 }, reply, strategies, undo);
      }
      case "over_quota":
        throw overQuota(admission.quota);
      case "confirmation_spent":
        throw new Refusal("confirmation_required", "That confirmation has just been used. Call again without it.");
      case "already_undone":
        throw new Refusal("conflict", `${call.undoes} has already been undone, or is being undone now.`);
      case "settings_changed":
        throw new Refusal("unavailable", "This tenant's settings changed during the call. Call again.");
      default:
        return answerRepeat(call, admission);
    }
  });
}

/** The rounds of one call are one intent, which was admitted on the first. */
function nextRound(
  call: ReadyCall,
  { id, round }: { id: string; round: number },
  strategies: InForce[],
  openForMs: number,
): Promise<Outcome> {
  checkRules(call, strategies);
  return outlivingClient(call, async () => {
    if (!(await tenantOf(call.scope).resume(id, round, openForMs))) return answerRepeat(call, { kind: "repeat", id });
    return settle(call, { id, round: round + 1 }, await send(call, { intent: id }), strategies);
  });
}

/** From the admission on, the work goes on to settle even if the client hangs up. */
function outlivingClient({ scope }: ReadyCall, work: () => Promise<Outcome>): Promise<Outcome> {
  const running = work();
  scope.waitUntil(running.catch(() => {}));
  return running;
}
