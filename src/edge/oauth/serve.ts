import { servesOAuth } from "../../core/config/credentials.ts";
import { errorPage } from "../console/ui/page.ts";
import type { Arrival } from "../http/arrival.ts";
import { dispatch, type Handler, methodsAt, type RouteTable } from "../http/dispatch.ts";
import { HttpError, httpErrorOf } from "../http/http-error.ts";

export interface OAuthRoutes {
  /** Routes that programs call. They allow any origin, and give errors as OAuth's JSON. */
  api: RouteTable;
  /** Routes that a person's browser opens. They show errors as a page. */
  pages: RouteTable;
}

/** The routes for programs use no cookie, so a client on any origin may call them. */
const ANY_ORIGIN = {
  "access-control-allow-origin": "*",
  "access-control-allow-methods": "GET, POST",
  "access-control-allow-headers": "authorization, *",
  "access-control-expose-headers": "www-authenticate, retry-after",
  "access-control-max-age": "86400",
};

/** Serves toolweir's routes as an OAuth client, and as an OAuth server where the config turns that on. */
export function serveOAuth(asClient: OAuthRoutes, asServer: OAuthRoutes): Handler {
  return async ({ arrival }) => {
    // OAuth compares URLs as exact strings, so a trailing slash is not forgiven here.
    if (arrival.url.pathname.endsWith("/")) return undefined;
    const response = await serveFrom(asClient, arrival);
    return response ?? (servesOAuth(arrival.deployment.config) ? serveFrom(asServer, arrival) : undefined);
  };
}

async function serveFrom({ api, pages }: OAuthRoutes, arrival: Arrival): Promise<Response | undefined> {
  if (methodsAt(api, arrival.url.pathname).length === 0)
    return dispatch(pages, { arrival }).catch((error: unknown) => errorPage(arrival, error));
  const response =
    arrival.request.method === "OPTIONS"
      ? new Response(null, { status: 204 })
      : await dispatch(api, { arrival }).catch((error: unknown) => oauthError(arrival, error));
  for (const [name, value] of Object.entries(ANY_ORIGIN)) response?.headers.set(name, value);
  return response;
}

function oauthError(arrival: Arrival, error: unknown): Response {
  // The OAuth library looks up in KV whatever id it is sent, and KV refuses a key of over 512 bytes. That is the
  // client's fault.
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
