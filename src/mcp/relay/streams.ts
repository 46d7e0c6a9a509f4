import type { LoggingLevel, ServerEvent } from "@modelcontextprotocol/server";
import { SECOND } from "../../config/limits.ts";
import type { RemoteConnector } from "../../connectors/remote/connector.ts";
import { deliver } from "../../connectors/remote/exchange.ts";
import { knownLink } from "../../connectors/remote/links.ts";
import { type Watch, watch } from "../../connectors/remote/watch.ts";
import { logFault } from "../../core/log.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Client, Scope } from "../../core/scope.ts";
import { publish } from "../../state/events.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { isObject, type Json, type JsonObject, tryParseJson } from "../../support/json.ts";
import { wantsLog } from "../client.ts";
import { chosenRemotes, remotesOf } from "./remotes.ts";
import { locate } from "./resources.ts";
import { MOST_SUBSCRIPTIONS, type Subscriptions, subscriptionsIn } from "./subscriptions.ts";

// While a caller holds a stream open, the Worker holds one to each server. That is the only time we have their key.

const READY_WITHIN = 2 * SECOND;
/** Begins the id of a server's request that belongs to no call. The rest says where the answer goes. */
const QUESTION = "upstream:";

/** A session's scope outside its object, where its state can be read and not changed. */
export function inSession(scope: Scope, id: string, state: JsonObject = {}): Scope {
  return { ...scope, session: { id, get: (name) => state[name], set: () => {} } };
}

/** For `subscriptions/listen`. It resolves once the servers are listening, so that the acknowledgement is true. */
export async function watchForListener(
  scope: Scope,
  uris: string[],
  emit: (event: ServerEvent) => void,
  signal: AbortSignal,
): Promise<void> {
  const subscriptions: Subscriptions = {};
  for (const uri of uris.slice(0, MOST_SUBSCRIPTIONS)) {
    for (const { connector, uri: own } of await locate(scope, uri))
      subscriptions[connector.id] = { ...subscriptions[connector.id], [uri]: own };
  }
  const ready = chosenRemotes(scope).map(
    (connector) =>
      new Promise<void>((onReady) => {
        setTimeout(onReady, READY_WITHIN);
        const tell = (event: ServerEvent, isShared: boolean): void =>
          isShared ? void publish(scope, event).catch(() => {}) : emit(event);
        void watchOne(scope, connector, subscriptions, { signal, onReady, onEvent: tell }).finally(onReady);
      }),
  );
  await Promise.all(ready);
}

/** For an older client's GET stream, whose `scope` is `inSession`. */
export function watchForSession(
  scope: Scope,
  send: (message: JsonObject) => void,
  emit: (event: ServerEvent) => void,
  signal: AbortSignal,
): void {
  const logLevel = scope.session?.get("logLevel") as LoggingLevel | undefined;
  const client: Client = {
    generation: "legacy",
    capabilities: {},
    signal,
    async log(level, data, logger) {
      if (wantsLog(logLevel, level))
        send({ method: "notifications/message", params: { level, logger, data: data as Json } });
    },
  };
  const subscriptions = subscriptionsIn(scope.session?.get("subscriptions"));
  for (const connector of chosenRemotes(scope)) {
    void watchOne({ ...scope, client }, connector, subscriptions, {
      signal,
      onEvent: emit,
      onQuestion: (request) => send({ ...request, id: QUESTION + JSON.stringify([connector.id, request.id]) }),
    });
  }
}

async function watchOne(
  scope: Scope,
  connector: RemoteConnector,
  subscriptions: Subscriptions,
  options: Omit<Watch, "uris">,
): Promise<void> {
  const wanted = Object.entries(subscriptions[connector.id] ?? {});
  const onEvent: Watch["onEvent"] = (event, isShared) => {
    const asked = event.kind === "resource_updated" && wanted.find(([, own]) => own === event.uri)?.[0];
    options.onEvent(asked ? { ...event, uri: asked } : event, isShared);
  };
  try {
    if ((await snapshotOf(scope))?.suspended) return;
    await watch(await connector.route(scope), { ...options, onEvent, uris: wanted.map(([, own]) => own) });
  } catch (error) {
    if (!(error instanceof Refusal)) logFault("watch", error, scope.requestId);
  }
}

/** Whether a message answers a request that `watchForSession` passed on. */
export function isUpstreamAnswer(message: Json): message is JsonObject {
  return isObject(message) && !message.method && typeof message.id === "string" && message.id.startsWith(QUESTION);
}

export async function relayAnswer(scope: Scope, { id, result, error }: JsonObject): Promise<void> {
  const [connectorId, upstreamId] = [tryParseJson(String(id).slice(QUESTION.length))].flat();
  const route = await remotesOf(scope)
    .find((connector) => connector.id === connectorId)
    ?.route(scope)
    .catch(() => undefined);
  const link = route && (await knownLink(route));
  if (link) await deliver(route, link, { id: upstreamId, result, error });
}

/** Ends the upstream sessions of a client's session that has ended. */
export async function releaseRemotes(scope: Scope): Promise<void> {
  await Promise.allSettled(remotesOf(scope).map((connector) => connector.release(scope)));
}
