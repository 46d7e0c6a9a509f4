import {
  type CallToolResult,
  type InputRequiredResult,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type ServerOptions,
} from "@modelcontextprotocol/server";
import { isFailed, type Outcome, refused, withNotes } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { Deployment, Scope } from "../core/scope.ts";
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { MINUTE } from "../lib/time.ts";
import { taskNews } from "../pipeline/tasks/news.ts";
import { explainBadParams } from "./bad-params.ts";
import { inboundOf, scopeOfRequest } from "./client.ts";
import { direct } from "./direct.ts";
import { protocolError } from "./errors.ts";
import { listOwnPrompts, ownPrompts, renderPrompt } from "./prompts.ts";
import { serveRelays, serveTasks } from "./relay/handlers.ts";
import { refreshTools, remotesOf } from "./relay/remotes.ts";
import { relayLogLevel } from "./relay/subscriptions.ts";
import { takesTasks } from "./relay/tasks.ts";
import { toResult } from "./result.ts";
import { askClient } from "./rounds.ts";
import type { ToolSurface } from "./surface.ts";
import { surfaceOf } from "./surfaces.ts";

/** Lists depend on the key and the selectors, so no shared cache may keep them. */
const LIST_CACHE = { ttlMs: 5 * MINUTE, cacheScope: "private" } as const;

const INSTRUCTIONS = [
  "Results come from the upstream, with secrets masked as ****. Never send a masked value back, and never put a key in arguments.",
  "A result that is not an error means that the upstream did, or accepted, what was asked.",
  "When a call needs confirmation, show the user the preview, and pass the token only if they agree.",
  'An identical write is not sent twice. Any write accepts "_idempotency_key": repeats with the same key return the first result, and a new key sends the write again on purpose.',
].join(" ");

/** The one server factory, for both protocol generations. A server holds nothing of a caller, and nothing for each tool. */
export function createServer(
  first: Pick<Scope, "deployment" | "selectors">,
  options: Pick<ServerOptions, "supportedProtocolVersions"> = {},
): McpServer {
  const { deployment } = first;
  const { name, version } = deployment.catalog;
  const mcp = new McpServer(
    { name, version },
    { ...options, instructions: instructionsOf(deployment, surfaceOf(first)) },
  );
  explainBadParams(mcp);
  const { server } = mcp;
  const scopeOf = (context: ServerContext, subject?: Json): Promise<Scope> => scopeOfRequest(server, context, subject);
  const hasRemotes = remotesOf(first).length > 0;
  server.registerCapabilities({ tools: { listChanged: true }, logging: {} });

  server.setRequestHandler("tools/list", async (_request, context) => {
    const scope = await scopeOf(context);
    try {
      const surface = surfaceOf(scope);
      const beside = hasRemotes && surface === direct ? await refreshTools(scope) : undefined;
      return { tools: await surface.list(scope), ...(scope.client?.generation === "modern" && LIST_CACHE), ...beside };
    } catch (error) {
      throw protocolError(scope, error);
    }
  });

  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const args = (params.arguments ?? {}) as JsonObject;
    const subject = [params.name, args];
    const scope = await scopeOf(context, subject);
    const outcome = await surfaceOf(scope)
      .call(scope, params.name, args)
      .catch((error: unknown) =>
        error instanceof Refusal ? refused(error) : Promise.reject(protocolError(scope, error)),
      );
    return answer(scope, context, subject, outcome);
  });

  server.setRequestHandler("logging/setLevel", async ({ params }, context) => {
    const { scope } = inboundOf(context);
    scope.session?.set("logLevel", params.level);
    if (hasRemotes) await relayLogLevel(scope, params.level);
    return {};
  });

  if (mayHaveTasks(first)) serveTasks(server, scopeOf);
  if (hasRemotes) serveRelays(server, scopeOf);
  else if (ownPrompts(deployment).length > 0) {
    server.registerCapabilities({ prompts: {} });
    server.setRequestHandler("prompts/list", () => ({ prompts: listOwnPrompts(deployment) }));
    server.setRequestHandler("prompts/get", ({ params }) => {
      const prompt = ownPrompts(deployment).find((candidate) => candidate.name === params.name);
      if (!prompt) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown prompt.");
      return renderPrompt(prompt, params.arguments);
    });
  }
  return mcp;
}

function mayHaveTasks(scope: Pick<Scope, "deployment">): boolean {
  return remotesOf(scope).length > 0 || scope.deployment.config.registry !== undefined;
}

const instructionsBySurface = new Map<ToolSurface, string>();

function instructionsOf({ config }: Deployment, surface: ToolSurface): string {
  if (!instructionsBySurface.has(surface)) {
    const parts = [...config.connectors.map(({ instructions }) => instructions), surface.instructions, INSTRUCTIONS];
    instructionsBySurface.set(surface, parts.filter(Boolean).join("\n\n"));
  }
  return instructionsBySurface.get(surface) as string;
}

async function answer(
  scope: Scope,
  context: ServerContext,
  subject: Json,
  outcome: Outcome,
): Promise<CallToolResult | InputRequiredResult> {
  if (outcome.status === "input_required") return askClient(scope, context, subject, outcome);
  if (isFailed(outcome) && outcome.protocolError) {
    throw new ProtocolError(outcome.protocolError.code, outcome.problem?.message ?? "", outcome.protocolError.data);
  }
  const started = outcome.status === "task" ? outcome : undefined;
  if (started && takesTasks(scope)) return { ...started.taskResult, resultType: "task", content: [] };
  const result = toResult(
    mayHaveTasks(scope) ? withNotes(outcome, ...(await taskNews(scope, started?.task))) : outcome,
  );
  // Before 2026-07-28, structured content had to be an object.
  const { structuredContent = {} } = result;
  const fits = scope.client?.generation === "modern" || isObject(structuredContent);
  return fits ? result : { ...result, structuredContent: { result: structuredContent } };
}
