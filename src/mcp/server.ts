import {
  type CallToolResult,
  type InputRequiredResult,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { MINUTE } from "../config/limits.ts";
import { logFault } from "../core/log.ts";
import { isFailed, type Outcome, refused } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";
import type { Json, JsonObject } from "../support/json.ts";
import { type Connection, scopeOfRequest } from "./client.ts";
import { listOwnPrompts, ownPrompts, renderPrompt } from "./prompts.ts";
import { toResult } from "./result.ts";
import { askClient } from "./rounds.ts";
import { surfaceOf } from "./surfaces.ts";

/** Lists depend on the key and the selectors, so no shared cache may keep them. */
const LIST_CACHE = { ttlMs: 5 * MINUTE, cacheScope: "private" } as const;

const INSTRUCTIONS = [
  "Results come from the upstream, with secrets masked as ****. Never send a masked value back, and never put a key in arguments.",
  "A result that is not an error means that the upstream did, or accepted, what was asked.",
  "When a call needs confirmation, show the user the preview, and pass the token only if they agree.",
  'An identical write is not sent twice. Any write accepts "_idempotency_key": repeats with the same key return the first result, and a new key sends the write again on purpose.',
].join(" ");

/** The one server factory, for both protocol generations. Nothing in it grows with the number of tools. */
export function createServer(
  first: Pick<Scope, "deployment" | "selectors">,
  connectionOf: (context: ServerContext) => Connection,
): McpServer {
  const { deployment } = first;
  const { name, version } = deployment.catalog;
  const own = deployment.config.connectors.map(({ instructions }) => instructions);
  const instructions = [...own, surfaceOf(first).instructions, INSTRUCTIONS].filter(Boolean).join("\n\n");
  const mcp = new McpServer({ name, version }, { instructions });
  const { server } = mcp;
  const scopeOf = (context: ServerContext, subject?: Json): Promise<Scope> =>
    scopeOfRequest(connectionOf(context), server, context, subject);
  const hasPrompts = ownPrompts(deployment).length > 0;
  server.registerCapabilities({ tools: { listChanged: true }, logging: {}, ...(hasPrompts && { prompts: {} }) });

  server.setRequestHandler("tools/list", async (_request, context) => {
    const scope = await scopeOf(context);
    const tools = await surfaceOf(scope)
      .list(scope)
      .catch((error: unknown) => Promise.reject(protocolError(scope, error)));
    return { tools, ...(scope.client?.generation === "modern" && LIST_CACHE) };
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

  server.setRequestHandler("logging/setLevel", ({ params }, context) => {
    connectionOf(context).scope.session?.set("logLevel", params.level);
    return {};
  });

  if (hasPrompts) {
    server.setRequestHandler("prompts/list", () => ({ prompts: listOwnPrompts(deployment) }));
    server.setRequestHandler("prompts/get", ({ params }) => {
      const prompt = ownPrompts(deployment).find((candidate) => candidate.name === params.name);
      if (!prompt) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown prompt.");
      return renderPrompt(prompt, params.arguments);
    });
  }
  return mcp;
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
  return toResult(outcome);
}

/** The SDK sends the client any error's message, and only ours are written to be read. */
function protocolError({ requestId }: Scope, error: unknown): ProtocolError {
  if (error instanceof ProtocolError) return error;
  if (error instanceof Refusal) return new ProtocolError(ProtocolErrorCode.InternalError, error.message);
  logFault("mcp", error, requestId);
  return new ProtocolError(ProtocolErrorCode.InternalError, `Internal error. request_id=${requestId}`);
}
