import type { Caller, Scope, UserRef } from "../../../core/scope.ts";
import { randomHex } from "../../../lib/crypto.ts";
import { HOUR } from "../../../lib/time.ts";
import { RecordSet } from "../../../state/record-set.ts";
import { seal, unseal } from "../../../state/seal.ts";
import { admitTenant, authenticate, reauthenticateOwner, requireOwner } from "../../auth/authenticate.ts";
import type { Recheck } from "../../auth/own-key.ts";
import { callerOfUser } from "../../auth/person.ts";
import { scopeOf, visitOf } from "../../auth/visit.ts";
import type { Arrival } from "../../http/arrival.ts";
import { HttpError } from "../../http/http-error.ts";
import { cookie, readCookie } from "./cookies.ts";
import { readForm } from "./forms.ts";

const SESSION_LIFE = 8 * HOUR;
/** Browsers drop a cookie of over 4096 bytes, name included, without a word. */
const LARGEST_COOKIE = 4000;

/** The console sessions that are still open, so that signing out also ends any copy of the cookie. They hold no key. */
const sessions = new RecordSet<null>("console_session");

export interface Credentials {
  key: string;
  /** Forwarded headers, which choose among the accounts that one key can reach. */
  headers: Record<string, string>;
}

/** Who signed in: someone with a key, or a person from the operator's provider. */
type Who =
  // `vouched` is how the key stood at sign-in. A cookie from an earlier release does not say.
  (Credentials & { vouched?: boolean }) | { user: UserRef };

type Sealed = Who & { id: string; tenant: string; token: string };

/** A new session, with its `Set-Cookie` value. */
export interface Started {
  scope: Scope;
  session: string;
  cookie: string;
}

/** An owner, for the length of one request. */
export interface Owner {
  arrival: Arrival;
  scope: Scope;
  session: string;
  /** The session's CSRF token, which `form` writes and `readForm` checks. */
  token: string;
  /** The upstream could not say whether the key is still good, so the owner may only look and stop. */
  isUnverified: boolean;
}

function bindingOf({ url }: Arrival): string {
  return `console:${url.origin}`;
}

/** The request as the owner's client would send it, with the headers that choose their account. */
function asClient(arrival: Arrival, { headers }: Credentials): Arrival {
  const request = new Request(arrival.url, { headers: arrival.request.headers });
  for (const [name, value] of Object.entries(headers)) request.headers.set(name, value);
  return { ...arrival, request };
}

/**
 * Whoever has typed this key into a form. An API key that is no owner's passes, since it may allow an app that then acts
 * with it. An agent key of ours does not, or an agent could give itself a grant without its own rules.
 */
export async function scopeOfKey(arrival: Arrival, credentials: Credentials, needsCheck = true): Promise<Scope> {
  const client = asClient(arrival, credentials);
  const caller = await authenticate(client, credentials.key, { needsCheck });
  return scopeOf(arrival, visitOf(client, caller.kind === "own" ? caller : requireOwner(caller)));
}

/** Throws an `HttpError` that says what is wrong with the key. */
export async function startSession(arrival: Arrival, credentials: Credentials): Promise<Started> {
  // A remembered check of the key is enough to sign in, since each change that is not a stop checks it again.
  const scope = await scopeOfKey(arrival, credentials, false);
  return openSession(arrival, scope, { ...credentials, vouched: scope.caller.vouched });
}

export async function openSession(arrival: Arrival, scope: Scope, who: Who): Promise<Started> {
  const { tenant } = requireOwner(scope.caller);
  const session: Sealed = { ...who, id: randomHex(16), tenant, token: randomHex(16) };
  const sealed = await seal(arrival.env, bindingOf(arrival), session);
  if (sealed.length > LARGEST_COOKIE)
    throw new HttpError(400, "This key is too long to keep in a cookie. Ask the operator to issue an owner's key.");
  await sessions.put(scope, session.id, { meta: null, expiresAt: Date.now() + SESSION_LIFE });
  return { scope, session: session.id, cookie: cookie(arrival, "session", sealed, SESSION_LIFE) };
}

/**
 * The owner whose session cookie came with the request. Their key is checked each time, so revoking it signs them out.
 */
export async function signedInOwner(arrival: Arrival, recheck: Recheck): Promise<Owner | undefined> {
  const session = await sealedSession(arrival);
  if (!session) return undefined;
  const ref = { env: arrival.env, caller: session };
  if (!(await sessions.get(ref, session.id))) return undefined;
  const client = "user" in session ? arrival : asClient(arrival, session);
  const found = await ("user" in session
    ? ownerAtProvider(arrival, session)
    : reauthenticateOwner(client, session, recheck)
  ).catch((error: unknown) => {
    if (error instanceof HttpError && error.status === 401) return undefined;
    throw error;
  });
  if (found?.caller.tenant !== session.tenant) {
    // The session is ended for good. Otherwise it would work again whenever the upstream was down.
    await sessions.take(ref, session.id);
    return undefined;
  }
  const scope = scopeOf(arrival, visitOf(client, found.caller));
  return { arrival, scope, session: session.id, token: session.token, isUnverified: found.isUnverified };
}

/** A person stays an owner only for as long as their latest claims say so. */
async function ownerAtProvider(
  arrival: Arrival,
  { tenant, user }: { tenant: string; user: UserRef },
): Promise<{ caller: Caller; isUnverified: boolean } | undefined> {
  const caller = await callerOfUser(arrival, tenant, user);
  if (caller?.role !== "owner") return undefined;
  await admitTenant(arrival, caller);
  return { caller, isUnverified: false };
}

/**
 * Ends the session, and gives the `Set-Cookie` value that removes its cookie. The key is not checked, so signing out
 * works while the upstream is down.
 */
export async function endSession(arrival: Arrival): Promise<string> {
  const session = await sealedSession(arrival);
  if (session) {
    await readForm(arrival, session.token);
    await sessions.take({ env: arrival.env, caller: session }, session.id);
  }
  return cookie(arrival, "session", "", 0);
}

function sealedSession(arrival: Arrival): Promise<Sealed | undefined> {
  return unseal<Sealed>(arrival.env, bindingOf(arrival), readCookie(arrival, "session") ?? "");
}
