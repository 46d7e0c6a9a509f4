import { dataOf, isDone } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Amount } from "../../lib/decimal.ts";
import { givenFields } from "../../lib/fields.ts";
import { splitPath, valueAt } from "../../lib/paths.ts";
import { type Proposal, readBudget } from "../../strategy/proposals.ts";
import { currentState } from "../current.ts";
import type { Call } from "../types.ts";
import type { RequestGuard } from "./guard.ts";

export const rules: RequestGuard = {
  async check({ call, rulings }) {
    // The rules that need no request go first.
    for (const ruling of rulings) if ("refuse" in ruling) throw new Refusal("policy", ruling.cite(ruling.refuse));
    for (const ruling of rulings) {
      if (!("compare" in ruling)) continue;
      const reason = ruling.judge(await currentBudget(call, ruling.compare));
      if (reason !== undefined) throw new Refusal("policy", ruling.cite(reason));
    }
    return undefined;
  },
  asks: ({ rulings }) => rulings.some((ruling) => "compare" in ruling),
};

/** Where the upstream can be asked, the model is not believed: it could name any baseline that suits it. */
async function currentBudget(call: Call, { path, micros }: Proposal): Promise<Amount | undefined> {
  const { current: declared, daily } = call.tool.rules.budget || {};
  const reading = currentState(call);
  if (!reading) {
    const [given, ...others] = declared === undefined || declared === daily ? [] : givenFields(call.judged, declared);
    return others.length === 0 ? readBudget(given?.value, micros) : undefined;
  }
  const outcome = await reading;
  if (!isDone(outcome)) return undefined;
  const state = outcome.unpresented ?? dataOf(outcome);
  const places = [path, ...(declared === undefined ? [] : [splitPath(declared)])].map((keys) =>
    keys[0] === "body" ? keys.slice(1) : keys,
  );
  const values = [...places, ...places.map((keys) => ["data", ...keys])].map((keys) => valueAt(state, keys));
  return readBudget(
    values.find((value) => value !== undefined),
    micros,
  );
}
