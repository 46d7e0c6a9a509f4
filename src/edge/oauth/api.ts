import { CLIENT_DOCUMENT_PATH, clientMetadata } from "../../connectors/remote/index.ts";
import type { Arrival } from "../http/arrival.ts";
import { readText } from "../http/body.ts";
import type { Routed } from "../http/dispatch.ts";
import { followingGrant } from "./ended-grants.ts";
import { askProvider, READ, resourceOf, WRITE } from "./provider.ts";
import { canonicaliseResource, ration } from "./requests.ts";

const LARGEST_REQUEST = 8000;

/** Tells a client which authorization server guards /mcp (RFC 9728). */
export function resourceMetadata({ arrival: { url, deployment } }: Routed): Response {
  return Response.json({
    resource: resourceOf(url),
    resource_name: deployment.catalog.name,
    authorization_servers: [url.origin],
    scopes_supported: [READ, WRITE],
    bearer_methods_supported: ["header"],
  });
}

/** Tells a client where to register, authorize and get tokens (RFC 8414). */
export function serverMetadata({ arrival }: Routed): Promise<Response> {
  return handOver(arrival);
}

/** Our own client metadata document, for the authorization servers of remote MCP servers. */
export function clientDocument({ arrival: { url, deployment } }: Routed): Response {
  const metadata = clientMetadata(deployment.catalog.name, url.origin);
  return Response.json({ client_id: url.origin + CLIENT_DOCUMENT_PATH, ...metadata });
}

/** Registers a client (RFC 7591). */
export async function register({ arrival }: Routed): Promise<Response> {
  const body = await readText(arrival, LARGEST_REQUEST);
  await ration(arrival, "registration");
  return handOver(arrival, body);
}

/** Exchanges a code or a refresh token for tokens, or revokes a token (RFC 7009). */
export async function token({ arrival }: Routed): Promise<Response> {
  const form = new URLSearchParams(await readText(arrival, LARGEST_REQUEST));
  await ration(arrival, "oauth");
  canonicaliseResource(arrival, form);
  return followingGrant(arrival, form.get("code") ?? form.get("token"), () => handOver(arrival, form.toString()));
}

function handOver({ request, url, env, context }: Arrival, body?: string): Promise<Response> {
  const headers = [...request.headers].filter(([name]) => name === "authorization" || name === "content-type");
  return askProvider(new Request(url, { method: request.method, headers, body }), env, context);
}
