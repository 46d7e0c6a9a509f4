import type { Speed } from "./speed.ts";
import type { Usage } from "./usage.ts";

export interface Cost extends Usage {
  /** Beyond the paid plan's allowances. */
  usdPerMillion: number;
  /** Calls a second at which the tenant's object is full. Unset when the object is called by the clock. */
  tenantCeiling?: number;
}

/** Cloudflare's prices, in dollars for a million. */
const PRICE = {
  request: 0.3,
  cpuMs: 0.02,
  objectCall: 0.15,
  gbSecond: 12.5,
  rowRead: 0.001,
  rowWritten: 1,
  kvRead: 0.5,
};
const OBJECT_GB = 0.128;
const OBJECT_CALLS_PER_SECOND = 1000;
/** Assumed: a Session is billed while it waits for the upstream, and any other object call is brief. */
const UPSTREAM_SECONDS = 0.1;
const OBJECT_CALL_SECONDS = 0.005;

export function costsOf(usages: Record<string, Usage>, speeds: Record<string, Speed>): Record<string, Cost> {
  const entries = Object.entries(usages).map(([name, usage]) => {
    const isHandshake = name === "new-session";
    const requests = isHandshake ? 2 : 1;
    const cpuMs = (speeds[name] ?? speeds.read)!.cpuMs * requests;
    const objectCalls = usage.objectCalls + usage.expiryCalls;
    const seconds = objectCalls * OBJECT_CALL_SECONDS + (isHandshake ? 0 : usage.sessionCalls * UPSTREAM_SECONDS);
    const usdPerMillion =
      requests * PRICE.request +
      cpuMs * PRICE.cpuMs +
      objectCalls * PRICE.objectCall +
      seconds * OBJECT_GB * PRICE.gbSecond +
      usage.kvReads * PRICE.kvRead +
      usage.rowsRead * PRICE.rowRead +
      (usage.rowsWritten + usage.expiryRows) * PRICE.rowWritten;
    const callsTenant = usage.tenantCalls >= 0.5 && name !== "read-after-pause";
    const tenantCeiling = callsTenant ? OBJECT_CALLS_PER_SECOND / usage.tenantCalls : undefined;
    return [name, { ...usage, usdPerMillion, tenantCeiling }];
  });
  return Object.fromEntries(entries);
}
