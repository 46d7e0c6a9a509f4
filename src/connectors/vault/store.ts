import type { Connector } from "../../core/connector.ts";
import { isUsableKey, OUR_PREFIX } from "../../core/keys.ts";
import { InvalidArguments, Refusal } from "../../core/refusal.ts";
import type { Runtime, TenantAccess, VaultAccess } from "../../core/scope.ts";
import { publish } from "../../state/events.ts";
import { checkRate } from "../../state/rate.ts";
import { isAccount, tenantOfAccount } from "../../state/tenant-id.ts";
import { type CredentialMeta, credentials, vaultEvent } from "../../state/vault.ts";
import { discardCredential, variablesOf } from "../remote/index.ts";
import type { Sender } from "../rest/upstream.ts";
import { verifyKey } from "../verify.ts";
import { MOST_CREDENTIALS, vaultIsFull } from "./capacity.ts";
import { connectionTo, connectorNamed } from "./connections.ts";
import { assignmentIn } from "./variables.ts";
import { requireVouched } from "./vouched.ts";

/**
 * Checks a key and stores it in the vault. Only an owner may replace one, since that can move every agent of the tenant
 * to another account.
 */
export async function storeCredential(scope: VaultAccess & Sender, connectorId: string, given: string): Promise<void> {
  requireVouched(scope, "The vault");
  const connector = await connectorNamed(scope, connectorId);
  const variables = variablesOf(connector);
  if (variables) {
    const { id, value } = assignmentIn(connector.id, variables, given.trim());
    return storeCredential(scope, id, value);
  }
  const { storable, source } = await connectionTo(scope, connector);
  if (!storable) {
    const reason = source === "none" ? "needs no credential" : "uses the operator's credential";
    throw new InvalidArguments(`${connector.id} ${reason}, so none can be stored.`);
  }
  const key = given.trim();
  if (!isUsableKey(key))
    throw new InvalidArguments("A credential is one line of printable ASCII, 1 to 4096 characters.");
  if (key.startsWith(OUR_PREFIX))
    throw new InvalidArguments(
      `Keys that start with ${OUR_PREFIX} are ours and never go upstream. Store the API's own.`,
    );
  await vet(scope, connector, key);
  await put(scope, connector.id, key);
  // A remote server's tools can be listed only with its credential.
  await publish(scope, { kind: "tools_list_changed" });
}

/** Removes a connector's credential from the vault, and says whether there was one. */
export async function removeCredential(scope: VaultAccess & Runtime, connectorId: string): Promise<boolean> {
  requireVouched(scope, "The vault");
  // The id is tried as given first, because a credential can outlive its connector and must still be removable.
  if (await discardCredential(scope, connectorId)) return true;
  const connector = await connectorNamed(scope, connectorId);
  const records: { id: string }[] = variablesOf(connector) ?? [connector];
  return (await Promise.all(records.map(({ id }) => discardCredential(scope, id)))).includes(true);
}

/**
 * Lets a new key or grant act with the API key that its maker came with. An owner's goes in the vault if that has none.
 * Where the vault has another, that stays, and this gives the key for the newcomer to keep for itself.
 */
export async function passOnOwnKey(scope: TenantAccess): Promise<string | undefined> {
  const { caller, deployment } = scope;
  requireVouched(scope, "The vault");
  const [id, key] = [deployment.callerConnector?.id, caller.key];
  if (caller.kind !== "own" || key === undefined || id === undefined) return undefined;
  const options = { capacity: MOST_CREDENTIALS, ifVersion: null, event: vaultEvent(scope, "stored", id) };
  if (caller.role === "owner" && (await credentials.put(scope, id, recordOf(key), options))) return undefined;
  const isStored = caller.role === "owner" && (await (await credentials.get(scope, id))?.open())?.key === key;
  return isStored ? undefined : key;
}

function recordOf(key: string): { meta: CredentialMeta; secret: { key: string } } {
  return { meta: { kind: "key", storedAt: Date.now() }, secret: { key } };
}

async function put(scope: TenantAccess, id: string, key: string): Promise<void> {
  const isOwner = scope.caller.role === "owner";
  const options = { capacity: MOST_CREDENTIALS, ifVersion: isOwner ? undefined : null };
  if (await credentials.put(scope, id, recordOf(key), { ...options, event: vaultEvent(scope, "stored", id) })) return;
  if (isOwner || !(await credentials.get(scope, id))) throw vaultIsFull();
  throw new Refusal("policy", `Only an owner can replace the credential for ${id}.`);
}

/**
 * Asks the upstream whether a key works, and throws if it does not or is another account's. A tenant's rules, totals
 * and undo are about one account, and would not protect another.
 */
async function vet(scope: VaultAccess & Sender, connector: Connector, key: string): Promise<void> {
  const { deployment, caller } = scope;
  if (!connector.config.verify) return;
  checkRate(scope);
  const check = await verifyKey(scope, connector, key);
  if (check.kind === "rejected")
    throw new InvalidArguments(`${connector.id} rejected this credential (${check.status}). Nothing was stored.`);
  if (check.kind === "undecided")
    throw new Refusal("unavailable", `The credential could not be checked: ${check.reason}. Nothing was stored.`);
  const namesTenant = connector === deployment.callerConnector && isAccount(caller.tenant);
  if (!namesTenant || connector.config.verify.tenant === undefined) return;
  if (check.kind === "unverified" || check.account === undefined)
    throw new Refusal("conflict", `${connector.id} did not say whose credential this is. Nothing was stored.`);
  if (tenantOfAccount(check.account) !== caller.tenant)
    throw new Refusal("conflict", `This credential belongs to another ${connector.id} account. Nothing was stored.`);
}
