import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { logFault } from "../core/log.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";

/** As the edge answers a missing key or a rate limit: nothing is broken. */
const REFUSED = -32000;

/** The SDK sends the client any error's message, and only ours are written to be read. */
export function protocolError({ requestId }: Scope, error: unknown): ProtocolError {
  if (error instanceof ProtocolError) return error;
  if (error instanceof Refusal) {
    if (error.code === "invalid_arguments") return new ProtocolError(ProtocolErrorCode.InvalidParams, error.message);
    return new ProtocolError(error.code === "unavailable" ? ProtocolErrorCode.InternalError : REFUSED, error.message);
  }
  logFault("mcp", error, requestId);
  return new ProtocolError(ProtocolErrorCode.InternalError, `Internal error. request_id=${requestId}`);
}
