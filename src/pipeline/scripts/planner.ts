import type { Tool } from "../../core/connector.ts";
import { CONFIRMERS, type Confirmer, isDone, type Outcome } from "../../core/outcome.ts";
import { RUN_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import { reverserOf, type Written } from "../../core/writes/reverses.ts";
import type { JsonObject } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import { writtenOf } from "../../state/tenant/attempts.ts";
import type { Claim } from "../../state/tenant/quotas.ts";
import type { Identity } from "../../state/tenant/repeats.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { enforcedOn } from "../../strategy/judge.ts";
import { standsFor } from "../confirm/accept.ts";
import { alone } from "../context.ts";
import { storedEntry } from "../entry.ts";
import type { Case, Terms } from "../guards/guard.ts";
import { overQuota } from "../guards/totals.ts";
import { digestOf } from "../identity.ts";
import { confirmSetting, needsConfirmation } from "../needs-confirmation.ts";
import { strategiesInForce } from "../policy/strategies.ts";
import { subjectOf } from "../policy/subject.ts";
import { unprepared } from "../prepare.ts";
import { describeRequest, requestLine } from "../preview.ts";
import type { RunLog } from "../runs/log.ts";
import type { Steps } from "../runs/steps.ts";
import { isVisible } from "../selectors.ts";
import type { Call, CallRequest, Need } from "../types.ts";
import { hasUndo, UNDECLARED } from "../undo/capture.ts";
import { whyNot } from "./answer.ts";
import { areIds, blanksIn } from "./blanks.ts";
import { BOUNDS, inMegabytes } from "./bounds.ts";
import { hashOfCall } from "./cover.ts";
import type { Taken } from "./execute.ts";
import { foreseeChange, type Records } from "./foresee.ts";
import type { Plan, PlannedWrite } from "./records.ts";
import { asScriptsOwn, stepsOf, withIdsAsText } from "./steps.ts";

const UNDECIDED = "It uses the reply of an earlier write, so the rules judge it when the script runs.";
const HAS_STEPS = "The tool makes calls of its own, which a plan cannot show. Each is judged when it is made.";

/** Takes the steps of a script that is only planned. Its reads are sent, and its writes go as far as the guards. */
export class Planner {
  readonly shown: ShownWrite[] = [];
  readonly plan: Plan = { writes: [] };
  readonly #call: Call;
  readonly #log: RunLog;
  readonly #reads: Steps;
  readonly #records: Records = new Map();
  readonly #used: NonNullable<Claim["planned"]> = { writes: 0, counts: new Map(), totals: new Map() };
  readonly #sent: { number: number; identity?: Identity; written: Written }[] = [];
  #length = 0;

  /** `log` has the steps of the stopped run that the real call would carry on, if there is one. */
  constructor(call: Call, log: RunLog) {
    this.#call = call;
    this.#log = log;
    this.#reads = stepsOf(call, log);
  }

  async take(tool: Tool, args: JsonObject): Promise<Taken> {
    const blanks = blanksIn(args);
    const guess = (data: JsonObject): Taken => ({
      status: "ok",
      text: JSON.stringify(data, withIdsAsText),
      standsFor: this.shown.length,
    });
    if (tool.effect === "read")
      return blanks.length > 0 && this.shown.length > 0 ? guess({}) : this.#reads.take(tool, args);
    const logged = (await this.#log.stepFor(tool.name, args, true)).outcome;
    if (logged) return logged;
    this.#length += JSON.stringify(args).length;
    if (this.#length > BOUNDS.dataBytes)
      throw new Refusal(
        "invalid_arguments",
        `The writes are over the ${inMegabytes(BOUNDS.dataBytes)} that a script may send.`,
      );

    const { scope, consent } = this.#call;
    const request = { ...asScriptsOwn(alone(scope)), tool, arguments: args, consent, previewOnly: true };
    const call = await hashOfCall(scope, tool, args);
    const strategies = blanks.length > 0 ? await strategiesInForce(scope) : undefined;
    if (strategies && isVisible(scope, tool, strategies)) {
      const isCovered = areIds(blanks);
      const by = isCovered ? likelyConfirmer(tool, args, strategies) : undefined;
      this.#add({ call, blanks, request: isCovered || undefined }, by);
      const no_reversal = hasUndo(tool) ? undefined : UNDECLARED.none;
      this.shown.push({
        ...(await bare(request)),
        rules: by ? verdictFor(by) : "undecided",
        reason: UNDECIDED,
        no_reversal,
      });
      return guess({});
    }
    const outcome = await this.#call.reenter({ ...request, foresee: (...found) => this.#foresee(call, ...found) });
    if (isDone(outcome)) return guess(outcome.data as JsonObject);
    // The script goes on as if it had been sent, so that the plan shows the writes after it too.
    this.shown.push({ ...(await bare(request)), rules: "refused", reason: clip(whyNot(outcome), 500) });
    return guess({});
  }

  async #foresee(call: string, judged: Case, { claim }: Terms, need: Need | undefined): Promise<Outcome> {
    const described = await describeRequest(judged.call);
    const { reply, ...change } = await foreseeChange(judged, this.#records);
    // A new key on the script would send its writes again on purpose.
    const before = this.#call.controls.idempotencyKey === undefined ? judged.tenant.earlier?.id : undefined;
    const earlier = before ?? this.#twinOf(judged);
    const over = !earlier && claim && (await tenantOf(judged.call.scope).overQuota({ ...claim, planned: this.#used }));
    const verdict: Pick<ShownWrite, "rules" | "reason"> = earlier
      ? { rules: "held", reason: `It repeats ${earlier}, so it would not be sent.` }
      : over
        ? { rules: "refused", reason: overQuota(judged, over).message }
        : {
            rules: need ? verdictFor(need.by) : "allowed",
            reason: need?.because ?? (judged.call.tool.code?.run && HAS_STEPS),
          };
    if (!earlier && !over) {
      this.#count(claim);
      this.#add({ call, request: await digestOf(judged.call) }, need?.by);
      const written = writtenOf({ tool: judged.call.tool.name, entry: storedEntry(judged.call) });
      this.#sent.push({ number: this.shown.length + 1, identity: judged.identity, written });
    }
    const { arguments: args, detail } = described;
    this.shown.push({
      tool: judged.call.tool.name,
      request: requestLine(described),
      arguments: args,
      ...change,
      detail,
      ...verdict,
    });
    return { status: "ok", data: reply };
  }

  #add(write: Omit<PlannedWrite, "number">, by: Confirmer | undefined): void {
    if (by && !standsFor(this.plan.by, by)) this.plan.by = by;
    this.plan.writes.push({ number: this.shown.length + 1, ...write });
  }

  /** The identical write, earlier in this plan, for which the guard on repeats would hold this one back. */
  #twinOf({ identity }: Case): string | undefined {
    if (!identity || (identity.key === undefined && (identity.repeatable || identity.onPurpose))) return undefined;
    const place = this.#sent.findLastIndex(
      (each) =>
        each.identity?.fingerprint === identity.fingerprint &&
        (identity.key ?? each.identity.key) === each.identity.key,
    );
    const [twin, ...later] = place === -1 ? [] : this.#sent.slice(place);
    const isReversed =
      twin && identity.key === undefined && later.some(({ written }) => reverserOf(twin.written)(written));
    return twin && !isReversed ? `write ${twin.number}` : undefined;
  }

  /** Two rules may share a counter, to which a write still adds once. */
  #count({ totals = [], counts = [] }: Partial<Claim> = {}): void {
    const used = this.#used;
    used.writes++;
    for (const target of new Set(counts.map((count) => count.target)))
      used.counts.set(target, (used.counts.get(target) ?? 0) + 1);
    for (const [target, amount] of new Map(totals.map((total) => [total.target, total.amount])))
      used.totals.set(target, (used.totals.get(target) ?? 0n) + amount);
  }
}

/** Who will have to agree to a write whose request cannot be worked out yet, as far as its other arguments tell. */
function likelyConfirmer(tool: Tool, args: JsonObject, strategies: Case["strategies"]): Confirmer | undefined {
  const subject = { ...subjectOf(tool, args), onBehalfOf: tool.code?.run ? undefined : RUN_TOOL, at: Date.now() };
  const asking = enforcedOn(subject, strategies).flatMap((ruling) =>
    "confirm" in ruling && !(ruling.onlyIfIrreversible && hasUndo(tool)) ? ruling.confirm : [],
  );
  if (asking.length === 0 && !needsConfirmation(tool, args)) return undefined;
  return CONFIRMERS.findLast((who) => who === confirmSetting(tool).by || asking.includes(who));
}

export function verdictFor(by: Confirmer): ShownWrite["rules"] {
  return by === "owner" ? "approve" : "confirm";
}

/** A write whose request was not worked out. */
async function bare(request: CallRequest): Promise<Pick<ShownWrite, "tool" | "arguments">> {
  return { tool: request.tool.name, arguments: (await unprepared(request)).redaction.arguments() };
}
