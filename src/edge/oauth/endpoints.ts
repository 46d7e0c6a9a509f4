import { CLIENT_DOCUMENT_PATH, clientMetadata } from "../../connectors/remote/oauth/registration.ts";
import type { Arrival } from "../http/arrival.ts";
import { readText } from "../http/body.ts";
import { HttpError, httpErrorOf } from "../http/http-error.ts";
import { followingGrant } from "./ended-grants.ts";
import { providerAt, READ, resourceOf, WRITE } from "./provider.ts";
import { canonicaliseResource, ration, requireMethod } from "./requests.ts";

const LARGEST_REQUEST = 8000;

/** These routes use no cookie, so a client on any origin may call them. */
const OPEN = {
  "access-control-allow-origin": "*",
  "access-control-allow-methods": "GET, POST",
  "access-control-allow-headers": "authorization, *",
  "access-control-expose-headers": "www-authenticate, retry-after",
  "access-control-max-age": "86400",
};

export type Route = (arrival: Arrival) => Response | Promise<Response>;

/** A route for programs, with CORS, and errors in OAuth's own form. */
export function endpoint(method: "GET" | "POST", route: Route): Route {
  const answer = async (arrival: Arrival): Promise<Response> => {
    if (arrival.request.method === "OPTIONS") return new Response(null, { status: 204 });
    requireMethod(arrival, ...(method === "GET" ? ["GET", "HEAD"] : [method]));
    return route(arrival);
  };
  return async (arrival) => {
    const response = await answer(arrival).catch((error: unknown) => oauthError(arrival, error));
    for (const [name, value] of Object.entries(OPEN)) response.headers.set(name, value);
    return response;
  };
}

/** RFC 9728. */
export function resourceMetadata({ url, deployment }: Arrival): Response {
  return Response.json({
    resource: resourceOf(url),
    resource_name: deployment.catalog.name,
    authorization_servers: [url.origin],
    scopes_supported: [READ, WRITE],
    bearer_methods_supported: ["header"],
  });
}

/** RFC 8414. */
export function serverMetadata(arrival: Arrival): Promise<Response> {
  return askProvider(arrival);
}

/** Our own client metadata document, for the authorization servers of remote MCP servers. */
export function clientDocument({ url, deployment }: Arrival): Response {
  const metadata = clientMetadata(deployment.catalog.name, url.origin);
  return Response.json({ client_id: url.origin + CLIENT_DOCUMENT_PATH, ...metadata });
}

/** RFC 7591. */
export async function register(arrival: Arrival): Promise<Response> {
  const body = await readText(arrival, LARGEST_REQUEST);
  await ration(arrival, "registration");
  return askProvider(arrival, body);
}

/** Codes, refreshes and revocations (RFC 7009). */
export async function token(arrival: Arrival): Promise<Response> {
  const form = new URLSearchParams(await readText(arrival, LARGEST_REQUEST));
  await ration(arrival, "oauth");
  canonicaliseResource(arrival, form);
  return followingGrant(arrival, form.get("code") ?? form.get("token"), () => askProvider(arrival, form.toString()));
}

function askProvider({ request, url, env, context }: Arrival, body?: string): Promise<Response> {
  const headers = [...request.headers].filter(([name]) => name === "authorization" || name === "content-type");
  return providerAt(url).fetch(new Request(url, { method: request.method, headers, body }), env, context);
}

function oauthError(arrival: Arrival, error: unknown): Response {
  // The provider looks up whatever it is sent, and KV refuses a key of over 512 bytes.
  const isTooLong = error instanceof Error && error.message.startsWith("KV GET failed: 414");
  const { status, message, headers } = isTooLong
    ? new HttpError(400, "A parameter is too long.")
    : httpErrorOf(arrival, "oauth", error);
  const code = status === 429 || status >= 500 ? "temporarily_unavailable" : "invalid_request";
  return Response.json(
    { error: code, error_description: message },
    { status, headers: { ...headers, "cache-control": "no-store" } },
  );
}
