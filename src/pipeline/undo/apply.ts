import type { Reversal } from "../../core/config/code.ts";
import { dataOf, isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type JsonObject, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { cutJson } from "../../lib/results/cut.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { callTool } from "../call.ts";
import { alone } from "../context.ts";
import { entryOf } from "../entry.ts";
import { siblingTool } from "../find.ts";
import { CallRedaction } from "../redaction.ts";
import type { CallRequest } from "../types.ts";
import { entityIn, isWritable, pick } from "./derive.ts";
import type { UndoPlan } from "./plan.ts";

type Change = NonNullable<Reversal["change"]>;

/** The state now, or else why there is none. */
interface Reading {
  state?: JsonObject;
  failure: Outcome;
}

const DIFFERENCE_BYTES = 4000;

export interface UndoOptions {
  token?: string;
  idempotencyKey?: string;
  by?: CallRequest["confirmedBy"];
}

/** Runs the reversal through the whole pipeline, so that today's policy applies to it. */
export async function applyUndo(plan: UndoPlan, { token, idempotencyKey, by }: UndoOptions): Promise<Outcome> {
  const { action, scope, tool, undo } = plan;
  const { change, caveats = [] } = undo.reversal;
  const now = change && (change.after || undo.carry) ? await stateOf(plan, change) : undefined;
  const args = { ...withCarried(plan, now?.state), _confirm: token, _idempotency_key: idempotencyKey };
  const request: CallRequest = { scope, tool, arguments: args, via: "undo", undoes: action, confirmedBy: by };

  // A repeat or a later round belongs to an undo that has been checked already.
  const isFirst = !plan.done && !scope.client?.round?.state.intent;
  const obstacle = isFirst && change && now ? laterEdit(plan, change, now) : undefined;
  if (obstacle) {
    const entry = entryOf({ ...request, redaction: new CallRedaction(request) }, obstacle);
    await tenantOf(scope).note(tool.name, obstacle.status, entry);
    return obstacle;
  }

  const outcome = await callTool(request);
  if (outcome.status === "pending") return withNotes(outcome, `The undo of ${action} is not finished.`);
  if (outcome.status !== "ok") return outcome;
  const failure = change && !plan.done ? await readBack(plan, change) : undefined;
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

/** An upstream may answer 200 and ignore a field. */
async function readBack(
  plan: UndoPlan,
  change: Change,
): Promise<{ status: "failed" | "unknown"; text: string } | undefined> {
  const { state } = await stateOf(plan, change);
  const accepted = "UndoError: the upstream accepted the undo, but";
  if (!state) return { status: "unknown", text: `${accepted} the state could not be read back.` };
  const left = differences(state, change, change.before);
  return left === undefined ? undefined : { status: "failed", text: `${accepted} did not restore: ${left}` };
}

async function stateOf({ scope, tool: { connector } }: UndoPlan, { read, before }: Change): Promise<Reading> {
  const failure = refused(new Refusal("unavailable", `${read.tool} no longer gives the state that this undo needs.`));
  const tool = await siblingTool(scope, connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return { failure };
  const uncancellable = alone(scope, new AbortController().signal);
  const outcome = await callTool({ scope: uncancellable, tool, arguments: read.arguments, via: "lookup" });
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
