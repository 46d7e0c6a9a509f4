import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { Catalog } from "../core/catalog.ts";
import type { Config, Surface } from "../core/config/types.ts";
import type { Scope } from "../core/scope.ts";
import { createDeployment } from "../deployment.ts";
import { leanTools } from "../mcp/lean/definitions.ts";
import { listed } from "../mcp/publish.ts";
import { visibleTools } from "../pipeline/find.ts";
import { strategiesOf } from "../pipeline/policy/strategies.ts";

/** What `tools/list` gives a new tenant, less any remote tools. It needs no bindings, so `check` runs it in Node. */
export async function listedTools(config: Config, catalog: Catalog, surface: Surface): Promise<ListedTool[]> {
  if (surface === "lean") return leanTools(config);
  const deployment = createDeployment(config, catalog);
  const scope = { deployment, caller: { kind: "own" }, selectors: {} } as Scope;
  const local = deployment.connectors.filter(({ traits }) => !traits.listsLive);
  const tools = (await Promise.all(local.map((connector) => visibleTools(scope, connector)))).flat();
  return tools.map((tool) => listed(tool, strategiesOf(scope, "")));
}
