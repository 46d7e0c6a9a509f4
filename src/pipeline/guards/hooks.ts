import type { Guard } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { CONFIRMERS, type Confirmer, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type Json, type JsonObject, parseJson } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import { lookupContext } from "../context.ts";
import type { Call } from "../types.ts";
import type { RequestGuard } from "./guard.ts";

const LONGEST_REASON = 1000;

/** A call may be judged twice, on the snapshot and then afresh, and the operator's code runs once for it. */
const verdicts = new WeakMap<Call, Promise<Confirmer[]>>();

export const hooks: RequestGuard = {
  async check({ call }) {
    // The reads that a guard makes would otherwise call it again without end.
    if (guardsOf(call.tool).length === 0 || call.scope.isInGuard || call.steers?.actsOnArguments === false)
      return undefined;
    const verdict = verdicts.get(call) ?? runGuards(call);
    verdicts.set(call, verdict);
    return { wanted: await verdict };
  },
};

export function guardsOf({ connector, rules }: Tool): Guard[] {
  return [connector.config.guard, rules.guard].filter((guard) => guard !== undefined);
}

/** Gives whoever the guards want to agree. */
async function runGuards(call: Call): Promise<Confirmer[]> {
  const wanted: Confirmer[] = [];
  for (const guard of guardsOf(call.tool)) {
    const verdict = await verdictOf(call, guard);
    if (verdict === undefined || verdict === null) continue;
    const { refuse, confirm } = isObject(verdict) ? verdict : {};
    if (typeof refuse === "string") {
      throw new Refusal("policy", `${clip(refuse, LONGEST_REASON).replace(/\.$/, "")} (the operator's guard).`);
    }
    const by = CONFIRMERS.find((each) => each === confirm);
    if (!by || refuse !== undefined) throw undecided(call, "gave an answer that is not understood");
    wanted.push(by);
  }
  return wanted;
}

async function verdictOf(call: Call, guard: Guard): Promise<Json | undefined> {
  const { scope, judged } = call;
  // The guard gets a copy, since the request has been made from these and the history is yet to be.
  const args = parseJson(JSON.stringify(judged)) as JsonObject;
  const context = lookupContext({ ...call, scope: { ...scope, isInGuard: true } }, args);
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(undecided(call, "took too long")), scope.deployment.limits.restTimeoutMs);
  try {
    return (await Promise.race([guard(args, context), late.promise])) as Json | undefined;
  } catch (error) {
    if (error instanceof Refusal) throw error.code === "unavailable" ? new Refusal("policy", error.message) : error;
    if (!(error instanceof StepEnded)) logFault("guard", error, scope.requestId);
    else if (error.outcome.status === "refused") throw error;
    throw undecided(call, error instanceof StepEnded ? "could not read what it needs" : "failed");
  } finally {
    clearTimeout(timer);
  }
}

function undecided({ tool }: Call, what: string): Refusal {
  return new Refusal("policy", `The operator's guard on ${tool.name} ${what}, so the call is refused.`);
}
