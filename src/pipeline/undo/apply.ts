import { type Confirmer, type Done, isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type JsonObject, objectOf } from "../../lib/json.ts";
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
import { notTheirs, type UndoPlan } from "./plan.ts";
import { pick, pickShown, type Reading, readingOf } from "./reading.ts";
import { changedPaths, rebased } from "./rebase.ts";
import { type Change, shownOf, type Undo } from "./stored.ts";

/** An undo is a read, a write and a second read, and one confirmation serves them all. */
type Agreed = Pick<OpenedRequest, "consent" | "confirmedBy">;

const ACCEPTED = "UndoError: the upstream accepted the undo, but";

export interface UndoOptions {
  token?: string;
  idempotencyKey?: string;
  /** Who has agreed to it already, as one of the undos of a run. */
  confirmedBy?: Confirmer;
}

/** Runs the reversal through the whole pipeline, so that today's policy applies to it. */
export async function applyUndo(plan: UndoPlan, options: UndoOptions): Promise<Outcome> {
  const { action, scope, undo, doubt } = plan;
  const forbidden = await notTheirs(plan);
  if (forbidden) return noted(reversalRequest(plan), refused(forbidden));
  const { change } = undo.reversal;
  const agreed = agreedTo(plan, options);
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
  request.arguments = { ...request.arguments, _idempotency_key: options.idempotencyKey };

  if (doubt && change && now && differing(now, pathsOf(undo, change), change.before).length === 0) {
    await resolveUnknown(scope, doubt, { happened: true, by: "read" });
    const found: Done = { status: "ok", action: doubt, repeat: true };
    return undone(plan, withNotes(found, `The earlier undo (${doubt}) did go through, so nothing was sent.`));
  }
  // A repeat or a later round belongs to an undo that has been checked already.
  const isFirst = !plan.done && !scope.client?.round?.state.intent;
  const obstacle = isFirst && change && read ? laterEdit(plan, change, read, carried) : undefined;
  if (obstacle) return noted(request, obstacle);
  const outcome = await callTool(request);
  if (outcome.status === "pending") return withNotes(outcome, `The undo of ${action} is not finished.`);
  return outcome.status === "ok" ? undone(plan, outcome) : outcome;
}

/** An owner who asks for an undo in person has approved it. */
export function agreedTo(plan: UndoPlan, { token, confirmedBy }: UndoOptions): Agreed {
  return { consent: consentOf(plan, token), confirmedBy: plan.isOwners ? "owner" : confirmedBy };
}

/** Puts in the history an undo that was stopped before it reached the guards. */
async function noted(request: CallRequest, outcome: Outcome): Promise<Outcome> {
  await tenantOf(request.scope).note(
    request.tool.name,
    outcome.status,
    storedEntry(await unprepared(request), outcome),
  );
  return outcome;
}

/** The call that an undo makes. `carried` names the fields that it sends along as they are `now`. */
export function reversalRequest(
  { action, scope, tool, undo, isOthers, isOwners }: UndoPlan,
  now?: Reading,
  carried: string[] = [],
): CallRequest {
  const { reversal, sent } = undo;
  const shown = shownOf(undo);
  const withBody = (
    args: JsonObject,
    earlier: JsonObject | undefined,
    current: (fields: string[]) => JsonObject,
  ): JsonObject => {
    if (!now || !isObject(args.body)) return args;
    const { before, after } = reversal.change ?? {};
    const fields = Object.keys({ ...before, ...after });
    // A capture function's arguments are its own, and only a derived undo's mirror the record.
    const restored =
      sent &&
      after &&
      rebased({ before, sent, after }, pick(now.clear, fields), { before: earlier, now: current(fields) });
    return { ...args, body: { ...args.body, ...objectOf(restored), ...current(carried) } };
  };
  return {
    scope,
    tool,
    arguments: withBody(reversal.arguments, reversal.change?.before, (fields) => pick(now?.clear ?? {}, fields)),
    shownArguments: withBody(shown.arguments, shown.before, (fields) => (now ? pickShown(now, fields) : {})),
    via: "undo",
    undoes: action,
    undoesOthers: isOthers,
    isOwnersUndo: isOwners,
  };
}

/** Where an undo must find what its write left, and must leave what was there before. */
export function pathsOf({ sent }: Undo, { before, after }: Change): string[][] {
  const fields = Object.keys(before).map((field) => [field]);
  // A capture function's undo sends whole fields, so all of each must be as the write left it.
  return sent && after ? changedPaths({ before, sent, after }) : fields;
}

function undone({ action, undo }: UndoPlan, outcome: Done): Done {
  const claim = undo.isIncomplete ? `Only part of ${action} could be reversed.` : `${action} is undone.`;
  return withNotes(outcome, claim, ...(undo.reversal.caveats ?? []));
}

/** Why an undo must not be sent to the record as it is now, if it must not. */
export function laterEdit(
  plan: UndoPlan,
  change: Change,
  now: Reading | Outcome,
  carried?: Carried,
): Outcome | undefined {
  if (!("clear" in now)) return withNotes(now, "The undo was not sent, because the current state could not be read.");
  const { action, undo, doubt, mayFind = [] } = plan;
  const paths = pathsOf(undo, change);
  const { after } = change;
  // A field may be back as it was, by an undo that ended in doubt or by itself. If all are, someone else has done that.
  const moved = after
    ? [undo.sent, ...mayFind].reduce((left, values) => differing(now, left, after, values), paths)
    : [];
  const isAllBack = differing(now, paths, change.before).length === 0;
  const changed = isAllBack && !doubt ? moved : differing(now, moved, change.before);
  if (changed.length > 0) {
    // The history keeps only a refusal's first line, and the second holds captured state.
    const difference = describeDifference(now, changed, shownOf(undo).after ?? {});
    const message = `The fields have changed since ${action}, so an undo would overwrite a later edit.\n${difference}`;
    return refused(new Refusal("conflict", message));
  }
  if (!carried?.atRisk.length) return undefined;
  const message = `The record has been edited since ${action}. An undo could erase fields that it cannot send along.`;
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
  const paths = pathsOf(plan.undo, change);
  const left = differing(now, paths, change.before);
  if (left.length === 0) return done;
  const changedNothing = earlier !== undefined && differing(now, paths, earlier.clear).length === 0;
  return {
    ...failed,
    status: changedNothing ? "failed" : "partial",
    // The history keeps the text, and never a note.
    text: `${ACCEPTED} did not restore ${[...new Set(left.map(([field]) => field))].join(", ")}.`,
    notes: [describeDifference(now, left, shownOf(plan.undo).before ?? {})],
  };
}

/** The record as it is now, or else why it could not be read. */
export async function stateOf(
  { scope, tool: { connector } }: UndoPlan,
  { read, before, after }: Change,
  agreed: Agreed,
): Promise<Reading | Outcome> {
  const failure = refused(new Refusal("unavailable", `${read.tool} no longer gives the state that this undo needs.`));
  const tool = await siblingTool(scope, connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return failure;
  // The read that checks an undo must finish even if the client has hung up.
  const { signal } = new AbortController();
  const outcome = await lookUp({ scope, reenter: callTool, ...agreed }, tool, read.arguments, { signal });
  return isDone(outcome) ? (readingOf(outcome, { ...before, ...after }) ?? failure) : outcome;
}
