import { clientCredentialsOf, secretsNamedBy } from "../core/config/auth.ts";
import type { Connector } from "../core/connector.ts";
import { secretOf } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";
import type { VaultAccess } from "../core/scope.ts";
import { snapshotOf } from "../state/snapshots.ts";
import { credentials } from "../state/vault.ts";
import { signedInCredential } from "./oauth/credential.ts";
import { operatorsSecret, present, presentToken, withSecretHalf } from "./present.ts";
import { userCredential } from "./sign-in/users.ts";
import { connectionsLink, credentialSource, mayBeOpen } from "./source.ts";
import { type Target, targetOf } from "./target.ts";
import { clientCredential, freshClientCredential } from "./tokens/client-credentials.ts";

/** A key in the form in which it is sent: as headers, as query parameters, or both. */
export interface Credential {
  headers: Record<string, string>;
  query?: { name: string; value: string }[];
  /** The key or the token itself, for the `sign` hook. */
  key?: string;
  /** Every form of it that an upstream might echo. */
  secrets: string[];
  /** Stays the same when a token is refreshed, so that upstream sessions and cached lists outlive the token. */
  identity?: string;
  /** Call when the upstream answers 401. Gives a newer credential, or throws a `Refusal` that says why there is none. */
  renew?(): Promise<Credential>;
  /** Call when a remote server answers `insufficient_scope`. Gives the `Refusal` that says how to get more. */
  lacksScope?(needed: string | undefined): Promise<Refusal>;
}

export const NO_CREDENTIAL: Credential = { headers: {}, secrets: [] };

/** The one place that decides which key goes to which upstream. Keys that we issued are never among them. */
export async function credentialFor(scope: VaultAccess, connector: Connector): Promise<Credential> {
  const source = credentialSource(scope, connector);
  if (source === "none") return NO_CREDENTIAL;
  if (mayBeOpen(scope, connector) && !credentials.inSnapshot(scope, await snapshotOf(scope), connector.id))
    return NO_CREDENTIAL;
  const target = targetOf(scope, connector.config);
  if (source === "signIn") return presentToken(target, await userCredential(scope, connector.id));
  const maySignIn = connector.traits.takesSignIn && callersKey(scope, connector) === undefined;
  const token = maySignIn ? await signedInCredential(scope, connector) : undefined;
  if (token) return presentToken(target, token);

  const key = await keyFor(scope, connector);
  const anonymous = scope.caller.kind === "anonymous" ? connector.config.anonymous : undefined;
  if (!anonymous?.auth && clientCredentialsOf(target.auth))
    return presentToken(target, await clientCredential(scope, target, key));
  if (!anonymous) return present(target, key);
  // The key for anonymous callers is public, and may be an ordinary word such as "demo", so it is not masked. The
  // operator's secrets beside it are.
  const credential = await present({ ...target, auth: anonymous.auth ?? target.auth }, key);
  const hasSecrets = secretsNamedBy(connector.config).length > 0;
  return { ...credential, secrets: hasSecrets ? credential.secrets.filter((secret) => secret !== key) : [] };
}

/** The credential for a key that has no tenant yet, as when it is being verified. */
export async function credentialOfKey(target: Target, key: string): Promise<Credential> {
  if (!clientCredentialsOf(target.auth)) return present(target, key);
  return presentToken(target, await freshClientCredential(target, key));
}

/** The secrets that a person could have pasted into a call's arguments. No token is fetched to find them. */
export async function heldSecrets(scope: VaultAccess, connector: Connector): Promise<string[]> {
  const { config } = connector;
  const source = credentialSource(scope, connector);
  const hasHalves = config.sign !== undefined || clientCredentialsOf(config.auth) !== undefined;
  const own = async (): Promise<string[]> => {
    if (source === "none" || scope.caller.kind === "anonymous") return [];
    if (source === "signIn") return (await userCredential(scope, connector.id)).secrets;
    const key = await keyFor(scope, connector);
    return hasHalves ? withSecretHalf(key) : [key];
  };
  const named = await Promise.all(secretsNamedBy(config).map((name) => secretOf(scope.env, name)));
  return [...(await own().catch(() => [])), ...named.filter((secret) => secret !== undefined)];
}

function callersKey(scope: VaultAccess, connector: Connector): string | undefined {
  const { kind, key, apiKey } = scope.caller;
  return credentialSource(scope, connector) === "caller" ? (kind === "own" && key) || apiKey || undefined : undefined;
}

async function keyFor(scope: VaultAccess, connector: Connector): Promise<string> {
  const { caller } = scope;
  const { anonymous, credential } = connector.config;
  const given = callersKey(scope, connector) ?? (caller.kind === "anonymous" ? anonymous?.key : undefined);
  if (given !== undefined) return given;
  if (!caller.vouched) {
    const reason = caller.kind === "anonymous" ? "this request has no key" : "this deployment does not verify keys";
    throw new Refusal("credential_required", `${connector.id} is open only to verified tenants, and ${reason}.`);
  }
  return typeof credential === "object" ? operatorsSecret(scope.env, credential.secret) : storedKey(scope, connector);
}

async function storedKey(scope: VaultAccess, { id, traits }: Connector): Promise<string> {
  const record = credentials.inSnapshot(scope, await snapshotOf(scope), id);
  // Only a stored key is used here. An OAuth token is for the server that issued it, and the connector may point
  // elsewhere by now.
  const stored = record?.meta.kind === "key" ? record : undefined;
  const key = (await stored?.open())?.key;
  if (key !== undefined) return key;
  const problem = stored
    ? `The stored credential for ${id} can no longer be opened`
    : `No credential is stored for ${id}`;
  throw new Refusal(
    "credential_required",
    `${problem}. Ask the user to ${traits.takesSignIn ? "sign in or " : ""}add one at ${connectionsLink(scope, id)}, and not to paste it here.`,
  );
}
