import { removeCredential, storeCredential } from "../connectors/vault/store.ts";
import type { Scope } from "../core/scope.ts";
import { objectOf, parsedText } from "../lib/json.ts";
import { draftOf, LARGEST_STRATEGY } from "../pipeline/policy/draft.ts";
import { replay } from "../pipeline/policy/replay.ts";
import { rulesInForce, savedStrategy, saveStrategy } from "../pipeline/policy/save.ts";
import { frozenEverywhere } from "../state/deployment-freeze.ts";
import { frozenText, isFrozen } from "../state/freeze.ts";
import { revokeAgent } from "./agents.ts";
import { authenticateOwner } from "./auth/authenticate.ts";
import { issueAgentKey, listKeys, shownKey } from "./auth/issued-keys.ts";
import { presentedKey } from "./auth/presented-key.ts";
import { scopeOf, visitOf } from "./auth/visit.ts";
import { changeAskedBy, doubtAbout, freezeTenant } from "./freeze.ts";
import { serveHistory } from "./history.ts";
import type { Arrival } from "./http/arrival.ts";
import { readText } from "./http/body.ts";
import { dispatch, type Handler, type Routed, type RouteTable } from "./http/dispatch.ts";
import { HttpError } from "./http/http-error.ts";
import { decodeSegment, json, jsonLines, plain } from "./http/plain.ts";
import { serveRollback } from "./rollback.ts";
import { rejected, strategyText } from "./strategies.ts";
import { removeWebhook, setWebhook } from "./webhook.ts";

const LARGEST_LINE = 16_384;

/** What the handlers of the owner's API are given, once the caller is known to be an owner. */
export interface AsOwner {
  scope: Scope;
}

type ApiRequest = Routed & AsOwner;

/** Serves the owner's API, which does the console's jobs for scripts. Anyone but an owner is refused on every path. */
export function serveApi(routes: RouteTable<AsOwner>): Handler {
  return async ({ arrival }) => {
    const caller = await authenticateOwner(arrival, presentedKey(arrival), { needsCheck: needsCheck(arrival) });
    return dispatch(routes, { arrival, scope: scopeOf(arrival, visitOf(arrival, caller)) });
  };
}

/** Whether the upstream must confirm the key now. Reading, freezing and revoking must work while it is down. */
function needsCheck({ request: { method }, url }: Arrival): boolean {
  const isFreeze = url.pathname.startsWith("/api/v1/freeze");
  const isRevocation = method === "DELETE" && /^\/api\/v1\/(keys|credentials)\//.test(url.pathname);
  return method !== "GET" && !isRevocation && !(isFreeze && method === "PUT");
}

export async function getStrategy({ params, scope }: ApiRequest): Promise<Response> {
  return plain(await strategyText(scope, params.id && decodeSegment(params.id)));
}

export async function putStrategy({ arrival, params, scope }: ApiRequest): Promise<Response> {
  const key = params.id && decodeSegment(params.id);
  if (key !== undefined) await strategyText(scope, key);
  const text = await readText(arrival, 2 * LARGEST_STRATEGY);
  const problems = await saveStrategy(scope, text, key);
  if (problems.length > 0) throw rejected(problems, "Nothing was saved, and the earlier strategy stays in force.");
  return plain(`Saved. ${rulesInForce(text)}\n`);
}

/** Judges the history by the strategy in the body, and saves nothing. */
export async function previewStrategy({ arrival, scope }: ApiRequest): Promise<Response> {
  const key = arrival.url.searchParams.get("key") ?? undefined;
  const { strategy, problems } = await draftOf(scope, await readText(arrival, 2 * LARGEST_STRATEGY), "tenant");
  if (problems.length > 0) throw rejected(problems, "Nothing was judged.");
  const replayed = await replay(scope, strategy, key);
  if (key !== undefined && replayed.length === 0 && (await savedStrategy(scope, key)) === undefined)
    throw new HttpError(404, "No key has that id, and no write in the history was made with one.");
  const ids = (wanted: string): string[] =>
    replayed.flatMap(({ entry, verdict }) => (verdict === wanted ? entry.id : []));
  const rules = strategy.rules.length;
  return json({ rules, checked: replayed.length, refused: ids("refused"), undecided: ids("undecided") });
}

export function getHistory({ arrival, scope }: ApiRequest): Response {
  return serveHistory(scope, arrival.url.searchParams);
}

export function postUndo({ arrival, scope }: ApiRequest): Promise<Response> {
  return serveRollback(scope, arrival.url.searchParams);
}

/** Serves both the PUT and the DELETE. */
export async function changeFreeze({ arrival: { request, url }, scope }: ApiRequest): Promise<Response> {
  const change = changeAskedBy(scope.deployment, request.method, url.searchParams);
  const { owner, operator = [] } = await freezeTenant(scope, change);
  const own = owner ? `Frozen: ${frozenText(owner)}. Reads and your own undo still work.` : "You have no freeze.";
  if (change.to === "frozen")
    return plain(`${[own, doubtAbout(scope.deployment, change.tools ?? [])].filter(Boolean).join("\n")}\n`);
  const above = [...operator, ...(await frozenEverywhere(scope.env))];
  if (above.length === 0 || (change.tools && !isFrozen(above, change.tools))) return plain(`${own}\n`);
  throw new HttpError(403, `${own} The operator has frozen ${frozenText(above)}, and only they can lift that.`);
}

/** The body is the URL, or JSON with a `url`. The reply is the signing secret alone, for a script to capture. */
export async function putWebhook({ arrival, scope }: ApiRequest): Promise<Response> {
  const body = (await readText(arrival, LARGEST_LINE)).trim();
  const { url } = objectOf(parsedText(body));
  return plain(`${await setWebhook(scope, typeof url === "string" ? url : body)}\n`);
}

export async function deleteWebhook({ scope }: ApiRequest): Promise<Response> {
  return plain((await removeWebhook(scope)) ? "Removed.\n" : "None was set.\n");
}

export async function putCredential({ arrival, params, scope }: ApiRequest): Promise<Response> {
  await storeCredential(scope, decodeSegment(params.connector), await readText(arrival, LARGEST_LINE));
  return plain("Stored.\n");
}

export async function deleteCredential({ params, scope }: ApiRequest): Promise<Response> {
  const removed = await removeCredential(scope, decodeSegment(params.connector));
  return plain(removed ? "Removed.\n" : "None was stored.\n");
}

/** Issues an agent key. The reply is the key alone, for a script to capture. */
export async function postKey({ arrival, scope }: ApiRequest): Promise<Response> {
  const { label, strategy } = keyWanted(await readText(arrival, LARGEST_LINE));
  const { id, key } = await issueAgentKey(scope, label, strategy);
  return plain(`${key}\n`, { status: 201, headers: { location: `/api/v1/keys/${id}` } });
}

/** The body is the label, or JSON with a `label` and a `strategy`. */
function keyWanted(body: string): { label: string; strategy: string } {
  const given = objectOf(parsedText(body.trim()));
  if (!("strategy" in given || "label" in given)) {
    // Rules that were taken for a label would leave the key with none.
    if (!/(?:#|%23)(?:[\s+]|%20)*guardrails|(?:^|&)strategy=|"strategy" ?:/i.test(body))
      return { label: body, strategy: "" };
    throw new HttpError(400, 'To give a key rules, send valid JSON: {"label": "…", "strategy": "…"}.');
  }
  const { label = "", strategy = "", ...others } = given;
  if (typeof label === "string" && typeof strategy === "string" && Object.keys(others).length === 0)
    return { label, strategy };
  throw new HttpError(400, 'A JSON body has only "label" and "strategy", and each is a string.');
}

export async function getKeys({ scope }: ApiRequest): Promise<Response> {
  const keys = await listKeys(scope);
  return jsonLines(keys.map((key) => `${JSON.stringify(shownKey(key))}\n`).join(""));
}

export async function deleteKey({ params, scope }: ApiRequest): Promise<Response> {
  await revokeAgent(scope, decodeSegment(params.id));
  return plain("Revoked.\n");
}
