import { logFault } from "../../core/log.ts";
import { type Outcome, refused, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { canonicalJson } from "../../lib/json.ts";
import { SECOND } from "../../lib/time.ts";
import { type Attempt, isInDoubt } from "../../state/tenant/attempts.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { previewRequest } from "../call.ts";
import { reasonOf } from "../entry.ts";
import { historyEntry, type ShownChange } from "../history.ts";
import { inOwnersWords } from "../owners-words.ts";
import { applyUndo, reversalRequest } from "./apply.ts";
import { changeIn } from "./change.ts";
import { Forecast } from "./forecast.ts";
import { describePlan, NoReversal, planUndo, type UndoPlan } from "./plan.ts";

export type RollbackStatus = "planned" | "undone" | "conflict" | "no_reversal" | "refused" | "failed" | "unknown";

/** What a rollback will do with one action, or has done. */
export interface RollbackLine {
  action: string;
  status: RollbackStatus;
  tool?: string;
  request?: string;
  /** Why it is not undone, or what its undo leaves behind. */
  reason?: string;
  /** What the action changed. */
  change?: ShownChange;
}

type Verdict = Pick<RollbackLine, "status" | "reason" | "change">;

/** How long a write that is still being sent is waited for. */
const PATIENCE = 35 * SECOND;
/** The longest that an upstream's rate limit, or another write to the record, is waited out. */
const LONGEST_PAUSE = 10;

/** Undoes actions one by one, newest first, as the owner. It remembers what it has found out about each record. */
export class Rollback {
  /** Only a plan has one. */
  readonly #forecast: Forecast | undefined;
  /** By record: the later action that is left as it is, and whether the record is skipped because of it. */
  readonly #left = new Map<string, { action: string; skips: boolean }>();
  readonly #planned = new Set<string>();

  constructor(apply: boolean) {
    this.#forecast = apply ? undefined : new Forecast();
  }

  /** It never rejects. */
  async take(scope: Scope, action: string): Promise<RollbackLine> {
    let about: Pick<RollbackLine, "tool" | "request"> = {};
    try {
      const attempt = await settled(scope, action);
      if (!attempt?.isAction)
        return { action, status: "no_reversal", reason: "It changed nothing, or is no longer kept." };
      about = { tool: attempt.tool, request: historyEntry(attempt).request };
      const { status, ...rest } = await this.#judge(scope, attempt);
      return { action, status, ...about, ...rest };
    } catch (error) {
      return { action, ...verdictOnError(scope, error), ...about };
    }
  }

  async #judge(scope: Scope, attempt: Attempt): Promise<Verdict> {
    const { id, undo: earlier } = attempt;
    if (earlier?.status === "ok") return { status: "undone" };
    if (earlier && !isInDoubt(earlier.status))
      return { status: "unknown", reason: `Its undo, ${earlier.id}, was sent and has not finished.` };
    const plan = await planUndo(scope, id, { hasKey: earlier !== undefined, isOwners: true });
    const read = plan.undo.reversal.change?.read;
    const record = read && canonicalJson([plan.undo.connector, read.tool, read.arguments, plan.undo.headers]);
    const later = record === undefined ? undefined : this.#left.get(record);
    const skipped: Verdict = {
      status: "conflict",
      reason: `A later write to this record, ${later?.action}, is not undone.`,
    };
    const found = later?.skips ? skipped : ((await this.#unsafe(plan, attempt)) ?? (await this.#run(plan, record)));
    if (found.status === "planned") this.#planned.add(id);
    else if (found.status !== "undone" && record !== undefined && !later?.skips)
      this.#left.set(record, { action: id, skips: found.status === "conflict" || found.status === "unknown" });
    return { ...(later && found.status === "conflict" ? skipped : found), change: changeIn(plan) };
  }

  /** An undo that cannot read its record to compare is sent in bulk only where the history leaves no doubt. */
  async #unsafe(plan: UndoPlan, { id, status }: Attempt): Promise<Verdict | undefined> {
    const { change } = plan.undo.reversal;
    if (!change && plan.doubt)
      return { status: "unknown", reason: `Its undo, ${plan.doubt}, may have happened, and is not sent twice.` };
    if (!change && isInDoubt(status))
      return { status: "unknown", reason: "It may not have happened, or not wholly. Check, and undo it by itself." };
    if (change?.after) return undefined;
    const { connector, summary: request, arguments: args } = await previewRequest(reversalRequest(plan));
    const reversal = JSON.stringify({ connector, request, arguments: args });
    const others = await tenantOf(plan.scope).writesOfOthers(id, { tool: plan.tool.name, entry: reversal });
    const other = others.find((each) => !this.#planned.has(each));
    if (other === undefined) return undefined;
    return { status: "conflict", reason: `Another key has written to this record since, in ${other}.` };
  }

  async #run(plan: UndoPlan, record: string | undefined): Promise<Verdict> {
    const caveats = (describePlan(plan).caveats as string[] | undefined)?.join(" ");
    if (this.#forecast) {
      const obstacle = await this.#forecast.obstacleTo(plan, record);
      return obstacle ? verdictOn(obstacle) : { status: "planned", reason: caveats };
    }
    // Every rollback gives the same key for one undo in doubt, so two of them send it again once at most.
    const options = { idempotencyKey: plan.doubt && `rollback after ${plan.doubt}` };
    let outcome = await applyUndo(plan, options);
    const pause = outcome.status === "failed" || outcome.status === "refused" ? outcome.retryAfter : undefined;
    if (pause !== undefined && pause <= LONGEST_PAUSE) {
      await scheduler.wait(pause * SECOND);
      outcome = await applyUndo(plan, options);
    }
    return outcome.status === "ok" ? { status: "undone", reason: caveats } : verdictOn(outcome);
  }
}

/** An action, once neither it nor its undo is still being sent. */
async function settled(scope: Scope, id: string): Promise<Attempt | undefined> {
  const attempt = await tenantOf(scope).attempt(id);
  const sending = [attempt, attempt?.undo].find((each) => each?.status === "sending");
  if (!sending) return attempt;
  await tenantOf(scope).resultOf(sending.id, PATIENCE);
  return tenantOf(scope).attempt(id);
}

function verdictOn(outcome: Outcome): Verdict {
  switch (outcome.status) {
    case "refused":
      return { status: outcome.code === "conflict" ? "conflict" : "refused", reason: inOwnersWords(outcome.message) };
    case "failed":
      return { status: "failed", reason: reasonOf(outcome) };
    case "partial":
    case "unknown":
      return { status: "unknown", reason: reasonOf(outcome) };
    default:
      return { status: "unknown", reason: "The upstream has accepted the undo, and has not finished it." };
  }
}

function verdictOnError(scope: Scope, error: unknown): Verdict {
  if (error instanceof NoReversal) return { status: "no_reversal", reason: error.message };
  if (error instanceof Refusal) return verdictOn(refused(error));
  if (error instanceof StepEnded) return verdictOn(error.outcome);
  logFault("rollback", error, scope.requestId);
  return { status: "unknown", reason: "It could not be checked or recorded. Run the rollback again." };
}
