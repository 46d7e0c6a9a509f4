// What an HTTP reply means, whether it is from a REST API or a remote server.

export const BROKE = "ConnectionError: The connection to the upstream failed or broke.";
export const WAS_CANCELLED = "Cancelled: The client cancelled the call.";
/** For a write that got a 401. It is never sent again unasked. */
export const WAS_RENEWED = "The sign-in had expired, and has now been renewed. Nothing was done. Call again.";

const REQUEST_ID_HEADERS = [
  "x-request-id",
  "request-id",
  "x-github-request-id",
  "x-amzn-requestid",
  "x-correlation-id",
];

export function redirectTarget(
  { status, headers }: Pick<Response, "status" | "headers">,
  from: string,
): URL | undefined {
  const location = [301, 302, 303, 307, 308].includes(status) ? headers.get("location") : null;
  return (location !== null && URL.parse(location, from)) || undefined;
}

/**
 * How many seconds to wait, from either form of `Retry-After` that RFC 9110 allows, or else from rate limit headers.
 */
export function retryAfter(headers: Headers): number | undefined {
  const value = headers.get("retry-after")?.trim();
  if (!value) return quotaReset(headers);
  const seconds = /^\d+(\.\d+)?$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isFinite(seconds) ? Math.max(0, Math.ceil(seconds)) : undefined;
}

/** GitHub and others give only the time, in seconds since the epoch or from now, at which a spent quota resets. */
function quotaReset(headers: Headers): number | undefined {
  const reset = headers.get("x-ratelimit-remaining") === "0" ? Number(headers.get("x-ratelimit-reset")) : 0;
  if (!(reset > 0 && reset < 1e10)) return undefined;
  return Math.max(0, Math.ceil(reset > 1e9 ? reset - Date.now() / 1000 : reset));
}

/**
 * Whether a write with this reply surely did not happen. A 302 or 303 often follows one that did. A proxy answers 499 or 503
 * when it loses its backend mid-request, while a server that turns work away says when to come back.
 */
export function saysNo({ status, headers }: Pick<Response, "status" | "headers">): boolean {
  if (status < 500) return ![302, 303, 499].includes(status);
  const asksToWait = Boolean(headers.get("retry-after")) && retryAfter(headers) !== undefined;
  return status === 501 || neverArrived(status) || (status === 503 && asksToWait);
}

/**
 * Cloudflare's statuses for a refused connection, no route, a failed handshake, a bad certificate and failed DNS. Its
 * 520, 522 and 524 can each follow a request that was sent.
 */
export function neverArrived(status: number): boolean {
  return [521, 523, 525, 526, 530].includes(status);
}

export function requestIdIn(headers: Headers): string | undefined {
  return REQUEST_ID_HEADERS.map((name) => headers.get(name)).find((id) => id !== null);
}
