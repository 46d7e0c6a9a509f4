import { SECOND } from "../../../lib/time.ts";
import type { Arrival } from "../../http/arrival.ts";

/**
 * A cookie's full name. `__Host-` keeps a sibling domain from setting it. Over http the name has the port in it,
 * because local servers on different ports share their cookies.
 */
function nameOf({ url }: Arrival, name: string): string {
  return url.protocol === "https:" ? `__Host-toolweir_${name}` : `toolweir_${name}_${url.port || 80}`;
}

export function readCookie(arrival: Arrival, name: string): string | undefined {
  const prefix = `${nameOf(arrival, name)}=`;
  const pairs = (arrival.request.headers.get("cookie") ?? "").split(/;\s*/);
  return pairs.find((pair) => pair.startsWith(prefix))?.slice(prefix.length) || undefined;
}

/** A `Set-Cookie` value. It is Lax and not Strict, so that a link in a chat finds its reader signed in. */
export function cookie(arrival: Arrival, name: string, value: string, lifeMs: number): string {
  const secure = arrival.url.protocol === "https:" ? "; Secure" : "";
  return `${nameOf(arrival, name)}=${value}; Path=/; Max-Age=${Math.floor(lifeMs / SECOND)}; HttpOnly; SameSite=Lax${secure}`;
}
