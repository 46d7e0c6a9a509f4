import type { Reversal } from "../../core/config/code.ts";
import { type Confirmer, dataOf, isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type JsonObject, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { cutJson } from "../../lib/results/cut.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { callTool } from "../call.ts";
import { lookUp } from "../context.ts";
import { storedEntry } from "../entry.ts";
import { siblingTool } from "../find.ts";
import { consentOf } from "../prepare.ts";
import { CallRedaction } from "../redaction.ts";
import type { CallRequest, OpenedRequest } from "../types.ts";
import { entityIn, isWritable, pick } from "./derive.ts";
import type { UndoPlan } from "./plan.ts";

type Change = NonNullable<Reversal["change"]>;

/** An undo is a read, a write and a second read, and one confirmation serves them all. */
type Agreed = Pick<OpenedRequest, "consent" | "confirmedBy">;

/** The state now, or else why there is none. */
interface Reading {
  state?: JsonObject;
  failure: Outcome;
}

const DIFFERENCE_BYTES = 4000;

export interface UndoOptions {
  token?: string;
  idempotencyKey?: string;
  by?: Confirmer;
}

/** Runs the reversal through the whole pipeline, so that today's policy applies to it. */
export async function applyUndo(plan: UndoPlan, { token, idempotencyKey, by }: UndoOptions): Promise<Outcome> {
  const { action, scope, tool, undo } = plan;
  const { change, caveats = [] } = undo.reversal;
  const agreed = { consent: consentOf(plan, token), confirmedBy: by };
  const now = change && (change.after || undo.carry) ? await stateOf(plan, change, agreed) : undefined;
  const args = { ...withCarried(plan, now?.state), _idempotency_key: idempotencyKey };
  const request: CallRequest = { scope, tool, arguments: args, via: "undo", undoes: action, ...agreed };

  // A repeat or a later round belongs to an undo that has been checked already.
  const isFirst = !plan.done && !scope.client?.round?.state.intent;
  const obstacle = isFirst && change && now ? laterEdit(plan, change, now) : undefined;
  if (obstacle) {
    const entry = storedEntry({ ...request, redaction: new CallRedaction({ scope, tool, args }) }, obstacle);
    await tenantOf(scope).note(tool.name, obstacle.status, entry);
    return obstacle;
  }

  const outcome = await callTool(request);
  if (outcome.status === "pending") return withNotes(outcome, `The undo of ${action} is not finished.`);
  if (outcome.status !== "ok") return outcome;
  const failure = change && !plan.done ? await readBack(plan, change, agreed) : undefined;
  if (!failure) return withNotes(outcome, `${action} is undone.`, ...caveats);
  if (outcome.action) await tenantOf(scope).disownUndo(outcome.action);
  return { ...failure, cause: "tool", action: outcome.action, httpStatus: outcome.httpStatus };
}

function withCarried({ tool, undo: { reversal, carry = [] } }: UndoPlan, state: JsonObject = {}): JsonObject {
  const { body } = reversal.arguments;
  const carried = carry.filter((field) => isWritable(tool, field, valueAt(state, [field])));
  return isObject(body) ? { ...reversal.arguments, body: { ...body, ...pick(state, carried) } } : reversal.arguments;
}

function laterEdit(plan: UndoPlan, change: Change, { state, failure }: Reading): Outcome | undefined {
  if (!state) return withNotes(failure, "The undo was not sent, because the current state could not be read.");
  const changed = differences(state, change, change.after ?? {}, plan.undo.sent);
  // The history keeps only a refusal's first line, and the second holds captured state.
  const message = `The fields have changed since ${plan.action}, so an undo would overwrite a later edit.\n${changed}`;
  return changed === undefined ? undefined : refused(new Refusal("conflict", message));
}

/** Reads the record again after an undo, because an upstream may answer 200 and ignore a field. */
async function readBack(
  plan: UndoPlan,
  change: Change,
  agreed: Agreed,
): Promise<{ status: "failed" | "unknown"; text: string } | undefined> {
  const { state } = await stateOf(plan, change, agreed);
  const accepted = "UndoError: the upstream accepted the undo, but";
  if (!state) return { status: "unknown", text: `${accepted} the state could not be read back.` };
  const left = differences(state, change, change.before);
  return left === undefined ? undefined : { status: "failed", text: `${accepted} did not restore: ${left}` };
}

async function stateOf(
  { scope, tool: { connector } }: UndoPlan,
  { read, before }: Change,
  agreed: Agreed,
): Promise<Reading> {
  const failure = refused(new Refusal("unavailable", `${read.tool} no longer gives the state that this undo needs.`));
  const tool = await siblingTool(scope, connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return { failure };
  // The read that checks an undo must finish even if the client has hung up.
  const { signal } = new AbortController();
  const outcome = await lookUp({ scope, reenter: callTool, ...agreed }, tool, read.arguments, { signal });
  if (!isDone(outcome)) return { failure: outcome };
  return { state: entityIn(dataOf(outcome), before), failure };
}

/** The changed fields that hold neither the expected value nor its alternative, as JSON. */
function differences(
  state: JsonObject,
  { before }: Change,
  expected: JsonObject,
  alternative: JsonObject = {},
): string | undefined {
  const found = Object.keys(before).flatMap((field) => {
    const now = valueAt(state, [field]);
    const matches =
      sameJson(now, expected[field]) || (Object.hasOwn(alternative, field) && sameJson(now, alternative[field]));
    return matches ? [] : [[field, { expected: expected[field] ?? null, now: now ?? null }]];
  });
  return found.length === 0 ? undefined : cutJson(Object.fromEntries(found), DIFFERENCE_BYTES).text;
}
