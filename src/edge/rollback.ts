import { logFault } from "../core/log.ts";
import type { Scope } from "../core/scope.ts";
import { parseJson } from "../lib/json.ts";
import { linesOf } from "../lib/streams.ts";
import type { Session } from "../mcp/session.ts";
import type { RollbackLine } from "../pipeline/undo/rollback.ts";
import type { Filters } from "../state/filters.ts";
import { stubOf } from "../state/stub.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { checkParameters, FILTERS, filtersIn, flagIn } from "./filters.ts";
import { HttpError } from "./http/http-error.ts";
import { jsonLines } from "./http/plain.ts";

/**
 * Cloudflare limits the CPU time and the subrequests of each invocation, so each batch is an invocation of its own, in
 * an object. An undo is usually three upstream requests, and the free plan allows 50.
 */
const BATCH = 8;

/** `POST …/undo`, for the owner's API and the operator's. */
export async function serveRollback(scope: Scope, query: URLSearchParams): Promise<Response> {
  checkParameters(query, [...FILTERS, "apply"]);
  // A shell variable that was never set would otherwise widen the rollback to every key.
  const blank = FILTERS.find((name) => query.get(name)?.trim() === "");
  if (blank) throw new HttpError(400, `${blank} is empty. Give it a value, or leave it out.`);
  const [filters, apply] = [filtersIn(query), flagIn(query, "apply")];
  if (apply) checkNarrowed(filters);
  const actions = await tenantOf(scope).toRollBack(filters);
  const response = jsonLines(linesOf(rollBack(scope, actions, apply)));
  response.headers.set("x-total-count", String(actions.length));
  return response;
}

export function isNarrowed(filters: Filters): boolean {
  return Object.values(filters).some((value) => value !== undefined);
}

export function checkNarrowed(filters: Filters): void {
  if (!isNarrowed(filters))
    throw new HttpError(400, "With no filter, this would undo the whole history. Give one, such as key or since.");
}

/** Gives one line for each action, in batches. It goes on only while they are read. */
export async function* rollBack(scope: Scope, actions: string[], apply: boolean): AsyncGenerator<RollbackLine[]> {
  const { env, caller, selectors, forwarded, origin, requestId } = scope;
  const visit = { caller, selectors, forwarded, origin, requestId };
  // A session's name begins with its id and a space, so no client can name this object.
  const worker = stubOf<Session>(env.SESSION, `rollback\n${caller.tenant}`);
  for (let done = 0; done < actions.length; done += BATCH) {
    const batch = actions.slice(done, done + BATCH);
    const lines = await worker
      .rollBack(visit, batch, apply)
      .catch((error: unknown) => logFault("rollback", error, requestId));
    if (lines) {
      yield parseJson(lines) as unknown as RollbackLine[];
      continue;
    }
    // Going on would undo older actions before newer ones.
    const reason = "The rollback was interrupted. Run it again, which undoes nothing twice.";
    yield actions
      .slice(done)
      .map((action, at) => ({ action, status: apply && at < BATCH ? "unknown" : "failed", reason }));
    return;
  }
}
