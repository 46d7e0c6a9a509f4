import { forwardedTo } from "../../connectors/headers.ts";
import type { Capture, Reversal } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { type Confirmer, type Done, dataOf, isDone, type Outcome, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, sameJson } from "../../lib/json.ts";
import { splitPath, valueAt } from "../../lib/paths.ts";
import { findMask } from "../../lib/redaction/mask.ts";
import { SECOND } from "../../lib/time.ts";
import type { Mark } from "../../state/tenant/in-flight.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import type { Admitted } from "../admit.ts";
import { lookUp, lookupContext } from "../context.ts";
import { linkedArguments, linkedTool } from "../current.ts";
import { siblingTool } from "../find.ts";
import type { Call } from "../types.ts";
import { type Baseline, derive, isDerivable, ownArguments, readBaseline, replacesAll } from "./derive.ts";
import { type Masked, masksIn, showsSecretsTruly, unmasked } from "./masked.ts";
import { entityIn, isHidden, pick, pickShown, type Reading, readingOf } from "./reading.ts";
import { type Found, shownOf, type Undo } from "./stored.ts";
import { vet } from "./vet.ts";

/** A reversal, or why there is none. */
export type Captured = Undo | { none: string };

/** What is known before the write is sent. */
export type Begun = Captured | { baseline: Baseline; readAt?: Mark };

type Change = NonNullable<Reversal["change"]>;

/** The read after a write shares the time that the write has left to settle. */
const REREAD_TIME = 3 * SECOND;
const UNDECLARED = { none: "this tool has no reversal" };
const MOVED = { none: "it is no longer at the same address" };
const UNCHECKED = "The state after the write is not known, so later edits would go unnoticed.";

/** Whether capturing this tool's undo may send a read. */
export function readsBeforeWriting(tool: Tool): boolean {
  const { undo } = tool.rules;
  return typeof undo === "function" || (undo === undefined && isDerivable(tool));
}

/** Why a later request of an intent has no undo, when its first request stored none. */
export function uncaptured({ rules, reversal }: Tool): Captured {
  return rules.undo || reversal ? { none: "no reversal could be captured when it began" } : UNDECLARED;
}

/**
 * Works out, just before a write, how to undo it. Whatever goes wrong here, the write goes ahead. `readAt` is from
 * before anything was read for this call.
 */
export async function captureUndo(call: Call, readAt: Mark | undefined, confirmedBy?: Confirmer): Promise<Begun> {
  const { scope, tool } = call;
  const { undo } = tool.rules;
  if (undo === false || call.undoes !== undefined || scope.caller.kind === "anonymous") return UNDECLARED;
  let failure: Captured = UNDECLARED;
  try {
    if (typeof undo === "function") {
      const found = await runCapture(call, undo, readAt, confirmedBy);
      if (found) return await vetted(call, found);
      failure = { none: "the connector found no way to reverse it" };
    } else if (!undo && isDerivable(tool)) {
      const baseline = await readBaseline(call, confirmedBy);
      return typeof baseline === "string" ? { none: call.redaction.scrub(baseline) } : { baseline, readAt };
    }
  } catch (error) {
    if (!(error instanceof StepEnded || error instanceof Refusal)) logFault("capture", error, scope.requestId);
    failure = { none: "its earlier state could not be read" };
  }
  const declared = typeof undo === "object" ? undo : tool.reversal;
  return declared ? vetted(call, { reversal: completed(call, declared) }) : failure;
}

/** The function sees redacted reads, as all of a connector's code does. The real values are put in afterwards. */
async function runCapture(
  call: Call,
  capture: Capture,
  readAt?: Mark,
  confirmedBy?: Confirmer,
): Promise<Found | undefined> {
  const reads: Masked[][] = [];
  const learn = (read: Done): void => void reads.push(masksIn(dataOf(read), read.unredacted?.()));
  const captured = await capture(call.judged, lookupContext(call, call.judged, confirmedBy, learn));
  if (!captured) return undefined;
  const reversal = completed(call, captured);
  const { arguments: args, change } = reversal;
  const masks = reads.flat();
  return {
    reversal: {
      ...reversal,
      arguments: unmasked(args, masks),
      change: change && { ...change, before: unmasked(change.before, masks) },
    },
    shown: { arguments: args, before: change?.before, after: change?.after },
    readAt: reads.length > 0 ? readAt : undefined,
  };
}

/** Adds what only the reply can tell: the state that the write left, or the id of what it created. */
export async function finishCapture(call: Call, begun: Begun, reply: Outcome, intent: Admitted): Promise<Captured> {
  if (reply.status === "failed" || reply.status === "refused") return UNDECLARED;
  if ("none" in begun) return begun === UNDECLARED && reply.status === "ok" ? deleteCreated(call, reply) : begun;
  const reread = (change: Pick<Change, "read" | "before">): Promise<Reading | "gone" | undefined> | undefined =>
    reply.status === "ok" ? readAgain(call, change, intent.confirmedBy) : undefined;
  let finished: Captured;
  if ("baseline" in begun) {
    const { read, sent } = begun.baseline;
    const after = echoIn(call, begun.baseline, reply) ?? (await reread({ read, before: sent }));
    if (after === "gone") return MOVED;
    const derived = derive(call, begun.baseline, after);
    finished = typeof derived === "string" ? { none: call.redaction.scrub(derived) } : await vetted(call, derived);
    finished = withTrueSecrets(call, finished, after);
  } else {
    const { change } = begun.reversal;
    const after = change && !change.after ? await reread(change) : undefined;
    if (after === "gone") return MOVED;
    finished = change && !change.after ? withTrueSecrets(call, withAfter(begun, change, after), after) : begun;
  }
  const change = "none" in finished ? undefined : finished.reversal.change;
  if (intent.resends !== undefined && change && sameJson(change.before, change.after))
    return { none: `its first try had already made the change, so the action to undo is ${intent.resends}` };
  const others =
    begun.readAt && !("none" in finished) && (await tenantOf(call.scope).overlapping(intent.id, begun.readAt));
  const isStale = Array.isArray(others) && others.length > 0;
  return isStale
    ? { none: "another write to the same record ran beside it, so its earlier state is not known" }
    : finished;
}

/** The new state in the write's own reply, which saves a read if it is whole and nothing in it is hidden. */
function echoIn({ tool }: Call, { state, sent }: Baseline, reply: Outcome): Reading | undefined {
  const echoed = isDone(reply) && !tool.rules.showOnce ? entityIn(dataOf(reply), sent) : undefined;
  if (!echoed) return undefined;
  const fields = Object.keys(replacesAll(tool) ? { ...state.clear, ...echoed } : sent);
  const isWhole = fields.every((field) => Object.hasOwn(echoed, field) && !isHidden(state, field));
  return isWhole && !findMask(pick(echoed, fields), "redaction") ? { shown: echoed, clear: echoed } : undefined;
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

function withTrueSecrets({ args }: Call, undo: Captured, after: Reading | undefined): Captured {
  if ("none" in undo) return undo;
  const before = undo.reversal.change?.before ?? {};
  const hidden = Object.keys(before).filter((field) => !sameJson(before[field], shownOf(undo).before?.[field]));
  const isTrue = hidden.length === 0 || (after !== undefined && showsSecretsTruly(after, hidden, before, args));
  return isTrue ? undo : { none: "the upstream has not shown that it gives a secret back as it was set" };
}

function completed(call: Call, reversal: Reversal): Undo["reversal"] {
  return { ...reversal, arguments: reversal.arguments ?? ownArguments(call) };
}

async function vetted({ scope, tool: { connector }, redaction }: Call, found: Found): Promise<Captured> {
  const undo = { ...found, connector: connector.id, headers: forwardedTo(connector.config, scope) };
  const verdict = await vet(scope, connector, undo).catch(() => "its reversal could not be checked");
  return typeof verdict === "string" ? { none: redaction.scrub(verdict) } : undo;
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
  const { connector, detail, rules } = call.tool;
  if (!connector.config.undoCreates || !detail.deleter || rules.undo === false || call.undoes !== undefined)
    return UNDECLARED;
  const { deleter } = detail;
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
