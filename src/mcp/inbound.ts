import type { AuthInfo, ClientCapabilities, RequestId, ServerContext } from "@modelcontextprotocol/server";
import type { Client, Scope } from "../core/scope.ts";
import type { CallResult } from "./run-call.ts";

/** What is known about one HTTP POST before its messages are read. */
export interface Inbound {
  scope: Scope;
  generation: Client["generation"];
  /**
   * What an older client declared in `initialize`. It is set only when this POST can carry our requests to the client,
   * which takes a session, for the answer to find its way back, and a reply that may be an event stream.
   */
  askable?: ClientCapabilities;
  /** An older client's `MCP-Protocol-Version` header, unchecked. */
  protocolVersion?: string;
  /** The id that the client gave a single call. In a session, the SDK knows the call by another. */
  callId?: RequestId;
  /** Set when the POST is a single call. */
  probe?: Client["probe"];
  /** Set when the dispatcher has already begun the call. It gives the SDK's handler the result of that first round. */
  adopt?(context: ServerContext): Promise<CallResult>;
}

/** A session's server outlives its requests, so each brings its caller in `authInfo`, which the SDK passes to handlers. */
export function authInfoOf(inbound: Inbound): AuthInfo {
  return { token: "", clientId: "", scopes: [], extra: { inbound } };
}

export function inboundOf({ http }: ServerContext): Inbound {
  return http?.authInfo?.extra?.inbound as Inbound;
}
