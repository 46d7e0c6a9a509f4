import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { Catalog } from "../core/catalog.ts";
import type { Config, Surface } from "../core/config/types.ts";
import type { Connector, Tool } from "../core/connector.ts";
import { createDeployment } from "../deployment.ts";
import { leanTools } from "../mcp/lean/definitions.ts";
import { listed } from "../mcp/publish.ts";
import { operatorsStrategy } from "../pipeline/policy/strategies.ts";
import { isVisible } from "../pipeline/selectors.ts";

/** What `tools/list` gives a new tenant, less any remote tools. It needs no bindings, so `check` runs it in Node. */
export function listedTools(config: Config, catalog: Catalog, surface: Surface): ListedTool[] {
  if (surface === "lean") return leanTools(config);
  const tools = createDeployment(config, catalog).connectors.flatMap(fixedToolsOf);
  const strategies = operatorsStrategy(catalog);
  const visible = tools.filter((tool) => isVisible({ caller: {}, selectors: {} }, tool, strategies));
  return visible.map((tool) => listed(tool, strategies));
}

export function fixedToolsOf(connector: Connector): Tool[] {
  return [...(connector.fixedTools?.().values() ?? [])];
}
