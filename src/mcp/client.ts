import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Client, Scope } from "../core/scope.ts";
import { traceOf } from "../core/trace.ts";
import type { Json } from "../support/json.ts";
import { roundOf } from "./rounds.ts";

const LEVELS: LoggingLevel[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/** One HTTP request, before the SDK has read its messages. */
export interface Connection {
  scope: Scope;
  /** Its reply may be an event stream, and so can carry our requests to an older client. */
  streams: boolean;
}

/** The scope of one MCP request. With `subject`, the request may be a later round of one that asked for input. */
export async function scopeOfRequest(
  { scope, streams }: Connection,
  server: Server,
  context: ServerContext,
  subject?: Json,
): Promise<Scope> {
  const { signal, notify, _meta } = context.mcpReq;
  const envelope: Record<string, unknown> | undefined = context.mcpReq.envelope;
  const isModern = scope.session === undefined && envelope?.[CLIENT_CAPABILITIES_META_KEY] !== undefined;
  const declared = isModern ? envelope?.[CLIENT_CAPABILITIES_META_KEY] : streams ? server.getClientCapabilities() : {};
  const logLevel = (isModern ? envelope?.[LOG_LEVEL_META_KEY] : scope.session?.get("logLevel")) as
    | LoggingLevel
    | undefined;
  const progressToken = _meta?.progressToken;
  const client: Client = {
    generation: isModern ? "modern" : "legacy",
    capabilities: (declared ?? {}) as ClientCapabilities,
    signal,
    round: subject === undefined ? undefined : await roundOf(scope, context, subject),
    logLevel,
    async log(level, data, logger) {
      if (logLevel === undefined || LEVELS.indexOf(level) < LEVELS.indexOf(logLevel)) return;
      await notify({ method: "notifications/message", params: { level, data, logger } });
    },
    progress:
      progressToken === undefined
        ? undefined
        : (progress) => notify({ method: "notifications/progress", params: { ...progress, progressToken } }),
  };
  return { ...scope, client, trace: traceOf(_meta?.traceparent, _meta?.tracestate) ?? scope.trace };
}
