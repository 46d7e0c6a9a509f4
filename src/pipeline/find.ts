import type { Connector, Tool } from "../core/connector.ts";
import type { Scope } from "../core/scope.ts";
import { hiddenBecause } from "./selectors.ts";

export async function connectorOf({ deployment }: Scope, id: string): Promise<Connector | undefined> {
  return deployment.connectors.find((connector) => connector.id === id);
}

/** Compiled tools and our own come first: they need no request, and no remote tool may stand in for one. */
export async function findTool(scope: Scope, name: string): Promise<Tool | undefined> {
  const { connectors } = scope.deployment;
  for (const remote of [false, true]) {
    for (const connector of connectors) {
      const tool = (connector.kind === "remote") === remote ? (await connector.tools(scope)).get(name) : undefined;
      if (tool && !tool.code?.internal) return tool;
    }
  }
  return undefined;
}

/** A tool by the name that its own connector knows it by. Internal ones count. */
export async function siblingTool(scope: Scope, connector: Connector, localName: string): Promise<Tool | undefined> {
  const tools = await connector.tools(scope);
  const likely = tools.get(`${connector.config.prefix ?? ""}${localName}`);
  return likely?.localName === localName ? likely : [...tools.values()].find((tool) => tool.localName === localName);
}

/** What this caller may see of one connector. */
export async function visibleTools(scope: Scope, connector: Connector): Promise<Tool[]> {
  const tools = [...(await connector.tools(scope)).values()];
  return tools.filter((tool) => !tool.code?.internal && hiddenBecause(scope, tool) === undefined);
}

export async function allVisibleTools(scope: Scope): Promise<Tool[]> {
  return (await Promise.all(scope.deployment.connectors.map((connector) => visibleTools(scope, connector)))).flat();
}
