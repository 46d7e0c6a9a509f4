import { arrivalsFrom } from "../../state/directory-stubs.ts";
import { type Arrival, addressOf } from "../http/arrival.ts";
import { tooMany } from "../http/http-error.ts";
import { resourceOf } from "./provider.ts";

/**
 * Limits how often one address may call the OAuth routes, which need no key. A registration is stored, and the other
 * requests can make us fetch a client's document.
 */
export async function ration(arrival: Arrival, kind: "registration" | "oauth"): Promise<void> {
  const { newTenantsPerMinute, newSessionsPerMinute } = arrival.deployment.limits;
  const isRegistration = kind === "registration";
  const perMinute = isRegistration ? newTenantsPerMinute : newSessionsPerMinute;
  const wait = await arrivalsFrom(arrival.env, addressOf(arrival)).arrive(kind, perMinute);
  if (wait !== undefined) throw tooMany(isRegistration ? "registrations" : "OAuth requests", wait);
}

/**
 * Rewrites the `resource` parameter to the one form that tokens are issued for. Clients send the URL as it was typed,
 * with extra slashes or with no /mcp.
 */
export function canonicaliseResource({ url }: Arrival, parameters: URLSearchParams): void {
  const [given = "", ...more] = parameters.getAll("resource");
  const named = more.length === 0 ? URL.parse(given) : null;
  if (named?.origin === url.origin && /^\/+(mcp\/*)?$/.test(named.pathname))
    parameters.set("resource", resourceOf(url));
}
