import {
  type CallToolRequest,
  McpServer,
  type Result,
  type ServerContext,
  type SetLevelRequestParams,
  specTypeSchemas,
} from "@modelcontextprotocol/server";
import { isObject } from "../lib/json.ts";
import { MINUTE } from "../lib/time.ts";
import { onRequest } from "./bad-params.ts";
import { checkParamHeaders, type MirroringTool } from "./call-headers.ts";
import { scopeOfContext } from "./client.ts";
import { direct } from "./direct.ts";
import { protocolError } from "./errors.ts";
import { inboundOf } from "./inbound.ts";
import { instructionsOf } from "./instructions.ts";
import { ownPrompts, serveOwnPrompts } from "./prompts.ts";
import { serveRelays, serveTasks } from "./relay/handlers.ts";
import { refreshTools, remotesOf } from "./relay/remotes.ts";
import { relayLogLevel } from "./relay/subscriptions.ts";
import { type CallResult, mayHaveTasks, runCall, subjectOf } from "./run-call.ts";
import type { ServerSetup } from "./surface.ts";
import { surfaceOf } from "./surfaces.ts";

/** Lists depend on the key and the selectors, so no shared cache may keep them. */
const LIST_CACHE = { ttlMs: 5 * MINUTE, cacheScope: "private" } as const;

/**
 * Makes the SDK's server, for either protocol generation. Tools are not registered with it one by one, so its cost does
 * not grow with their number. It holds nothing of a caller: each request brings its own, as an `Inbound`.
 */
export function createServer(setup: ServerSetup, mirroring?: MirroringTool): McpServer {
  const { deployment } = setup;
  const { name, version } = deployment.catalog;
  const mcp = new McpServer({ name, version }, { instructions: instructionsOf(deployment, surfaceOf(setup)) });
  const { server } = mcp;
  if (mirroring) checkParamHeaders(mcp, mirroring);
  server.registerCapabilities({ tools: { listChanged: true }, logging: {} });
  server.setRequestHandler("tools/call", callTool);
  onRequest(server, "tools/list", specTypeSchemas.PaginatedRequestParams, listTools);
  onRequest(server, "logging/setLevel", specTypeSchemas.SetLevelRequestParams, setLogLevel);
  if (mayHaveTasks(setup)) serveTasks(server);
  if (remotesOf(setup).length > 0) serveRelays(server);
  else if (ownPrompts(deployment).length > 0) serveOwnPrompts(server, deployment);
  return mcp;
}

async function callTool({ params }: CallToolRequest, context: ServerContext): Promise<CallResult> {
  const inbound = inboundOf(context);
  const { adopt, callId = context.mcpReq.id } = inbound;
  // For an older client the SDK calls this again after each answer, and those later rounds always carry our state.
  if (adopt && context.mcpReq.requestState() === undefined) return adopt(context);
  const call = { name: params.name, args: isObject(params.arguments) ? params.arguments : {} };
  return runCall(await scopeOfContext(context, subjectOf(call)), call, { ...inbound, callId });
}

async function listTools(_params: unknown, context: ServerContext): Promise<Result> {
  const scope = await scopeOfContext(context);
  try {
    const surface = surfaceOf(scope);
    const beside = remotesOf(scope).length > 0 && surface === direct ? await refreshTools(scope) : undefined;
    return { tools: await surface.list(scope), ...(scope.client?.generation === "modern" && LIST_CACHE), ...beside };
  } catch (error) {
    throw protocolError(scope.requestId, error);
  }
}

async function setLogLevel({ level }: SetLevelRequestParams, context: ServerContext): Promise<Result> {
  const { scope } = inboundOf(context);
  scope.session?.set("logLevel", level);
  if (remotesOf(scope).length > 0) await relayLogLevel(scope, level);
  return {};
}
