import { merged, patternsFor } from "../../core/config/operations.ts";
import type { ConnectorConfig, Operation } from "../../core/config/types.ts";
import { fitsGlob } from "../../lib/glob.ts";
import { didYouMean } from "../../lib/nearest.ts";
import type { DescribedOperations } from "../openapi/operations.ts";
import { messageOf, UserError } from "../user-error.ts";

/** One key's entry. In the config that `select` gives, a route's entry includes those of its patterns. */
export function rulesOf({ operations }: ConnectorConfig, route: string): Operation {
  return operations?.[route] || {};
}

interface Selection extends DescribedOperations {
  /** The config with one entry in `operations` for each route that a key is about. */
  config: ConnectorConfig;
  /** By route, the patterns that went into its entry. */
  patterns: Map<string, string[]>;
}

/** The part of a description that the config exposes. A key that matches nothing would be a guard that never applies. */
export function select(described: DescribedOperations, config: ConnectorConfig): Selection {
  const { id, expose, operations: written = {} } = config;
  const routes = new Set([...described.operations, ...described.failures].map(({ route }) => route));
  // A route may have a `*` of its own, and then its key means that route alone.
  const others = Object.keys(written).filter((key) => !routes.has(key));
  const stray = others.find((key) => ![...routes].some((route) => fitsGlob(key, route)));
  if (stray !== undefined) {
    const brokenPath = described.failures.find(({ route }) => route === stray.replace(/^\S+/, "*"));
    const byId = described.operations.find((operation) => operation.id === stray);
    const hint = brokenPath ? ` ${messageOf(brokenPath.error)}` : didYouMean(byId?.route ?? stray, routes);
    const form =
      stray.includes("*") && !/^\S+ /.test(stray) && ' A key starts with a method or a *, as in "* /admin/*".';
    throw new UserError(`Connector "${id}": operations names "${stray}", which matches no route.${form || hint}`);
  }
  const named = others.find((key) => rulesOf(config, key).name);
  if (named) throw new UserError(`Connector "${id}", ${named}: a pattern cannot set name, which is one tool's alone.`);

  const patterns = new Map([...routes].map((route) => [route, patternsFor(others, [route])]));
  const entries = [...routes].flatMap((route) => {
    const entry = merged(patterns.get(route)?.map((key) => written[key]) ?? [], written[route]);
    return entry === undefined ? [] : [[route, entry] as const];
  });
  const operations = Object.fromEntries(entries);
  const isExposed = ({ route }: { route: string }): boolean =>
    expose === "listed" ? Boolean(operations[route]) : operations[route] !== false;
  return {
    ...described,
    operations: described.operations.filter(isExposed),
    failures: described.failures.filter(isExposed),
    config: { ...config, operations },
    patterns,
  };
}
