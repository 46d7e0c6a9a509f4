const LOCAL = ["localhost", "127.0.0.1", "[::1]"];

export function isLocalhost(hostname: string): boolean {
  return LOCAL.includes(hostname);
}

/** Whether a host name is the pattern's, or a subdomain of a pattern like `*.example.com`. */
export function matchesHost(pattern: string, hostname: string): boolean {
  const wanted = pattern.toLowerCase();
  return wanted.startsWith("*.") ? hostname.endsWith(wanted.slice(1)) : hostname === wanted;
}
