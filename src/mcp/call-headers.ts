import {
  CLIENT_CAPABILITIES_META_KEY,
  classifyInboundRequest,
  createMcpHandler,
  McpServer,
} from "@modelcontextprotocol/server";
import type { Scope } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";
import { valueAt } from "../lib/paths.ts";
import { findTool } from "../pipeline/find.ts";
import { MODERN } from "./call-servers.ts";
import { remotesOf } from "./relay/remotes.ts";

/**
 * The SDK's refusal of a 2026 call whose headers and body disagree, if it has one. Where its classifier accepts the call
 * and each header is the body's value, letter for letter, its handler has nothing left to refuse and is not asked.
 */
export async function headerRefusal(scope: Scope, request: Request, body: JsonObject): Promise<Response | undefined> {
  const { headers } = request;
  const protocolVersionHeader = headers.get("mcp-protocol-version") ?? undefined;
  const mcpMethodHeader = headers.get("mcp-method") ?? undefined;
  const name = headers.get("mcp-name");
  const route = classifyInboundRequest({ httpMethod: "POST", protocolVersionHeader, mcpMethodHeader, body });
  const schema = remotesOf(scope).length > 0 ? await mirroringSchema(scope, body) : undefined;
  const isPlain =
    route.kind === "modern" &&
    route.messageKind === "request" &&
    protocolVersionHeader === MODERN.revision &&
    mcpMethodHeader === body.method &&
    name === valueAt(body, ["params", "name"]) &&
    /^[\w.-]+$/.test(name ?? "");
  if (isPlain && !schema) return undefined;
  const response = await createMcpHandler(() => standIn(schema), { legacy: "reject" }).fetch(request, {
    parsedBody: body,
  });
  return response.status === 200 ? undefined : response;
}

/** The schema of a tool that wants arguments mirrored in `Mcp-Param-*` headers. Only remote tools do. */
async function mirroringSchema(scope: Scope, body: JsonObject): Promise<JsonObject | undefined> {
  const name = valueAt(body, ["params", "name"]);
  if (typeof name !== "string" || (scope.selectors.surface ?? scope.deployment.surface) !== "direct") return undefined;
  const capabilities = valueAt(body, ["params", "_meta", CLIENT_CAPABILITIES_META_KEY]);
  const client = { generation: "modern", capabilities, signal: new AbortController().signal, log: async () => {} };
  const schema = (await findTool({ ...scope, client } as Scope, name).catch(() => undefined))?.detail.published;
  return schema && JSON.stringify(schema).includes('"x-mcp-header"') ? schema : undefined;
}

/** A server that calls nothing, for the SDK's handler to check a request against. */
function standIn(schema: JsonObject | undefined): McpServer {
  const mcp = new McpServer({ name: "check", version: "0" });
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler("tools/call", () => ({ content: [] }));
  mcp.toolInputSchemaJson = () => schema;
  return mcp;
}
