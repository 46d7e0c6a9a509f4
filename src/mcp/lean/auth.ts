import type { VaultVariable } from "../../connectors/remote/index.ts";
import { connectionsLink } from "../../connectors/source.ts";
import { type Connection, connectionTo } from "../../connectors/vault/connections.ts";
import { storeCredential } from "../../connectors/vault/store.ts";
import { InvalidArguments, Refusal } from "../../core/refusal.ts";
import type { Caller, Scope, VaultAccess } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import { type ServerStatus, statusOf } from "./readiness.ts";
import { type Inventory, inventoriesOf, serverNamed } from "./servers.ts";
import { invocation } from "./signature.ts";

/**
 * Refuses a secret that may not be given in chat. It runs before the schema's validation, whose messages might quote
 * the secret.
 */
export function checkValue(scope: VaultAccess, { value }: JsonObject): void {
  if (value === undefined || value === null || value === "") return;
  if (!scope.deployment.config.secretsInChat) {
    throw new Refusal(
      "policy",
      `Secrets are not taken in chat here, so nothing was stored. Tell the user to replace that one, and to add the new one at ${scope.origin}/console/connections.`,
    );
  }
  if (typeof value !== "string") throw new InvalidArguments("value must be a string.");
}

export async function auth(scope: Scope, { server, value }: { server: string; value?: string }): Promise<string> {
  const byVariable = scope.deployment.connectors.find(({ config }) => config.keyEnv === server.trim());
  const connector = byVariable ?? (await serverNamed(scope, server));
  const mount = `Next: ${invocation("shapeshift", { server: connector.id })}`;
  if (value) await storeCredential(scope, connector.id, value);
  const { missing = [], storable } = await connectionTo(scope, connector);
  if (missing.length > 0) return howToSet(scope, connector.id, missing, storable);
  if (value) return `The credential for ${connector.id} is stored. ${mount}`;
  // Only a remote server can say whether it wants a credential, and whether it accepts the one that we have.
  const [inventory] = await inventoriesOf(scope, [connector]);
  const status = await statusOf(scope, inventory as Inventory);
  if (status.readiness === "needs a credential") return howToAdd(scope, status);
  const doubt = status.readiness === "unreachable" ? ` It could not be asked just now: ${status.problem?.message}` : "";
  return `${whyReady(scope.caller, status.connection)}${doubt} ${mount}`;
}

function whyReady(caller: Caller, { id, source }: Connection): string {
  if (source === "none") return `No credential is needed for ${id}.`;
  if (caller.kind === "anonymous") return `No credential is needed for ${id}: it uses a shared demo account.`;
  if (source === "signIn") return `No credential is needed for ${id}: it acts as the person who signed in.`;
  if (source === "operator") return `No credential is needed for ${id}: the operator provides it.`;
  if (source === "caller" && caller.kind === "own")
    return `No credential is needed for ${id} beyond the key that this connection was made with.`;
  return `A credential is stored for ${id}.`;
}

/** Lists the variables that a package lacks, each with the page where a person stores it. */
function howToSet(scope: VaultAccess, id: string, missing: VaultVariable[], storable: boolean): string {
  const lack = `${id} lacks ${missing.map(({ name }) => name).join(", ")}`;
  if (!storable)
    return `${lack}, and this key is not verified, so it has no vault. Ask the operator for an issued key. Next: status()`;
  const chat = scope.deployment.config.secretsInChat ? "or pass NAME=value as value" : "and not to paste it here";
  return [
    `${lack}. Ask the user to add each at its link, ${chat}.`,
    ...missing.map((variable) => `${variable.name}: ${connectionsLink(scope, variable.id)}`),
    `Next, once they have: ${invocation("shapeshift", { server: id })}`,
  ].join("\n");
}

function howToAdd(scope: VaultAccess, { connection: { id, source, stored, storable, signIn } }: ServerStatus): string {
  const { caller } = scope;
  if (source === "caller" && caller.kind === "own")
    return `${id} did not accept the key that this connection was made with. Ask the user to reconnect with another. Next: status()`;
  if (source === "signIn")
    return `${id} acts as the person who signed in. Ask the user to sign in again in their client. Next: status()`;
  if (!storable) {
    const remedy = caller.vouched
      ? "only the operator can set it"
      : caller.kind === "anonymous"
        ? "a connection with no key cannot have one. Ask the user to connect with a key"
        : "this key is not verified, so it has no vault. Ask the operator for an issued key";
    return `${id} needs a credential, and ${remedy}. Next: status()`;
  }
  const state = !stored
    ? `${id} needs a credential, and has none.`
    : `${id} needs a new credential: ${stored.unreadable ? "the old one can no longer be opened" : "it rejected the old one"}.`;
  const chat = scope.deployment.config.secretsInChat ? "or pass it as value" : "and not to paste it here";
  return `${state} Ask the user to ${signIn ? "sign in or add a key" : "add it"} at ${connectionsLink(scope, id)} ${chat}. Next, once they have: ${invocation("shapeshift", { server: id })}`;
}
