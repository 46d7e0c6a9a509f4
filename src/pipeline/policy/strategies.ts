import type { Catalog } from "../../core/catalog.ts";
import type { Runtime, TenantAccess } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import type { InForce } from "../../strategy/types.ts";

/** A tenant's strategy as it is stored. */
export interface StoredStrategy {
  text: string;
  /** By line: the connectors whose tools a rule named when it was saved. */
  about: Record<number, string[]>;
}

const operators = new WeakMap<Catalog, InForce>();
const tenants = new BoundedMap<string, InForce>(200);

export function readStored(stored: string): StoredStrategy {
  return stored === "" ? { text: "", about: {} } : JSON.parse(stored);
}

/** The operator's and the tenant's. Every rule of both applies, so a tenant can only tighten. */
export function strategiesOf({ deployment: { catalog } }: Pick<Runtime, "deployment">, stored: string): InForce[] {
  const inForce: InForce[] = [];
  if (catalog.strategy !== undefined) {
    if (!operators.has(catalog))
      operators.set(catalog, { ...parseStrategy(catalog.strategy).strategy, whose: "operator" });
    inForce.push(operators.get(catalog) as InForce);
  }
  if (stored !== "") {
    if (!tenants.has(stored)) {
      const { text, about } = readStored(stored);
      const { strategy: parsed, problems } = parseStrategy(text);
      tenants.set(stored, { ...parsed, whose: "tenant", about, problems });
    }
    inForce.push(tenants.get(stored) as InForce);
  }
  return inForce;
}

/** As the snapshot has them, which is recent enough for describing a tool. */
export async function strategiesInForce(scope: TenantAccess): Promise<InForce[]> {
  return strategiesOf(scope, (await snapshotOf(scope))?.strategy ?? "");
}
