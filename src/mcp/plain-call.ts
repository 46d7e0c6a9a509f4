import {
  isJSONRPCRequest,
  type JSONRPCRequest,
  RELATED_TASK_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { hasValidEnvelope, type Meta, MODERN_REVISION } from "./envelope.ts";
import type { ToolCall } from "./run-call.ts";

// A plain call is a first-round `tools/call` that the SDK would certainly accept, so the dispatcher may run it. Nothing
// is refused here: whatever is not plain goes to the SDK, which decides.

export interface PlainCall extends ToolCall {
  meta: Meta;
}

/** Whether a body is one well-formed JSON-RPC request for `tools/call`. Its params may still be wrong. */
export function isCallRequest(body: Json): body is Json & JSONRPCRequest {
  return isObject(body) && body.method === "tools/call" && (isUsualRequest(body) || isJSONRPCRequest(body));
}

/** A quick test for the usual form of a request. The SDK's schema accepts all that passes it, but is far slower. */
function isUsualRequest(body: JsonObject): boolean {
  const { jsonrpc, id, params } = body;
  if (jsonrpc !== "2.0" || !isObject(params) || Object.keys(body).length !== 4) return false;
  const { _meta = {} } = params;
  const isId = (value: unknown): boolean => typeof value === "string" || Number.isSafeInteger(value);
  return (
    isId(id) &&
    isObject(_meta) &&
    !(RELATED_TASK_META_KEY in _meta) &&
    (!("progressToken" in _meta) || isId(_meta.progressToken))
  );
}

/** A 2026 call is plain when its envelope is valid and each header repeats the body letter for letter. */
export function plainModernCall(request: JSONRPCRequest, headers: Headers): PlainCall | undefined {
  const call = plainParams(request);
  const isPlain =
    call !== undefined &&
    headers.get("mcp-protocol-version") === MODERN_REVISION &&
    headers.get("mcp-method") === request.method &&
    headers.get("mcp-name") === call.name &&
    // Any other name might be the header's Base64 form, which the SDK decodes before it compares.
    /^[\w.-]+$/.test(call.name) &&
    hasValidEnvelope(call.meta);
  return isPlain ? call : undefined;
}

/** An older call is plain when its version header is absent or names a revision that the SDK serves. */
export function plainLegacyCall(request: JSONRPCRequest, protocolVersion: string | undefined): PlainCall | undefined {
  const isServed = protocolVersion === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(protocolVersion);
  return isServed ? plainParams(request) : undefined;
}

function plainParams({ params = {} }: JSONRPCRequest): PlainCall | undefined {
  const { name, arguments: args = {}, _meta: meta = {}, ...others } = params;
  if (typeof name !== "string" || !isObject(args) || Object.keys(others).length > 0) return undefined;
  // The SDK drops an argument named `__proto__`, and the guards must see the same arguments on both paths.
  return Object.hasOwn(args, "__proto__") ? undefined : { name, args, meta };
}
