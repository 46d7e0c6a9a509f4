import { isLocalhost, matchesHost } from "../../lib/hosts.ts";
import type { Arrival } from "./arrival.ts";
import { HttpError } from "./http-error.ts";

const EXPOSED = "mcp-session-id, mcp-protocol-version, www-authenticate, retry-after, x-request-id";

/** Refuses an unknown Host. Otherwise a web page could reach a local server under a name of its own (DNS rebinding). */
export function checkHost({ request, url, deployment }: Arrival): void {
  const header = request.headers.get("host");
  const hostname =
    header === null || header === url.host ? url.hostname : (URL.parse(`http://${header}`)?.hostname ?? "");
  const listed = (host: string): boolean => matchesHost(host.replace(/^\w+:\/\/|:\d+$|\/$/g, ""), hostname);
  if (isLocalhost(hostname) || hostname.endsWith(".workers.dev") || deployment.config.hosts?.some(listed)) return;
  throw new HttpError(403, "This Host is not allowed. The operator can add it to `hosts` in the config.");
}

/**
 * Gives the request's Origin, if it has one, and refuses one that is not allowed. Other workers.dev origins are
 * refused, since they belong to other people.
 */
export function checkOrigin({ request, url, deployment }: Arrival): string | undefined {
  const header = request.headers.get("origin");
  if (header === null) return undefined;
  const origin = URL.parse(header);
  const listed = (entry: string): boolean =>
    entry === "*" || entry === header || (origin !== null && matchesOrigin(entry, origin));
  if (
    origin?.origin === url.origin ||
    (origin && isLocalhost(origin.hostname)) ||
    deployment.config.origins?.some(listed)
  )
    return header;
  throw new HttpError(403, "This Origin is not allowed. The operator can add it to `origins` in the config.");
}

/**
 * Whether an entry of the config's `origins` covers an origin. An entry with no scheme is a host name, on any scheme
 * and port.
 */
function matchesOrigin(entry: string, origin: URL): boolean {
  const [, scheme, host = "", port] = /^(?:([\w-]+:)\/\/)?([^:/]+)(?::(\d+))?\/?$/.exec(entry) ?? [];
  const samePort =
    port === undefined
      ? scheme === undefined || origin.port === ""
      : port === (origin.port || (origin.protocol === "https:" ? "443" : "80"));
  return matchesHost(host, origin.hostname) && (scheme === undefined || scheme === origin.protocol) && samePort;
}

/** Answers a preflight. The `Mcp-Param-*` headers cannot be listed ahead, so the requested ones are allowed. */
export function preflight({ request }: Arrival): Response {
  const headers = {
    "access-control-allow-methods": "GET, POST, PUT, DELETE, OPTIONS",
    "access-control-allow-headers":
      request.headers.get("access-control-request-headers") ??
      "authorization, content-type, mcp-protocol-version, mcp-session-id",
    "access-control-max-age": "86400",
  };
  return new Response(null, { status: 204, headers });
}

export function allowOrigin(response: Response, origin: string): void {
  response.headers.set("access-control-allow-origin", origin);
  response.headers.set("access-control-expose-headers", EXPOSED);
  response.headers.append("vary", "Origin");
}
