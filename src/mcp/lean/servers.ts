import { type Freshness, isRemote } from "../../connectors/remote/index.ts";
import { programOf } from "../../core/config/local.ts";
import type { Connector, Tool, ToolTable } from "../../core/connector.ts";
import { InvalidArguments, Refusal } from "../../core/refusal.ts";
import type { ConnectorAccess, VaultAccess } from "../../core/scope.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { didYouMean } from "../../lib/nearest.ts";
import { oneLine } from "../../lib/text.ts";
import { SECOND } from "../../lib/time.ts";
import { within } from "../../lib/within.ts";
import { connectorOf } from "../../pipeline/find.ts";
import { strategiesInForce } from "../../pipeline/policy/strategies.ts";
import { isVisible, type Viewer } from "../../pipeline/selectors.ts";
import type { InForce } from "../../strategy/types.ts";
import { mountOf } from "./mount.ts";

/** A server with its tools, or with the reason that they cannot be listed now. */
export interface Inventory {
  connector: Connector;
  table: ToolTable;
  problem?: Refusal;
  /** The caller's rules, which may keep some of the tools from being offered. */
  strategies: InForce[];
}

type Listing = Omit<Inventory, "strategies">;

interface Asking {
  patience?: number;
  freshness?: Freshness;
}

/** How long a look across all servers waits for one of them. */
const PATIENCE = 5 * SECOND;
/** A local program may have to be started first, for which it has ten seconds. */
const PATIENCE_WITH_PROGRAM = 11 * SECOND;
const MOST_WARNINGS = 3;
/** How long a hurried look waits for a server that was slow within the last `SLOW_FOR`. */
const GLANCE = 100;
const SLOW_FOR = 30 * SECOND;
const NONE: ToolTable = new Map();

/** Until when each server counts as slow, by connector and tenant. */
const slowUntil = new BoundedMap<string, number>(1000);

/**
 * The server with this id, ignoring case. A near miss is refused, since it could reach a server that nobody named. The
 * refusal does not repeat the name, which may be a pasted secret.
 */
export async function serverNamed(scope: VaultAccess, given: string): Promise<Connector> {
  const name = given.trim();
  const { connectors } = scope.deployment;
  const alike = connectors.filter(({ id }) => id.toLowerCase() === name.toLowerCase());
  const found = (await connectorOf(scope, name)) ?? (alike.length === 1 ? alike[0] : undefined);
  if (found) return found;
  const ids = connectors.map(({ id }) => id);
  throw new InvalidArguments(
    `There is no such server.${didYouMean(name, ids, 3)} Next: search({"query":"…"}) to find one, or status().`,
  );
}

/** The deployment's own servers, and the registry's if one is mounted. */
export async function serversInReach(scope: ConnectorAccess): Promise<Connector[]> {
  const { connectors } = scope.deployment;
  const mounted = await mountedServer(scope);
  return mounted && !connectors.includes(mounted) ? [mounted, ...connectors] : connectors;
}

/**
 * The session's mounted server. It is `undefined` if there is none, or if that server has gone or is no longer allowed.
 */
export async function mountedServer(scope: ConnectorAccess): Promise<Connector | undefined> {
  const mount = mountOf(scope.session);
  return mount && connectorOf(scope, mount.server).catch((error: unknown) => void asRefusal(error));
}

export async function inventoriesOf(
  scope: ConnectorAccess,
  connectors: Connector[],
  asking: Asking = {},
): Promise<Inventory[]> {
  const strategies = await strategiesInForce(scope);
  return Promise.all(
    connectors.map(async (connector) => ({ ...(await listingOf(scope, connector, asking)), strategies })),
  );
}

/** One server's inventory, however long that takes. It throws when the server cannot be listed. */
export async function inventoryOf(scope: ConnectorAccess, connector: Connector): Promise<Inventory> {
  return { connector, table: await connector.tools(scope), strategies: await strategiesInForce(scope) };
}

/**
 * Lists one server's tools. A failure or a timeout becomes the inventory's `problem`, so that one server cannot spoil a
 * look across all of them. A slow list is still read in the background, and cached for next time.
 */
async function listingOf(
  scope: ConnectorAccess,
  connector: Connector,
  { patience = programOf(connector.config) ? PATIENCE_WITH_PROGRAM : PATIENCE, freshness }: Asking,
): Promise<Listing> {
  if (!isRemote(connector)) return { connector, table: await connector.tools(scope) };
  const key = `${connector.id} ${scope.caller.tenant}`;
  const work = connector.tools(scope, freshness).then(
    (table): Listing => ({ connector, table }),
    (error: unknown): Listing => ({ connector, table: NONE, problem: asRefusal(error) }),
  );
  const wasSlow = patience < PATIENCE && (slowUntil.get(key) ?? 0) > Date.now();
  const inventory = await within(wasSlow ? GLANCE : patience, work);
  if (inventory) return inventory;
  if (!wasSlow) slowUntil.set(key, Date.now() + SLOW_FOR);
  scope.waitUntil(work.catch(() => {}));
  return { connector, table: NONE, problem: new Refusal("unavailable", `${connector.id} is slow to list its tools.`) };
}

/** What is missing from a remote server's list, once it has been listed. */
export async function warningsOf(scope: ConnectorAccess, connector: Connector): Promise<string[]> {
  const warnings = isRemote(connector) ? await connector.warnings(scope) : [];
  return warnings.slice(0, MOST_WARNINGS).map((warning) => `Warning: ${oneLine(warning, 200)}`);
}

export function visibleIn(scope: Viewer, { table, strategies }: Inventory): Tool[] {
  return [...table.values()].filter((tool) => isVisible(scope, tool, strategies));
}

export function isOurs({ traits }: Connector): boolean {
  return !traits.hasUpstream;
}

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  throw error;
}
