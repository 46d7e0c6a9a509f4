import type { LoggingLevel, ServerEvent } from "@modelcontextprotocol/server";
import type { Watcher } from "../../connectors/remote/index.ts";
import type { Client, Scope } from "../../core/scope.ts";
import { isObject, type Json, type JsonObject, toText, tryParseJson } from "../../lib/json.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { respondPastTasks } from "../../pipeline/tasks/access.ts";
import { wantsLog } from "../client.ts";
import { chosenRemotes, remotesOf } from "./remotes.ts";
import { subscriptionsIn } from "./subscriptions.ts";
import { pointToTool } from "./tasks.ts";
import { watcherOf } from "./watches.ts";

/**
 * The prefix of the id under which we pass on a server's request that belongs to no call. The rest of the id names the
 * connector and the server's own id, so that the answer can be sent back with nothing stored.
 */
const QUESTION = "upstream:";

/**
 * A scope for acting for a session from outside its Durable Object. It reads the given copy of the session's state, and
 * ignores writes.
 */
export function inSession(scope: Scope, id: string, state: JsonObject = {}): Scope {
  return { ...scope, session: { id, get: (name) => state[name], set: () => {} } };
}

/**
 * Listens to the remote servers while an older client's GET stream is open, and passes on their notifications and
 * requests.
 */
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

  /**
   * Takes the session's current state, and resolves once the servers are listening. With no state the session has
   * ended, and so does the watch.
   */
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

/** Sends such an answer to the server that asked. */
export async function relayAnswer(scope: Scope, { id, result, error }: JsonObject): Promise<void> {
  const [connectorId, upstreamId] = [tryParseJson(toText(id).slice(QUESTION.length))].flat();
  const connector = remotesOf(scope).find((remote) => remote.id === connectorId);
  if (!connector) return;
  const deliver = (): Promise<void> => connector.respond(scope, { id: upstreamId, result, error });
  await respondPastTasks(scope, connector.id, deliver).catch(pointToTool);
}
