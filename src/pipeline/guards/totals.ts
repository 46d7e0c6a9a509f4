import { Refusal } from "../../core/refusal.ts";
import { type Amount, formatAmount } from "../../lib/decimal.ts";
import { counted } from "../../lib/text.ts";
import type { Claim, OverQuota } from "../../state/tenant/quotas.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { type Cited, cite, textOf } from "../../strategy/judge.ts";
import type { Case, RequestGuard } from "./guard.ts";

/** Where two rules cap one thing, they share a counter. A key's own rules have counters of their own. */
export const totals: RequestGuard = {
  check(judged, { resumes }) {
    // A later round, a resumed run and a task all hold the share that their first request took.
    if (resumes || judged.call.steers) return undefined;
    const claim: Required<Pick<Claim, "counts">> & Claim = { totals: [], counts: [] };
    for (const [rule, ruling] of limitsOf(judged).entries()) {
      const { watch } = ruling.rule;
      const own = ruling.strategy.key === undefined ? "" : `${ruling.strategy.key}:`;
      if ("total" in ruling) {
        const target = own + ruling.total.target;
        claim.totals.push({
          ...ruling.total,
          target,
          amount: shareOf(judged, target, ruling.total.amount),
          rule,
          watch,
        });
      }
      if ("callsPerHour" in ruling)
        claim.counts.push({ target: `${own}calls:${ruling.target}`, cap: ruling.callsPerHour, rule, watch });
      if (!("writesPerHour" in ruling)) continue;
      const cap = ruling.writesPerHour;
      if (own === "" && !watch) claim.writesPerHour = Math.min(claim.writesPerHour ?? cap, cap);
      // A run's steps count, and the run itself does not.
      else if (!judged.identity?.resumable) claim.counts.push({ target: `${own}writes`, cap, rule, watch });
    }
    return claim.writesPerHour === undefined && claim.totals.length + claim.counts.length === 0 ? undefined : { claim };
  },
};

function shareOf({ call: { shares, step } }: Case, target: string, amount: Amount): Amount {
  shares?.hold(target, amount);
  return step?.shares?.beyond(target, step.key, amount) ?? amount;
}

/** A claim names each of its rules by its place in this list. */
function limitsOf({ rulings, watched }: Case): Cited[] {
  return watched.length === 0 ? rulings : [...rulings, ...watched];
}

/** Notes the watched limits that an admitted call has passed. */
export function noteWatched(judged: Case, rules: number[] = []): void {
  for (const ruling of rules.flatMap((rule) => limitsOf(judged)[rule] ?? []))
    judged.call.watched.add(textOf(ruling.rule));
}

/** Throws the refusal that admission would give, and reserves nothing. */
export async function checkQuota(judged: Case, claim: Claim | undefined): Promise<void> {
  const quota = claim && (await tenantOf(judged.call.scope).overQuota(claim));
  if (quota) throw overQuota(judged, quota);
}

export function overQuota(judged: Case, quota: OverQuota): Refusal {
  const { retryAfter } = quota;
  const ruling = quota.rule === undefined ? undefined : limitsOf(judged)[quota.rule];
  const limit = ruling ? cite(ruling, ruling.strategy.key ?? "") : "max_writes_per_hour";
  if (!("amount" in quota)) {
    const reason = `The hour's limit of ${counted(quota.cap, ruling && "callsPerHour" in ruling ? "call" : "write")} is used up`;
    return new Refusal("policy", ruling ? cite(ruling, reason) : `${reason} (max_writes_per_hour).`, {
      retryAfter,
      limit,
    });
  }
  const left = quota.cap > quota.used ? quota.cap - quota.used : 0n;
  const [amount, used, cap, room] = [quota.amount, quota.used, quota.cap, left].map(formatAmount);
  const period = quota.period === "month" ? "this month" : "today";
  const reason = `${amount} on top of ${period}'s ${used} is over the limit of ${cap}`;
  const message = `${ruling ? cite(ruling, reason) : reason} At most ${room} more would pass ${period}.`;
  return new Refusal("policy", message, { limit, retryAfter: quota.amount > quota.cap ? undefined : retryAfter });
}
