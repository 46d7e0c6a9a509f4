import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { Outcome } from "../core/outcome.ts";
import type { Deployment, Scope, Selectors } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";

/** What decides an MCP server's surface and capabilities. It holds nothing of a caller, so a server can outlive a request. */
export interface ServerSetup {
  deployment: Deployment;
  selectors: Selectors;
}

/** One way of showing the tools to a client: `direct` lists each tool, and `lean` lists a few that reach the rest. */
export interface ToolSurface {
  /** How to use it, for the server's instructions. */
  instructions: string;
  list(scope: Scope): Promise<ListedTool[]>;
  /** Throws a `ProtocolError` for a name that it does not have. */
  call(scope: Scope, name: string, args: JsonObject): Promise<Outcome>;
}
