import { logFault } from "../core/log.ts";
import { isLocalhost } from "../lib/hosts.ts";
import { SECOND } from "../lib/time.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { type Call, isModelsOwn } from "./types.ts";

/** The MCP SDKs give up on a call after this long, and not every client or proxy closes its connection when it does. */
const CLIENT_TIMEOUT = 60 * SECOND;
/** No client gives up on a call that is quicker than this. */
const INSTANT = 30;

/** Cloudflare reports a closed connection by itself. Local workerd finds out only when it writes to one. */
export async function probeClient(call: Call): Promise<void> {
  const { scope, startedAt } = call;
  if (Date.now() - startedAt >= INSTANT && isModelsOwn(call) && isLocalhost(new URL(scope.origin).hostname))
    await scope.client?.probe?.();
}

/** Whether the caller may never see this call's result. A step's result goes to its run, which keeps it. */
export function mayBeLost(call: Call): boolean {
  const { client, session } = call.scope;
  if (!client || !isModelsOwn(call)) return false;
  return client.signal.aborted || session?.hasHungUp?.() === true || Date.now() - call.startedAt >= CLIENT_TIMEOUT;
}

/** A result that was not delivered is kept for its retry. It never rejects. */
export async function recordDelivery({ scope }: Call, action: string, isDelivered: boolean): Promise<void> {
  await tenantOf(scope)
    .setDelivered(action, isDelivered)
    .catch((error: unknown) => logFault("delivery", error, scope.requestId));
}
