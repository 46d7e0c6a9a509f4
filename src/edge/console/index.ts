import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { frontPage } from "./front/front-page.ts";
import { routeConsole } from "./routes.ts";
import { errorPage } from "./ui/page.ts";

export async function serveFrontPage(arrival: Arrival): Promise<Response | undefined> {
  if (arrival.request.method === "GET" || arrival.request.method === "HEAD") return frontPage(arrival);
  throw new HttpError(405, "This is the front page. The MCP endpoint is /mcp.", { allow: "GET, HEAD" });
}

export function serveConsole(arrival: Arrival): Promise<Response | undefined> {
  return routeConsole(arrival).catch((error: unknown) => errorPage(arrival, error));
}
