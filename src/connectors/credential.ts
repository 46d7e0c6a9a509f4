import type { Auth } from "../core/config/types.ts";
import type { Connector } from "../core/connector.ts";
import { type Env, variable } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";
import type { Runtime, VaultAccess, Visit } from "../core/scope.ts";
import { base64 } from "../lib/bytes.ts";
import { snapshotOf } from "../state/snapshots.ts";
import { credentials } from "../state/vault.ts";
import { userCredential } from "./sign-in/users.ts";

/** A key in the form in which it is sent: as headers, or as a query parameter. */
export interface Credential {
  headers: Record<string, string>;
  query?: { name: string; value: string };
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

export type CredentialSource = "caller" | "vault" | "none" | "signIn" | { secret: string };

export function credentialSource(scope: Pick<Runtime, "deployment">, connector: Connector): CredentialSource {
  return connector.config.credential ?? (connector === scope.deployment.callerConnector ? "caller" : "vault");
}

/** The one place that decides which key goes to which upstream. Keys that we issued are never among them. */
export async function credentialFor(scope: VaultAccess, connector: Connector, auth: Auth): Promise<Credential> {
  const { caller } = scope;
  const source = credentialSource(scope, connector);
  if (source === "none") return NO_CREDENTIAL;
  if (source === "caller" && caller.kind === "own" && caller.key) return present(auth, caller.key);
  if (source === "caller" && caller.apiKey) return present(auth, caller.apiKey);
  if (source === "signIn") return userCredential(scope, connector.id);
  const { anonymous } = connector.config;
  if (caller.kind === "anonymous" && anonymous)
    return { ...present(anonymous.auth ?? auth, anonymous.key), secrets: [] };
  if (!caller.vouched) {
    const reason = caller.kind === "anonymous" ? "this request has no key" : "this deployment does not verify keys";
    throw new Refusal("credential_required", `${connector.id} is open only to verified tenants, and ${reason}.`);
  }
  return present(
    auth,
    typeof source === "object" ? operatorKey(scope.env, source.secret) : await storedKey(scope, connector),
  );
}

export function present(auth: Auth, key: string): Credential {
  const fill = (template: string): string => template.replaceAll("{key}", () => key);
  if ("query" in auth)
    return { headers: {}, query: { name: auth.query.replace(/=\{key\}$/, ""), value: key }, secrets: [key] };
  if ("header" in auth) return { headers: { [auth.header.toLowerCase()]: fill(auth.value) }, secrets: [key] };
  const [user, password] = [fill(auth.basic.user), fill(auth.basic.password)];
  // A user name cannot hold a colon (RFC 7617), so a key with one is already `user:password`.
  const encoded = base64(password === "" && user.includes(":") ? user : `${user}:${password}`);
  return { headers: { authorization: `Basic ${encoded}` }, secrets: [key, encoded] };
}

/**
 * The console page where a person can store a credential. The link holds no secret and signs nobody in, so a model may
 * see it.
 */
export function connectionsLink({ origin }: Pick<Visit, "origin">, connectorId: string): string {
  return `${origin}/console/connections?connector=${encodeURIComponent(connectorId)}`;
}

function operatorKey(env: Env, name: string): string {
  const key = variable(env, name);
  if (key === undefined) throw new Refusal("unavailable", `The operator has not set ${name}.`);
  return key;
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
