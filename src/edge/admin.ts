import type { Scope } from "../core/scope.ts";
import { sameSecret } from "../lib/crypto.ts";
import { isObject, tryParseJson } from "../lib/json.ts";
import { deploymentSettings, tenantList } from "../state/directory-stubs.ts";
import { frozenIn, frozenText } from "../state/freeze.ts";
import { secretIdsOf } from "../state/seal.ts";
import { forgetSnapshot } from "../state/snapshots.ts";
import type { Snapshot } from "../state/tenant/tenant.ts";
import { ANONYMOUS_TENANT, isAccount, isNamed } from "../state/tenant-id.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { revokeAgent } from "./agents.ts";
import { adminToken } from "./auth/admin-token.ts";
import { checkedLabel, issueKey, listKeys, shownKey } from "./auth/issued-keys.ts";
import { bearerToken } from "./auth/presented-key.ts";
import { changeAskedBy, doubtAbout, freezeDeployment, freezeTenant } from "./freeze.ts";
import type { Arrival } from "./http/arrival.ts";
import { readText } from "./http/body.ts";
import { dispatch, type Handler, type Routed, type RouteTable } from "./http/dispatch.ts";
import { HttpError } from "./http/http-error.ts";
import { decodeSegment, json, jsonLines } from "./http/plain.ts";
import { serveRollback } from "./rollback.ts";
import { exportTenant, noSuchTenant, operatorScope, tenantSummary } from "./tenants.ts";

/** How many tenants one page lists. Each costs a call to its Durable Object. */
const PAGE = 40;

/**
 * A handler that runs `job` on an existing tenant, then drops this isolate's snapshot so that the change shows at once.
 */
function withTenant(job: (ref: Scope, snapshot: Snapshot, request: Routed) => Promise<Response>): Handler {
  return async (request) => {
    const ref = operatorScope(request);
    const snapshot = await tenantOf(ref).snapshot(0);
    if (!snapshot) throw await noSuchTenant(ref);
    return job(ref, snapshot, request).finally(() => forgetSnapshot(ref));
  };
}

export async function listTenants({ arrival: { env, url } }: Routed): Promise<Response> {
  const entries = await tenantList(env).list(url.searchParams.get("cursor") ?? "", PAGE);
  const tenants = await Promise.all(
    entries.map(async ({ id }) => {
      const snapshot = await tenantOf({ env, caller: { tenant: id } }).snapshot(0);
      return snapshot ? [await tenantSummary(id, snapshot)] : [];
    }),
  );
  const cursor = entries.length === PAGE ? entries.at(-1)?.id : undefined;
  return json({ tenants: tenants.flat(), cursor, frozen: await deploymentSettings(env).frozen() });
}

export async function createKey(request: Routed): Promise<Response> {
  const ref = operatorScope(request);
  const { tenant } = ref.caller;
  const body = tryParseJson((await readText(request.arrival)) || "{}");
  if (!isObject(body)) throw new HttpError(400, 'Send JSON, such as {"role":"agent","label":"CI"}.');
  const { role = "agent", label = "" } = body;
  if (role !== "owner" && role !== "agent") throw new HttpError(400, "role must be owner or agent.");
  if (typeof label !== "string") throw new HttpError(400, "label must be text.");
  if (tenant === ANONYMOUS_TENANT) throw new HttpError(400, "anonymous is the tenant of callers with no key.");
  checkedLabel(label);
  const stub = tenantOf(ref);
  // A `key:<hash>` tenant must already exist: if the hash were mistyped, no upstream key would ever lead to it.
  if (!isNamed(tenant) && !isAccount(tenant) && !(await stub.snapshot(0))) throw await noSuchTenant(ref);
  await stub.create(tenant, true);
  await stub.markUsed();
  return json({ ...(await issueKey(ref, role, label)), tenant, role }, 201);
}

function suspension(suspended: boolean): Handler {
  return withTenant(async (ref) => {
    await tenantOf(ref).setSuspended(suspended);
    return json({ tenant: ref.caller.tenant, suspended });
  });
}

export const suspend = suspension(true);
export const resume = suspension(false);

/** Serves both the PUT and the DELETE, as `changeTenantFreeze` does. */
export async function changeFreeze({ arrival }: Routed): Promise<Response> {
  const change = changeAskedBy(arrival.deployment, arrival.request.method, arrival.url.searchParams);
  const frozen = await freezeDeployment(arrival, change);
  return json({ frozen, warning: doubtAbout(arrival.deployment, frozen) });
}

export const changeTenantFreeze = withTenant(async (ref, _snapshot, { arrival: { request, url } }) => {
  const freezes = await freezeTenant(ref, changeAskedBy(ref.deployment, request.method, url.searchParams));
  const [frozen, everywhere] = [frozenIn(freezes), await deploymentSettings(ref.env).frozen()];
  const above = everywhere.length > 0 && `Still frozen for every tenant: ${frozenText(everywhere)}.`;
  const warning = (request.method === "DELETE" && above) || doubtAbout(ref.deployment, frozen);
  return json({ tenant: ref.caller.tenant, frozen, warning });
});

export const undo = withTenant((ref, _snapshot, { arrival }) => serveRollback(ref, arrival.url.searchParams));

export const erase = withTenant(async (ref) => {
  await tenantOf(ref).erase();
  return json({ tenant: ref.caller.tenant, erased: true });
});

/** `?secret=` is the id of the secret that the caller expects to be the newest. */
export const reseal = withTenant(async (ref, _snapshot, { arrival: { url } }) => {
  const secrets = await secretIdsOf(ref.env);
  const [newest = ""] = secrets;
  const resealed = (url.searchParams.get("secret") ?? newest) === newest && (await tenantOf(ref).reseal(newest));
  if (resealed && resealed.secret === newest) return json({ tenant: ref.caller.tenant, ...resealed, secrets });
  const why = "Part of the deployment runs with another TOOLWEIR_SECRET, as it may for five minutes after a change.";
  throw new HttpError(409, `This tenant is not resealed. ${why}`);
});

export const exportAll = withTenant(async (ref, snapshot) => jsonLines(await exportTenant(ref, snapshot)));

export const getKeys = withTenant(async (ref) =>
  json({ keys: (await listKeys(ref)).map((key) => ({ ...shownKey(key), tenant: ref.caller.tenant })) }),
);

export const deleteKey = withTenant(async (ref, _snapshot, { params }) => {
  const id = decodeSegment(params.id);
  await revokeAgent(ref, id);
  return json({ tenant: ref.caller.tenant, revoked: id });
});

/** Serves the operator's API. Anyone without the admin token is refused on every path. */
export function serveAdmin(routes: RouteTable): Handler {
  return async ({ arrival }) => {
    await checkAdminToken(arrival);
    return dispatch(routes, { arrival });
  };
}

/** The token is read from the Authorization header alone, and not from the other places where a tenant's key may be. */
async function checkAdminToken({ request, env }: Arrival): Promise<void> {
  if (!(await sameSecret(bearerToken(request) ?? "", adminToken(env)))) {
    throw new HttpError(401, "This needs the deployment's TOOLWEIR_ADMIN_TOKEN, as a Bearer token.", {
      "www-authenticate": 'Bearer realm="admin"',
    });
  }
}
