import { type Confirmer, type Done, dataOf, isDone, type Outcome } from "../../core/outcome.ts";
import { isObject, type JsonObject, objectOf, sameJson } from "../../lib/json.ts";
import { splitPath, valueAt } from "../../lib/paths.ts";
import { hasStars } from "../../lib/redaction/mask.ts";
import { SECOND } from "../../lib/time.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import type { Admitted } from "../admit.ts";
import { lookUp } from "../context.ts";
import { linkedArguments, linkedTool } from "../current.ts";
import { siblingTool } from "../find.ts";
import type { Call } from "../types.ts";
import { type Begun, type Captured, UNDECLARED, undoesCreate, vetted } from "./capture.ts";
import { type Baseline, derive } from "./derive.ts";
import { replacesAll } from "./fields.ts";
import { showsSecretsTruly } from "./masked.ts";
import { entityIn, isHidden, pick, pickShown, type Reading, readingOf } from "./reading.ts";
import { type Change, shownOf, type Undo } from "./stored.ts";

/** The read after a write shares the time that the write has left to settle. */
const REREAD_TIME = 3 * SECOND;
const MOVED = { none: "it is no longer at the same address" };
const OVERLAPPED = { none: "another write to the same record ran beside it, so its earlier state is not known" };
const UNCHECKED = "The state after the write is not known, so later edits would go unnoticed.";

/** Adds what only the reply can tell: the state that the write left, or the id of what it created. */
export async function finishCapture(call: Call, begun: Begun, reply: Outcome, intent: Admitted): Promise<Captured> {
  if (reply.status === "failed" || reply.status === "refused") return UNDECLARED;
  if ("none" in begun) return begun === UNDECLARED && reply.status === "ok" ? deleteCreated(call, reply) : begun;
  const after = await stateAfter(call, begun, reply, intent.confirmedBy);
  if (after === "gone") return MOVED;
  const others = begun.readAt ? await tenantOf(call.scope).overlapping(intent.id, begun.readAt) : [];
  if (others.some(({ isApart }) => !isApart)) return OVERLAPPED;
  const undo =
    "baseline" in begun
      ? await derived(call, begun.baseline, after, others.length === 0)
      : withNewState(call, begun, reply, after);
  const change = "none" in undo ? undefined : undo.reversal.change;
  if (intent.resends !== undefined && change && (!after || sameJson(change.before, change.after)))
    return { none: `its first try may have made the change, so the action to undo is ${intent.resends}` };
  return undo;
}

async function stateAfter(
  call: Call,
  begun: Exclude<Begun, { none: string }>,
  reply: Outcome,
  confirmedBy?: Confirmer,
): Promise<Reading | "gone" | undefined> {
  const echo = "baseline" in begun ? echoIn(call, begun.baseline, reply) : undefined;
  if (echo || reply.status !== "ok") return echo;
  if ("baseline" in begun)
    return readAgain(call, { read: begun.baseline.read, before: begun.baseline.sent }, confirmedBy);
  const { change } = begun.reversal;
  return change && !change.after ? readAgain(call, change, confirmedBy) : undefined;
}

async function derived(
  call: Call,
  baseline: Baseline,
  after: Reading | undefined,
  isAlone: boolean,
): Promise<Captured> {
  const found = derive(call, baseline, after, isAlone);
  return typeof found === "string"
    ? { none: call.redaction.scrub(found) }
    : withTrueSecrets(call, await vetted(call, found), after, baseline.state);
}

function withNewState(call: Call, undo: Undo, reply: Outcome, after: Reading | undefined): Captured {
  const { change } = undo.reversal;
  if (!change || change.after) return undo;
  // A write that waits for input has changed nothing yet, and a later request will finish its capture.
  if (reply.status === "input_required") return withAfter(undo, change, undefined);
  return withTrueSecrets(call, withAfter(undo, change, after ?? asSent(call, change)), after);
}

/** The new state in the write's own reply, which saves a read if it is whole and nothing in it is hidden. */
function echoIn({ tool }: Call, { state, sent }: Baseline, reply: Outcome): Reading | undefined {
  const echoed = isDone(reply) && !tool.rules.showOnce ? entityIn(dataOf(reply), sent) : undefined;
  if (!echoed) return undefined;
  const plain = Object.keys(echoed).filter((field) => !isHidden(state, field) && !hasStars(echoed[field]));
  const needed = Object.keys(replacesAll(tool) ? { ...state.clear, ...echoed, ...sent } : sent);
  const after = pick(echoed, plain);
  return needed.every((field) => plain.includes(field)) ? { shown: after, clear: after } : undefined;
}

/** The new state as the write's arguments give it, if they have every field. An undo then finds that, or a conflict. */
function asSent({ judged, redaction }: Call, { before }: Change): Reading | undefined {
  const fieldsOf = (args: JsonObject): JsonObject => ({ ...args, ...objectOf(args.body) });
  const clear = fieldsOf(judged);
  const hasAll = Object.keys(before).every((field) => Object.hasOwn(clear, field));
  return hasAll ? { clear, shown: fieldsOf(redaction.arguments()) } : undefined;
}

function withAfter(undo: Undo, change: Change, state: Reading | undefined): Undo {
  const { reversal } = undo;
  // An earlier request of the same intent may have added the caveat already.
  const caveats = (reversal.caveats ?? []).filter((caveat) => caveat !== UNCHECKED);
  if (!state) return { ...undo, reversal: { ...reversal, caveats: [...caveats, UNCHECKED] } };
  const fields = Object.keys(change.before);
  return {
    ...undo,
    reversal: { ...reversal, caveats, change: { ...change, after: pick(state.clear, fields) } },
    shown: { ...shownOf(undo), after: pickShown(state, fields) },
  };
}

function withTrueSecrets({ args }: Call, undo: Captured, after: Reading | undefined, earlier = after): Captured {
  if ("none" in undo) return undo;
  const before = undo.reversal.change?.before ?? {};
  const hidden = Object.keys(before).filter(
    (field) => !sameJson(before[field], shownOf(undo).before?.[field]) && !earlier?.personal?.includes(field),
  );
  const isTrue = hidden.length === 0 || (after !== undefined && showsSecretsTruly(after, hidden, before, args));
  return isTrue ? undo : { none: "the upstream has not shown that it gives a secret back as it was set" };
}

async function readAgain(
  call: Call,
  { read, before }: Pick<Change, "read" | "before">,
  confirmedBy?: Confirmer,
): Promise<Reading | "gone" | undefined> {
  const tool = await siblingTool(call.scope, call.tool.connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return undefined;
  const outcome = await lookUp(call, tool, read.arguments, { signal: AbortSignal.timeout(REREAD_TIME), confirmedBy });
  return outcome.status === "failed" && outcome.httpStatus === 404 ? "gone" : readingOf(outcome, before);
}

async function deleteCreated(call: Call, reply: Done): Promise<Captured> {
  const { deleter } = call.tool.detail;
  if (!deleter || !undoesCreate(call.tool) || call.undoes !== undefined) return UNDECLARED;
  if (deleter.only201 && reply.httpStatus !== 201) return { none: "the upstream did not say that it created anything" };
  const id =
    valueAt(dataOf(reply), splitPath(deleter.field)) ?? valueAt(dataOf(reply), splitPath(deleter.field).slice(-1));
  if (id === undefined || id === null || isObject(id) || Array.isArray(id))
    return { none: "the reply does not name what was created" };
  const tool = await linkedTool(call, deleter);
  const value = tool.schema.fits([deleter.id], id) || typeof id === "string" ? id : JSON.stringify(id);
  const reversal = { tool: tool.localName, arguments: { ...linkedArguments(call, deleter), [deleter.id]: value } };
  return vetted(call, { reversal, deletesCreated: true });
}
