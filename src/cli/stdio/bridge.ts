import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { isObject, type Json, type JsonObject, objectOf, toText, tryParseJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { mirroredHeaders, ownVersion } from "./headers.ts";

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
const INTERNAL_ERROR = -32603;
const RECONNECT_MS = 1000;
/** How long a reload waits for calls that are under way. New ones wait too, and clients give up after a minute. */
const SETTLE_MS = 25_000;
const LISTEN = "subscriptions/listen";
const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";
const TOOLS_CHANGED = "notifications/tools/list_changed";

interface Session {
  /** The client's `initialize`, sent again when the Worker has expired the session. */
  opening: JsonObject;
  headers: Record<string, string>;
}

interface Exchange {
  message: JsonObject;
  abort: AbortController;
  done?: Promise<void>;
  /** The Worker's acknowledgement, if this is a subscription. */
  acknowledged?: JsonObject;
}

/**
 * Carries one stdio client's messages to the Worker and back. The SDK's transports are not used because they round
 * 64-bit integers, and add nothing to a relay that never interprets a call.
 */
export class Bridge {
  readonly #url: string;
  readonly #credential: Record<string, string>;
  readonly #write: (message: JsonObject) => void;
  /** The client's unanswered requests, by id. */
  readonly #open = new Map<string, Exchange>();
  readonly #inputSchemas = new Map<Json | undefined, Json | undefined>();
  #session?: Session;
  #reopening?: Promise<void>;
  /** Set while the Worker is being replaced, and resolves once that is over. */
  #reloading?: Promise<void>;
  #reloads = 0;

  constructor(url: string, key: string | undefined, write: (message: JsonObject) => void) {
    this.#url = url;
    this.#credential = key === undefined ? {} : { authorization: `Bearer ${key}` };
    this.#write = write;
  }

  /** Resolves when the next line may be sent: at once for a call, but not before a handshake step has finished. */
  async receive(line: string): Promise<void> {
    const parsed = tryParseJson(line);
    if (parsed === undefined) return this.#writeError(null, PARSE_ERROR, "The line is not JSON.");
    if (!isObject(parsed)) return this.#writeError(null, INVALID_REQUEST, "Send one JSON-RPC message on each line.");
    if (parsed.method !== undefined && parsed.id !== undefined) {
      const exchange: Exchange = { message: parsed, abort: new AbortController() };
      this.#open.set(JSON.stringify(parsed.id), exchange);
      exchange.done = this.#relay(exchange);
      if (parsed.method === "initialize") await exchange.done;
      return;
    }
    if (parsed.method === "notifications/cancelled" && this.#cancel(parsed.params)) return;
    await this.#deliver(parsed).catch((error) => console.error(`A message was not delivered: ${error.message}`));
  }

  /** Resolves when every open request is answered, except `subscriptions/listen`, which never ends. */
  async drained(): Promise<void> {
    await Promise.all(this.#underWay.map(({ done }) => done));
  }

  get #underWay(): Exchange[] {
    return [...this.#open.values()].filter(({ message }) => message.method !== LISTEN);
  }

  /**
   * Keeps the client's connection while `reload` replaces the Worker. Calls that are under way finish first, since one
   * that is cut off has an unknown outcome, and new ones wait, so that none is judged by the old rules.
   */
  async across(reload: () => Promise<unknown>): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#reloading = promise;
    try {
      if (this.#underWay.length > 0) console.error("Reloading once the calls under way have finished.");
      const isLate = await Promise.race([this.drained(), sleep(SETTLE_MS, true)]);
      if (isLate)
        console.error(`Warning: A call is still running after ${SETTLE_MS / 1000} s, and the reload cuts it off.`);
      await reload();
    } finally {
      this.#reloading = undefined;
      this.#reloads++;
      resolve();
    }
    this.#announceTools();
  }

  /** Rules hide tools and are quoted in their descriptions, and a new Worker does not know what the last one listed. */
  #announceTools(): void {
    if (this.#session) this.#write({ jsonrpc: "2.0", method: TOOLS_CHANGED });
    for (const { acknowledged } of this.#open.values()) {
      const { notifications, _meta } = objectOf(acknowledged?.params);
      if (valueAt(notifications, ["toolsListChanged"]))
        this.#write({ jsonrpc: "2.0", method: TOOLS_CHANGED, params: { _meta } });
    }
  }

  /**
   * Cancels a request, and says whether the client's notification can be dropped. Over HTTP, 2026-07-28 cancels by
   * disconnecting, so only an older session needs it.
   */
  #cancel(params: Json | undefined): boolean {
    const id = JSON.stringify(isObject(params) ? params.requestId : null);
    const exchange = this.#open.get(id);
    this.#open.delete(id);
    if (exchange && ownVersion(exchange.message)) exchange.abort.abort();
    return this.#session === undefined || exchange?.abort.signal.aborted === true;
  }

  async #deliver(message: JsonObject): Promise<void> {
    await (await this.#post(message)).arrayBuffer();
    if (message.method === "notifications/initialized" && this.#session) await this.#listen(this.#session);
  }

  async #relay(exchange: Exchange): Promise<void> {
    const { message, abort } = exchange;
    const id = JSON.stringify(message.id);
    if (this.#reloading) await this.#reloading;
    // The client may have cancelled it while it waited.
    if (!this.#open.has(id)) return;
    const reloads = this.#reloads;
    let fault = "The server ended its reply without an answer";
    try {
      const response = await this.#post(message, abort.signal);
      if (!response.ok) fault = `The server answered ${response.status}`;
      await readMessages(response, (reply) => {
        if (reply.method === ACKNOWLEDGED) {
          if (exchange.acknowledged) return;
          exchange.acknowledged = reply;
        }
        if (reply.method !== undefined) return this.#write(reply);
        if (!isObject(reply.result) && !isObject(reply.error)) return;
        if (isObject(reply.result)) this.#learn(message, reply.result, response.headers);
        // The Worker refuses some requests, as with a 401, before it reads their id, so the id is filled in here.
        if (this.#open.delete(id)) this.#write({ ...reply, id: message.id });
      });
    } catch (error) {
      fault = `The connection to the server failed (${(error as Error).message})`;
    }
    // A subscription ends with the Worker that held it, and is made again with the next.
    if (message.method === LISTEN && (this.#reloading || reloads !== this.#reloads)) return this.#relay(exchange);
    const advice = "If this was a write, check toolweir_history before repeating it.";
    if (this.#open.delete(id)) this.#writeError(message.id, INTERNAL_ERROR, `${fault}. ${advice}`);
  }

  #learn(request: JsonObject, result: JsonObject, headers: Headers): void {
    if (request.method === "tools/list" && Array.isArray(result.tools)) {
      for (const tool of result.tools.filter(isObject)) this.#inputSchemas.set(tool.name, tool.inputSchema);
    }
    const id = headers.get("mcp-session-id");
    if (request.method !== "initialize" || id === null) return;
    const version = toText(result.protocolVersion);
    this.#session = { opening: request, headers: { "mcp-session-id": id, "mcp-protocol-version": version } };
  }

  async #post(message: JsonObject, signal?: AbortSignal): Promise<Response> {
    const version = ownVersion(message);
    if (version !== undefined) {
      const schema = this.#inputSchemas.get((message.params as JsonObject).name);
      return this.#fetch(mirroredHeaders(message, version, schema), message, signal);
    }
    const session = message.method === "initialize" ? undefined : this.#session;
    const response = await this.#fetch(session?.headers, message, signal);
    if (response.status !== 404 || !session) return response;
    // The session expired while idle, so the message was not acted on. A client on stdio cannot open another session,
    // so the bridge does.
    await response.arrayBuffer();
    this.#reopening ??= this.#reopen(session).finally(() => (this.#reopening = undefined));
    await this.#reopening;
    return this.#fetch(session.headers, message, signal);
  }

  async #reopen({ opening, headers }: Session): Promise<void> {
    const response = await this.#fetch({}, opening);
    await response.arrayBuffer();
    const id = response.headers.get("mcp-session-id");
    if (id !== null) headers["mcp-session-id"] = id;
    await (await this.#fetch(headers, { jsonrpc: "2.0", method: "notifications/initialized" })).arrayBuffer();
  }

  /** Keeps open the stream on which an older session gets notifications outside any call. Resolves once it is open. */
  async #listen(session: Session): Promise<void> {
    if (this.#session !== session) return;
    const response = await this.#fetch(session.headers).catch(() => new Response());
    void readMessages(response, (message) => message.method !== undefined && this.#write(message))
      .catch(() => {})
      .then(() => setTimeout(() => this.#listen(session), RECONNECT_MS));
  }

  #fetch(headers: Record<string, string> = {}, message?: JsonObject, signal?: AbortSignal): Promise<Response> {
    const always = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    return fetch(this.#url, {
      method: message ? "POST" : "GET",
      headers: { ...always, ...this.#credential, ...headers },
      body: message && JSON.stringify(message),
      signal,
    });
  }

  #writeError(id: Json | undefined, code: number, message: string): void {
    this.#write({ jsonrpc: "2.0", id, error: { code, message } });
  }
}

async function readMessages(response: Response, take: (message: JsonObject) => void): Promise<void> {
  const onEvent = ({ data }: { data: string }): void => {
    const message = tryParseJson(data);
    if (isObject(message)) take(message);
  };
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
    return onEvent({ data: await response.text() });
  }
  const parser = createParser({ onEvent });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text);
}
