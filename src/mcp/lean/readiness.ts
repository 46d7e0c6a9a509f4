import { NotInstalled } from "../../connectors/remote/index.ts";
import { type Connection, connectionTo } from "../../connectors/vault/connections.ts";
import type { Tool } from "../../core/connector.ts";
import { isInternal } from "../../core/connector.ts";
import type { Deployment, VaultAccess } from "../../core/scope.ts";
import type { Viewer } from "../../pipeline/selectors.ts";
import { listed } from "../publish.ts";
import { type Inventory, visibleIn } from "./servers.ts";

/**
 * A server's inventory with what one caller can do there: their credential, the tools that they may see, and whether
 * calls would work.
 */
export interface ServerStatus extends Inventory {
  connection: Connection;
  tools: Tool[];
  readiness: "ready" | "needs a credential" | "not installed" | "unreachable";
}

const CHARACTERS_PER_TOKEN = 4;

export async function statusOf(scope: VaultAccess & Viewer, inventory: Inventory): Promise<ServerStatus> {
  const connection = await connectionTo(scope, inventory.connector);
  const lacksKey = !connection.ready || inventory.problem?.code === "credential_required";
  const trouble = inventory.problem instanceof NotInstalled ? "not installed" : "unreachable";
  const readiness = lacksKey ? "needs a credential" : inventory.problem ? trouble : "ready";
  return { ...inventory, connection, tools: visibleIn(scope, inventory), readiness };
}

/**
 * How many tokens it costs to list these tools. The build has counted them for a whole description. Any other list is
 * estimated from its length.
 */
export function costOf(
  { catalog }: Deployment,
  { connector, table }: Inventory,
  tools: Tool[],
): { tokens: number; text: string } {
  const counted = catalog.connectors.find(({ id }) => id === connector.id)?.tokens;
  const isWhole = tools.length === [...table.values()].filter((tool) => !isInternal(tool) && !tool.isHeld).length;
  if (counted && isWhole && !connector.traits.listsLive) return { tokens: counted, text: String(counted) };
  const characters = tools.reduce((sum, tool) => sum + JSON.stringify(listed(tool, [])).length, 0);
  const tokens = Math.ceil(characters / CHARACTERS_PER_TOKEN);
  return { tokens, text: `~${tokens}` };
}
