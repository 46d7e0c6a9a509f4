import type { Auth } from "../../../core/config/types.ts";
import type { Connector } from "../../../core/connector.ts";
import { Refusal } from "../../../core/refusal.ts";
import type { Runtime, VaultAccess, Visit } from "../../../core/scope.ts";
import { publish } from "../../../state/events.ts";
import { snapshotOf } from "../../../state/snapshots.ts";
import { isNamed } from "../../../state/tenant-id.ts";
import type { Acting } from "../../../state/tenant-stub.ts";
import { vaultEvent } from "../../../state/vault.ts";
import { remoteUrl } from "../../base-url.ts";
import { type Credential, connectionsLink, credentialFor, credentialSource } from "../../credential.ts";
import { isDue, type Refreshed, type Refresher, refreshOnce } from "../../tokens/refresh.ts";
import { renewalOf } from "./renewal.ts";
import { needScope } from "./sign-in.ts";
import { revoke, secretsIn, type Tokens, vault } from "./tokens.ts";

/**
 * The URL that this tenant can sign in to, if the connector is a remote server that takes its credential from the
 * vault. Where the caller's own key names the tenant, a sign-in could reach an account that its rules are not about.
 */
export function signInServer(scope: VaultAccess, connector: Connector): string | undefined {
  const { config } = connector;
  const source = credentialSource(scope, connector);
  const fromVault = source === "vault" || (source === "caller" && isNamed(scope.caller.tenant));
  return config.mcp && fromVault && scope.caller.vouched ? remoteUrl(scope.env, config) : undefined;
}

/** Whether a person of this tenant can sign in to the connector's server, in place of storing a key for it. */
export function canSignIn(scope: VaultAccess, connector: Connector): boolean {
  return signInServer(scope, connector) !== undefined;
}

/** `credentialFor`, for a remote server: where a person has signed in, it is their access token, refreshed if due. */
export async function remoteCredential(
  scope: VaultAccess & Refresher,
  connector: Connector,
  auth: Auth,
): Promise<Credential> {
  const { id } = connector;
  const server = signInServer(scope, connector);
  const kept = server === undefined ? undefined : vault.inSnapshot(scope, await snapshotOf(scope), id);
  if (kept?.meta.kind !== "oauth") return credentialFor(scope, connector, auth);
  const tokens = await kept.open();
  // A token goes only to the server that it was issued for, whatever the connector has since been pointed at.
  if (!tokens || tokens.authority.server !== server) throw signInAgain(scope, `The sign-in to ${id} has ended`, id);
  if (!isDue(tokens)) return bearer(scope, id, tokens);
  const refreshed = await refreshOnce(scope, renewalOf(id, tokens), tokens);
  const isStillGood = refreshed.kind === "failed" || tokens.refreshToken === undefined;
  if (refreshed.kind !== "fresh" && isStillGood && Date.now() < (tokens.life?.endsAt ?? 0))
    return bearer(scope, id, tokens);
  return credentialOf(scope, id, refreshed);
}

/** Takes a connector's credential out of the vault, and has its issuer revoke it if it is a sign-in. */
export async function discardCredential(scope: Acting & Pick<Runtime, "waitUntil">, id: string): Promise<boolean> {
  const taken = await vault.take(scope, id, vaultEvent(scope, "removed", id));
  const tokens = taken?.meta.kind === "oauth" ? await taken.open() : undefined;
  if (tokens) scope.waitUntil(revoke(tokens));
  if (taken) await publish(scope, { kind: "tools_list_changed" });
  return taken !== undefined;
}

function credentialOf(scope: VaultAccess, id: string, refreshed: Refreshed<Tokens>): Credential {
  if (refreshed.kind === "fresh") return bearer(scope, id, refreshed.tokens);
  if (refreshed.kind === "ended") throw signInAgain(scope, `The sign-in to ${id} has ended`, id);
  throw new Refusal("unavailable", `The sign-in to ${id} could not be renewed just now: ${refreshed.problem}.`, {
    retryAfter: 5,
  });
}

/**
 * A sign-in's access token as a credential. It is always sent as a bearer token, whatever the connector's `auth` says
 * of keys.
 */
function bearer(scope: VaultAccess, id: string, tokens: Tokens): Credential {
  return {
    headers: { authorization: `Bearer ${tokens.key}` },
    secrets: secretsIn(tokens),
    identity: tokens.authority.id,
    renew: async () => credentialOf(scope, id, await refreshOnce(scope, renewalOf(id, tokens), tokens)),
    async lacksScope(needed: string | undefined): Promise<Refusal> {
      await needScope(scope, id, tokens.scope, needed);
      return signInAgain(scope, `${id} needs more access for this than the user has granted`, id);
    },
  };
}

function signInAgain(scope: Pick<Visit, "origin">, problem: string, id: string): Refusal {
  return new Refusal("credential_required", `${problem}. Ask the user to sign in at ${connectionsLink(scope, id)}.`);
}
