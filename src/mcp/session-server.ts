import {
  type JSONRPCRequest,
  type McpServer,
  type RequestId,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { Scope } from "../core/scope.ts";
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { CallReply } from "./call-reply.ts";
import { dispatch } from "./dispatcher.ts";
import { type Accepts, type HttpReply, httpReplyOf } from "./http-reply.ts";
import { authInfoOf, type Inbound } from "./inbound.ts";
import { isCallRequest, plainLegacyCall } from "./plain-call.ts";
import { requestForSdk } from "./sdk-request.ts";
import { createServer } from "./server.ts";
import type { ServerSetup } from "./surface.ts";

/** The part of a session that lives in memory: the SDK's server and transport, and the calls that are running. */
export class SessionServer {
  readonly #id: string;
  readonly #mcp: McpServer;
  readonly #transport: WebStandardStreamableHTTPServerTransport;
  readonly #running = new Set<CallReply>();
  #callsGivenToSdk = 0;

  private constructor(id: string, mcp: McpServer) {
    this.#id = id;
    this.#mcp = mcp;
    this.#transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
  }

  static async start(id: string, setup: ServerSetup): Promise<SessionServer> {
    const started = new SessionServer(id, createServer(setup));
    await started.#mcp.connect(started.#transport);
    return started;
  }

  /** Whether the SDK has accepted an `initialize`. */
  get isInitialized(): boolean {
    return this.#mcp.server.getClientVersion() !== undefined;
  }

  /** Repeats the client's stored `initialize`, which is the only way to give the SDK a session that began earlier. */
  async replay(handshake: JsonObject): Promise<void> {
    await (await this.#toSdk({ jsonrpc: "2.0", id: "wake", method: "initialize", params: handshake })).text();
  }

  async post(scope: Scope, body: Json, accepts: Accepts, protocolVersion?: string): Promise<HttpReply> {
    const askable = accepts.stream ? this.#mcp.server.getClientCapabilities() : undefined;
    const inbound: Inbound = { scope, generation: "legacy", askable, protocolVersion };
    if (isCallRequest(body)) return this.#call(inbound, body, accepts);
    const reply = await httpReplyOf(await this.#toSdk(body, inbound), accepts, Array.isArray(body));
    for (const id of cancelledIn(body)) this.#cancel(id);
    return reply;
  }

  async close(): Promise<void> {
    for (const reply of this.#running) reply.cancel();
    await this.#mcp.close();
  }

  #call(inbound: Inbound, request: JSONRPCRequest, accepts: Accepts): Promise<HttpReply> {
    const reply = new CallReply(request.id, inbound, accepts, () => this.#running.delete(reply));
    this.#running.add(reply);
    dispatch(inbound, plainLegacyCall(request, inbound.protocolVersion), reply, async (handed) => {
      // The SDK routes replies by id, and a script may give one id to calls that overlap, so each gets an id of ours.
      const id = `${this.#id}/${++this.#callsGivenToSdk}`;
      const response = await this.#toSdk({ ...request, id }, handed);
      if (reply.cancelled.aborted) this.#cancelInSdk(id);
      else reply.cancelled.addEventListener("abort", () => this.#cancelInSdk(id));
      return response;
    }).catch((error: unknown) => reply.fail(error));
    return reply.http;
  }

  #cancel(id: RequestId): void {
    // For a request that the SDK knows by this id, it has aborted the handler but left the stream open.
    this.#transport.closeSSEStream(id);
    for (const reply of this.#running) if (reply.id === id) reply.cancel();
  }

  #cancelInSdk(requestId: string): void {
    void this.#toSdk({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
    this.#transport.closeSSEStream(requestId);
  }

  #toSdk(parsedBody: unknown, inbound?: Inbound): Promise<Response> {
    const request = requestForSdk([
      ["mcp-session-id", this.#id],
      ["mcp-protocol-version", inbound?.protocolVersion],
    ]);
    return this.#transport.handleRequest(request, { parsedBody, authInfo: inbound && authInfoOf(inbound) });
  }
}

/** The ids of the requests that a message, or a batch of them, cancels. */
function cancelledIn(body: Json): RequestId[] {
  return [body].flat().flatMap((each) => {
    const id =
      isObject(each) && each.method === "notifications/cancelled" && isObject(each.params)
        ? each.params.requestId
        : undefined;
    return typeof id === "string" || typeof id === "number" ? id : [];
  });
}
