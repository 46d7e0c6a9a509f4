/**
 * The `Request` that the SDK is given in place of the client's. It keeps only the protocol's own `Mcp-*` headers, so the
 * caller's key, in the path or in a header, never reaches a library. The body goes beside it, already parsed. It accepts
 * both reply types because the SDK refuses an older client that does not; `httpReplyOf` converts the reply afterwards.
 */
export function requestForSdk(headers: Iterable<[string, string | undefined]>, signal?: AbortSignal): Request {
  const kept = new Headers({ accept: "application/json, text/event-stream", "content-type": "application/json" });
  for (const [name, value] of headers) if (name.startsWith("mcp-") && value !== undefined) kept.set(name, value);
  return new Request("https://toolweir.invalid/mcp", { method: "POST", headers: kept, signal });
}
