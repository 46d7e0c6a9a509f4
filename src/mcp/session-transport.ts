import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  SUPPORTED_PROTOCOL_VERSIONS,
  type TransportSendOptions,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { isObject, type Json } from "../lib/json.ts";
import { SECOND } from "../lib/time.ts";
import { type Accepts, type Answer, answerOf, requestForTransport } from "./answer.ts";
import { CallReply, type Pace, requestIdOf } from "./call-reply.ts";
import { authInfoOf, type Inbound } from "./client.ts";

const PACE: Pace = { streamAfterMs: 15 * SECOND, keepAliveMs: 15 * SECOND };

/** The SDK's session transport, spared a `Request` and an event stream for each call that it would accept. */
export class SessionTransport extends WebStandardStreamableHTTPServerTransport {
  /** By the id that the server sees. A script may use one id for requests that overlap, so that id is our own. */
  readonly #replies = new Map<RequestId | undefined, CallReply>();
  #calls = 0;

  constructor(sessionId: string) {
    super({ sessionIdGenerator: () => sessionId });
  }

  async post(message: Json, inbound: Inbound, accepts: Accepts, protocolVersion?: string): Promise<Answer> {
    const isKnownVersion = protocolVersion === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(protocolVersion);
    if (isKnownVersion && isObject(message) && message.method === "tools/call" && isJSONRPCRequest(message))
      return this.#call(message, inbound);
    const response = await this.handleRequest(requestForTransport({ sessionId: this.sessionId, protocolVersion }), {
      parsedBody: message,
      authInfo: authInfoOf(inbound),
    });
    const answer = await answerOf(response, accepts, Array.isArray(message));
    for (const id of cancelledIn(message)) this.#cancel(id);
    return answer;
  }

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const id = requestIdOf(message, options);
    const reply = this.#replies.get(id);
    if (!reply) return super.send(message, options);
    if ("method" in message) return reply.sendAhead(message);
    this.#replies.delete(id);
    reply.respond(message);
  }

  override close(): Promise<void> {
    for (const reply of this.#replies.values()) reply.abandon();
    this.#replies.clear();
    return super.close();
  }

  #call(call: JSONRPCRequest, inbound: Inbound): Promise<Answer> {
    const id = `${this.sessionId}/${++this.#calls}`;
    const reply = new CallReply(call.id, inbound.streams ? PACE : undefined);
    this.#replies.set(id, reply);
    this.onmessage?.({ ...call, id }, { authInfo: authInfoOf(inbound) });
    return reply.answer;
  }

  #cancel(clientId: RequestId): void {
    // The SDK aborts a cancelled request's handler, but leaves its stream open.
    this.closeSSEStream(clientId);
    for (const [requestId, reply] of this.#replies) {
      if (reply.id !== clientId) continue;
      this.onmessage?.({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
      this.#replies.delete(requestId);
      reply.abandon();
    }
  }
}

function cancelledIn(message: Json): RequestId[] {
  return [message].flat().flatMap((each) => {
    const id =
      isObject(each) && each.method === "notifications/cancelled" && isObject(each.params)
        ? each.params.requestId
        : undefined;
    return typeof id === "string" || typeof id === "number" ? id : [];
  });
}
