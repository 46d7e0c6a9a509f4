import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { createParser } from "eventsource-parser";
import { type JsonObject, objectOf, parseJson } from "../lib/json.ts";
import { SECOND } from "../lib/time.ts";
import { protocolError } from "./errors.ts";
import { type EventStream, frame, isEventStream, openEventStream } from "./event-stream.ts";
import type { Accepts, HttpReply } from "./http-reply.ts";
import type { Inbound } from "./inbound.ts";

/** How long a call may run before its reply becomes an event stream, and how often that stream is then written to. */
interface Pace {
  streamAfterMs: number;
  keepAliveMs: number;
}

const PACES: Record<Inbound["generation"], Pace> = {
  // A 2026 client cancels by hanging up, and the runtime may not notice that until it next writes to the client.
  modern: { streamAfterMs: SECOND / 2, keepAliveMs: SECOND },
  // An older client needs only enough traffic to stop a proxy from closing the connection.
  legacy: { streamAfterMs: 15 * SECOND, keepAliveMs: 15 * SECOND },
};

/** A hang-up takes several writes and turns of the event loop to come back through a session or a local proxy. */
const PROBES = 8;
const PROBE_MS = 2;

/** The HTTP reply to one `tools/call`. It is JSON, unless the call is slow or something must come before its result. */
export class CallReply {
  /** The JSON-RPC id that the client gave the call. */
  readonly id: RequestId;
  readonly #inbound: Inbound;
  readonly #onEnd: (() => void) | undefined;
  readonly #http = Promise.withResolvers<HttpReply>();
  readonly #cancellation = new AbortController();
  /** Absent when the client takes no event stream. It then gets the response and nothing before it. */
  readonly #pace: Pace | undefined;
  readonly #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #takesJson: boolean;
  #stream: EventStream | undefined;
  /** The stream was opened by a probe, and carries one JSON text in place of events. */
  #isJson = false;
  #isOver = false;

  constructor(id: RequestId, inbound: Inbound, accepts: Accepts, onEnd?: () => void) {
    this.id = id;
    this.#inbound = inbound;
    this.#onEnd = onEnd;
    this.#takesJson = accepts.json;
    this.#pace = accepts.stream ? PACES[inbound.generation] : undefined;
    this.#timer = this.#pace && setTimeout(() => this.#openStream(), this.#pace.streamAfterMs);
  }

  /** Resolves once it is known whether the reply is JSON or a stream. The call may still be running. */
  get http(): Promise<HttpReply> {
    return this.#http.promise;
  }

  get cancelled(): AbortSignal {
    return this.#cancellation.signal;
  }

  /** Sends a notification, or a request to the client, before the response. */
  sendAhead(message: JSONRPCMessage | JsonObject): void {
    if (!this.#isJson) this.#openStream()?.write(frame(JSON.stringify(message)));
  }

  /** Pads the reply for a moment. A closed connection refuses the padding, and that is how the runtime notices it. */
  async probe(): Promise<void> {
    if (this.#takesJson && !this.#stream && !this.#isOver) {
      this.#isJson = true;
      this.#begin(SECOND, " ");
    }
    for (let count = 0; count < PROBES; count++) {
      this.#openStream()?.pad();
      await new Promise((resolve) => setTimeout(resolve, PROBE_MS));
    }
  }

  /** Sends the response. `status` applies only if no stream has begun. */
  respond(response: JSONRPCMessage | JsonObject, status = 200): void {
    const body = JSON.stringify(response);
    this.#stream?.write(this.#isJson ? body : frame(body));
    this.#end({ status, body });
  }

  /** Aborts the call and ends the reply with no response, as the protocol asks of a cancelled request. */
  cancel(): void {
    if (this.#isOver) return;
    this.#openStream();
    this.#end({ status: 202, body: null });
    this.#cancellation.abort();
  }

  /** Passes on the messages in the SDK's response to the call, and resolves when they end. It never rejects. */
  async relay(sendToSdk: () => Promise<Response>): Promise<void> {
    if (this.#isOver) return;
    try {
      const response = await sendToSdk();
      if (response.body && isEventStream(response)) {
        const parser = createParser({ onEvent: ({ data }) => this.#pass(data, response.status) });
        for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text);
      } else if (response.body) {
        // The SDK has finished. A stream that opened while its body was being read would lose the status.
        this.#stopTimer();
        this.#pass(await response.text(), response.status);
      }
      // If there has been no response by now, the SDK has dropped the call.
      this.cancel();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Ends the call with a JSON-RPC error, for a fault on the way to its response. */
  fail(error: unknown): void {
    const { code, message } = protocolError(this.#inbound.scope.requestId, error);
    this.respond({ jsonrpc: "2.0", id: this.id, error: { code, message } });
  }

  #pass(json: string, status: number): void {
    const message = objectOf(parseJson(json));
    if ("method" in message) this.sendAhead(message);
    // In a session the SDK knows the call by another id. A null id marks a refusal of the whole HTTP request.
    else this.respond({ ...message, id: message.id === null ? undefined : this.id }, status);
  }

  #end(reply: HttpReply): void {
    this.#isOver = true;
    this.#stopTimer();
    this.#stream?.close();
    this.#http.resolve(reply);
    this.#onEnd?.();
  }

  #stopTimer(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
  }

  #openStream(): EventStream | undefined {
    if (this.#pace && !this.#stream && !this.#isOver) this.#begin(this.#pace.keepAliveMs);
    return this.#stream;
  }

  #begin(keepAliveMs: number, padding?: string): void {
    // In a session only `notifications/cancelled` cancels, because the protocol says that a lost connection does not.
    const onHangUp = (): void => (this.#inbound.scope.session ? undefined : this.cancel());
    this.#stream = openEventStream(keepAliveMs, onHangUp, padding);
    this.#http.resolve({ status: 200, body: this.#stream.body, isJson: this.#isJson });
  }
}
