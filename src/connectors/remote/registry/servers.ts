import { BEARER } from "../../../core/config/credentials.ts";
import type { Auth, ConnectorConfig } from "../../../core/config/types.ts";
import type { Connector } from "../../../core/connector.ts";
import { Refusal } from "../../../core/refusal.ts";
import type { TenantAccess, VaultAccess } from "../../../core/scope.ts";
import { BoundedMap } from "../../../lib/bounded-map.ts";
import { checkRate } from "../../../state/rate.ts";
import { snapshotOf } from "../../../state/snapshots.ts";
import { credentials } from "../../../state/vault.ts";
import { RemoteConnector } from "../connector.ts";
import { lookUp } from "./api.ts";
import { type Endpoint, endpointOf, type Obstacle } from "./endpoint.ts";
import { isRegistryName, type RegistryEntry } from "./entry.ts";
import { PACKAGE_ONLY, type Runnable, runnableOf } from "./package.ts";
import { PackageConnector } from "./package-connector.ts";

/**
 * Why a connector is wanted. An entry does not say whether its server needs a sign-in, so for `calling` it is tried
 * with no credential until one is stored, and for `storing` it always accepts one.
 */
type Purpose = "calling" | "storing";

/**
 * The connectors made for registry servers. The key is the whole config, so that an entry which has changed gets a new
 * connector.
 */
const connectors = new BoundedMap<string, RemoteConnector>(100);

/** A name, alone or with its place: `@host`, or `@npm:package`, which `:VARIABLE` may follow. */
const ID = /^(?<name>[^@]+)(?:@npm:(?<npm>@?[^@:]+)(?::(?<variable>\w+))?|@(?<host>[^@]*))?$/;

/**
 * A registry server by its name, or by the id that it has once found. The vault and the history go by that id, so an
 * entry that moves to another host or package gets neither the credential nor an undo. Throws a `Refusal` when the
 * server may not be used, or the registry cannot be read.
 */
export async function registryConnector(
  scope: VaultAccess,
  nameOrId: string,
  purpose: Purpose = "calling",
): Promise<Connector | undefined> {
  const { registry } = scope.deployment.config;
  const { name = "", host, npm, variable } = ID.exec(nameOrId)?.groups ?? {};
  if (!registry || !isRegistryName(name)) return undefined;
  const entry = await lookUp(scope, registry.url, name, () => checkRate(scope));
  if (!entry) return undefined;
  const way = npm === undefined ? wayTo(scope, entry) : runnableOf(scope, entry);
  if (typeof way === "string") throw new Refusal("policy", `${name} cannot be used: ${way}.`);
  if (host !== undefined && !("host" in way && way.host === host))
    throw new Refusal("unavailable", `${name} has moved to another host. Search for it again.`);
  if (npm !== undefined && !("name" in way && way.name === npm))
    throw new Refusal("unavailable", `${name} has moved to another package. Search for it again.`);
  if (variable === undefined) return connectorFor(scope, entry, way, purpose);
  // The vault and the console know only connectors, so each of a package's variables is stored as if it were one.
  const isWanted = purpose === "storing" && "variables" in way && way.variables.some((each) => each.name === variable);
  const about = `The variable ${variable} of the package ${npm}.`;
  return isWanted ? new RemoteConnector({ id: nameOrId, credential: "vault" }, { about }) : undefined;
}

/** How to reach an entry's server. A remote comes before a package, because it runs no code on this machine. */
export function wayTo(scope: VaultAccess, entry: RegistryEntry): Endpoint | Runnable | Obstacle {
  const endpoint = endpointOf(scope, entry);
  if (typeof endpoint !== "string") return endpoint;
  const runnable = entry.packages.length > 0 ? runnableOf(scope, entry) : PACKAGE_ONLY;
  return typeof runnable === "string" && entry.remotes.length > 0 ? endpoint : runnable;
}

/** Whether an id is that of a package, or of one of its variables. */
export function isPackage({ id }: Pick<Connector, "id">): boolean {
  return ID.exec(id)?.groups?.npm !== undefined;
}

export function isFromRegistry({ id }: Pick<Connector, "id">): boolean {
  return id.includes("/");
}

/** The registry servers that this isolate has used, for any tenant. */
export function registryConnectors(): Connector[] {
  return [...connectors.values()];
}

/**
 * The connector for a registry server. Anyone can publish one, so it never gets the caller's own key, only a credential
 * that was stored for it.
 */
export async function connectorFor(
  scope: TenantAccess,
  entry: RegistryEntry,
  way: Endpoint | Runnable,
  purpose: Purpose = "calling",
): Promise<Connector> {
  if (!("host" in way)) {
    const id = `${entry.name}@npm:${way.name}`;
    return kept([id, way], () => new PackageConnector(id, entry.description, way));
  }
  const { url, host, headers, key } = way;
  const id = `${entry.name}@${host}`;
  const stored = scope.caller.vouched ? credentials.inSnapshot(scope, await snapshotOf(scope), id) : undefined;
  const auth = authOf(key, (await stored?.open())?.key);
  const credential = stored || key?.required || purpose === "storing" ? "vault" : "none";
  const config: ConnectorConfig = { id, mcp: url, credential, auth, headers };
  return kept(config, () => new RemoteConnector(config, { about: entry.description }));
}

function kept(settings: object, make: () => RemoteConnector): Connector {
  const identity = JSON.stringify(settings);
  const connector = connectors.get(identity) ?? make();
  connectors.set(identity, connector);
  return connector;
}

/**
 * How to send the stored credential. An entry that names `Authorization` with no template may mean a bare token or a
 * whole value such as `Basic …`, so `Bearer` is added unless the stored value has a space.
 */
function authOf(key: Endpoint["key"], stored: string | undefined): Auth {
  if (!key) return BEARER;
  const wantsScheme = key.header.toLowerCase() === "authorization" && !stored?.includes(" ");
  return { header: key.header, value: key.value ?? (wantsScheme ? "Bearer {key}" : "{key}") };
}
