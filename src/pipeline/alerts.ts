import { actorOf } from "../core/actor.ts";
import { logFault } from "../core/log.ts";
import type { Refused } from "../core/outcome.ts";
import { BoundedMap } from "../lib/bounded-map.ts";
import { sha256 } from "../lib/crypto.ts";
import { MINUTE } from "../lib/time.ts";
import type { Alert } from "../state/alerts/alert.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { reasonOf } from "./entry.ts";
import type { CallRequest } from "./types.ts";

/** When this isolate last told a tenant of each limit, so that a flood of refused calls is no flood of object calls. */
const toldAt = new BoundedMap<string, number>(2000);

/** Queues an alert in the background. A write in doubt needs no call to this, since the tenant alerts of those itself. */
export function raise({ scope, tool }: CallRequest, alert: Omit<Alert, "tool" | "by">, topic?: string): void {
  const queue = async (): Promise<void> => {
    const whole = { ...alert, tool: tool.name, by: actorOf(scope.caller) };
    await tenantOf(scope).alert(whole, scope.origin, topic && (await sha256(topic)));
  };
  scope.waitUntil(queue().catch((error: unknown) => logFault("alert", error, scope.requestId)));
}

/** Alerts of a refusal by a running limit. An isolate reports each limit once a minute, and the tenant alerts hourly. */
export function raiseLimit(call: CallRequest, refusal: Refused): void {
  if (refusal.limit === undefined || call.previewOnly) return;
  const id = `${call.scope.caller.tenant}\n${refusal.limit}`;
  if (Date.now() - (toldAt.get(id) ?? 0) < MINUTE) return;
  toldAt.set(id, Date.now());
  raise(call, { type: "limit.reached", reason: reasonOf(refusal) }, refusal.limit);
}
