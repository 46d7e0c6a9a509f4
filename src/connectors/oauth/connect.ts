import type { Connector } from "../../core/connector.ts";
import type { VaultAccess } from "../../core/scope.ts";
import { publish } from "../../state/events.ts";
import { vaultEvent } from "../../state/vault.ts";
import { targetOf } from "../target.ts";
import { MOST_CREDENTIALS, vaultIsFull } from "../vault/capacity.ts";
import { canSignIn, signInTarget } from "./credential.ts";
import { reasonOf } from "./fetch.ts";
import { beginSignIn, finishSignIn, takeSignIn } from "./sign-in.ts";
import { vault } from "./tokens.ts";

// The two steps of a person's sign-in to an upstream: before their browser leaves us, and after it comes back.

/** A sign-in that did not work. The message is a whole sentence, holds no secret, and can be shown to the person. */
export class SignInFailed extends Error {}

/** Gives the authorization server's page, to send the person to. Check `canSignIn` first. Throws `SignInFailed`. */
export async function startSignIn(scope: VaultAccess, connector: Connector): Promise<URL> {
  if (!canSignIn(scope, connector)) throw new Error(`This caller cannot sign in to ${connector.id}.`);
  return beginSignIn(scope, targetOf(scope, connector.config)).catch(failing(connector.id));
}

/**
 * Trades the code in the callback's query for tokens, and stores them in the vault. Gives `false` when this tenant has
 * no unfinished sign-in with that `state`. Throws `SignInFailed`, or a `Refusal` when the vault is full.
 */
export async function completeSignIn(scope: VaultAccess, callback: URL): Promise<boolean> {
  const signIn = await takeSignIn(scope, callback.searchParams.get("state") ?? "");
  if (!signIn) return false;
  const target = signInTarget(scope, signIn.connector, signIn.authority);
  const secret = await finishSignIn(scope, target, signIn, callback).catch(failing(signIn.connector));
  const record = { meta: { kind: "oauth", storedAt: Date.now() } as const, secret };
  const options = { capacity: MOST_CREDENTIALS, event: vaultEvent(scope, "stored", signIn.connector) };
  if (!(await vault.put(scope, signIn.connector, record, options))) throw vaultIsFull();
  await publish(scope, { kind: "tools_list_changed" });
  return true;
}

function failing(connectorId: string): (error: unknown) => Promise<never> {
  return async (error) => {
    throw new SignInFailed(`Could not sign in to ${connectorId}: ${await reasonOf(error)}.`);
  };
}
