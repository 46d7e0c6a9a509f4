import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpAgent } from "agents/mcp";
import { z } from "zod";
import { LIST_TOOL, readTools, WRITE_TOOL } from "../api.ts";

/** The same 100 tools, written the usual way. */
export class Agent extends McpAgent {
  server = new McpServer({ name: "records", version: "1" });

  async init() {
    for (const { name, path } of readTools(100)) {
      const view = z.enum(["short", "full"]).optional().describe("The view to use");
      const limit = z.int().optional().describe("The limit to use");
      this.#tool(name, { id: z.string(), view, limit }, ({ id, ...query }) => [
        `${path}/${encodeURIComponent(id)}?${new URLSearchParams(query)}`,
      ]);
    }
    const refund = { amount: z.number().min(0), reference: z.string(), reason: z.string().optional() };
    this.#tool(WRITE_TOOL, refund, (body) => ["/refunds", { method: "POST", body: JSON.stringify(body) }]);
    this.#tool(LIST_TOOL, { id: z.string(), kb: z.int() }, ({ id, kb }) => [`/lists/${id}?kb=${kb}`]);
    this.#tool("delete-account", {}, () => ["/account", { method: "DELETE" }]);
  }

  #tool(name, inputSchema, requestOf) {
    this.server.registerTool(name, { description: name, inputSchema }, async (args) => {
      const [path, init] = requestOf(args);
      const response = await fetch(this.env.UPSTREAM + path, { ...init, headers: { authorization: "Bearer bench" } });
      return { content: [{ type: "text", text: await response.text() }], isError: !response.ok };
    });
  }
}

export default Agent.serve("/mcp", { binding: "AGENT" });
