import type { LoggingLevel, ServerEvent } from "@modelcontextprotocol/server";
import { READY_WITHIN } from "../../connectors/remote/announce.ts";
import type { RemoteConnector } from "../../connectors/remote/connector.ts";
import { deliver } from "../../connectors/remote/exchange.ts";
import { storedLink } from "../../connectors/remote/links.ts";
import { type Watch, watch } from "../../connectors/remote/watch.ts";
import { logFault } from "../../core/log.ts";
import type { Client, Scope } from "../../core/scope.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { publish } from "../../state/events.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { isObject, type Json, type JsonObject, tryParseJson } from "../../support/json.ts";
import { wantsLog } from "../client.ts";
import { chosenRemotes, remotesOf } from "./remotes.ts";
import { locate } from "./resources.ts";
import { MOST_SUBSCRIPTIONS, type Subscriptions, subscriptionsIn } from "./subscriptions.ts";

// While a caller holds a stream open, the Worker holds one to each server. That is the only time we have their key.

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
  const onEvent = (event: ServerEvent, isShared: boolean): void =>
    isShared ? void publish(scope, event).catch(() => {}) : emit(event);
  await Promise.all(
    chosenRemotes(scope).map((connector) => startWatch(scope, connector, () => subscriptions, { signal, onEvent })),
  );
}

/** The servers' news for an older client's GET stream. */
export class SessionWatch {
  readonly #scope: Scope;
  readonly #send: (message: JsonObject) => void;
  readonly #emit: (event: ServerEvent) => void;
  readonly #state: JsonObject = {};
  readonly #ended = new AbortController();
  readonly #running = new Map<RemoteConnector, { controller: AbortController; sessionId?: string }>();

  constructor(
    scope: Scope,
    sessionId: string,
    send: (message: JsonObject) => void,
    emit: (event: ServerEvent) => void,
  ) {
    const log: Client["log"] = async (level, data, logger) => {
      if (wantsLog(this.#state.logLevel as LoggingLevel | undefined, level))
        send({ method: "notifications/message", params: { level, logger, data: data as Json } });
    };
    const client: Client = { generation: "legacy", capabilities: {}, signal: this.#ended.signal, log };
    this.#scope = { ...inSession(scope, sessionId, this.#state), client };
    this.#send = send;
    this.#emit = emit;
  }

  /** Takes what the session remembers now, and resolves once the servers are listening. */
  async update(state: JsonObject | undefined): Promise<void> {
    if (!state) return this.end();
    Object.assign(this.#state, state);
    await Promise.all(chosenRemotes(this.#scope).map((connector) => unlessRefused(() => this.#follow(connector))));
  }

  end(): void {
    this.#ended.abort();
  }

  /** An upstream session takes one stream, and keeps its own subscriptions, so one that is open is left open. */
  async #follow(connector: RemoteConnector): Promise<void> {
    const sessionId = (await storedLink(await connector.route(this.#scope)))?.sessionId;
    const before = this.#running.get(connector);
    if (sessionId !== undefined && before?.sessionId === sessionId) return;
    before?.controller.abort();
    const running: { controller: AbortController; sessionId?: string } = { controller: new AbortController() };
    this.#running.set(connector, running);
    await startWatch(this.#scope, connector, () => subscriptionsIn(this.#state.subscriptions), {
      signal: AbortSignal.any([running.controller.signal, this.#ended.signal]),
      onEvent: this.#emit,
      onReady: (opened) => void Object.assign(running, { sessionId: opened }),
      onQuestion: (request) => this.#send({ ...request, id: QUESTION + JSON.stringify([connector.id, request.id]) }),
    });
  }
}

/** Resolves once the server is listening, or it is plain that it will not be soon. The watch goes on. */
function startWatch(
  scope: Scope,
  connector: RemoteConnector,
  subscriptions: () => Subscriptions,
  options: Pick<Watch, "signal" | "onEvent"> & Partial<Watch>,
): Promise<void> {
  const { promise: ready, resolve } = Promise.withResolvers<void>();
  const wanted = (): [string, string][] => Object.entries(subscriptions()[connector.id] ?? {});
  const onEvent: Watch["onEvent"] = (event, isShared) => {
    const asked = event.kind === "resource_updated" && wanted().find(([, own]) => own === event.uri)?.[0];
    options.onEvent(asked ? { ...event, uri: asked } : event, isShared);
  };
  const onReady: Watch["onReady"] = (sessionId) => resolve(options.onReady?.(sessionId));
  const run = async (): Promise<void> => {
    if ((await snapshotOf(scope))?.suspended) return;
    await watch(await connector.route(scope), { ...options, onEvent, onReady, uris: wanted().map(([, own]) => own) });
  };
  setTimeout(resolve, READY_WITHIN);
  unlessRefused(run)
    .catch((error: unknown) => logFault("watch", error, scope.requestId))
    .finally(resolve);
  return ready;
}

/** Whether a message answers a request that a `SessionWatch` passed on. */
export function isUpstreamAnswer(message: Json): message is JsonObject {
  return isObject(message) && !message.method && typeof message.id === "string" && message.id.startsWith(QUESTION);
}

export async function relayAnswer(scope: Scope, { id, result, error }: JsonObject): Promise<void> {
  const [connectorId, upstreamId] = [tryParseJson(String(id).slice(QUESTION.length))].flat();
  const route = await remotesOf(scope)
    .find((connector) => connector.id === connectorId)
    ?.route(scope)
    .catch(() => undefined);
  const link = route && (await storedLink(route));
  if (link) await deliver(route, link, { id: upstreamId, result, error });
}

/** Ends the upstream sessions of a client's session that has ended. */
export async function releaseRemotes(scope: Scope): Promise<void> {
  await Promise.allSettled(remotesOf(scope).map((connector) => connector.release(scope)));
}
