import type { Connector } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Runtime, VaultAccess, Visit } from "../../core/scope.ts";
import { publish } from "../../state/events.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { isNamed } from "../../state/tenant-id.ts";
import type { Acting } from "../../state/tenant-stub.ts";
import { vaultEvent } from "../../state/vault.ts";
import type { Credential } from "../credential.ts";
import { connectionsLink, credentialSource } from "../source.ts";
import { type Target, targetOf } from "../target.ts";
import { isDue, type Refreshed, refreshOnce } from "../tokens/refresh.ts";
import { clientSecretOf, isCurrent, tokenFetch } from "./by-hand.ts";
import { renewalOf } from "./renewal.ts";
import { needScope } from "./sign-in.ts";
import { type Authority, revoke, secretsIn, type Tokens, vault } from "./tokens.ts";

/**
 * Whether a person of this tenant can sign in to the connector's upstream, in place of storing a key for it. Where the
 * caller's own key names the tenant, a sign-in could reach an account that its rules are not about.
 */
export function canSignIn(scope: VaultAccess, connector: Connector): boolean {
  const source = credentialSource(scope, connector);
  const fromVault = source === "vault" || (source === "caller" && isNamed(scope.caller.tenant));
  return connector.traits.takesSignIn && fromVault && scope.caller.vouched;
}

/** The tenant's access token, refreshed if due, or `undefined` when nobody has signed in. It may throw a `Refusal`. */
export async function signedInCredential(scope: VaultAccess, connector: Connector): Promise<Credential | undefined> {
  const { id, config } = connector;
  const kept = canSignIn(scope, connector) ? vault.inSnapshot(scope, await snapshotOf(scope), id) : undefined;
  if (kept?.meta.kind !== "oauth") return undefined;
  const [target, tokens] = [targetOf(scope, config), await kept.open()];
  // A token goes only to the upstream that it was issued for, whatever the connector has since been pointed at.
  if (!tokens || !isCurrent(target, tokens.authority)) throw signInAgain(scope, `The sign-in to ${id} has ended`, id);
  if (!isDue(tokens)) return bearer(scope, target, tokens);
  const refreshed = await refreshOnce(scope, renewalOf(target, tokens), tokens);
  const isStillGood = refreshed.kind === "failed" || tokens.refreshToken === undefined;
  if (refreshed.kind !== "fresh" && isStillGood && Date.now() < (tokens.life?.endsAt ?? 0))
    return bearer(scope, target, tokens);
  return credentialOf(scope, target, refreshed);
}

/** The upstream of a sign-in. One that is not in the config is a registry's server, or a connector that has gone. */
export function signInTarget(scope: Pick<Runtime, "env" | "deployment">, id: string, { server }: Authority): Target {
  return targetOf(scope, scope.deployment.config.connectors.find((each) => each.id === id) ?? { id, mcp: server });
}

/** Takes a connector's credential out of the vault, and has its issuer revoke it if it is a sign-in. */
export async function discardCredential(scope: Acting & Runtime, id: string): Promise<boolean> {
  const taken = await vault.take(scope, id, vaultEvent(scope, "removed", id));
  const tokens = taken?.meta.kind === "oauth" ? await taken.open() : undefined;
  const revoking = async (ended: Tokens): Promise<void> =>
    revoke(ended, tokenFetch(signInTarget(scope, id, ended.authority), ended.authority));
  if (tokens) scope.waitUntil(revoking(tokens).catch(() => {}));
  if (taken) await publish(scope, { kind: "tools_list_changed" });
  return taken !== undefined;
}

async function credentialOf(scope: VaultAccess, target: Target, refreshed: Refreshed<Tokens>): Promise<Credential> {
  const { id } = target.config;
  if (refreshed.kind === "fresh") return bearer(scope, target, refreshed.tokens);
  if (refreshed.kind === "ended") throw signInAgain(scope, `The sign-in to ${id} has ended`, id);
  throw new Refusal("unavailable", `The sign-in to ${id} could not be renewed just now: ${refreshed.problem}.`, {
    retryAfter: 5,
  });
}

async function bearer(scope: VaultAccess, target: Target, tokens: Tokens): Promise<Credential> {
  const { id } = target.config;
  return {
    headers: { authorization: `Bearer ${tokens.key}` },
    secrets: secretsIn(tokens).concat((await clientSecretOf(target)) ?? []),
    identity: tokens.authority.id,
    renew: async () => credentialOf(scope, target, await refreshOnce(scope, renewalOf(target, tokens), tokens)),
    async lacksScope(needed: string | undefined): Promise<Refusal> {
      await needScope(scope, id, tokens.scope, needed);
      return signInAgain(scope, `${id} needs more access for this than the user has granted`, id);
    },
  };
}

function signInAgain(scope: Pick<Visit, "origin">, problem: string, id: string): Refusal {
  return new Refusal("credential_required", `${problem}. Ask the user to sign in at ${connectionsLink(scope, id)}.`);
}
