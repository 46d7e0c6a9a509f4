import type { Scope } from "../../core/scope.ts";
import { isSameRecord, isUnder, pathOf } from "../../core/writes/reverses.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { canonicalJson } from "../../lib/json.ts";
import { SECOND } from "../../lib/time.ts";
import { type Attempt, isInDoubt } from "../../state/tenant/attempts.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { previewRequest } from "../call.ts";
import { type HistoryEntry, historyEntry, type ShownChange } from "../history.ts";
import { applyUndo, reversalRequest, type UndoOptions } from "./apply.ts";
import { changeIn } from "./change.ts";
import { Forecast } from "./forecast.ts";
import { laterWrites, othersWrite, restoredOver, valuesOf } from "./later.ts";
import { describePlan, NoReversal, planUndo, type UndoPlan } from "./plan.ts";
import { isGone, type Verdict, verdictOn, verdictOnError } from "./verdict.ts";

/** What a rollback will do with one action, or has done. */
export interface RollbackLine extends Omit<Verdict, "retryAfter"> {
  action: string;
  tool?: string;
  request?: string;
  /** The request that reverses it, where `change` does not show what that does. */
  reversal?: string;
  /** What the action changed. */
  change?: ShownChange;
}

type Found = Verdict & Pick<RollbackLine, "change" | "reversal">;

/** How long a write that is still being sent is waited for. */
const PATIENCE = 35 * SECOND;
/** The waits before each further try of one action, in seconds, where the upstream names none. */
const PAUSES = [1, 2, 4];
const LONGEST_PAUSE = 10;
const MOST_PASSED_OVER = 50;
const UNCHECKED = "The record is not read first, so an edit made outside toolweir would go unnoticed.";

/** Undoes actions one by one, newest first. It remembers what it has found out about each record. */
export class Rollback {
  /** Present when the rollback is only planned, and so sends no write. */
  readonly #forecast: Forecast | undefined;
  /** By record: the later action because of which the older ones are left alone. */
  readonly #blocked = new Map<string, { action: string; status: Verdict["status"] }>();
  /** By path: actions that cannot be undone themselves. An older action's undo may overwrite what they set. */
  readonly #passedOver = new BoundedMap<string | undefined, HistoryEntry[]>(500);
  readonly #conflicts: HistoryEntry[] = [];
  readonly #planned = new Set<string>();
  readonly #agent: UndoOptions | undefined;

  /** `agent` is for a model's undo of a run. Without it, the owner or the operator asks in person. */
  constructor(apply: boolean, agent?: UndoOptions) {
    this.#agent = agent;
    this.#forecast = apply ? undefined : new Forecast();
  }

  /** It never rejects. */
  async take(scope: Scope, action: string): Promise<RollbackLine> {
    let entry = undefined as HistoryEntry | undefined;
    let record: string | undefined;
    const once = async (): Promise<Found> => {
      const attempt = await settled(scope, action);
      if (!attempt?.isAction) return { status: "no_reversal", reason: "It changed nothing, or is no longer kept." };
      entry = historyEntry(attempt);
      const { undo: earlier } = attempt;
      if (earlier?.status === "ok") return { status: "undone" };
      const plan = await planUndo(scope, action, { hasKey: earlier !== undefined, isOwners: !this.#agent }).catch(
        noReversal,
      );
      record = plan instanceof NoReversal ? undefined : recordOf(plan);
      return this.#judge(scope, entry, plan, record);
    };
    const attempt = (): Promise<Found> => once().catch((error: unknown) => verdictOnError(scope, error));
    let found = await attempt();
    for (const pause of PAUSES) {
      if (found.retryAfter === undefined || found.retryAfter > LONGEST_PAUSE) break;
      await scheduler.wait((found.retryAfter || pause) * SECOND);
      found = await attempt();
    }
    const { status, retryAfter: _retryAfter, ...rest } = found;
    if (entry) this.#note(entry, record, status);
    return { action, status, tool: entry?.tool, request: entry?.request, ...rest };
  }

  #note(entry: HistoryEntry, record: string | undefined, status: Verdict["status"]): void {
    if (status === "planned") this.#planned.add(entry.id);
    if (status === "conflict") this.#conflicts.push(entry);
    if (status === "no_reversal" || status === "refused") {
      const others = this.#passedOver.get(pathOf(entry)) ?? [];
      if (others.length < MOST_PASSED_OVER && !entry.undoes) this.#passedOver.set(pathOf(entry), [...others, entry]);
    } else if (status !== "planned" && status !== "undone" && record !== undefined && !this.#blocked.has(record)) {
      this.#blocked.set(record, { action: entry.id, status });
    }
  }

  async #judge(
    scope: Scope,
    entry: HistoryEntry,
    plan: UndoPlan | NoReversal,
    record: string | undefined,
  ): Promise<Found> {
    const later = await laterWrites(scope, entry.id);
    const restored = await restoredOver(scope, entry, plan instanceof NoReversal ? undefined : plan, later);
    if (restored?.isWhole)
      return { status: "undone", reason: `The undo of an older action, ${restored.by}, put it back.` };
    if (plan instanceof NoReversal)
      return {
        status: "no_reversal",
        reason: entry.no_reversal ? `It cannot be undone: ${entry.no_reversal}.` : plan.message,
      };
    const change = changeIn(plan);
    const shown = { change, reversal: change ? undefined : (await previewRequest(reversalRequest(plan))).summary };
    const blocker = (record === undefined ? undefined : this.#blocked.get(record)) ?? (await this.#editedSince(plan));
    if (blocker) {
      const reason = `It was not tried, because a later write to this record, ${blocker.action}, is not undone.`;
      return { status: blocker.status === "conflict" ? "conflict" : "failed", reason, ...shown };
    }
    const other = restored
      ? `An older action's undo, ${restored.by}, has put back part of it.`
      : await othersWrite(plan, later, this.#planned);
    const verdict =
      inDoubt(plan, entry) ??
      (other ? { status: "conflict" as const, reason: other } : await this.#run(plan, entry, record));
    return { ...verdict, ...shown };
  }

  /** Deleting a record that was created would take with it the edit for whose sake a later undo was left alone. */
  async #editedSince(plan: UndoPlan): Promise<{ action: string; status: "conflict" } | undefined> {
    if (!plan.undo.deletesCreated || this.#conflicts.length === 0) return undefined;
    const { connector, summary: request, arguments: args } = await previewRequest(reversalRequest(plan));
    const edit = this.#conflicts.find((each) =>
      isUnder({ tool: plan.tool.name, connector, request, arguments: args }, each),
    );
    return edit && { action: edit.id, status: "conflict" };
  }

  async #run(given: UndoPlan, entry: HistoryEntry, record: string | undefined): Promise<Verdict> {
    const { change } = given.undo.reversal;
    const passed = change
      ? (this.#passedOver.get(pathOf(entry)) ?? []).filter((each) => isSameRecord(entry, each))
      : [];
    // A write in doubt may never have happened, and then its record is as it was before.
    const plan = {
      ...given,
      mayFind: [...passed.map(valuesOf), ...(change && isInDoubt(entry.status) ? [change.before] : [])],
    };
    const sharing = passed.filter((each) =>
      Object.keys(valuesOf(each)).some((field) => Object.hasOwn(change?.before ?? {}, field)),
    );
    const remarks = [
      ...((describePlan(plan).caveats as string[] | undefined) ?? []),
      sharing.length > 0 && `It also replaces what ${sharing.map(({ id }) => id).join(", ")} set in these fields.`,
      this.#forecast && !change && UNCHECKED,
    ];
    const reason = remarks.filter(Boolean).join(" ") || undefined;
    if (this.#forecast) {
      const obstacle = await this.#forecast.obstacleTo(plan, record);
      return obstacle ? verdictOn(obstacle) : { status: "planned", reason };
    }
    // Every rollback gives the same key for one undo in doubt, so two of them send it again once at most.
    const outcome = await applyUndo(plan, {
      ...this.#agent,
      idempotencyKey: plan.doubt && `rollback after ${plan.doubt}`,
    });
    if (plan.undo.deletesCreated && isGone(outcome))
      return { status: "undone", reason: "What it created is gone already." };
    return outcome.status === "ok" ? { status: "undone", reason } : verdictOn(outcome);
  }
}

/** In bulk, an undo that cannot read its record to compare is sent only where nothing is in doubt. */
function inDoubt({ undo, doubt, done }: UndoPlan, { status, undo_in_doubt }: HistoryEntry): Verdict | undefined {
  if (done) return { status: "unknown", reason: `Its undo, ${undo_in_doubt}, was sent and has not finished.` };
  if (undo.reversal.change) return undefined;
  if (doubt) return { status: "unknown", reason: `Its undo, ${doubt}, may have happened, and is not sent twice.` };
  if (!isInDoubt(status)) return undefined;
  return { status: "unknown", reason: "It may not have happened, or not wholly. Check, and undo it by itself." };
}

/** A record is known by the read that gives it. */
function recordOf({ undo: { connector, reversal, headers } }: UndoPlan): string | undefined {
  const read = reversal.change?.read;
  return read && canonicalJson([connector, read.tool, read.arguments, headers]);
}

function noReversal(error: unknown): NoReversal {
  if (error instanceof NoReversal) return error;
  throw error;
}

/** An action, once neither it nor its undo is still being sent. */
async function settled(scope: Scope, id: string): Promise<Attempt | undefined> {
  const attempt = await tenantOf(scope).attempt(id);
  const sending = [attempt, attempt?.undo].find((each) => each?.status === "sending");
  if (!sending) return attempt;
  await tenantOf(scope).resultOf(sending.id, PATIENCE);
  return tenantOf(scope).attempt(id);
}
