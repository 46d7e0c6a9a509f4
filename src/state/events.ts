import type { ServerEvent } from "@modelcontextprotocol/server";
import { type TenantRef, tenantOf } from "./tenant-stub.ts";

/**
 * Something that open streams should hear of. An event with a `session` goes only to the older client of that session.
 */
type TenantEvent = (
  | ServerEvent
  | { kind: "session_ended" }
  | { kind: "upstream_changed"; stage?: "heard" | "ready" }
) & { session?: string };

/** Tells the tenant's open streams. Nothing is kept for those that are not open. */
export async function publish(ref: TenantRef, event: TenantEvent): Promise<void> {
  await tenantOf(ref).publish(JSON.stringify(event));
}

/** Hears the tenant's events until the returned function is called, or `onClose` says that no more will come. */
export async function subscribe(
  { env, caller }: TenantRef,
  onEvent: (event: TenantEvent) => void,
  onClose: () => void,
): Promise<() => void> {
  const upgrade = { headers: { upgrade: "websocket" } };
  const { webSocket } = await env.TENANT.getByName(caller.tenant).fetch("https://tenant/events", upgrade);
  if (!webSocket) throw new Error("The tenant did not open a socket.");
  webSocket.addEventListener("message", ({ data }) => onEvent(JSON.parse(String(data))));
  webSocket.addEventListener("close", onClose);
  webSocket.addEventListener("error", onClose);
  webSocket.accept();
  return () => {
    if (webSocket.readyState === WebSocket.OPEN) webSocket.close(1000);
  };
}
