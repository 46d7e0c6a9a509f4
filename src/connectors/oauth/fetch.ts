import type { FetchLike } from "@modelcontextprotocol/client";
import { readAtMost } from "../../lib/body.ts";
import { mayBeNamedBy } from "../../lib/hosts.ts";
import type { Send } from "../../lib/network.ts";
import { clip } from "../../lib/text.ts";
import { clientSdk } from "../client-sdk.ts";
import { ISSUER_TIMEOUT } from "../tokens/refresh.ts";

const LARGEST_REPLY = 64_000;
const MOST_REQUESTS = 12;

/**
 * A failed step of a sign-in, with a clause of our own that is safe to show. It is a `TypeError`, as fetch's errors
 * are, because the SDK swallows other kinds.
 */
export class SignInError extends TypeError {}

/** Checks a URL that a server or its metadata named, and throws unless it may be fetched. */
export function checkedUrl(server: string, given: string | URL): URL {
  const url = URL.parse(String(given));
  if (!url || url.username || url.password) throw new SignInError("its metadata names a URL that cannot be used");
  if (mayBeNamedBy(url, new URL(server).hostname)) return url;
  throw new SignInError(`${clip(`${url.protocol}//${url.host}`, 100)} is not a public https address`);
}

/** How to get to the authorization server of the upstream at `server`. */
export interface Reach {
  server: string;
  /** URLs that the operator gave, which need no check. */
  trusted: string[];
  send: Send;
}

/**
 * A fetch for the SDK's OAuth helpers that checks each URL, and limits the number of requests and the size of replies.
 * Make a new one for each operation. The SDK follows redirects within an origin, so a redirected POST is stopped here.
 */
export function guardedFetch({ server, trusted, send }: Reach): FetchLike {
  let requests = 0;
  return async (given, init) => {
    const url = trusted.includes(String(given)) ? new URL(given) : checkedUrl(server, given);
    if (++requests > MOST_REQUESTS) throw new SignInError(`${url.host} redirects too often`);
    const response = await fetchOnce(send, url, init);
    const { status, headers } = response;
    const body = await readAtMost(response.body, LARGEST_REPLY).catch(() => unanswered(url));
    if (!body) throw new SignInError(`${url.host} answered with over ${LARGEST_REPLY} bytes`);
    if (init?.method === "POST" && status >= 300 && status < 400)
      throw new SignInError(`${url.host} answered with a redirect, which secrets do not follow`);
    // An outage or a rate limit must not be read as a rejected grant, whatever its body says. A 502 to a GET is let
    // through, because some proxies give it for any path that they do not know.
    if (status === 429 || (status >= 500 && (status !== 502 || init?.method === "POST")))
      throw new SignInError(`${url.host} answered ${status}`);
    return new Response(body.length > 0 ? body : null, { status, headers });
  };
}

export function fetchOnce(send: Send, url: URL, init?: RequestInit): Promise<Response> {
  const signal = init?.signal ?? AbortSignal.timeout(ISSUER_TIMEOUT);
  return send(url.href, { ...init, redirect: "manual", signal }).catch(() => unanswered(url));
}

function unanswered({ host }: URL): never {
  throw new SignInError(`${host} did not answer`);
}

/** Why a step failed, as a clause. The SDK's messages quote bodies, which may hold a token, so none is passed on. */
export async function reasonOf(error: unknown): Promise<string> {
  if (error instanceof SignInError) return error.message;
  const { IssuerMismatchError, OAuthError, RegistrationRejectedError } = await clientSdk();
  if (error instanceof OAuthError) return `its authorization server answered ${errorCode(error.code)}`;
  if (error instanceof IssuerMismatchError) return "the answer is not from the expected issuer";
  if (error instanceof RegistrationRejectedError) return "its authorization server refused to register this gateway";
  return "its authorization server gave an answer that is not valid OAuth";
}

export function errorCode(given: string): string {
  return /^[a-z_]{1,40}$/.test(given) ? given : "with an error";
}
