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
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { isRegistryName, type RegistryEntry } from "./entry.ts";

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

/**
 * A registry server by its name, or by the id `name@host` that it has once found. The vault and the history go by that
 * id, so an entry that moves to another host gets neither the credential nor an undo. Throws a `Refusal` when the
 * server may not be used, or the registry cannot be read.
 */
export async function registryConnector(
  scope: VaultAccess,
  nameOrId: string,
  purpose: Purpose = "calling",
): Promise<Connector | undefined> {
  const { registry } = scope.deployment.config;
  const [name = "", host, ...rest] = nameOrId.split("@");
  if (!registry || !isRegistryName(name) || rest.length > 0) return undefined;
  const entry = await lookUp(registry.url, name, () => checkRate(scope));
  if (!entry) return undefined;
  const endpoint = endpointOf(scope, entry);
  if (typeof endpoint === "string") throw new Refusal("policy", `${name} cannot be used: ${endpoint}.`);
  if (host !== undefined && host !== endpoint.host)
    throw new Refusal("unavailable", `${name} has moved to another host. Search for it again.`);
  return connectorFor(scope, entry, endpoint, purpose);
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
  { url, host, headers, key }: Endpoint,
  purpose: Purpose = "calling",
): Promise<Connector> {
  const id = `${entry.name}@${host}`;
  const stored = scope.caller.vouched ? credentials.inSnapshot(scope, await snapshotOf(scope), id) : undefined;
  const auth = authOf(key, (await stored?.open())?.key);
  const credential = stored || key?.required || purpose === "storing" ? "vault" : "none";
  const config: ConnectorConfig = { id, mcp: url, credential, auth, headers };
  const identity = JSON.stringify(config);
  const connector = connectors.get(identity) ?? new RemoteConnector(config, { about: entry.description });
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
