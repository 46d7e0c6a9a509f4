import { isSpecType, type LoggingLevel, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { log } from "../../core/log.ts";
import type { Json, JsonObject } from "../../lib/json.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { cutJson } from "../../lib/results/cut.ts";
import { mapStrings } from "../../lib/strings.ts";
import { clip } from "../../lib/text.ts";
import { publish } from "../../state/events.ts";
import { tenantLabel } from "../../state/tenant-id.ts";
import { eventOf, markChanged } from "./changes.ts";
import type { Listener, Message } from "./exchange.ts";
import { type Peer, redactorOf } from "./peer.ts";

const NOT_FOUND = { error: { code: ProtocolErrorCode.MethodNotFound, message: "Method not found" } };

const INPUTS = {
  "elicitation/create": "elicitation",
  "sampling/createMessage": "sampling",
  "roots/list": "roots",
} as const;

/** These limits apply to each request, so that a server cannot flood the caller or the log. */
const MOST_RELAYED = 1000;
const MOST_LOGGED = 20;
const RELAYED_BYTES = 8000;
const LOGGED_BYTES = 1000;

/** The client capability that an input request needs. */
export function capabilityFor(method: Json | undefined): (typeof INPUTS)[keyof typeof INPUTS] | undefined {
  return Object.entries(INPUTS).find(([name]) => name === method)?.[1];
}

export async function logUpstream({ scope, connector }: Peer, event: string, fields: JsonObject): Promise<void> {
  const tenant = await tenantLabel(scope.caller.tenant);
  log(event, { tenant, connector: connector.id, ...fields, request_id: scope.requestId });
}

/** Passes on to our caller what a server says during one request, redacted. */
export class CallerRelay implements Listener {
  readonly #peer: Peer;
  readonly #redact: (value: Json) => Json;
  readonly #changed = new Set<string>();
  #redactor: Redactor | undefined;
  #relayed = 0;
  #logged = 0;
  #sending: Promise<unknown> = Promise.resolve();

  /** `redact` masks what only the call knows to be secret, such as some of its arguments. */
  constructor(peer: Peer, redact: (value: Json) => Json = (value) => value) {
    this.#peer = peer;
    this.#redact = redact;
  }

  /**
   * Resolves once every notification so far has been passed on. Await it before answering, so that none arrives after
   * the answer.
   */
  get flushed(): Promise<unknown> {
    return this.#sending;
  }

  notified(notification: Message): void {
    const { method, params } = notification;
    const { scope } = this.#peer;
    const event = eventOf(notification);
    if (method === "notifications/progress") this.#progress(params);
    else if (method === "notifications/message") this.#log(params);
    else if (event?.kind === "resource_updated") {
      const uri = this.#text(event.uri);
      if (this.#relayed++ < MOST_RELAYED)
        this.#queue(() => publish(scope, { ...event, uri, session: scope.session?.id }));
    } else if (event && !this.#changed.has(event.kind)) {
      this.#changed.add(event.kind);
      this.#queue(() => markChanged(this.#peer).then(() => publish(scope, event)));
    }
  }

  async asked({ method, params }: Message, signal: AbortSignal): Promise<JsonObject | undefined> {
    if (method === "ping") return { result: {} };
    const { client } = this.#peer.scope;
    const capability = capabilityFor(method);
    if (!capability || !client?.ask || !client.capabilities[capability]) return NOT_FOUND;
    try {
      return { result: await client.ask({ method, params: this.question(params) }, signal) };
    } catch (error) {
      const { code, message } = error as { code?: unknown; message?: string };
      if (signal.aborted) return undefined;
      return {
        error:
          typeof code === "number"
            ? { code, message }
            : { code: ProtocolErrorCode.InternalError, message: "No answer came." },
      };
    }
  }

  malformed(): void {
    this.#record("upstream_malformed", {});
  }

  /**
   * The parameters of a server's input request, ready for our client. Only known secrets are masked, because a form may
   * rightly have a field called `password`.
   */
  question(params: JsonObject | undefined): JsonObject | undefined {
    const { _meta, task: _unfollowed, ...rest } = params ?? {};
    return params && (mapStrings(rest, (text) => this.#own.scrub(text)) as JsonObject);
  }

  get #own(): Redactor {
    this.#redactor ??= redactorOf(this.#peer);
    // A stream that is resumed may have been given a new cookie.
    this.#redactor.know(...this.#peer.secrets);
    return this.#redactor;
  }

  #text(text: string): string {
    return this.#own.text(this.#redact(text) as string);
  }

  #progress({ progress, total, message }: JsonObject = {}): void {
    const relay = this.#peer.scope.client?.progress;
    if (!relay || typeof progress !== "number") return;
    const said = typeof message === "string" ? clip(this.#text(message), LOGGED_BYTES) : undefined;
    this.#queue(() => relay({ progress, total: typeof total === "number" ? total : undefined, message: said }));
  }

  #log({ level, logger, data = null }: JsonObject = {}): void {
    if (!isSpecType.LoggingLevel(level)) return void this.malformed();
    if (this.#relayed++ >= MOST_RELAYED) return;
    const name = typeof logger === "string" ? clip(this.#text(logger), 100) : undefined;
    const json = this.#own.json(this.#redact(data));
    const redacted = mapStrings(json, (text) => this.#own.text(text)) ?? null;
    const within = (bytes: number): Json =>
      typeof redacted === "string" ? clip(redacted, bytes) : JSON.parse(cutJson(redacted, bytes).text);
    this.#queue(async () => this.#peer.scope.client?.log(level as LoggingLevel, within(RELAYED_BYTES), name));
    this.#record("upstream_log", { level, logger: name, data: within(LOGGED_BYTES) });
  }

  #record(event: string, fields: JsonObject): void {
    if (this.#logged++ < MOST_LOGGED) this.#queue(() => logUpstream(this.#peer, event, fields));
  }

  /**
   * Runs work in the order that it was queued. Errors are ignored, because a caller that has gone is no reason to fail
   * the request.
   */
  #queue(work: () => Promise<unknown>): void {
    this.#sending = this.#sending.then(work).catch(() => {});
  }
}
