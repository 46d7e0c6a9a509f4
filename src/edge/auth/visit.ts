import type { Caller, Scope, Selectors, Visit } from "../../core/scope.ts";
import { traceOf } from "../../core/trace.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";

const LONGEST_FORWARDED = 1000;

export function visitOf(arrival: Arrival, caller: Caller, selectors: Selectors = {}): Visit {
  const { headers } = arrival.request;
  return {
    caller,
    selectors,
    forwarded: { ...forwardedHeaders(arrival), ...caller.forwarded },
    origin: arrival.url.origin,
    requestId: arrival.requestId,
    trace: traceOf(headers.get("traceparent"), headers.get("tracestate")),
  };
}

export function scopeOf({ deployment, env, waitUntil }: Arrival, visit: Visit): Scope {
  return { ...visit, deployment, env, waitUntil };
}

export function forwardedHeaders({ request, deployment }: Arrival): Record<string, string> {
  const forwarded: Record<string, string> = {};
  for (const { forwardHeaders = [] } of deployment.config.connectors) {
    for (const name of forwardHeaders) {
      const value = request.headers.get(name);
      if (value && value.length > LONGEST_FORWARDED)
        throw new HttpError(431, `${name} is over ${LONGEST_FORWARDED} characters.`);
      if (value) forwarded[name.toLowerCase()] = value;
    }
  }
  return forwarded;
}
