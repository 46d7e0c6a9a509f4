import { type Tool as ListedTool, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Tool } from "../core/connector.ts";
import type { Outcome } from "../core/outcome.ts";
import type { Scope, TenantAccess } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";
import { didYouMean } from "../lib/nearest.ts";
import { clip } from "../lib/text.ts";
import { callTool } from "../pipeline/call.ts";
import { allVisibleTools, findTool } from "../pipeline/find.ts";
import { strategiesInForce } from "../pipeline/policy/strategies.ts";
import { listed } from "./publish.ts";
import { refreshedWarnings } from "./relay/remotes.ts";
import type { ToolSurface } from "./surface.ts";

/** Every tool under its own name. */
export const direct: ToolSurface = {
  instructions: "",

  async list(scope: Scope): Promise<ListedTool[]> {
    return listTools(scope, await allVisibleTools(scope));
  },

  async call(scope: Scope, name: string, args: JsonObject): Promise<Outcome> {
    let tool = await findTool(scope, name);
    // A remote server may have gained it since its list was read.
    const warnings = tool ? [] : await refreshedWarnings(scope);
    tool ??= await findTool(scope, name);
    if (tool) return callTool({ scope, tool, arguments: args, via: "direct" });
    const names = (await allVisibleTools(scope)).map((known) => known.name);
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      [`Unknown tool ${clip(name, 100)}.${didYouMean(name, names, 3)}`, ...warnings].join(" "),
    );
  },
};

export async function listTools(scope: TenantAccess, tools: Tool[]): Promise<ListedTool[]> {
  const strategies = await strategiesInForce(scope);
  return tools.map((tool) => listed(tool, strategies));
}
