import { Refusal } from "../core/refusal.ts";
import type { TenantAccess } from "../core/scope.ts";
import { takeCall } from "./snapshots.ts";

export function checkRate(scope: TenantAccess): void {
  const { callsPerMinute } = scope.deployment.limits;
  const retryAfter = takeCall(scope, callsPerMinute);
  if (retryAfter === undefined) return;
  throw new Refusal("rate_limited", `This tenant has made its ${callsPerMinute} calls for the minute.`, {
    retryAfter,
    limit: "callsPerMinute",
  });
}
