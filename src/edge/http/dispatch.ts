import type { IttyRouterType } from "itty-router";
import type { Arrival } from "./arrival.ts";
import { wrongMethod } from "./http-error.ts";

/** Serves a request from a table of routes. A path that is there under other methods only is answered with those. */
export async function dispatch(
  router: IttyRouterType,
  arrival: Arrival,
  ...context: unknown[]
): Promise<Response | undefined> {
  const { request, url } = arrival;
  const allowed = router.routes.filter(([, path]) => path.test(url.pathname)).map(([method]) => method);
  if (allowed.length > 0 && !allowed.includes(request.method)) throw wrongMethod(allowed);
  return router.fetch({ method: request.method, url: url.href }, arrival, ...context);
}
