import {
  isInputRequiredResult,
  type ProtocolError,
  ProtocolErrorCode,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import type { Scope } from "../core/scope.ts";
import { Span, toolAttributes } from "../core/spans/span.ts";
import { MODERN_REVISION } from "./envelope.ts";
import type { Inbound } from "./inbound.ts";
import { leanTools } from "./lean/definitions.ts";
import { lean } from "./lean/surface.ts";
import { endingOf } from "./result.ts";
import type { CallResult } from "./run-call.ts";
import { surfaceOf } from "./surfaces.ts";

/** What a span says of the request that carried its call. */
export type Carrier = Pick<Inbound, "generation" | "callId" | "protocolVersion">;

const LEAN_NAMES = new Set<string>(leanTools({}).map(({ name }) => name));
/** The conventions count these as the caller's mistakes, and not as errors of the server. */
const CALLERS_MISTAKES: number[] = [
  ProtocolErrorCode.ParseError,
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.ResourceNotFound,
];
/** A client may put any text in an id, so only a number or a UUID is recorded. */
const PLAIN_ID = /^(\d{1,16}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/i;

/**
 * Runs one round of a `tools/call` in a SERVER span, if spans are exported. The name that the model sent may be any
 * text, so it is recorded only when it is a lean tool's. The pipeline names the span for a tool that was found.
 *
 * @see https://opentelemetry.io/docs/specs/semconv/gen-ai/mcp
 */
export function inCallSpan(
  scope: Scope,
  name: string,
  { generation, callId, protocolVersion }: Carrier,
  run: (scope: Scope) => Promise<CallResult>,
): Promise<CallResult> {
  const span = Span.serve(scope);
  if (!span) return run(scope);
  span.set({
    "mcp.method.name": "tools/call",
    "gen_ai.operation.name": "execute_tool",
    "mcp.protocol.version":
      generation === "modern" ? MODERN_REVISION : SUPPORTED_PROTOCOL_VERSIONS.find((each) => each === protocolVersion),
    "jsonrpc.request.id": PLAIN_ID.test(`${callId}`) ? `${callId}` : undefined,
    "network.protocol.name": "http",
    ...(surfaceOf(scope) === lean && LEAN_NAMES.has(name) && toolAttributes(name)),
  });
  const running = run({ ...scope, span, trace: span.trace });
  // The span of a call whose client has hung up must end too.
  scope.waitUntil(
    running.then(
      (result) => endWithResult(span, result),
      (error: ProtocolError) => endWithError(span, error),
    ),
  );
  return running;
}

function endWithResult(span: Span, result: CallResult): void {
  if (isInputRequiredResult(result) || !result.isError) span.end({});
  else span.end({ "error.type": "tool_error" }, endingOf(result));
}

function endWithError(span: Span, { code }: ProtocolError): void {
  const errorType = CALLERS_MISTAKES.includes(code) ? undefined : `${code}`;
  span.end({ "rpc.response.status_code": `${code}`, "error.type": errorType });
}
