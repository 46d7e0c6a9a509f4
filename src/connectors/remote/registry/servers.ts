import { BEARER } from "../../../core/config/credentials.ts";
import type { Auth, ConnectorConfig } from "../../../core/config/types.ts";
import type { Connector } from "../../../core/connector.ts";
import { Refusal } from "../../../core/refusal.ts";
import type { Scope } from "../../../core/scope.ts";
import { BoundedMap } from "../../../lib/bounded-map.ts";
import { checkRate } from "../../../state/rate.ts";
import { snapshotOf } from "../../../state/snapshots.ts";
import { credentials } from "../../../state/vault.ts";
import { RemoteConnector } from "../connector.ts";
import { lookUp } from "./api.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { isRegistryName, type RegistryEntry } from "./entry.ts";

/** An entry does not say whether its server wants a sign-in. It is tried with nothing, and can always be given one. */
type Purpose = "calling" | "storing";

/** By their whole config, so that a changed entry never meets an earlier one's sessions or lists. */
const connectors = new BoundedMap<string, RemoteConnector>(100);

/**
 * A registry server by its name, or by the id `name@host` that it has once found. The vault and the history go by that
 * id, so an entry that moves to another host gets neither the credential nor an undo. Throws a `Refusal` when the
 * server may not be used, or the registry cannot be read.
 */
export async function registryConnector(
  scope: Scope,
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

/** `credential` is never `caller`: all that such a server can get is what was stored for it. */
export async function connectorFor(
  scope: Pick<Scope, "env" | "caller">,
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
  const connector = connectors.get(identity) ?? new RemoteConnector(config, { about: entry.description, auth });
  connectors.set(identity, connector);
  return connector;
}

/** An entry that asks for `Authorization` and no more may mean a bare token or a whole value such as `Basic …`. */
function authOf(key: Endpoint["key"], stored: string | undefined): Auth {
  if (!key) return BEARER;
  const wantsScheme = key.header.toLowerCase() === "authorization" && !stored?.includes(" ");
  return { header: key.header, value: key.value ?? (wantsScheme ? "Bearer {key}" : "{key}") };
}
