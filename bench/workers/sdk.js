import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";

// The least that a Worker can do for a call with the SDK's protocol checks: no key, validation, timeout, log or guard.
export default {
  async fetch(request, env) {
    const handler = createMcpHandler(() => {
      const mcp = new McpServer({ name: "records", version: "1" });
      mcp.server.registerCapabilities({ tools: {} });
      mcp.server.setRequestHandler("tools/call", async ({ params }) => {
        const response = await fetch(`${env.UPSTREAM}/records0/${params.arguments.id}`, {
          headers: { authorization: "Bearer bench" },
        });
        return { content: [{ type: "text", text: await response.text() }] };
      });
      return mcp;
    });
    return handler.fetch(request, { parsedBody: await request.json() });
  },
};
