import type { Reversal } from "../../core/config/code.ts";
import { type Confirmer, type Done, isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { callTool } from "../call.ts";
import { lookUp } from "../context.ts";
import { storedEntry } from "../entry.ts";
import { siblingTool } from "../find.ts";
import { consentOf, unprepared } from "../prepare.ts";
import { resolveUnknown } from "../resolve.ts";
import type { CallRequest, OpenedRequest } from "../types.ts";
import { type Carried, carriedBy } from "./carry.ts";
import { describeDifference, differing } from "./compare.ts";
import type { UndoPlan } from "./plan.ts";
import { pick, pickShown, type Reading, readingOf } from "./reading.ts";
import { shownOf } from "./stored.ts";

type Change = NonNullable<Reversal["change"]>;

/** An undo is a read, a write and a second read, and one confirmation serves them all. */
type Agreed = Pick<OpenedRequest, "consent" | "confirmedBy">;

const ACCEPTED = "UndoError: the upstream accepted the undo, but";

export interface UndoOptions {
  token?: string;
  idempotencyKey?: string;
  by?: Confirmer;
}

/** Runs the reversal through the whole pipeline, so that today's policy applies to it. */
export async function applyUndo(plan: UndoPlan, { token, idempotencyKey, by }: UndoOptions): Promise<Outcome> {
  const { action, scope, tool, undo, doubt } = plan;
  const { change } = undo.reversal;
  const agreed = { consent: consentOf(plan, token), confirmedBy: by };
  const reads = change && (change.after || undo.carry || doubt);
  const readAt = reads ? await tenantOf(scope).mark() : undefined;
  const read = reads ? await stateOf(plan, change, agreed) : undefined;
  const now = read && "clear" in read ? read : undefined;
  const carried = now && (await carriedBy(plan, now));
  const request: CallRequest = {
    ...reversalRequest(plan, now, carried?.fields),
    ...agreed,
    readAt,
    verify: change && ((outcome) => readBack(plan, change, agreed, outcome, now)),
  };
  request.arguments = { ...request.arguments, _idempotency_key: idempotencyKey };

  if (doubt && change && now && differing(now, Object.keys(change.before), change.before).length === 0) {
    await resolveUnknown(scope, doubt, { happened: true, by: "read" });
    const found: Done = { status: "ok", action: doubt, repeat: true };
    return undone(plan, withNotes(found, `The earlier undo (${doubt}) did go through, so nothing was sent.`));
  }
  // A repeat or a later round belongs to an undo that has been checked already.
  const isFirst = !plan.done && !scope.client?.round?.state.intent;
  const obstacle = isFirst && change && read ? laterEdit(plan, change, read, carried) : undefined;
  if (obstacle) {
    await tenantOf(scope).note(tool.name, obstacle.status, storedEntry(await unprepared(request), obstacle));
    return obstacle;
  }
  const outcome = await callTool(request);
  if (outcome.status === "pending") return withNotes(outcome, `The undo of ${action} is not finished.`);
  return outcome.status === "ok" ? undone(plan, outcome) : outcome;
}

/** The call that an undo makes. `carried` names the fields that it sends along as they are `now`. */
export function reversalRequest(
  { action, scope, tool, undo }: UndoPlan,
  now?: Reading,
  carried: string[] = [],
): CallRequest {
  const withBody = (args: JsonObject, more: JsonObject | undefined): JsonObject =>
    isObject(args.body) ? { ...args, body: { ...args.body, ...more } } : args;
  return {
    scope,
    tool,
    arguments: withBody(undo.reversal.arguments, now && pick(now.clear, carried)),
    shownArguments: withBody(shownOf(undo).arguments, now && pickShown(now, carried)),
    via: "undo",
    undoes: action,
  };
}

function undone({ action, undo }: UndoPlan, outcome: Done): Done {
  const claim = undo.isIncomplete ? `Only part of ${action} could be reversed.` : `${action} is undone.`;
  return withNotes(outcome, claim, ...(undo.reversal.caveats ?? []));
}

function laterEdit(plan: UndoPlan, change: Change, now: Reading | Outcome, carried?: Carried): Outcome | undefined {
  if (!("clear" in now)) return withNotes(now, "The undo was not sent, because the current state could not be read.");
  const { action, undo, doubt } = plan;
  // An undo that ended in doubt may have restored some of the fields.
  const fields = Object.keys(change.before);
  const changed = change.after
    ? differing(now, fields, change.after, undo.sent, doubt ? change.before : undefined)
    : [];
  if (changed.length > 0) {
    // The history keeps only a refusal's first line, and the second holds captured state.
    const difference = describeDifference(now, changed, shownOf(undo).after ?? {});
    const message = `The fields have changed since ${action}, so an undo would overwrite a later edit.\n${difference}`;
    return refused(new Refusal("conflict", message));
  }
  if (!carried?.atRisk.length) return undefined;
  const message = `The record has been edited since ${action}. An undo replaces all of it, and could erase fields that it cannot send along.`;
  return refused(new Refusal("conflict", `${message}\n${carried.atRisk.join(", ")}`));
}

/** Reads the record again after an undo, because an upstream may answer 200 and ignore a field. */
async function readBack(
  plan: UndoPlan,
  change: Change,
  agreed: Agreed,
  done: Done,
  earlier?: Reading,
): Promise<Outcome> {
  const failed = { cause: "tool", httpStatus: done.httpStatus } as const;
  const now = await stateOf(plan, change, agreed);
  if (!("clear" in now)) return { ...failed, status: "unknown", text: `${ACCEPTED} the state could not be read back.` };
  const fields = Object.keys(change.before);
  const left = differing(now, fields, change.before);
  if (left.length === 0) return done;
  const changedNothing = earlier !== undefined && differing(now, fields, earlier.clear).length === 0;
  return {
    ...failed,
    status: changedNothing ? "failed" : "partial",
    // The history keeps the text, and never a note.
    text: `${ACCEPTED} did not restore ${left.join(", ")}.`,
    notes: [describeDifference(now, left, shownOf(plan.undo).before ?? {})],
  };
}

/** The record as it is now, or else why it could not be read. */
async function stateOf(
  { scope, tool: { connector } }: UndoPlan,
  { read, before }: Change,
  agreed: Agreed,
): Promise<Reading | Outcome> {
  const failure = refused(new Refusal("unavailable", `${read.tool} no longer gives the state that this undo needs.`));
  const tool = await siblingTool(scope, connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return failure;
  // The read that checks an undo must finish even if the client has hung up.
  const { signal } = new AbortController();
  const outcome = await lookUp({ scope, reenter: callTool, ...agreed }, tool, read.arguments, { signal });
  return isDone(outcome) ? (readingOf(outcome, before) ?? failure) : outcome;
}
