import { type IRequest, IttyRouter } from "itty-router";
import { removeCredential, storeCredential } from "../connectors/vault/store.ts";
import type { Scope } from "../core/scope.ts";
import { historyLines } from "../pipeline/history.ts";
import { LARGEST_STRATEGY, saveStrategy, tenantStrategy } from "../pipeline/policy/save.ts";
import { authenticateOwner } from "./auth/authenticate.ts";
import { issueAgentKey, listKeys, revokeKey, shownKey } from "./auth/issued-keys.ts";
import { presentedKey } from "./auth/presented-key.ts";
import { scopeOf, visitOf } from "./auth/visit.ts";
import type { Arrival } from "./http/arrival.ts";
import { readText } from "./http/body.ts";
import { dispatch } from "./http/dispatch.ts";
import { HttpError } from "./http/http-error.ts";
import { decodeSegment, jsonLines, plain } from "./http/plain.ts";

const LARGEST_LINE = 16_384;

async function putStrategy(_route: unknown, arrival: Arrival, scope: Scope): Promise<Response> {
  const problems = await saveStrategy(scope, await readText(arrival, 2 * LARGEST_STRATEGY));
  if (problems.length === 0) return plain("Saved.\n");
  const lines = problems.map(({ line, message }) => `line ${line}: ${message}`);
  throw new HttpError(400, [...lines, "Nothing was saved, and the earlier strategy stays in force."].join("\n"));
}

function getHistory(_route: unknown, { url: { searchParams } }: Arrival, scope: Scope): Response {
  const limit = searchParams.get("limit");
  if (limit !== null && !/^[1-9]\d{0,8}$/.test(limit))
    throw new HttpError(400, "limit must be a whole number above 0.");
  const lines = historyLines(scope, {
    all: /^(|true|1)$/i.test(searchParams.get("attempts") ?? "false"),
    before: searchParams.get("cursor") ?? undefined,
    limit: limit === null ? undefined : Number(limit),
  });
  return jsonLines(lines);
}

async function putCredential({ params }: IRequest, arrival: Arrival, scope: Scope): Promise<Response> {
  await storeCredential(scope, decodeSegment(params.connector), await readText(arrival, LARGEST_LINE));
  return plain("Stored.\n");
}

async function deleteCredential({ params }: IRequest, _arrival: Arrival, scope: Scope): Promise<Response> {
  const removed = await removeCredential(scope, decodeSegment(params.connector));
  return plain(removed ? "Removed.\n" : "None was stored.\n");
}

/** The body is the label, and the reply is the key alone. */
async function postKey(_route: unknown, arrival: Arrival, scope: Scope): Promise<Response> {
  const { id, key } = await issueAgentKey(scope, await readText(arrival, LARGEST_LINE));
  return plain(`${key}\n`, { status: 201, headers: { location: `/api/v1/keys/${id}` } });
}

async function getKeys(_route: unknown, _arrival: Arrival, scope: Scope): Promise<Response> {
  const keys = await listKeys(scope);
  return jsonLines(keys.map((key) => `${JSON.stringify(shownKey(key))}\n`).join(""));
}

async function deleteKey({ params }: IRequest, _arrival: Arrival, scope: Scope): Promise<Response> {
  await revokeKey(scope, decodeSegment(params.id));
  return plain("Revoked.\n");
}

const routes = IttyRouter({ base: "/api/v1" })
  .get("/strategy", async (_route, _arrival: Arrival, scope: Scope) => plain(await tenantStrategy(scope)))
  .put("/strategy", putStrategy)
  .get("/history", getHistory)
  .put("/credentials/:connector+", putCredential)
  .delete("/credentials/:connector+", deleteCredential)
  .get("/keys", getKeys)
  .post("/keys", postKey)
  .delete("/keys/:id", deleteKey);

/** The console's jobs, for scripts. Only owners get in. */
export async function serveApi(arrival: Arrival): Promise<Response | undefined> {
  const caller = await authenticateOwner(arrival, presentedKey(arrival));
  return dispatch(routes, arrival, scopeOf(arrival, visitOf(arrival, caller)));
}
