import type { Env } from "../core/env.ts";
import type { Caller } from "../core/scope.ts";
import { type Stub, stubOf } from "./stub.ts";
import type { Tenant } from "./tenant/tenant.ts";

/** Enough to reach one tenant's state. It names the tenant as `caller.tenant` so that a request's scope fits as it is. */
export interface TenantRef {
  env: Env;
  caller: { tenant: string };
}

/** Enough to change a tenant's settings, and to record who did. */
export interface Acting extends TenantRef {
  caller: Caller;
}

/** The methods to retry: those that only read, and those that leave the same state when they run twice. */
const REPEATABLE = new Set<keyof Tenant>([
  ...(["snapshot", "now", "mark", "overlapping", "sentBefore", "overQuota", "resultOf", "runRecords"] as const),
  ...(["attempt", "attempts", "participants", "toRollBack", "writesOf", "laterWrites", "writesOfOthers"] as const),
  ...(["reversals", "events", "overview", "countByDay", "getRecord", "listRecords"] as const),
  ...([
    "create",
    "markUsed",
    "noteRejection",
    "setSuspended",
    "changeFreeze",
    "settle",
    "setDelivered",
    "keepRun",
  ] as const),
]);

export function tenantOf({ env, caller }: TenantRef): Stub<Tenant> {
  return stubOf<Tenant>(env.TENANT, caller.tenant, REPEATABLE);
}
