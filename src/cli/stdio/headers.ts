import { isObject, type Json, type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { mirrored, paramHeaders } from "../../lib/param-headers.ts";

const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";

/** The revision that a message names for itself, which only those from 2026-07-28 on do. */
export function ownVersion({ params }: JsonObject): string | undefined {
  const version = isObject(params) && isObject(params._meta) ? params._meta[VERSION_KEY] : undefined;
  return typeof version === "string" ? version : undefined;
}

/** Over HTTP, 2026-07-28 repeats parts of a request in its headers. A client on stdio sends only the body. */
export function mirroredHeaders(message: JsonObject, version: string, inputSchema?: Json): Record<string, string> {
  const params = objectOf(message.params);
  const name = params.name ?? params.uri ?? params.taskId;
  return {
    "mcp-protocol-version": mirrored(version),
    "mcp-method": mirrored(toText(message.method)),
    ...(typeof name === "string" && { "mcp-name": mirrored(name) }),
    ...(isObject(params.arguments) && paramHeaders(inputSchema, params.arguments)),
  };
}
