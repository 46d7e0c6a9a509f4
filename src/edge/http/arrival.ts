import type { Runtime } from "../../core/scope.ts";

/** An HTTP request, before anyone knows whose it is. */
export interface Arrival extends Runtime {
  request: Request;
  url: URL;
  requestId: string;
  context: ExecutionContext;
}

/**
 * The client's address, for rate limits. Cloudflare sets the header, so it cannot be forged. One IPv6 customer has a
 * whole /64, so that counts as one address.
 */
export function addressOf({ request }: Arrival): string {
  const address = request.headers.get("cf-connecting-ip") ?? "unknown";
  if (!address.includes(":")) return address;
  const [head = "", tail = ""] = address.split("::");
  const groups = head.split(":").filter(Boolean);
  const zeros = Array<string>(Math.max(0, 8 - groups.length - tail.split(":").filter(Boolean).length)).fill("0");
  return [...groups, ...zeros, ...tail.split(":")].slice(0, 4).join(":");
}
