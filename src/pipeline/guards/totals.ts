import { Refusal } from "../../core/refusal.ts";
import { formatAmount } from "../../lib/decimal.ts";
import type { Claim, OverQuota } from "../../state/tenant/quotas.ts";
import type { RequestGuard } from "./guard.ts";

/** Where two rules cap one thing, they share a counter and the lower cap. */
export const totals: RequestGuard = {
  check({ call, rulings }, { resumes }) {
    // A later round, a resumed run and a task all hold the share that their first request took.
    if (resumes || call.steers) return undefined;
    const shares = new Map<string, Claim["totals"][number]>();
    let writesPerHour: number | undefined;
    for (const ruling of rulings) {
      if ("writesPerHour" in ruling) writesPerHour = Math.min(writesPerHour ?? Infinity, ruling.writesPerHour);
      if (!("total" in ruling)) continue;
      const { target, cap } = ruling.total;
      if (cap <= (shares.get(target)?.cap ?? cap)) shares.set(target, ruling.total);
    }
    if (writesPerHour === undefined && shares.size === 0) return undefined;
    return { claim: { writesPerHour, totals: [...shares.values()] } };
  },
};

export function overQuota(quota: OverQuota): Refusal {
  const { retryAfter } = quota;
  if (quota.rule === "max_writes_per_hour") {
    return new Refusal("policy", `The hour's limit of ${quota.cap} writes is used up (max_writes_per_hour).`, {
      retryAfter,
    });
  }
  const [amount, used, cap] = [quota.amount, quota.used, quota.cap].map(formatAmount);
  const message = `${amount} on top of today's ${used} is over the limit of ${cap} (daily_total(${quota.target})).`;
  return new Refusal("policy", message, quota.amount > quota.cap ? {} : { retryAfter });
}
