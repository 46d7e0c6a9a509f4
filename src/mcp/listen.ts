import { createMcpHandler, InMemoryServerEventBus, type ServerEvent } from "@modelcontextprotocol/server";
import { SECOND } from "../config/limits.ts";
import type { Scope } from "../core/scope.ts";
import { subscribe } from "../state/events.ts";
import type { Json, JsonObject } from "../support/json.ts";
import { valueAt } from "../support/paths.ts";
import { EVENT_STREAM_HEADERS, type EventStream, frame, openEventStream, pour } from "./event-stream.ts";
import { remotesOf } from "./relay/remotes.ts";
import { inSession, watchForListener, watchForSession } from "./relay/streams.ts";
import { createServer } from "./server.ts";

// Both kinds of long-lived stream are held by the Worker, where waiting is free, and fed by the tenant's socket.

const KEEP_ALIVE = 15 * SECOND;

const NOTIFICATIONS: Record<ServerEvent["kind"], string> = {
  tools_list_changed: "notifications/tools/list_changed",
  prompts_list_changed: "notifications/prompts/list_changed",
  resources_list_changed: "notifications/resources/list_changed",
  resource_updated: "notifications/resources/updated",
};

/** An older client's GET stream. `readState` gives what its session remembers now. */
export async function serveSessionStream(
  scope: Scope,
  sessionId: string,
  readState: () => Promise<JsonObject | undefined> = async () => ({}),
): Promise<Response> {
  let stream: EventStream | undefined;
  let watching = new AbortController();
  const send = (message: JsonObject): void => stream?.write(frame(JSON.stringify({ jsonrpc: "2.0", ...message })));
  const emit = (event: ServerEvent): void =>
    send({ method: NOTIFICATIONS[event.kind], params: "uri" in event ? { uri: event.uri } : undefined });
  const watchAfresh = async (): Promise<void> => {
    if (remotesOf(scope).length === 0) return;
    watching.abort();
    watching = new AbortController();
    const { signal } = watching;
    const state = await readState();
    if (state && !signal.aborted) watchForSession(inSession(scope, sessionId, state), send, emit, signal);
  };
  const stop = await subscribe(
    scope,
    (event) => {
      // A resource's updates go only to the session that subscribed.
      if (event.session === undefined ? event.kind === "resource_updated" : event.session !== sessionId) return;
      if (event.kind === "session_ended") stream?.close();
      else if (event.kind === "upstream_changed") watchAfresh().catch(() => stream?.close());
      else emit(event);
    },
    () => stream?.close(),
  );
  stream = openEventStream(KEEP_ALIVE, () => {
    stop();
    watching.abort();
  });
  await watchAfresh();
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
      if (event.session === undefined && event.kind !== "session_ended" && event.kind !== "upstream_changed")
        bus.publish(event);
    },
    () => void handler.close(),
  );
  const response = await handler.fetch(request, { parsedBody: body });
  if (!response.body || !response.headers.get("content-type")?.includes("event-stream")) {
    stop();
    return response;
  }
  const watching = new AbortController();
  const uris = [valueAt(body, ["params", "notifications", "resourceSubscriptions"]) ?? []].flat().map(String);
  await watchForListener(scope, uris, (event) => bus.publish(event), watching.signal);
  const stream = openEventStream(KEEP_ALIVE, () => {
    stop();
    watching.abort();
    void handler.close();
  });
  void pour(response.body.getReader(), stream).catch(() => {});
  return new Response(stream.body, { headers: EVENT_STREAM_HEADERS });
}
