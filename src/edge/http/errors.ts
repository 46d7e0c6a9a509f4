import { servesOAuth } from "../../core/config/credentials.ts";
import { presentedKey } from "../auth/presented-key.ts";
import type { Arrival } from "./arrival.ts";
import { HttpError, httpErrorOf } from "./http-error.ts";

/** The body is not JSON. JSON-RPC has a code of its own for that. */
export class ParseError extends HttpError {
  constructor(message: string) {
    super(400, message);
  }
}

const CODES: Record<number, number> = { 400: -32600, 404: -32001, 413: -32600 };

export function jsonRpcError(arrival: Arrival, error: unknown): Response {
  const failure = httpErrorOf(arrival, "edge", error);
  const { status, message } = failure;
  const code = failure instanceof ParseError ? -32700 : (CODES[status] ?? -32000);
  // JSON-RPC gives such an error a null id. MCP's schema has no null there, and leaves the id out.
  return Response.json({ jsonrpc: "2.0", error: { code, message } }, { status, headers: headersOf(arrival, failure) });
}

export function plainError(arrival: Arrival, error: unknown): Response {
  const failure = httpErrorOf(arrival, "edge", error);
  const headers = {
    ...headersOf(arrival, failure),
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
  };
  return new Response(`${failure.message}\n`, { status: failure.status, headers });
}

function headersOf(arrival: Arrival, { status, headers }: HttpError): Record<string, string> {
  return status === 401 ? { "www-authenticate": challenge(arrival), ...headers } : headers;
}

/**
 * The `WWW-Authenticate` value of a 401. A request that sent no credential gets no error code (RFC 6750, section 3.1).
 */
function challenge(arrival: Arrival): string {
  const { deployment, url } = arrival;
  const parts = [`realm="${deployment.catalog.name.replace(/[^\w .@/-]/g, "")}"`];
  if (presentedKey(arrival) !== undefined) parts.push('error="invalid_token"');
  if (servesOAuth(deployment.config))
    parts.push(`resource_metadata="${url.origin}/.well-known/oauth-protected-resource/mcp"`);
  return `Bearer ${parts.join(", ")}`;
}
