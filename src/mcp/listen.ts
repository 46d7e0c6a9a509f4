import { createMcpHandler, InMemoryServerEventBus, type ServerEvent } from "@modelcontextprotocol/server";
import type { Scope } from "../core/scope.ts";
import { type Json, type JsonObject, toText } from "../lib/json.ts";
import { valueAt } from "../lib/paths.ts";
import { SECOND } from "../lib/time.ts";
import { publish, subscribe } from "../state/events.ts";
import { EVENT_STREAM_HEADERS, type EventStream, frame, isEventStream, openEventStream, pour } from "./event-stream.ts";
import { remotesOf } from "./relay/remotes.ts";
import { SessionWatch } from "./relay/session-watch.ts";
import { watchForListener } from "./relay/watches.ts";
import { createServer } from "./server.ts";
import { whileAdmitted } from "./still-admitted.ts";

// The two long-lived streams: an older client's GET, and a 2026 client's `subscriptions/listen`. The Worker holds them,
// because a Durable Object is billed while it waits. Their events come over a WebSocket from the tenant's object.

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
  readState: () => Promise<JsonObject | undefined>,
): Promise<Response> {
  let stream: EventStream | undefined;
  const close = (): void => stream?.close();
  const send = whileAdmitted<JsonObject>(
    scope,
    (message) => stream?.write(frame(JSON.stringify({ jsonrpc: "2.0", ...message }))),
    close,
  );
  const emit = (event: ServerEvent): void =>
    send({ method: NOTIFICATIONS[event.kind], params: "uri" in event ? { uri: event.uri } : undefined });
  const watch = remotesOf(scope).length > 0 ? new SessionWatch(scope, sessionId, send, emit) : undefined;
  // Runs when the session's subscriptions or upstream session change. The request that changed them waits for both stages.
  const catchUp = async (): Promise<void> => {
    await publish(scope, { kind: "upstream_changed", session: sessionId, stage: "heard" });
    await watch?.update(await readState());
    await publish(scope, { kind: "upstream_changed", session: sessionId, stage: "ready" });
  };
  const stop = await subscribe(
    scope,
    (event) => {
      // Skip other sessions' events, and resource updates that name no session: those are for 2026 listeners.
      if (event.session === undefined ? event.kind === "resource_updated" : event.session !== sessionId) return;
      if (event.kind === "session_ended") close();
      else if (event.kind !== "upstream_changed") emit(event);
      else if (event.stage === undefined) catchUp().catch(close);
    },
    close,
  );
  stream = openEventStream(KEEP_ALIVE, () => {
    stop();
    watch?.end();
  });
  await watch?.update(await readState());
  return new Response(stream.body, { headers: { ...EVENT_STREAM_HEADERS, "mcp-session-id": sessionId } });
}

/** Serves `subscriptions/listen` with the SDK's own handler, because the one in `agents` refuses an event bus. */
export async function serveListen(scope: Scope, request: Request, body: Json): Promise<Response> {
  const bus = new InMemoryServerEventBus();
  const handler = createMcpHandler(() => createServer(scope), {
    bus,
    legacy: "reject",
    keepAliveMs: 0,
  });
  const emit = whileAdmitted<ServerEvent>(
    scope,
    (event) => bus.publish(event),
    () => void handler.close(),
  );
  const stop = await subscribe(
    scope,
    (event) => {
      if (event.session === undefined && event.kind !== "session_ended" && event.kind !== "upstream_changed")
        emit(event);
    },
    () => void handler.close(),
  );
  const response = await handler.fetch(request, { parsedBody: body });
  if (!response.body || !isEventStream(response)) {
    stop();
    return response;
  }
  const watching = new AbortController();
  const uris = [valueAt(body, ["params", "notifications", "resourceSubscriptions"]) ?? []].flat().map(toText);
  await watchForListener(scope, uris, emit, watching.signal);
  const stream = openEventStream(KEEP_ALIVE, () => {
    stop();
    watching.abort();
    void handler.close();
  });
  void pour(response.body.getReader(), stream).catch(() => {});
  return new Response(stream.body, { headers: EVENT_STREAM_HEADERS });
}
