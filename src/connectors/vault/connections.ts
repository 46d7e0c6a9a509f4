import type { Connector } from "../../core/connector.ts";
import { NotFound } from "../../core/refusal.ts";
import type { VaultAccess } from "../../core/scope.ts";
import { clip } from "../../lib/text.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { type CredentialMeta, credentials } from "../../state/vault.ts";
import { canSignIn } from "../oauth/credential.ts";
import {
  isFromRegistry,
  isPackage,
  registryConnector,
  storedVariables,
  type VaultVariable,
  variablesOf,
} from "../remote/index.ts";
import { type CredentialSource, credentialSource, mayBeOpen } from "../source.ts";

/** Where one connector's credential comes from, for one caller. It holds no secret. */
export interface Connection {
  id: string;
  about: string;
  source: "caller" | "vault" | "none" | "signIn" | "operator";
  /** What the vault holds. `unreadable` means that the secret which sealed it is no longer listed. */
  stored?: CredentialMeta & { unreadable: boolean };
  /** A person can store one. */
  storable: boolean;
  /** A person can try signing in, in place of storing a key. */
  signIn: boolean;
  /** This caller's calls have the credential that they need. */
  ready: boolean;
  /** For a package, which has variables in place of a credential: the required ones that are not stored. */
  missing?: VaultVariable[];
}

/** One for each connector in the config, then whatever else the vault holds, so that a person can see and remove it. */
export async function connectionsOf(scope: VaultAccess): Promise<Connection[]> {
  const connectors = scope.deployment.connectors.filter(({ traits }) => traits.hasUpstream);
  const records = scope.caller.vouched ? ((await snapshotOf(scope))?.records ?? []) : [];
  const others = records
    .filter(({ kind, id }) => kind === credentials.kind && !connectors.some((connector) => connector.id === id))
    .map(async (record): Promise<Connection> => {
      const { id, meta, open } = credentials.read(scope, record);
      const stored = { ...meta, unreadable: (await open()) === undefined };
      const inUse = isFromRegistry({ id }) && scope.deployment.config.registry !== undefined;
      const about = inUse ? "From the registry" : "No longer on this deployment";
      const signIn = inUse && !isPackage({ id });
      return { id, about, source: "vault", stored, storable: true, signIn, ready: inUse && !stored.unreadable };
    });
  return Promise.all([...connectors.map((connector) => connectionTo(scope, connector)), ...others]);
}

/** The connection for a connector's id, or for the name of a registry server that may be mounted. */
export async function connectionOf(scope: VaultAccess, connectorId: string): Promise<Connection> {
  return connectionTo(scope, await connectorNamed(scope, connectorId));
}

export async function connectionTo(scope: VaultAccess, connector: Connector): Promise<Connection> {
  const { caller } = scope;
  const { id, about } = connector;
  const variables = variablesOf(connector);
  if (variables) {
    const { values, missing } = await storedVariables(scope, variables);
    const source = missing.length > 0 || Object.keys(values).length > 0 ? "vault" : "none";
    const storable = caller.vouched && variables.length > 0;
    return { id, about, source, storable, signIn: false, ready: missing.length === 0, missing };
  }
  const source = sourceName(credentialSource(scope, connector));
  const storable = caller.vouched && (source === "caller" || source === "vault" || isFromRegistry(connector));
  const signIn = storable && !isPackage(connector) && (isFromRegistry(connector) || canSignIn(scope, connector));
  const kept = storable ? credentials.inSnapshot(scope, await snapshotOf(scope), connector.id) : undefined;
  const stored = kept && { ...kept.meta, unreadable: (await kept.open()) === undefined };
  if (!stored && mayBeOpen(scope, connector)) return { id, about, source: "none", storable, signIn, ready: true };
  const ready =
    source === "none" ||
    (source === "caller" && (caller.kind === "own" || caller.apiKey !== undefined)) ||
    (source === "signIn" && caller.person?.signedIn !== undefined) ||
    (caller.kind === "anonymous" && connector.config.anonymous !== undefined) ||
    (source === "operator" ? caller.vouched : stored?.unreadable === false);
  return { id, about, source, stored, storable, signIn, ready };
}

export async function connectorNamed(scope: VaultAccess, id: string): Promise<Connector> {
  const connectors = scope.deployment.connectors.filter(({ traits }) => traits.hasUpstream);
  const found = connectors.find((connector) => connector.id === id) ?? (await registryConnector(scope, id, "storing"));
  if (found) return found;
  const ids = connectors.map((connector) => connector.id).join(", ");
  throw new NotFound(`There is no connector "${clip(id, 80)}". There are: ${ids}.`);
}

function sourceName(source: CredentialSource): Connection["source"] {
  return typeof source === "object" ? "operator" : source;
}
