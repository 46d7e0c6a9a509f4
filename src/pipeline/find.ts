import { registryConnector } from "../connectors/remote/index.ts";
import { type Connector, isInternal, type Tool, toolNamed } from "../core/connector.ts";
import { Refusal } from "../core/refusal.ts";
import type { ConnectorAccess, Scope, VaultAccess } from "../core/scope.ts";
import { strategiesInForce } from "./policy/strategies.ts";
import { isVisible } from "./selectors.ts";

export async function connectorOf(scope: VaultAccess, id: string): Promise<Connector | undefined> {
  return scope.deployment.connectors.find((connector) => connector.id === id) ?? registryConnector(scope, id);
}

/**
 * Compiled tools and our own come first: they need no request, and no remote tool may stand in for one. When the tool
 * is not found and a remote server could not be listed, that server's `Refusal` is thrown, since it may be the owner.
 */
export async function findTool(scope: ConnectorAccess, name: string): Promise<Tool | undefined> {
  const { connectors } = scope.deployment;
  for (const connector of connectors) {
    const tool = connector.traits.listsLive ? undefined : toolNamed(await connector.tools(scope), name);
    if (tool && !isInternal(tool)) return tool;
  }
  let unlisted: Refusal | undefined;
  // A program that has failed is waited for only if no other server has the tool.
  for (const freshness of ["aside", undefined] as const) {
    for (const connector of connectors.filter(({ traits }) => traits.listsLive)) {
      const tools = await unlessRefused(async () => connector.tools(scope, freshness));
      if (tools instanceof Refusal && !freshness) unlisted ??= tools;
      const tool = tools instanceof Refusal ? undefined : toolNamed(tools, name);
      if (tool && !isInternal(tool)) return tool;
    }
  }
  if (unlisted) throw unlisted;
  return undefined;
}

/** A tool by the name that its own connector knows it by, or by its alias. Internal ones count. */
export async function siblingTool(
  scope: ConnectorAccess,
  connector: Connector,
  localName: string,
): Promise<Tool | undefined> {
  const tools = await connector.tools(scope);
  const likely = tools.get(`${connector.config.prefix ?? ""}${localName}`);
  if (likely?.localName === localName) return likely;
  return tools.values().find((tool) => tool.localName === localName) ?? (likely?.formerName ? likely : undefined);
}

/** What this caller may see of one connector. */
async function visibleTools(scope: Scope, connector: Connector): Promise<Tool[]> {
  const tools = [...(await connector.tools(scope)).values()];
  const strategies = await strategiesInForce(scope);
  return tools.filter((tool) => isVisible(scope, tool, strategies));
}

/** A connector that cannot be listed is left out, so that it does not take the others with it. */
export async function allVisibleTools(scope: Scope): Promise<Tool[]> {
  const lists = scope.deployment.connectors.map((connector) => unlessRefused(() => visibleTools(scope, connector)));
  return (await Promise.all(lists)).flatMap((tools) => (tools instanceof Refusal ? [] : tools));
}

export function unlessRefused<T>(work: () => Promise<T>): Promise<T | Refusal> {
  return work().catch((error: unknown) => (error instanceof Refusal ? error : Promise.reject(error)));
}

/** Whether a name is that of a compiled tool which only reads. No server is asked. */
export function isFixedRead({ connectors }: Scope["deployment"], name = ""): boolean {
  return connectors.some((each) => each.traits.hasUpstream && each.fixedTools?.().get(name)?.effect === "read");
}
