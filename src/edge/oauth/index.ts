import { CALLBACK_PATH, CLIENT_DOCUMENT_PATH } from "../../connectors/remote/oauth/registration.ts";
import { errorPage } from "../console/ui/page.ts";
import type { Arrival } from "../http/arrival.ts";
import { authorize } from "./authorize.ts";
import { callback, connect } from "./connect.ts";
import {
  clientDocument,
  endpoint,
  type Route,
  register,
  resourceMetadata,
  serverMetadata,
  token,
} from "./endpoints.ts";

/** Clients signing in to us, with `oauth: true`. */
const AS_SERVER = new Map<string, Route>([
  ["/.well-known/oauth-protected-resource/mcp", endpoint("GET", resourceMetadata)],
  ["/.well-known/oauth-protected-resource", endpoint("GET", resourceMetadata)],
  ["/.well-known/oauth-authorization-server", endpoint("GET", serverMetadata)],
  ["/oauth/register", endpoint("POST", register)],
  ["/oauth/token", endpoint("POST", token)],
  ["/oauth/authorize", authorize],
]);

/** Tenants signing in to remote servers, in every deployment. */
const AS_CLIENT = new Map<string, Route>([
  ["/oauth/connect", connect],
  [CALLBACK_PATH, callback],
  [CLIENT_DOCUMENT_PATH, endpoint("GET", clientDocument)],
]);

export async function serveOAuth(arrival: Arrival): Promise<Response | undefined> {
  const { url, deployment } = arrival;
  const route = AS_CLIENT.get(url.pathname) ?? (deployment.config.oauth ? AS_SERVER.get(url.pathname) : undefined);
  try {
    return await route?.(arrival);
  } catch (error) {
    return errorPage(arrival, error);
  }
}
