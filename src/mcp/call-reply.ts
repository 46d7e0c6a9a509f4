import type { JSONRPCMessage, RequestId, TransportSendOptions } from "@modelcontextprotocol/server";
import type { Answer } from "./answer.ts";
import { type EventStream, frame, openEventStream } from "./event-stream.ts";

/** When a reply that is still owed becomes an event stream, and how often that stream is then written to. */
export interface Pace {
  streamAfterMs: number;
  keepAliveMs: number;
}

/** The request that an outgoing message answers or belongs to. */
export function requestIdOf(message: JSONRPCMessage, options?: TransportSendOptions): RequestId | undefined {
  return "method" in message ? options?.relatedRequestId : message.id;
}

/** The HTTP reply to one `tools/call`: JSON, unless something must come before the result. */
export class CallReply {
  /** The client's own. */
  readonly id: RequestId;
  readonly #answer = Promise.withResolvers<Answer>();
  readonly #pace: Pace | undefined;
  readonly #onStreamEnd: () => void;
  readonly #timer: ReturnType<typeof setTimeout> | undefined;
  #stream: EventStream | undefined;

  /** With no `pace`, the client takes no stream, and gets the response alone. */
  constructor(id: RequestId, pace: Pace | undefined, onStreamEnd: () => void = () => {}) {
    this.id = id;
    this.#pace = pace;
    this.#onStreamEnd = onStreamEnd;
    this.#timer = pace && setTimeout(() => this.#openStream(), pace.streamAfterMs);
  }

  get answer(): Promise<Answer> {
    return this.#answer.promise;
  }

  /** A notification, or a request of ours. */
  sendAhead(message: JSONRPCMessage): void {
    this.#openStream()?.write(frame(JSON.stringify(message)));
  }

  respond(response: JSONRPCMessage, status = 200): void {
    const body = JSON.stringify({ ...response, id: this.id });
    this.#stream?.write(frame(body));
    this.#end({ status, body });
  }

  /** A cancelled call gets no response. */
  abandon(): void {
    this.#openStream();
    this.#end({ status: 202, body: null });
  }

  #end(answer: Answer): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    this.#stream?.close();
    this.#answer.resolve(answer);
  }

  #openStream(): EventStream | undefined {
    if (this.#pace && !this.#stream) {
      this.#stream = openEventStream(this.#pace.keepAliveMs, this.#onStreamEnd);
      this.#answer.resolve({ status: 200, body: this.#stream.body });
    }
    return this.#stream;
  }
}
