import type { Tool } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import { type Cited, cite } from "../../strategy/judge.ts";
import { adviceIfRead } from "../selectors.ts";
import { currentBudget, currentValue } from "./current-values.ts";
import type { Case, RequestGuard } from "./guard.ts";

export const rules: RequestGuard = {
  async check(judged) {
    // The rules that need no request go first.
    for (const ruling of judged.rulings) if ("refuse" in ruling) throw refusalBy(ruling, judged.call.tool);
    for (const ruling of judged.rulings) {
      const reason = "compare" in ruling ? await objection(judged, ruling) : undefined;
      if (reason !== undefined) throw new Refusal("policy", cite(ruling, reason));
    }
    return undefined;
  },
  asks: ({ rulings }) => rulings.some((ruling) => "compare" in ruling),
};

export function refusalBy(ruling: Extract<Cited, { refuse: string }>, tool?: Tool): Refusal {
  const { refuse, advice, retryAfter, rule } = ruling;
  const fix = tool && rule.key === "read_only" ? adviceIfRead(tool) : "";
  return new Refusal("policy", cite(ruling, refuse) + (advice ? ` ${advice}` : "") + fix, { retryAfter });
}

/** Why a ruling refuses a call, if it does. */
export async function objection(judged: Case, ruling: Cited): Promise<string | undefined> {
  if (!("compare" in ruling)) return "refuse" in ruling ? ruling.refuse : undefined;
  const { compare } = ruling;
  return ruling.judge(
    await ("channel" in compare ? currentBudget(judged.call, compare) : currentValue(judged, compare.path)),
  );
}
