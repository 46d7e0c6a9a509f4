import type { Tool, ToolTable } from "../../core/connector.ts";
import { isVisible, type Viewer } from "../../pipeline/selectors.ts";
import { ToolIndex } from "./search/index.ts";
import { type Inventory, isOurs } from "./servers.ts";

export interface Ranked<T> {
  tool: T;
  score: number;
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

const indexes = new WeakMap<ToolTable, ToolIndex<Tool>>();

/**
 * The visible tools that best suit a query. One index serves every caller of a table, so selectors are applied to its
 * results.
 */
export function rankTools(scope: Viewer, inventories: Inventory[], query: string, limit: number): Ranked<Tool>[] {
  return inventories
    .flatMap(({ connector, table, strategies }) => {
      const index = indexes.get(table) ?? new ToolIndex([...table.values()]);
      indexes.set(table, index);
      return index
        .search(query, table.size)
        .values()
        .filter(({ tool }) => isVisible(scope, tool, strategies))
        .take(limit)
        .toArray()
        .map(({ tool, score }) => ({ tool, score: isOurs(connector) ? score * OUR_WEIGHT : score }));
    })
    .sort((a, b) => b.score - a.score)
    .slice(0, limit);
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
