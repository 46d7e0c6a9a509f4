import type { Approver } from "../../core/actor.ts";
import type { Cleared } from "../../core/clearance.ts";
import type { Draft } from "../../core/connector.ts";
import { isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { randomHex } from "../../lib/crypto.ts";
import { type Json, toText } from "../../lib/json.ts";
import { MINUTE } from "../../lib/time.ts";
import { approvals, type ShownWrite } from "../../state/confirmations.ts";
import type { Kept } from "../../state/record-set.ts";
import type { Intent } from "../../state/tenant/ledger.ts";
import { HEARTBEAT } from "../../state/tenant/runners.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { DECLINED } from "../confirm/accept.ts";
import { APPROVAL_LIFE, offer } from "../confirm/ask.ts";
import type { Case, Terms } from "../guards/guard.ts";
import { checkQuota } from "../guards/totals.ts";
import { historyEntry } from "../history.ts";
import { fingerprintOf, identify } from "../identity.ts";
import { type RunLog, type Step, waitsForConfirmation } from "../runs/log.ts";
import type { Call, CallRequest, OurPrepared, Script } from "../types.ts";
import { whyNot } from "./answer.ts";
import { BOUNDS } from "./bounds.ts";
import { Cover } from "./cover.ts";
import { type Execution, execute, type Take } from "./execute.ts";
import { type Earlier, journalOf, LOG_LIFE, readJournal, unstoredLog } from "./journal.ts";
import { outcomeOf, withWrites } from "./outcome.ts";
import { fitsInResult, planResult, tooLong, unfinishedNote } from "./plan-result.ts";
import { Planner } from "./planner.ts";
import { type AgreedPlan, type Plan, type Waiting, waitingScripts } from "./records.ts";
import type { Start } from "./sandbox/machine.ts";
import { stepsOf } from "./steps.ts";

/** Long enough for an owner to decide, and for the agent to come back after that. */
const WAITS_FOR_OWNER = APPROVAL_LIFE + 10 * MINUTE;
const WAITS_FOR_CLIENT = 15 * MINUTE;
const LOST_LOG = "The record of this script's earlier steps no longer opens.";
const AT_ONCE = "To have all of a script's writes agreed to at once, call with plan: true.";

/** One call of `toolweir_run`: a plan, a script that only reads, or a request's share of a run that writes. */
export class ScriptCall implements Script {
  readonly isPlan: boolean;
  readonly #draft: Draft;
  readonly #request: Json;
  readonly #fingerprint: string;
  readonly #waiting: Kept<Waiting, ShownWrite[]> | undefined;
  /** A plan whose writes need no confirmation binds the script only when the call brings its token. */
  readonly #plan: Plan | undefined;
  readonly #deadline = Date.now() + BOUNDS.requestMs;
  #start: Start;
  #agreed: AgreedPlan | undefined;
  /** Set once the guards have passed it. */
  #call!: Call;
  /** Set once it has run up to its first write. */
  #reads: Step[] | undefined;
  #ended: Outcome | undefined;

  private constructor(
    draft: Draft,
    request: Json,
    fingerprint: string,
    waiting: Kept<Waiting, ShownWrite[]> | undefined,
  ) {
    this.isPlan = draft.args.plan === true;
    this.#draft = draft;
    this.#request = request;
    this.#fingerprint = fingerprint;
    this.#waiting = waiting;
    const { plan, start, agreed } = (!this.isPlan && waiting?.meta) || {};
    this.#plan = plan && (plan.by || draft.confirm !== undefined) ? plan : undefined;
    this.#start = (plan && !this.#plan ? undefined : start) ?? { at: Date.now(), seed: randomHex(8) };
    this.#agreed = agreed;
  }

  /** A replay shows what was read, so a script is the same script only for the same key with the same tools. */
  static async of(draft: Draft): Promise<ScriptCall> {
    const { caller, forwarded, selectors } = draft.scope;
    const { readonly, toolsets, tools, excludeTools } = selectors;
    const request = {
      code: toText(draft.args.code).trim(),
      key: caller.id,
      forwarded,
      // A selector that is given with its default value narrows nothing.
      narrowed: [readonly === true, toolsets ?? null, tools ?? null, excludeTools ?? null],
    };
    const fingerprint = await fingerprintOf(draft, request);
    return new ScriptCall(draft, request, fingerprint, await waitingScripts.get(draft.scope, fingerprint));
  }

  get prepared(): Pick<OurPrepared, "request" | "plan" | "planned" | "script"> {
    const shown = async (): Promise<ShownWrite[]> => {
      const writes = await this.#waiting?.open();
      if (!writes) throw new Refusal("unavailable", "This script's plan no longer opens. Call again with plan: true.");
      return writes;
    };
    return { request: this.#request, script: this, ...(this.#plan && this.#under(this.#plan, shown)) };
  }

  /** A confirmation is bound to the script and to every planned request. */
  #under({ writes, by = "caller" }: Plan, shown: () => Promise<ShownWrite[]>): Pick<OurPrepared, "plan" | "planned"> {
    return { plan: [this.#request, writes as unknown as Json], planned: { by, writes: shown } };
  }

  agreedPlan(approver: Approver | undefined): Intent["plan"] {
    if (this.#plan && approver) this.#agreed = { writes: this.#plan.writes, approver, start: this.#start };
    return this.#agreed && { meta: JSON.stringify(this.#agreed), expiresAt: Date.now() + LOG_LIFE };
  }

  async endsWithoutWriting(judged: Case, { resumes, claim }: Terms): Promise<boolean> {
    const { call } = judged;
    this.#call = call;
    if (resumes) return false;
    await checkQuota(judged, claim);
    // Whoever gives a token believes that the writes are bound to a plan, so they must not run free of one.
    if (call.controls.confirm !== undefined && !this.#waiting) {
      const message =
        "That token has expired, has been used, or was for other code. Call again with plan: true, or without it.";
      throw new Refusal("confirmation_required", message);
    }
    if (!this.#reads) this.#ended = await (this.isPlan ? this.#makePlan() : this.#read());
    return this.#ended !== undefined;
  }

  async run(cleared: Cleared): Promise<Outcome> {
    const outcome = this.#ended ?? (await this.#write(cleared));
    if (!waitsForConfirmation(outcome)) return outcome;
    // With nothing written there is no log, and the step must have the same clock and random numbers when it is confirmed.
    if (cleared.intent === undefined ? !this.#plan : outcome.status === "refused") {
      const life = "approval" in outcome && outcome.approval ? WAITS_FOR_OWNER : WAITS_FOR_CLIENT;
      const meta = { start: this.#start, agreed: this.#agreed };
      await waitingScripts.put(this.#call.scope, this.#fingerprint, { meta, expiresAt: Date.now() + life });
    }
    const mayPlan = cleared.intent !== undefined && !this.#agreed && !whyNot(outcome).includes(DECLINED);
    return withNotes(outcome, mayPlan ? AT_ONCE : undefined);
  }

  async #execute(take: Take): Promise<[Outcome, Execution]> {
    const { scope, args } = this.#draft;
    const execution = await execute(
      { scope, code: toText(args.code), start: this.#start, deadline: this.#deadline },
      take,
    );
    return [outcomeOf(scope, execution), execution];
  }

  /** Gives `undefined` when the script comes to a write. The run then begins with these reads in its log. */
  async #read(): Promise<Outcome | undefined> {
    const log = unstoredLog();
    const reads = stepsOf(this.#call, log);
    let writes = false;
    const [outcome] = await this.#execute(async (tool, args) => {
      writes ||= tool.effect !== "read";
      if (writes) throw new Refusal("unavailable", "The script has not been admitted.");
      return reads.take(tool, args);
    });
    await reads.finish(outcome);
    this.#reads = log.steps.map((step) => ({ ...step, wasHandled: true }));
    return writes ? undefined : outcome;
  }

  async #write({ intent, resumptions: round = 0, resumed }: Cleared): Promise<Outcome> {
    const [id, { scope, consent }] = [intent as string, this.#call];
    const earlier = resumed ? await readJournal(scope, id) : { steps: this.#reads ?? [], setAside: new Set<Step>() };
    if (!earlier) return { status: "unknown", cause: "tool", text: LOST_LOG };
    this.#takeUp(earlier);
    const cover = this.#agreed && new Cover(scope, this.#agreed);
    const { as, key, ...names } = this.#agreed?.approver ?? {};
    if (as === "owner" && key !== undefined) consent.approver = { key, ...names };

    // Writes go one at a time, so this is always about the one that is being sent.
    let underPlan: CallRequest["underPlan"];
    const log = journalOf(scope, { id, round, start: this.#start }, earlier);
    const steps = stepsOf(this.#call, log, { id, resumed, underPlan: () => underPlan });
    const beat = setInterval(
      () =>
        void tenantOf(scope)
          .keepRun(id, round)
          .catch(() => {}),
      HEARTBEAT,
    );
    try {
      const [outcome, execution] = await this.#execute(async (tool, args) => {
        if (!cover || tool.effect === "read") return steps.take(tool, args);
        return cover.take(tool, args, (found) => {
          underPlan = found;
          return steps.take(tool, args);
        });
      });
      await steps.finish(outcome);
      return withWrites(scope, id, (await tenantOf(scope).writesOf(id)).map(historyEntry), outcome, execution);
    } finally {
      clearInterval(beat);
    }
  }

  #takeUp({ head, agreed }: Earlier): void {
    this.#agreed = agreed ?? this.#agreed;
    this.#start = head?.start ?? this.#agreed?.start ?? this.#start;
  }

  async #makePlan(): Promise<Outcome> {
    const call = this.#call;
    const identity = await identify(call);
    const planner = new Planner(call, await this.#logToCarryOn(identity));
    const [outcome] = await this.#execute((tool, args) => planner.take(tool, args));
    const { plan, shown } = planner;
    if (!isDone(outcome)) return withNotes(outcome, unfinishedNote(shown));
    if (!fitsInResult(call, shown)) return refused(tooLong(shown));

    const real = { ...call, prepared: { ...call.prepared, ...this.#under(plan, async () => shown) } };
    const way = await offer({ call: real, identity }, plan.by);
    const approval = typeof way.approval === "string" ? way.approval : undefined;
    const replaced = this.#waiting?.meta.approval;
    if (replaced !== undefined && replaced !== approval) await approvals.take(call.scope, replaced);
    const expiresAt = Date.now() + (plan.by && plan.by !== "caller" ? WAITS_FOR_OWNER : WAITS_FOR_CLIENT);
    await waitingScripts.put(call.scope, this.#fingerprint, {
      meta: { start: this.#start, plan, approval },
      secret: shown,
      expiresAt,
    });
    return planResult(call, outcome, shown, way);
  }

  /** Where the real call would carry on a run that stopped, the plan is of what that run has left to do. */
  async #logToCarryOn(identity: Case["identity"]): Promise<RunLog> {
    const { scope } = this.#call;
    const { stopped } = await tenantOf(scope).now(identity, []);
    const earlier = stopped && (await readJournal(scope, stopped.id));
    if (stopped && !earlier) throw new Refusal("unavailable", LOST_LOG);
    if (earlier) this.#takeUp(earlier);
    return unstoredLog(earlier?.steps);
  }
}
