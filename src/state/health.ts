import { isFailed, type Outcome } from "../core/outcome.ts";
import { BoundedMap } from "../lib/bounded-map.ts";
import type { TenantRef } from "./tenant-stub.ts";

/** A tenant's last exchange with an upstream, as far as this isolate knows. Reads store nothing. */
interface Health {
  at: number;
  /** The upstream answered, with any status but a 5xx. */
  up: boolean;
  httpStatus?: number;
  ms: number;
}

const latest = new BoundedMap<string, Health>(2000);

export function recordHealth({ caller }: TenantRef, connectorId: string, outcome: Outcome, ms: number): void {
  if (outcome.status === "refused" || outcome.status === "input_required" || outcome.repeat) return;
  const { httpStatus } = outcome;
  const down = isFailed(outcome) && (outcome.cause === "transport" || (httpStatus ?? 0) >= 500);
  latest.set(`${connectorId} ${caller.tenant}`, { at: Date.now(), up: !down, httpStatus, ms });
}

export function healthOf({ caller }: TenantRef, connectorId: string): Health | undefined {
  return latest.get(`${connectorId} ${caller.tenant}`);
}
