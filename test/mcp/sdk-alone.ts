import {
  createMcpHandler,
  isLegacyRequest,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { LEGACY } from "../support/mcp.ts";

/** The one tool, and the only arguments that it sends upstream. Any others give a result that is an error. */
export const TOOL = "get_campaign";
export const ARGUMENTS = { id: "1" };

function createServer(): Server {
  const server = new Server({ name: "shop", version: "1.2.3" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
    if (mcpReq.requestState() !== undefined || params.name !== TOOL)
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown state or tool.");
    const isError = JSON.stringify(params.arguments) !== JSON.stringify(ARGUMENTS);
    return { content: [{ type: "text", text: "" }], isError, _meta: { "toolweir/outcome": {} } };
  });
  return server;
}

/** A request that is plainly older goes to its session even when malformed, as on a server that has only sessions. */
async function isForSession(request: Request): Promise<boolean> {
  const isOlder = request.headers.get("mcp-protocol-version")?.startsWith("2025-");
  return (isOlder && !(await request.clone().text()).includes(PROTOCOL_VERSION_META_KEY)) || isLegacyRequest(request);
}

/** What the SDK answers with none of our code before it. A request that names a session finds that session open. */
export async function sdkAlone(request: Request): Promise<Response> {
  const sessionId = request.headers.get("mcp-session-id");
  if (sessionId === null || !(await isForSession(request))) return createMcpHandler(createServer).fetch(request);
  const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => sessionId });
  await createServer().connect(transport);
  const params = { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const parsedBody = { jsonrpc: "2.0", id: "first", method: "initialize", params };
  await (await transport.handleRequest(request, { parsedBody })).text();
  return transport.handleRequest(request);
}
