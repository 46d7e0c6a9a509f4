import { IttyRouter } from "itty-router";
import { type Arrival, HttpError } from "../auth/arrival.ts";
import { authenticateOwner } from "../auth/authenticate.ts";
import { readText } from "../auth/body.ts";
import { presentedKey } from "../auth/presented-key.ts";
import { scopeOf, visitOf } from "../auth/visit.ts";
import type { Scope } from "../core/scope.ts";
import { historyLines } from "../pipeline/history.ts";
import { LARGEST_STRATEGY, saveStrategy, tenantStrategy } from "../pipeline/policy/save.ts";

const PRIVATE = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

function plain(text: string): Response {
  return new Response(text, { headers: { ...PRIVATE, "content-type": "text/plain; charset=utf-8" } });
}

function only(allow: string): () => never {
  return () => {
    throw new HttpError(405, `Use ${allow}.`, { allow });
  };
}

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
  return new Response(lines, { headers: { ...PRIVATE, "content-type": "application/x-ndjson; charset=utf-8" } });
}

const routes = IttyRouter({ base: "/api/v1" })
  .get("/strategy", async (_route, _arrival: Arrival, scope: Scope) => plain(await tenantStrategy(scope)))
  .put("/strategy", putStrategy)
  .all("/strategy", only("GET, PUT"))
  .get("/history", getHistory)
  .all("/history", only("GET"));

/** The console's jobs, for scripts. Only owners get in. */
export async function serveApi(arrival: Arrival): Promise<Response | undefined> {
  const caller = await authenticateOwner(arrival, presentedKey(arrival));
  return routes.fetch(
    { method: arrival.request.method, url: arrival.url.href },
    arrival,
    scopeOf(arrival, visitOf(arrival, caller)),
  );
}
