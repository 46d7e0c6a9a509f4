import { randomUUID } from "node:crypto";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import type { Called, McpClient } from "../../support/mcp.ts";
import type { Answer, Seen, Upstream } from "../../support/upstream.ts";

export const FIVE = ["status", "search", "auth", "shapeshift", "call"];

export const tokensOf = (text: string) => countTokens(text, { disallowedSpecial: new Set() });

export const namesOf = async (client: McpClient) => (await client.tools()).map(({ name }) => name);

/** Makes a call that a reply has written out, such as `auth({"server":"acme"})`. */
export function follow(client: McpClient, written: string): Promise<Called> {
  const [, name, args] = /(\w+)\((\{.*\})?\)\.?$/.exec(written) ?? [];
  if (!name) throw new Error(`No call in: ${written}`);
  return client.call(name, JSON.parse(args ?? "{}"));
}

const WORKING = {
  taskId: "theirs",
  status: "working",
  createdAt: "2026-01-01",
  lastUpdatedAt: "2026-01-01",
  ttl: null,
};

/** An older MCP server, with sessions. Each tool answers with its own name and the path that it was called at. */
export function mcpServer(tools: Record<string, string>) {
  return ({ method, json, url }: Seen): Answer => {
    if (method !== "POST") return { status: method === "DELETE" ? 200 : 405 };
    if (json.id === undefined) return { status: 202 };
    const reply = (result: object, headers = {}) => ({ json: { jsonrpc: "2.0", id: json.id, result }, headers });
    if (json.method === "initialize") {
      const serverInfo = { name: "mock", version: "1" };
      const result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo };
      return reply(result, { "mcp-session-id": randomUUID() });
    }
    if (json.method === "tools/list") {
      const inputSchema = { type: "object", properties: { text: { type: "string" } } };
      return reply({ tools: Object.entries(tools).map(([name, description]) => ({ name, description, inputSchema })) });
    }
    if (json.method === "tasks/get") return reply(WORKING);
    if (json.method === "tools/call") {
      const { name } = json.params;
      if (json.params.arguments?.text === "slowly") return reply({ task: WORKING });
      return reply({ content: [{ type: "text", text: `${name} at ${url}` }], isError: name === "fail" });
    }
    return { json: { jsonrpc: "2.0", id: json.id, error: { code: -32601, message: "Method not found" } } };
  };
}

export const received = ({ seen }: Upstream, method: string) =>
  seen.filter((request) => request.method === method || request.json?.method === method);
