import type { Arrival } from "./http/arrival.ts";
import { discardBody } from "./http/body.ts";
import type { Handler, Routed } from "./http/dispatch.ts";
import { plainError } from "./http/errors.ts";
import { HttpError } from "./http/http-error.ts";
import { allowOrigin, checkHost, checkOrigin, preflight } from "./http/origins.ts";
import { checkSettings } from "./settings.ts";

interface AreaOptions {
  /** Checks Origin and answers CORS, for routes that programs call. Pages check the origin of their own forms. */
  cors?: boolean;
  /** Turns an error into a response. Unset, the response is a line of plain text. */
  renderError?(arrival: Arrival, error: unknown): Response;
}

/**
 * Wraps the handler of an area, which is a group of routes that share their checks and their format for errors. The
 * Host and the deployment's settings are checked first, and a request that `serve` does not answer gets a 404.
 */
export function area(
  serve: Handler,
  { cors = false, renderError = plainError }: AreaOptions = {},
): (request: Routed) => Promise<Response> {
  return async (request) => {
    const { arrival } = request;
    let origin: string | undefined;
    let response: Response;
    try {
      checkHost(arrival);
      origin = cors ? checkOrigin(arrival) : undefined;
      if (cors && arrival.request.method === "OPTIONS") {
        response = preflight(arrival);
      } else {
        checkSettings(arrival);
        response = (await serve(request)) ?? notFound();
      }
    } catch (error) {
      response = renderError(arrival, error);
    }
    if (response.status >= 400) await discardBody(arrival);
    if (cors) response.headers.set("x-request-id", arrival.requestId);
    if (origin !== undefined) allowOrigin(response, origin);
    return response;
  };
}

export function notFound(): never {
  throw new HttpError(404, "Not found. The MCP endpoint is /mcp.");
}
