import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { logFault } from "../core/log.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";

/** The SDK sends the client any error's message, and only ours are written to be read. */
export function protocolError({ requestId }: Scope, error: unknown): ProtocolError {
  if (error instanceof ProtocolError) return error;
  if (error instanceof Refusal) {
    const { InvalidParams, InternalError } = ProtocolErrorCode;
    return new ProtocolError(error.code === "invalid_arguments" ? InvalidParams : InternalError, error.message);
  }
  logFault("mcp", error, requestId);
  return new ProtocolError(ProtocolErrorCode.InternalError, `Internal error. request_id=${requestId}`);
}
