const LOCAL = ["localhost", "127.0.0.1", "[::1]"];

/** Addresses, names with no dot, and names that only a private network resolves. */
const NOT_PUBLIC = /^\[|^[\d.]+$|^[^.]+\.?$|\.(localhost|local|internal|home\.arpa)\.?$/;

export function isLocalhost(hostname: string): boolean {
  return LOCAL.includes(hostname);
}

/** Whether a host name is the pattern's, or a subdomain of a pattern like `*.example.com`. */
export function matchesHost(pattern: string, hostname: string): boolean {
  const wanted = pattern.toLowerCase();
  return wanted.startsWith("*.") ? hostname.endsWith(wanted.slice(1)) : hostname === wanted;
}

/**
 * Whether a URL that we do not trust may be fetched: it is https, and either public or on the host that named it. Only
 * localhost may name a localhost URL.
 */
export function mayBeNamedBy(url: URL, hostname: string): boolean {
  if (isLocalhost(hostname) && isLocalhost(url.hostname)) return /^https?:$/.test(url.protocol);
  return url.protocol === "https:" && (url.hostname === hostname || !NOT_PUBLIC.test(url.hostname));
}

/** Whether a URL leads back to the server at `origin`, which also answers to these patterns of hosts. */
export function isOwnUrl(url: URL, origin: string, hosts: string[] = []): boolean {
  const own = new URL(origin);
  if (isLocalhost(url.hostname)) return isLocalhost(own.hostname) && url.port === own.port;
  const hostname = url.hostname.replace(/\.$/, "");
  return hostname === own.hostname || hosts.some((pattern) => matchesHost(pattern, hostname));
}
