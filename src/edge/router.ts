import { CALLBACK_PATH, CLIENT_DOCUMENT_PATH } from "../connectors/remote/index.ts";
import { SIGN_IN_CALLBACK } from "../core/config/credentials.ts";
import { withoutLogs } from "../core/unlogged.ts";
import { isLocalhost } from "../lib/hosts.ts";
import * as admin from "./admin.ts";
import { freezeAllPage, submitFreezeAll } from "./admin-pages/freeze.ts";
import { revokePage, submitRevocation } from "./admin-pages/revoke.ts";
import { forOperator, inTenant } from "./admin-pages/serve.ts";
import * as operator from "./admin-pages/session.ts";
import { submitSuspension, suspensionPage } from "./admin-pages/suspension.ts";
import { tenantsPage } from "./admin-pages/tenants.ts";
import * as api from "./api.ts";
import { area, notFound } from "./area.ts";
import { frontPage, refuseAtFrontPage } from "./console/front/front-page.ts";
import { attemptPage, settleAction, undoAction } from "./console/pages/activity/detail.ts";
import { activityPage, exportActivity } from "./console/pages/activity/list.ts";
import { applyPlan, planPage } from "./console/pages/activity/rollback.ts";
import { approvalPage, approvalsPage, decide } from "./console/pages/approvals.ts";
import { changeConnections, connectionsPage } from "./console/pages/connections/page.ts";
import { freezePage, submitFreeze } from "./console/pages/freeze.ts";
import { reveal, secretPage, secretsPage } from "./console/pages/secrets.ts";
import { strategyPage, submitStrategy } from "./console/pages/strategy/page.ts";
import { forOwner, serveConsole } from "./console/serve.ts";
import { signIn, signInPage, signOut } from "./console/session/sign-in.ts";
import { health } from "./health.ts";
import type { Arrival } from "./http/arrival.ts";
import { forgivenPath, type Handler, match, methodsAt, type RouteTable, routeTable } from "./http/dispatch.ts";
import { jsonRpcError } from "./http/errors.ts";
import { serveMcp } from "./mcp.ts";
import { clientDocument, register, resourceMetadata, serverMetadata, token } from "./oauth/api.ts";
import { authorize } from "./oauth/authorize.ts";
import { callback, connect } from "./oauth/connect.ts";
import { fromProvider } from "./oauth/from-provider.ts";
import { type OAuthRoutes, serveOAuth } from "./oauth/serve.ts";

// Every route of the Worker is in this file. `ROUTER`, below the other tables, chooses one by the path's first segment.

/** The owner's API. The caller is authenticated before the path is looked at. */
const API = routeTable<api.AsOwner>()
  .get("/api/v1/strategy", api.getStrategy)
  .put("/api/v1/strategy", api.putStrategy)
  .post("/api/v1/strategy/preview", api.previewStrategy)
  .get("/api/v1/history", api.getHistory)
  .post("/api/v1/undo", api.postUndo)
  .put("/api/v1/freeze", api.changeFreeze)
  .delete("/api/v1/freeze", api.changeFreeze)
  .put("/api/v1/webhook", api.putWebhook)
  .delete("/api/v1/webhook", api.deleteWebhook)
  .put("/api/v1/credentials/:connector+", api.putCredential)
  .delete("/api/v1/credentials/:connector+", api.deleteCredential)
  .get("/api/v1/keys", api.getKeys)
  .post("/api/v1/keys", api.postKey)
  .delete("/api/v1/keys/:id", api.deleteKey)
  .get("/api/v1/keys/:id/strategy", api.getStrategy)
  .put("/api/v1/keys/:id/strategy", api.putStrategy);

/** The operator's API. The admin token is checked before the path is looked at. */
const ADMIN = routeTable()
  .put("/admin/v1/freeze", admin.changeFreeze)
  .delete("/admin/v1/freeze", admin.changeFreeze)
  .get("/admin/v1/tenants", admin.listTenants)
  .delete("/admin/v1/tenants/:tenant", admin.erase)
  .put("/admin/v1/tenants/:tenant/suspension", admin.suspend)
  .delete("/admin/v1/tenants/:tenant/suspension", admin.resume)
  .put("/admin/v1/tenants/:tenant/freeze", admin.changeTenantFreeze)
  .delete("/admin/v1/tenants/:tenant/freeze", admin.changeTenantFreeze)
  .post("/admin/v1/tenants/:tenant/undo", admin.undo)
  .get("/admin/v1/tenants/:tenant/export", admin.exportAll)
  .post("/admin/v1/tenants/:tenant/reseal", admin.reseal)
  .get("/admin/v1/tenants/:tenant/keys", admin.getKeys)
  .post("/admin/v1/tenants/:tenant/keys", admin.createKey)
  .delete("/admin/v1/tenants/:tenant/keys/:id", admin.deleteKey);

/** The owner's pages. HEAD is served as GET, and no GET changes anything. */
const CONSOLE = routeTable()
  .get("/console/sign-in", forAnyone(signInPage))
  .post("/console/sign-in", forAnyone(signIn))
  .post("/console/sign-out/*", forAnyone(signOut))
  .get("/console", forOwner(activityPage))
  .get("/console/activity", forOwner(activityPage))
  .get("/console/activity.jsonl", forOwner(exportActivity))
  .get("/console/activity/:id", forOwner(attemptPage))
  .post("/console/activity/:id", forOwner(undoAction))
  .post("/console/activity/:id/outcome", forOwner(settleAction))
  .get("/console/rollback", forOwner(planPage))
  .post("/console/rollback", forOwner(applyPlan, { streams: true }))
  .get("/console/freeze", forOwner(freezePage))
  .post("/console/freeze", forOwner(submitFreeze))
  .get("/console/approvals", forOwner(approvalsPage))
  .get("/console/approvals/:id", forOwner(approvalPage))
  .post("/console/approvals/:id", forOwner(decide))
  .get("/console/secrets", forOwner(secretsPage))
  .get("/console/secrets/:id", forOwner(secretPage))
  .post("/console/secrets/:id", forOwner(reveal))
  .get("/console/strategy", forOwner(strategyPage))
  .post("/console/strategy", forOwner(submitStrategy))
  .get("/console/connections", forOwner(connectionsPage))
  .post("/console/connections", forOwner(changeConnections));

/** The operator's pages. Most are the console's, shown for the tenant in the path. */
const ADMIN_PAGES = routeTable()
  .get("/admin/sign-in", forAnyone(operator.signInPage))
  .post("/admin/sign-in", forAnyone(operator.signIn))
  .post("/admin/sign-out", forAnyone(operator.signOut))
  .get("/admin", forOperator(tenantsPage))
  .get("/admin/freeze", forOperator(freezeAllPage))
  .post("/admin/freeze", forOperator(submitFreezeAll))
  .get("/admin/tenants/:tenant", inTenant(activityPage))
  .get("/admin/tenants/:tenant/activity.jsonl", inTenant(exportActivity))
  .get("/admin/tenants/:tenant/activity/:id", inTenant(attemptPage))
  .post("/admin/tenants/:tenant/activity/:id", inTenant(undoAction))
  .get("/admin/tenants/:tenant/rollback", inTenant(planPage))
  .post("/admin/tenants/:tenant/rollback", inTenant(applyPlan, { streams: true }))
  .get("/admin/tenants/:tenant/freeze", inTenant(freezePage))
  .post("/admin/tenants/:tenant/freeze", inTenant(submitFreeze))
  .get("/admin/tenants/:tenant/revoke/:id", inTenant(revokePage))
  .post("/admin/tenants/:tenant/revoke/:id", inTenant(submitRevocation))
  .get("/admin/tenants/:tenant/suspension", inTenant(suspensionPage))
  .post("/admin/tenants/:tenant/suspension", inTenant(submitSuspension));

/** MCP clients signing in to this deployment. These routes exist only when `servesOAuth` holds for the config. */
const OAUTH_SERVER: OAuthRoutes = {
  api: routeTable()
    .get("/.well-known/oauth-protected-resource/mcp", resourceMetadata)
    .head("/.well-known/oauth-protected-resource/mcp", resourceMetadata)
    .get("/.well-known/oauth-protected-resource", resourceMetadata)
    .head("/.well-known/oauth-protected-resource", resourceMetadata)
    .get("/.well-known/oauth-authorization-server", serverMetadata)
    .head("/.well-known/oauth-authorization-server", serverMetadata)
    .post("/oauth/register", register)
    .post("/oauth/token", token),
  pages: routeTable().get("/oauth/authorize", forAnyone(authorize)).post("/oauth/authorize", forAnyone(authorize)),
};

/** Tenants signing in to upstreams, in every deployment. The pages look for the owner's session. */
const OAUTH_CLIENT: OAuthRoutes = {
  api: routeTable().get(CLIENT_DOCUMENT_PATH, clientDocument).head(CLIENT_DOCUMENT_PATH, clientDocument),
  pages: routeTable()
    .get(SIGN_IN_CALLBACK, forAnyone(fromProvider))
    .post("/oauth/connect", ({ arrival }) => connect(arrival))
    .get(CALLBACK_PATH, ({ arrival }) => callback(arrival))
    .get(`${CALLBACK_PATH}/:connector`, ({ arrival }) => callback(arrival)),
};

const mcp = area(({ arrival, params }) => serveMcp(arrival, params.key), { cors: true, renderError: jsonRpcError });
const [adminApi, adminPages] = [area(admin.serveAdmin(ADMIN)), area(serveConsole(ADMIN_PAGES))];
const oauth = area(serveOAuth(OAUTH_CLIENT, OAUTH_SERVER));

const ROUTER: RouteTable = routeTable()
  .all("/mcp", mcp)
  .all("/:key/mcp", (request) => (RESERVED.has(request.params.key) ? undefined : mcp(request)))
  .get("/health", health)
  .head("/health", health)
  .get("/", area(forAnyone(frontPage)))
  .head("/", area(forAnyone(frontPage)))
  .all("/", area(refuseAtFrontPage))
  .all("/api/*", area(api.serveApi(API), { cors: true }))
  .all("/admin/*", (request) =>
    (methodsAt(ADMIN_PAGES, forgivenPath(request.arrival)).length > 0 ? adminPages : adminApi)(request),
  )
  .all("/console/*", area(serveConsole(CONSOLE)))
  .all("/oauth/*", oauth)
  .all("/.well-known/*", oauth);

/** The first segments of the routes above. None is ever read as a key, so `/api/mcp` belongs to the owner's API. */
const RESERVED = new Set(ROUTER.routes.map(([, , , path]) => path?.split("/")[1]).filter((first) => first !== ":key"));

/** A client may guess at the parameter's name. */
const KEY_PARAMETER = /[?&][^=&]*(?:key|token|secret)=/i;

const unrouted = area(notFound);

/** Extra slashes are forgiven and never redirected: some clients drop the body or the key when they follow a redirect. */
export function serve(arrival: Arrival): Promise<Response> {
  const path = forgivenPath(arrival);
  // Nearly every request is for this path, and the router would parse its URL again.
  const route = async (): Promise<Response> =>
    path === "/mcp"
      ? mcp({ arrival, params: {} })
      : ((await match(ROUTER, { arrival }, path)) ?? unrouted({ arrival, params: {} }));
  return mayBeLogged(arrival, path) ? route() : withoutLogs(route);
}

/** Cloudflare probably stores the request's URL with every log line. A key may be in a URL that is mistyped or refused. */
function mayBeLogged({ url, deployment }: Arrival, path: string): boolean {
  const mayHoldKey =
    !RESERVED.has(path.split("/")[1]) ||
    (url.search !== "" && (path.startsWith("/mcp") ? KEY_PARAMETER.test(url.search) : url.searchParams.has("apikey")));
  return !mayHoldKey || deployment.config.logKeyedUrls === true || isLocalhost(url.hostname);
}

/** The handler of a page that needs no sign-in. */
function forAnyone(page: (arrival: Arrival) => Promise<Response>): Handler {
  return ({ arrival }) => page(arrival);
}
