import {
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type Notification,
  type ServerContext,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Client, Round, Scope } from "../core/scope.ts";
import { traceOf } from "../core/trace.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { capabilitiesIn, type Meta } from "./envelope.ts";
import { type Inbound, inboundOf } from "./inbound.ts";
import { roundOf, type Subject } from "./rounds.ts";

const LEVELS: LoggingLevel[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
/** A client's answer is passed on unchecked, because the remote server that asked is the one to judge it. */
const ANY_RESULT = z.custom<JsonObject>(isObject);

/** One MCP request, with the means to reach the client that sent it. */
interface ClientRequest {
  meta: Meta;
  /** Aborts when the client cancels. */
  signal: AbortSignal;
  round?: Round;
  notify(notification: Notification): Promise<void>;
  /** The context of the SDK's handler for this request. Requests to the client are sent through it. */
  sdkContext(): Promise<ServerContext | undefined>;
}

/** Whether a client that asked for logs from `wanted` up gets one at `level`. */
export function wantsLog(wanted: LoggingLevel | undefined, level: LoggingLevel): boolean {
  return wanted !== undefined && LEVELS.indexOf(level) >= LEVELS.indexOf(wanted);
}

/** The scope of one MCP request: that of its HTTP request, with the client and the request's own trace context. */
export function scopeWithClient({ scope, generation, askable, probe }: Inbound, request: ClientRequest): Scope {
  const { meta, signal, round, notify, sdkContext } = request;
  const isModern = generation === "modern";
  const wanted = isModern ? meta[LOG_LEVEL_META_KEY] : scope.session?.get("logLevel");
  const logLevel = LEVELS.find((level) => level === wanted);
  const { progressToken } = meta;
  const ask: Client["ask"] = async (question, over) => {
    const context = await sdkContext();
    if (!context) throw new Error("The call ended before the client could be asked.");
    const timeout = scope.deployment.limits.remoteCeilingMs;
    return context.mcpReq.send(question, ANY_RESULT, { signal: over, timeout });
  };
  const declared = isModern ? capabilitiesIn(meta) : (askable ?? {});
  const client: Client = {
    generation,
    capabilities: scope.selectors.elicit === false ? { ...declared, elicitation: undefined } : declared,
    signal,
    round,
    logLevel,
    async log(level, data, logger) {
      if (wantsLog(logLevel, level)) await notify({ method: "notifications/message", params: { level, data, logger } });
    },
    progress:
      progressToken === undefined
        ? undefined
        : (progress) => notify({ method: "notifications/progress", params: { ...progress, progressToken } }),
    ask: askable && ask,
    probe,
  };
  return { ...scope, client, trace: traceOf(meta.traceparent, meta.tracestate) ?? scope.trace };
}

/** The same scope for a request in an SDK handler. Pass `subject` if the request can be a later round of an earlier one. */
export async function scopeOfContext(context: ServerContext, subject?: Subject): Promise<Scope> {
  const inbound = inboundOf(context);
  const { _meta, envelope, signal, notify } = context.mcpReq;
  const round = subject && (await roundOf(inbound.scope, subject, context.mcpReq));
  const meta = { ..._meta, ...envelope };
  return scopeWithClient(inbound, { meta, signal, round, notify, sdkContext: async () => context });
}
