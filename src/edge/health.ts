import type { Routed } from "./http/dispatch.ts";

/** Answers a monitor on any Host, even when a setting is missing. Only the exact path is exempt from those checks. */
export function health({ arrival: { url, deployment } }: Routed): Response | undefined {
  if (url.pathname !== "/health") return undefined;
  return Response.json({ status: "ok", name: deployment.catalog.name, version: deployment.catalog.version });
}
