import { createMcpHandler, InMemoryServerEventBus, type ServerEvent } from "@modelcontextprotocol/server";
import { SECOND } from "../config/limits.ts";
import type { Scope } from "../core/scope.ts";
import { subscribe } from "../state/events.ts";
import type { Json } from "../support/json.ts";
import { EVENT_STREAM_HEADERS, type EventStream, frame, openEventStream, pour } from "./event-stream.ts";
import { createServer } from "./server.ts";

// Both kinds of long-lived stream are held by the Worker, where waiting is free, and fed by the tenant's socket.

const KEEP_ALIVE = 15 * SECOND;

const NOTIFICATIONS: Record<ServerEvent["kind"], string> = {
  tools_list_changed: "notifications/tools/list_changed",
  prompts_list_changed: "notifications/prompts/list_changed",
  resources_list_changed: "notifications/resources/list_changed",
  resource_updated: "notifications/resources/updated",
};

/** An older client's GET stream. */
export async function serveSessionStream(scope: Scope, sessionId: string): Promise<Response> {
  let stream: EventStream | undefined;
  const stop = await subscribe(
    scope,
    (event) => {
      if (event.session !== undefined && event.session !== sessionId) return;
      if (event.kind === "session_ended") return stream?.close();
      const params = event.kind === "resource_updated" ? { uri: event.uri } : undefined;
      stream?.write(frame(JSON.stringify({ jsonrpc: "2.0", method: NOTIFICATIONS[event.kind], params })));
    },
    () => stream?.close(),
  );
  stream = openEventStream(KEEP_ALIVE, stop);
  return new Response(stream.body, { headers: { ...EVENT_STREAM_HEADERS, "mcp-session-id": sessionId } });
}

/** `subscriptions/listen`. The SDK's own handler serves it, because that is the one that takes a bus. */
export async function serveListen(scope: Scope, request: Request, body: Json): Promise<Response> {
  const bus = new InMemoryServerEventBus();
  const handler = createMcpHandler(() => createServer(scope, () => ({ scope, streams: true })), {
    bus,
    legacy: "reject",
    keepAliveMs: 0,
  });
  const stop = await subscribe(
    scope,
    (event) => {
      if (event.session === undefined && event.kind !== "session_ended") bus.publish(event);
    },
    () => void handler.close(),
  );
  const response = await handler.fetch(request, { parsedBody: body });
  if (!response.body || !response.headers.get("content-type")?.includes("event-stream")) {
    stop();
    return response;
  }
  const stream = openEventStream(KEEP_ALIVE, () => {
    stop();
    void handler.close();
  });
  void pour(response.body.getReader(), stream).catch(() => {});
  return new Response(stream.body, { headers: EVENT_STREAM_HEADERS });
}
