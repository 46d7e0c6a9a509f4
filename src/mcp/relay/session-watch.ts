import type { LoggingLevel, ServerEvent } from "@modelcontextprotocol/server";
import type { Watcher } from "../../connectors/remote/index.ts";
import type { Client, Scope } from "../../core/scope.ts";
import { isObject, type Json, type JsonObject, tryParseJson } from "../../lib/json.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { wantsLog } from "../client.ts";
import { chosenRemotes, remotesOf } from "./remotes.ts";
import { subscriptionsIn } from "./subscriptions.ts";
import { watcherOf } from "./watches.ts";

/** Begins the id of a server's request that belongs to no call. The rest says where the answer goes. */
const QUESTION = "upstream:";

/** A session's scope outside its object, where its state can be read and not changed. */
export function inSession(scope: Scope, id: string, state: JsonObject = {}): Scope {
  return { ...scope, session: { id, get: (name) => state[name], set: () => {} } };
}

/** The servers' news for an older client's GET stream. */
export class SessionWatch {
  readonly #state: JsonObject = {};
  readonly #ended = new AbortController();
  readonly #watchers: Watcher[];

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
    const watching = { ...inSession(scope, sessionId, this.#state), client };
    this.#watchers = chosenRemotes(scope).map((connector) =>
      watcherOf(watching, connector, () => subscriptionsIn(this.#state.subscriptions), {
        signal: this.#ended.signal,
        onEvent: emit,
        onQuestion: (request) => send({ ...request, id: QUESTION + JSON.stringify([connector.id, request.id]) }),
      }),
    );
  }

  /** Takes what the session remembers now, and resolves once the servers are listening. */
  async update(state: JsonObject | undefined): Promise<void> {
    if (!state) return this.end();
    Object.assign(this.#state, state);
    await Promise.all(this.#watchers.map((watcher) => unlessRefused(() => watcher.listen())));
  }

  end(): void {
    this.#ended.abort();
  }
}

/** Whether a message answers a request that a `SessionWatch` passed on. */
export function isUpstreamAnswer(message: Json): message is JsonObject {
  return isObject(message) && !message.method && typeof message.id === "string" && message.id.startsWith(QUESTION);
}

export async function relayAnswer(scope: Scope, { id, result, error }: JsonObject): Promise<void> {
  const [connectorId, upstreamId] = [tryParseJson(String(id).slice(QUESTION.length))].flat();
  const connector = remotesOf(scope).find((remote) => remote.id === connectorId);
  await connector?.respond(scope, { id: upstreamId, result, error });
}
