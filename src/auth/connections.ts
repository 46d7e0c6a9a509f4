import type { CatalogConnector } from "../catalog/types.ts";
import { type CredentialSource, credentialSource } from "../connectors/credential.ts";
import { discardCredential, signInServer } from "../connectors/remote-oauth/index.ts";
import { verifyKey } from "../connectors/verify.ts";
import type { Connector } from "../core/connector.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";
import { checkRate } from "../pipeline/access.ts";
import { isFromRegistry, registryConnector } from "../registry/servers.ts";
import { publish } from "../state/events.ts";
import { snapshotOf } from "../state/snapshots.ts";
import { tenantOfAccount } from "../state/tenant-id.ts";
import { type CredentialMeta, credentials } from "../state/vault.ts";
import { clip } from "../support/text.ts";
import { HttpError } from "./arrival.ts";
import { OUR_PREFIX } from "./key-format.ts";
import { isUsableKey } from "./presented-key.ts";

/** Where one connector's credential comes from, for one caller. It holds no secret. */
export interface Connection {
  id: string;
  about: string;
  source: "caller" | "vault" | "none" | "operator";
  /** What the vault holds. `unreadable` means that the secret which sealed it is no longer listed. */
  stored?: CredentialMeta & { unreadable: boolean };
  /** A person can store one. */
  storable: boolean;
  /** A person can try signing in, in place of storing a key. */
  signIn: boolean;
  /** This caller's calls have the credential that they need. */
  ready: boolean;
}

export const MOST_CREDENTIALS = 200;

export function requireVouched({ caller, deployment }: Scope, what: string): void {
  if (caller.vouched) return;
  const unverified = deployment.callerConnector?.config.verify
    ? "the upstream does not verify this kind of key"
    : "this deployment does not set `verify`";
  const reason = caller.kind === "anonymous" ? "this request has no key" : unverified;
  throw new HttpError(403, `${what} is open only to verified tenants, and ${reason}.`);
}

export function isAccount(tenant: string): boolean {
  return tenant.startsWith(tenantOfAccount(""));
}

/** One for each connector in the config, then whatever else the vault holds, so that a person can see and remove it. */
export async function connectionsOf(scope: Scope): Promise<Connection[]> {
  const connectors = scope.deployment.connectors.filter(({ kind }) => kind !== "builtin");
  const records = scope.caller.vouched ? ((await snapshotOf(scope))?.records ?? []) : [];
  const others = records
    .filter(({ kind, id }) => kind === credentials.kind && !connectors.some((connector) => connector.id === id))
    .map(async (record): Promise<Connection> => {
      const { id, meta, open } = credentials.read(scope, record);
      const stored = { ...meta, unreadable: (await open()) === undefined };
      const inUse = isFromRegistry({ id }) && scope.deployment.config.registry !== undefined;
      const about = inUse ? "From the registry" : "No longer on this deployment";
      return { id, about, source: "vault", stored, storable: true, signIn: inUse, ready: inUse && !stored.unreadable };
    });
  return Promise.all([...connectors.map((connector) => connectionTo(scope, connector)), ...others]);
}

/** By a connector's id, or the name of a registry server that may be mounted. */
export async function connectionOf(scope: Scope, connectorId: string): Promise<Connection> {
  return connectionTo(scope, await connectorNamed(scope, connectorId));
}

export async function connectionTo(scope: Scope, connector: Connector): Promise<Connection> {
  const { caller } = scope;
  const source = sourceName(credentialSource(scope, connector));
  const storable = caller.vouched && (source === "caller" || source === "vault" || isFromRegistry(connector));
  const signIn = storable && (isFromRegistry(connector) || signInServer(scope, connector) !== undefined);
  const kept = storable ? credentials.inSnapshot(scope, await snapshotOf(scope), connector.id) : undefined;
  const stored = kept && { ...kept.meta, unreadable: (await kept.open()) === undefined };
  const ready =
    source === "none" ||
    (source === "caller" && caller.kind === "own") ||
    (caller.kind === "anonymous" && connector.config.anonymous !== undefined) ||
    (source === "operator" ? caller.vouched : stored?.unreadable === false);
  return { id: connector.id, about: connector.about, source, stored, storable, signIn, ready };
}

/** Only an owner replaces a credential, since that can move every agent of the tenant to another account. */
export async function storeCredential(scope: Scope, connectorId: string, given: string): Promise<void> {
  requireVouched(scope, "The vault");
  const connector = await connectorNamed(scope, connectorId);
  if (!(await connectionTo(scope, connector)).storable) {
    const reason = connector.config.credential === "none" ? "needs no credential" : "uses the operator's credential";
    throw new HttpError(400, `${connector.id} ${reason}, so none can be stored.`);
  }
  const key = given.trim();
  if (!isUsableKey(key)) throw new HttpError(400, "A credential is one line of printable ASCII, 1 to 4096 characters.");
  if (key.startsWith(OUR_PREFIX))
    throw new HttpError(400, `Keys that start with ${OUR_PREFIX} are ours and never go upstream. Store the API's own.`);
  await vet(scope, connector, key).catch(asHttpError);
  await put(scope, connector.id, key);
  // A remote server's tools can be listed only with its credential.
  await publish(scope, { kind: "tools_list_changed" });
}

/** Says whether there was one. */
export async function removeCredential(scope: Scope, connectorId: string): Promise<boolean> {
  requireVouched(scope, "The vault");
  // One can outlive its connector, and must still be removable.
  if (await discardCredential(scope, connectorId)) return true;
  return discardCredential(scope, (await connectorNamed(scope, connectorId)).id);
}

/** Seals the key that an owner came with, so that those who act for them need not hold it. */
export async function keepOwnKey(scope: Scope): Promise<void> {
  const { caller, deployment } = scope;
  requireVouched(scope, "The vault");
  if (caller.kind === "own" && caller.key && deployment.callerConnector)
    await put(scope, deployment.callerConnector.id, caller.key);
}

async function put(scope: Scope, id: string, key: string): Promise<void> {
  const isOwner = scope.caller.role === "owner";
  const record = { meta: { kind: "key", storedAt: Date.now() } as const, secret: { key } };
  if (await credentials.put(scope, id, record, { capacity: MOST_CREDENTIALS, ifVersion: isOwner ? undefined : null }))
    return;
  throw isOwner
    ? new HttpError(409, `The vault holds its limit of ${MOST_CREDENTIALS} credentials. Remove one first.`)
    : new HttpError(403, `Only an owner can replace the credential for ${id}.`);
}

/** A tenant's rules, totals and undo are about one account, so another account's key would slip out from under them. */
async function vet(scope: Scope, connector: Connector, key: string): Promise<void> {
  const { deployment, caller } = scope;
  if (!connector.config.verify) return;
  checkRate(scope);
  const compiled = deployment.catalog.connectors.find(({ id }) => id === connector.id) as CatalogConnector;
  const verdict = await verifyKey(scope, connector.config, compiled, key);
  if (verdict.kind === "rejected")
    throw new HttpError(400, `${connector.id} rejected this credential (${verdict.status}). Nothing was stored.`);
  if (verdict.kind === "undecided")
    throw new HttpError(503, `The credential could not be checked: ${verdict.reason}. Nothing was stored.`);
  const namesTenant = connector === deployment.callerConnector && isAccount(caller.tenant);
  if (!namesTenant || connector.config.verify.tenant === undefined) return;
  if (verdict.kind === "unverified" || verdict.account === undefined)
    throw new HttpError(409, `${connector.id} did not say whose credential this is. Nothing was stored.`);
  if (tenantOfAccount(verdict.account) !== caller.tenant)
    throw new HttpError(409, `This credential belongs to another ${connector.id} account. Nothing was stored.`);
}

export async function connectorNamed(scope: Scope, id: string): Promise<Connector> {
  const connectors = scope.deployment.connectors.filter(({ kind }) => kind !== "builtin");
  const found =
    connectors.find((connector) => connector.id === id) ??
    (await registryConnector(scope, id, "storing").catch(asHttpError));
  if (found) return found;
  const ids = connectors.map((connector) => connector.id).join(", ");
  throw new HttpError(404, `There is no connector "${clip(id, 80)}". There are: ${ids}.`);
}

function sourceName(source: CredentialSource): Connection["source"] {
  return typeof source === "object" ? "operator" : source;
}

function asHttpError(error: unknown): never {
  if (!(error instanceof Refusal)) throw error;
  const { retryAfter } = error.detail;
  if (retryAfter !== undefined) throw new HttpError(429, error.message, { "retry-after": String(retryAfter) });
  throw new HttpError(error.code === "unavailable" ? 503 : 403, error.message);
}
