import type { McpServer } from "@modelcontextprotocol/server";
import type { Scope } from "../../core/scope.ts";
import { findTool } from "../../pipeline/find.ts";
import type { Json } from "../../support/json.ts";
import { valueAt } from "../../support/paths.ts";
import { remotesOf } from "./remotes.ts";

/** The SDK checks `Mcp-Param-*` headers against the schema that its server gives. Only remote tools declare any. */
export async function checkParamHeaders(scope: Scope, server: McpServer, body: Json): Promise<void> {
  const name = valueAt(body, ["params", "name"]);
  const isDirect = (scope.selectors.surface ?? scope.deployment.surface) === "direct";
  if (!isDirect || typeof name !== "string" || valueAt(body, ["method"]) !== "tools/call") return;
  if (remotesOf(scope).length === 0) return;
  const capabilities = valueAt(body, ["params", "_meta", "io.modelcontextprotocol/clientCapabilities"]);
  const client = { generation: "modern", capabilities, signal: new AbortController().signal, log: async () => {} };
  const tool = await findTool({ ...scope, client } as Scope, name).catch(() => undefined);
  server.toolInputSchemaJson = () => tool?.detail.published;
}
