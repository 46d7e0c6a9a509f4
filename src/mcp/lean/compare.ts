import type { Scope, VaultAccess } from "../../core/scope.ts";
import type { Viewer } from "../../pipeline/selectors.ts";
import { firstThatFits, SEARCH_TOKENS } from "./budget.ts";
import { rankServers, rankTools } from "./rank.ts";
import { costOf, statusOf } from "./readiness.ts";
import { registryHits } from "./registry-hits.ts";
import { type Inventory, inventoriesOf, isOurs, serversInReach } from "./servers.ts";
import { invocation } from "./signature.ts";

const MOST_FROM_REGISTRY = 4;
/** A large API mentions nearly every word somewhere, so a match counts only if it is nearly as good as the best. */
const NEAR_THE_BEST = 0.6;

interface Row {
  server: string;
  /** Absent when the server's tools cannot be listed. */
  size?: { tools: number; tokens: number; text: string };
  readiness: string;
  /** The query is about it, or about one of its tools. */
  suits: boolean;
}

/** Every configured server and the registry's best, those that suit the query first, then the cheapest. */
export async function compare(scope: Scope, query: string): Promise<string> {
  const connectors = (await serversInReach(scope)).filter((connector) => !isOurs(connector));
  const [inventories, { hits, problem }] = await Promise.all([
    inventoriesOf(scope, connectors),
    registryHits(scope, query, MOST_FROM_REGISTRY),
  ]);
  const named = rankServers(connectors, ({ id, about }) => ({ name: id, description: about }), query);
  const scores = new Map(
    inventories.map((inventory) => [inventory, rankTools(scope, [inventory], query, 1)[0]?.score ?? 0]),
  );
  const bar = NEAR_THE_BEST * Math.min(Math.max(...scores.values()), 1);
  const suits = (inventory: Inventory): boolean =>
    named.includes(inventory.connector) || (scores.get(inventory) ?? 0) > bar;
  const others = hits.filter(({ connector }) => !connectors.some(({ id }) => id === connector?.id));
  const rows = await Promise.all([
    ...inventories.map((inventory) => rowOf(scope, inventory, inventory.connector.id, suits(inventory))),
    ...others.map(async ({ entry, connector, obstacle = "" }): Promise<Row> => {
      const [inventory] = await inventoriesOf(scope, connector ? [connector] : []);
      return inventory
        ? rowOf(scope, inventory, entry.name, true)
        : { server: entry.name, readiness: obstacle, suits: true };
    }),
  ]);
  const cost = ({ size }: Row): number => size?.tokens ?? Number.MAX_SAFE_INTEGER;
  const rank = (row: Row): number => (row.size ? Number(!row.suits) : 2);
  rows.sort((a, b) => rank(a) - rank(b) || cost(a) - cost(b));
  return firstThatFits(SEARCH_TOKENS, tables(rows, [problem, nextStep(rows)].filter(Boolean).join(" ")));
}

async function rowOf(scope: VaultAccess & Viewer, inventory: Inventory, server: string, suits: boolean): Promise<Row> {
  const { tools, readiness } = await statusOf(scope, inventory);
  const size = inventory.problem ? undefined : { tools: tools.length, ...costOf(scope.deployment, inventory, tools) };
  return { server, size, readiness, suits };
}

function nextStep(rows: Row[]): string {
  const candidates = rows.some(({ suits }) => suits) ? rows.filter(({ suits }) => suits) : rows;
  const ready = candidates.find(({ readiness }) => readiness === "ready" || readiness === "not installed");
  if (ready) return `Next: ${invocation("shapeshift", { server: ready.server })}`;
  const locked = candidates.find(({ readiness }) => readiness === "needs a credential");
  return `Next: ${locked ? invocation("auth", { server: locked.server }) : "status()"}`;
}

function* tables(rows: Row[], footer: string): Generator<string> {
  const lines = rows.map(
    ({ server, size, readiness }) => `${server} | ${size?.tools ?? "?"} | ${size?.text ?? "?"} | ${readiness}`,
  );
  for (let count = lines.length; count >= 0; count--) {
    const more = count < lines.length ? [`… and ${lines.length - count} more.`] : [];
    yield ["server | tools | tokens | readiness", ...lines.slice(0, count), ...more, footer].join("\n");
  }
}
