import { IttyRouter, type IttyRouterType } from "itty-router";
import type { Arrival } from "./arrival.ts";
import { wrongMethod } from "./http-error.ts";

/** What a route's handler is given. */
export interface Routed {
  arrival: Arrival;
  /** The parts of the path that the route names, such as `:id`. They are still percent-encoded. */
  params: Record<string, string>;
}

/** A handler that gives `undefined` passes the request on to the later routes of its table. */
export type Handler<Context = unknown> = (
  request: Routed & Context,
) => Response | undefined | Promise<Response | undefined>;

/** Routes, tried in order. `Context` is what their handlers are given besides, such as the authenticated caller. */
export type RouteTable<Context = unknown> = IttyRouterType<Routed & Context, [], Response | undefined>;

export function routeTable<Context = unknown>(): RouteTable<Context> {
  return IttyRouter();
}

/** Runs the first route that matches and answers. The query is left out, which saves itty-router from parsing it. */
export function match<Context>(
  table: RouteTable<Context>,
  request: { arrival: Arrival } & Context,
  path: string,
  method: string = request.arrival.request.method,
): Promise<Response | undefined> {
  return table.fetch({ ...request, method, url: `http://localhost${path}` });
}

/** The methods under which a table has this path, in the table's order. */
export function methodsAt({ routes }: Pick<RouteTable, "routes">, path: string): string[] {
  return routes.filter(([, pattern]) => pattern.test(path)).map(([method]) => method);
}

/** As `match` on the path as it was sent, but a path that the table has only under other methods gets a 405. */
export async function dispatch<Context>(
  table: RouteTable<Context>,
  request: { arrival: Arrival } & Context,
): Promise<Response | undefined> {
  const { pathname } = request.arrival.url;
  const response = await match(table, request, pathname);
  if (response) return response;
  const allowed = methodsAt(table, pathname);
  if (allowed.length > 0) throw wrongMethod(allowed);
  return undefined;
}

/** The path with each run of slashes read as one. itty-router itself ignores those at the end. */
export function forgivenPath({ url }: Arrival): string {
  return url.pathname.replace(/\/{2,}/g, "/");
}
