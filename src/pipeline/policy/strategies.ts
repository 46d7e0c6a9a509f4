import type { Catalog } from "../../core/catalog.ts";
import type { Caller, Runtime, TenantAccess } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { ownStrategyIn } from "../../state/own-strategy.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import type { InForce } from "../../strategy/types.ts";

/** A tenant's strategy as it is stored. */
export interface StoredStrategy {
  text: string;
  /** By line: the connectors whose tools a rule named when it was saved. */
  about: Record<number, string[]>;
}

/** The tenant's strategy and the caller's own, as they are stored. */
interface StoredStrategies {
  strategy: string;
  own?: string;
}

const operators = new WeakMap<Catalog, InForce>();
const tenants = new BoundedMap<string, InForce>(200);
const keys = new BoundedMap<string, { stored: string; inForce: InForce }>(500);

export function readStored(stored: string): StoredStrategy {
  return stored === "" ? { text: "", about: {} } : JSON.parse(stored);
}

/** What binds a tenant that has no rules of its own. The list is empty where the operator has none. */
export function operatorsStrategy(catalog: Catalog): InForce[] {
  if (catalog.strategy === undefined) return [];
  if (!operators.has(catalog))
    operators.set(catalog, { ...parseStrategy(catalog.strategy).strategy, whose: "operator" });
  return [operators.get(catalog) as InForce];
}

/** The operator's, the tenant's and the key's own. Every rule of each applies, so a later one can only tighten. */
export function strategiesOf(
  { deployment: { catalog }, caller }: Pick<Runtime, "deployment"> & { caller: Caller },
  { strategy, own }: StoredStrategies,
): InForce[] {
  const inForce = operatorsStrategy(catalog);
  if (strategy !== "") {
    if (!tenants.has(strategy)) tenants.set(strategy, { ...parsed(strategy), whose: "tenant" });
    inForce.push(tenants.get(strategy) as InForce);
  }
  if (own) {
    const { id } = caller;
    if (keys.get(id)?.stored !== own) keys.set(id, { stored: own, inForce: { ...parsed(own), whose: "key", key: id } });
    inForce.push(keys.get(id)?.inForce as InForce);
  }
  return inForce;
}

function parsed(stored: string): Omit<InForce, "whose"> {
  const { text, about } = readStored(stored);
  const { strategy, problems } = parseStrategy(text);
  return { ...strategy, about, problems };
}

/** As the snapshot has them, which is recent enough for describing a tool. */
export async function strategiesInForce(scope: TenantAccess): Promise<InForce[]> {
  const { strategy = "", records = [] } = (await snapshotOf(scope)) ?? {};
  return strategiesOf(scope, { strategy, own: ownStrategyIn(records, scope.caller.record) });
}
