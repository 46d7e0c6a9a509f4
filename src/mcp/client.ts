import {
  type AuthInfo,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Client, Scope } from "../core/scope.ts";
import { traceOf } from "../core/trace.ts";
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { roundOf } from "./rounds.ts";

const LEVELS: LoggingLevel[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
/** Whoever asked will judge the answer. */
const ANY_RESULT = z.custom<JsonObject>(isObject);

/** Whether a client that asked for logs from `wanted` up gets one at `level`. */
export function wantsLog(wanted: LoggingLevel | undefined, level: LoggingLevel): boolean {
  return wanted !== undefined && LEVELS.indexOf(level) >= LEVELS.indexOf(wanted);
}

/** One HTTP request, before the SDK has read its messages. */
export interface Inbound {
  scope: Scope;
  /** Its reply may be an event stream, and so can carry our requests to an older client. */
  streams: boolean;
}

/** A server outlives its requests, so each brings its caller, in the slot that the SDK hands on untouched. */
export function authInfoOf(inbound: Inbound): AuthInfo {
  return { token: "", clientId: "", scopes: [], extra: { inbound } };
}

export function inboundOf({ http }: ServerContext): Inbound {
  return http?.authInfo?.extra?.inbound as Inbound;
}

/** The scope of one MCP request. With `subject`, the request may be a later round of one that asked for input. */
export async function scopeOfRequest(server: Server, context: ServerContext, subject?: Json): Promise<Scope> {
  const { scope, streams } = inboundOf(context);
  const { signal, notify, send, _meta } = context.mcpReq;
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
      if (wantsLog(logLevel, level)) await notify({ method: "notifications/message", params: { level, data, logger } });
    },
    progress:
      progressToken === undefined
        ? undefined
        : (progress) => notify({ method: "notifications/progress", params: { ...progress, progressToken } }),
    ask:
      scope.session && streams
        ? (request, over) =>
            send(request, ANY_RESULT, { signal: over, timeout: scope.deployment.limits.remoteCeilingMs })
        : undefined,
  };
  return { ...scope, client, trace: traceOf(_meta?.traceparent, _meta?.tracestate) ?? scope.trace };
}
