import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  PerRequestHTTPServerTransport,
  ProtocolErrorCode,
  type TransportSendOptions,
} from "@modelcontextprotocol/server";
import type { Scope } from "../core/scope.ts";
import { SECOND } from "../lib/time.ts";
import type { Answer } from "./answer.ts";
import { CallReply, type Pace, requestIdOf } from "./call-reply.ts";
import { authInfoOf, type Inbound } from "./client.ts";
import { createServer } from "./server.ts";

// Making and closing a server costs more than the rest of a read, so 2026 calls take turns on a few that are kept.

export const MODERN = { era: "modern", revision: "2026-07-28" } as const;

/** A 2026 client cancels by hanging up, which is surely noticed only on a write. So a slow call becomes a stream. */
const PACE: Pace = { streamAfterMs: SECOND / 2, keepAliveMs: SECOND };
const MOST_IDLE = 32;

const idle: CallTransport[] = [];

/** Runs a call whose HTTP headers have passed. The server checks its envelope, its params and its result. */
export async function runCall(inbound: Inbound, call: JSONRPCRequest, hungUp: AbortSignal): Promise<Answer> {
  const transport = idle.pop() ?? (await connect(inbound.scope));
  return transport.serve(inbound, call, hungUp);
}

async function connect(scope: Scope): Promise<CallTransport> {
  const transport = new CallTransport({ classification: MODERN });
  await createServer(scope, { supportedProtocolVersions: [MODERN.revision] }).connect(transport);
  return transport;
}

/** Carries one call at a time. It is used again only after a response, and then holds nothing of that call. */
class CallTransport extends PerRequestHTTPServerTransport {
  /** The server sees this count as the id, so what an earlier call sends late cannot reach another caller. */
  #turn = 0;
  #reply: CallReply | undefined;

  serve(inbound: Inbound, call: JSONRPCRequest, hungUp: AbortSignal): Promise<Answer> {
    const cancel = (): void => {
      if (this.#reply !== reply) return;
      this.#reply = undefined;
      reply.abandon();
      void this.close();
    };
    const reply = new CallReply(call.id, inbound.streams ? PACE : undefined, cancel);
    this.#reply = reply;
    if (hungUp.aborted) cancel();
    else {
      hungUp.addEventListener("abort", cancel);
      this.onmessage?.({ ...call, id: ++this.#turn }, { classification: MODERN, authInfo: authInfoOf(inbound) });
    }
    return reply.answer;
  }

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const reply = requestIdOf(message, options) === this.#turn ? this.#reply : undefined;
    if (!reply) return;
    if ("method" in message) return reply.sendAhead(message);
    this.#reply = undefined;
    // The one error from a handler that the specification gives an HTTP status of its own.
    const lacksCapability =
      "error" in message && message.error.code === ProtocolErrorCode.MissingRequiredClientCapability;
    reply.respond(message, lacksCapability ? 400 : 200);
    if (idle.length < MOST_IDLE) idle.push(this);
  }
}
