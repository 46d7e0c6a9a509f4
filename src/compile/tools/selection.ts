import type { ConnectorConfig, Operation } from "../../core/config/types.ts";
import { didYouMean } from "../../lib/nearest.ts";
import type { DescribedOperations } from "../openapi/operations.ts";
import { messageOf, UserError } from "../user-error.ts";

export function rulesOf({ operations }: ConnectorConfig, route: string): Operation {
  return operations?.[route] || {};
}

/** The part of a description that the config exposes. A key that matches nothing would be a guard that never applies. */
export function selectExposed(
  described: DescribedOperations,
  { id, expose, operations = {} }: ConnectorConfig,
): DescribedOperations {
  const routes = new Set([...described.operations, ...described.failures].map(({ route }) => route));
  const stray = Object.keys(operations).find((key) => !routes.has(key));
  if (stray !== undefined) {
    const brokenPath = described.failures.find(({ route }) => route === stray.replace(/^\S+/, "*"));
    const byId = described.operations.find((operation) => operation.id === stray);
    const hint = brokenPath ? ` ${messageOf(brokenPath.error)}` : didYouMean(byId?.route ?? stray, routes);
    throw new UserError(`Connector "${id}": operations names "${stray}", which matches no route.${hint}`);
  }
  const isExposed = ({ route }: { route: string }): boolean =>
    expose === "listed" ? Boolean(operations[route]) : operations[route] !== false;
  return {
    ...described,
    operations: described.operations.filter(isExposed),
    failures: described.failures.filter(isExposed),
  };
}
