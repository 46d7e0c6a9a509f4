import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { logFault } from "../core/log.ts";
import { Refusal } from "../core/refusal.ts";

/** The code for a request that was refused though nothing is broken. The edge uses it for a missing key or a rate limit. */
const REFUSED = -32000;

/**
 * The JSON-RPC error for something that a handler threw. The SDK would send the client any error's message, which might
 * quote a secret, so an unexpected error is logged and replaced with the request's id.
 */
export function protocolError(requestId: string, error: unknown): ProtocolError {
  if (error instanceof ProtocolError) return error;
  if (error instanceof Refusal) {
    if (error.code === "invalid_arguments") return new ProtocolError(ProtocolErrorCode.InvalidParams, error.message);
    return new ProtocolError(error.code === "unavailable" ? ProtocolErrorCode.InternalError : REFUSED, error.message);
  }
  logFault("mcp", error, requestId);
  return new ProtocolError(ProtocolErrorCode.InternalError, `Internal error. request_id=${requestId}`);
}
