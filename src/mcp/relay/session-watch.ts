import type { LoggingLevel, ServerEvent } from "@modelcontextprotocol/server";
import type { RemoteConnector } from "../../connectors/remote/connector.ts";
import { deliver } from "../../connectors/remote/exchange.ts";
import { storedLink } from "../../connectors/remote/links.ts";
import type { Client, Scope } from "../../core/scope.ts";
import { isObject, type Json, type JsonObject, tryParseJson } from "../../lib/json.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { wantsLog } from "../client.ts";
import { chosenRemotes, remotesOf } from "./remotes.ts";
import { subscriptionsIn } from "./subscriptions.ts";
import { startWatch } from "./watches.ts";

/** Begins the id of a server's request that belongs to no call. The rest says where the answer goes. */
const QUESTION = "upstream:";

/** A session's scope outside its object, where its state can be read and not changed. */
export function inSession(scope: Scope, id: string, state: JsonObject = {}): Scope {
  return { ...scope, session: { id, get: (name) => state[name], set: () => {} } };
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
