export type Send = (url: string, init: RequestInit) => Promise<Response>;

/**
 * On Cloudflare, `fetch` reads through the zone's cache, which knows a reply by its URL alone and ignores a key in a
 * header such as X-API-Key. One tenant's export.csv would be served to the next.
 */
export function uncached(init: RequestInit): RequestInit {
  return { ...init, cache: "no-store" } as RequestInit;
}

/** The one way out to the network. A test holds that nothing else in the Worker calls `fetch`. */
export const overNetwork: Send = (url, init) => fetch(url, uncached(init));
