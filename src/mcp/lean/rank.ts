import type { Hints } from "../../core/catalog.ts";
import type { Tool, ToolTable } from "../../core/connector.ts";
import { hintsFor } from "../../core/hints/index.ts";
import { isVisible, type Viewer } from "../../pipeline/selectors.ts";
import { type Hit, type Searchable, ToolIndex } from "./search/index.ts";
import { type Inventory, isOurs } from "./servers.ts";

export interface Ranked extends Hit<Tool> {
  hints?: Hints;
  inventory: Inventory;
}

/** The text by which a server is ranked. */
interface Described {
  name: string;
  description: string;
}

/**
 * Lowers the scores of toolweir's own tools. In their small index every word looks rare and so scores high, and most
 * queries are about the upstream.
 */
const OUR_WEIGHT = 0.75;

const liveHints = new WeakMap<ToolTable, Map<string, Hints>>();
const indexes = new WeakMap<ToolTable, ToolIndex<Searchable & { tool: Tool }>>();

/**
 * The visible tools that best suit a query. A tool that destroys what the query did not ask it to is never first: it
 * follows one that does not, and without such a one it is left out.
 */
export function rankTools(scope: Viewer, inventories: Inventory[], query: string, limit: number): Ranked[] {
  const hits = hitsIn(inventories, query);
  const first = hits.find((hit) => !hit.isUnasked && isOffered(scope, hit));
  const others = hits.values().filter((hit) => hit !== first && isOffered(scope, hit));
  return first ? [first, ...others.take(limit - 1)] : [];
}

/** The visible tools that suit a query but would destroy something unasked, the best first. */
export function unaskedTools(scope: Viewer, inventories: Inventory[], query: string, limit: number): Tool[] {
  const hits = hitsIn(inventories, query)
    .values()
    .filter((hit) => hit.isUnasked && isOffered(scope, hit));
  return [...hits.take(limit)].map(({ tool }) => tool);
}

function hitsIn(inventories: Inventory[], query: string): Ranked[] {
  const hits = inventories.flatMap((inventory) => {
    const weight = isOurs(inventory.connector) ? OUR_WEIGHT : 1;
    return indexOf(inventory.table)
      .search(query, inventory.table.size)
      .map(({ tool: { tool, hints }, score, isUnasked }) => ({
        tool,
        hints,
        inventory,
        isUnasked,
        score: score * weight,
      }));
  });
  return hits.sort((a, b) => b.score - a.score);
}

/** One index serves every caller of a table, so selectors and rules are applied to its results. */
function isOffered(scope: Viewer, { tool, inventory }: Ranked): boolean {
  return isVisible(scope, tool, inventory.strategies);
}

/** The build has no hints for a remote server's tools or for code tools, so theirs are worked out on first use. */
export function hintsOf(table: ToolTable, tool: Tool): Hints | undefined {
  const built = tool.builtHints?.();
  if (built) return built;
  const live =
    liveHints.get(table) ?? hintsFor([...table.values()].filter((each) => !each.isHeld && !each.builtHints?.()));
  liveHints.set(table, live);
  return live.get(tool.name);
}

function indexOf(table: ToolTable): ToolIndex<Searchable & { tool: Tool }> {
  let index = indexes.get(table);
  if (!index) {
    index = new ToolIndex(
      Array.from(table.values(), (tool) => {
        const { name, formerName, route, title, description, tags, effect } = tool;
        return { tool, name, formerName, route, title, description, tags, effect, hints: hintsOf(table, tool) };
      }),
    );
    indexes.set(table, index);
  }
  return index;
}

export function rankServers<T>(servers: T[], describe: (server: T) => Described, query: string): T[] {
  const searchable = servers.map((server) => {
    const { name, description } = describe(server);
    return { server, name, description, title: description, tags: [], effect: "read" as const };
  });
  const ranked = new ToolIndex(searchable).search(query, servers.length).map(({ tool }) => tool.server);
  // Names run words together, as in `weatherkit`, and the index knows whole words only.
  const words = query.toLowerCase().match(/[a-z\d]{4,}/g) ?? [];
  const within = searchable.filter(({ name }) => words.some((word) => name.toLowerCase().includes(word)));
  return [...new Set([...ranked, ...within.map(({ server }) => server)])];
}
