import { serveAdmin } from "./admin.ts";
import { serveApi } from "./api.ts";
import { serveConsole, serveFrontPage } from "./console/index.ts";
import type { Arrival } from "./http/arrival.ts";
import { discardBody } from "./http/body.ts";
import { jsonRpcError, plainError } from "./http/errors.ts";
import { HttpError } from "./http/http-error.ts";
import { allowOrigin, checkHost, checkOrigin, preflight } from "./http/origins.ts";
import { serveMcp } from "./mcp.ts";
import { serveOAuth } from "./oauth/index.ts";
import { checkSettings } from "./settings.ts";

/** Everything under one first path segment. */
interface Area {
  serve(arrival: Arrival): Promise<Response | undefined>;
  /** It is for programs, so Origin is checked and CORS is answered here. Pages guard themselves. */
  cors?: boolean;
  fail?(arrival: Arrival, error: unknown): Response;
}

const NOTHING: Area = { serve: async () => undefined };

/** These segments are reserved: none is ever read as a key. */
const AREAS = new Map<string, Area>([
  ["", { serve: serveFrontPage }],
  ["mcp", NOTHING],
  ["health", NOTHING],
  ["api", { serve: serveApi, cors: true }],
  ["admin", { serve: serveAdmin }],
  ["console", { serve: serveConsole }],
  ["oauth", { serve: serveOAuth }],
  [".well-known", { serve: serveOAuth }],
]);

/** Slashes are forgiven and never redirected: some clients drop the body or the key when they follow a redirect. */
function areaOf(pathname: string): Area {
  const segments = pathname.split("/").filter((segment) => segment !== "");
  const [first = "", second] = segments;
  const isMcp =
    segments.length === 1 ? first === "mcp" : segments.length === 2 && second === "mcp" && !AREAS.has(first);
  if (!isMcp) return AREAS.get(first) ?? NOTHING;
  return { serve: (arrival) => serveMcp(arrival, second && first), cors: true, fail: jsonRpcError };
}

export async function route(arrival: Arrival): Promise<Response> {
  const { request, url, deployment } = arrival;
  if (url.pathname === "/health" && (request.method === "GET" || request.method === "HEAD")) {
    return Response.json({ status: "ok", name: deployment.catalog.name, version: deployment.catalog.version });
  }
  const area = areaOf(url.pathname);
  let origin: string | undefined;
  let response: Response;
  try {
    checkHost(arrival);
    origin = area.cors ? checkOrigin(arrival) : undefined;
    response = area.cors && request.method === "OPTIONS" ? preflight(arrival) : await serve(area, arrival);
  } catch (error) {
    response = (area.fail ?? plainError)(arrival, error);
  }
  if (response.status >= 400) await discardBody(arrival);
  if (area.cors) response.headers.set("x-request-id", arrival.requestId);
  if (origin !== undefined) allowOrigin(response, origin);
  return response;
}

async function serve(area: Area, arrival: Arrival): Promise<Response> {
  checkSettings(arrival);
  const response = await area.serve(arrival);
  if (!response) throw new HttpError(404, "Not found. The MCP endpoint is /mcp.");
  return response;
}
