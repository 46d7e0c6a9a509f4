import type { Tool } from "../../core/connector.ts";
import { type Confirmer, isDone, type Outcome } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { JsonObject } from "../../lib/json.ts";
import { stringsIn } from "../../lib/strings.ts";
import { clip } from "../../lib/text.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import type { Claim } from "../../state/tenant/quotas.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { standsFor } from "../confirm/accept.ts";
import { alone } from "../context.ts";
import type { Case, Terms } from "../guards/guard.ts";
import { overQuota } from "../guards/totals.ts";
import { digestOf } from "../identity.ts";
import { strategiesInForce } from "../policy/strategies.ts";
import { unprepared } from "../prepare.ts";
import { describeRequest, requestLine } from "../preview.ts";
import type { RunLog } from "../runs/log.ts";
import type { Steps } from "../runs/steps.ts";
import { isVisible } from "../selectors.ts";
import type { Call, CallRequest, Need } from "../types.ts";
import { hasUndo, UNDECLARED } from "../undo/capture.ts";
import { whyNot } from "./answer.ts";
import { BOUNDS, inMegabytes } from "./bounds.ts";
import { hashOfCall } from "./cover.ts";
import type { Taken } from "./execute.ts";
import { foreseeChange, type Records } from "./foresee.ts";
import type { Plan } from "./records.ts";
import { asScriptsOwn, stepsOf, withIdsAsText } from "./steps.ts";

/** What the driver puts in place of a value that only a write's reply could give. */
const UNKNOWN = /«(?:reply of write \d+: |computed from a reply»)/;
const UNDECIDED = "It uses the reply of an earlier write, so the rules judge it when the script runs.";

/** Takes the steps of a script that is only planned. Its reads are sent, and its writes go as far as the guards. */
export class Planner {
  readonly shown: ShownWrite[] = [];
  readonly plan: Plan = { writes: [] };
  readonly #call: Call;
  readonly #log: RunLog;
  readonly #reads: Steps;
  readonly #records: Records = new Map();
  readonly #used: NonNullable<Claim["planned"]> = { writes: 0, counts: new Map(), totals: new Map() };
  #length = 0;

  /** `log` has the steps of the stopped run that the real call would carry on, if there is one. */
  constructor(call: Call, log: RunLog) {
    this.#call = call;
    this.#log = log;
    this.#reads = stepsOf(call, log);
  }

  async take(tool: Tool, args: JsonObject): Promise<Taken> {
    const open = [...stringsIn(args)].flatMap(([text, keys]) => (UNKNOWN.test(text) ? [keys] : []));
    const guess = (data: JsonObject): Taken => ({
      status: "ok",
      text: JSON.stringify(data, withIdsAsText),
      standsFor: this.shown.length,
    });
    if (tool.effect === "read")
      return open.length > 0 && this.shown.length > 0 ? guess({}) : this.#reads.take(tool, args);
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
    const call = await hashOfCall(scope, tool, args, open);
    if (open.length > 0 && isVisible(scope, tool, await strategiesInForce(scope))) {
      this.plan.writes.push({ call, open });
      const no_reversal = hasUndo(tool) ? undefined : UNDECLARED.none;
      this.shown.push({ ...(await bare(request)), rules: "undecided", reason: UNDECIDED, no_reversal });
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
    const earlier = this.#call.controls.idempotencyKey === undefined ? judged.tenant.earlier : undefined;
    const over = !earlier && claim && (await tenantOf(judged.call.scope).overQuota({ ...claim, planned: this.#used }));
    const verdict: Pick<ShownWrite, "rules" | "reason"> = earlier
      ? { rules: "held", reason: `It repeats ${earlier.id}, so it would not be sent.` }
      : over
        ? { rules: "refused", reason: overQuota(judged, over).message }
        : { rules: need ? verdictFor(need.by) : "allowed", reason: need?.because };
    if (!earlier && !over) {
      this.#count(claim);
      if (need && !standsFor(this.plan.by, need.by)) this.plan.by = need.by;
      this.plan.writes.push({ call, request: await digestOf(judged.call) });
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

export function verdictFor(by: Confirmer): ShownWrite["rules"] {
  return by === "owner" ? "approve" : "confirm";
}

/** A write whose request was not worked out. */
async function bare(request: CallRequest): Promise<Pick<ShownWrite, "tool" | "arguments">> {
  return { tool: request.tool.name, arguments: (await unprepared(request)).redaction.arguments() };
}
