import { forwardedTo } from "../../connectors/headers.ts";
import type { Reversal } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { type Confirmer, type Done, dataOf, isDone, type Outcome, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { splitPath, valueAt } from "../../lib/paths.ts";
import { SECOND } from "../../lib/time.ts";
import { lookUp, lookupContext } from "../context.ts";
import { linkedArguments, linkedTool } from "../current.ts";
import { siblingTool } from "../find.ts";
import type { Call } from "../types.ts";
import { derive, entityIn, isDerivable, ownArguments, pick, refine } from "./derive.ts";
import type { Undo } from "./stored.ts";
import { vet } from "./vet.ts";

/** A reversal, or why there is none. */
export type Captured = Undo | { none: string };

/** The read after a write shares the time that the write has left to settle. */
const REREAD_TIME = 3 * SECOND;
const UNDECLARED = { none: "this tool has no reversal" };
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

/** Works out, just before a write, how to undo it. Whatever goes wrong here, the write goes ahead. */
export async function captureUndo(call: Call, confirmedBy?: Confirmer): Promise<Captured> {
  const { scope, tool } = call;
  const { undo } = tool.rules;
  if (undo === false || call.undoes !== undefined || scope.caller.kind === "anonymous") return UNDECLARED;
  let failure: Captured = UNDECLARED;
  try {
    if (typeof undo === "function") {
      const captured = await undo(call.judged, lookupContext(call, call.judged, confirmedBy));
      if (captured) return await vetted(call, { reversal: completed(call, captured) });
      failure = { none: "the connector found no way to reverse it" };
    } else if (!undo && isDerivable(tool)) {
      const derived = await derive(call, confirmedBy);
      return typeof derived === "string" ? { none: derived } : await vetted(call, derived);
    }
  } catch (error) {
    if (!(error instanceof StepEnded || error instanceof Refusal)) logFault("capture", error, scope.requestId);
    failure = { none: "its earlier state could not be read" };
  }
  const declared = typeof undo === "object" ? undo : tool.reversal;
  return declared ? vetted(call, { reversal: completed(call, declared) }) : failure;
}

/** Adds what only the reply can tell: the state that the write left, or the id of what it created. */
export async function finishCapture(
  call: Call,
  captured: Captured,
  reply: Outcome,
  confirmedBy?: Confirmer,
): Promise<Captured> {
  if (reply.status === "failed" || reply.status === "refused") return UNDECLARED;
  if ("none" in captured)
    return captured === UNDECLARED && reply.status === "ok" ? deleteCreated(call, reply) : captured;
  const { reversal, sent } = captured;
  const { change } = reversal;
  if (!change || change.after) return captured;
  const fields = Object.keys(change.before);
  const echoed = sent && isDone(reply) ? entityIn(dataOf(reply), change.before) : undefined;
  const echoesAll = echoed && fields.every((field) => Object.hasOwn(echoed, field));
  const state = echoesAll ? echoed : reply.status === "ok" ? await reread(call, change, confirmedBy) : undefined;
  if (state === "gone") return { none: "it is no longer at the same address" };
  if (sent) {
    const refined = refine(call, captured, state ?? { ...change.before, ...sent });
    return typeof refined === "string" ? { none: refined } : { ...captured, ...refined };
  }
  // An earlier request of the same intent may have added the caveat already.
  const caveats = (reversal.caveats ?? []).filter((caveat) => caveat !== UNCHECKED);
  if (!state) return { ...captured, reversal: { ...reversal, caveats: [...caveats, UNCHECKED] } };
  return { ...captured, reversal: { ...reversal, caveats, change: { ...change, after: pick(state, fields) } } };
}

function completed(call: Call, reversal: Reversal): Undo["reversal"] {
  return { ...reversal, arguments: reversal.arguments ?? ownArguments(call) };
}

async function vetted(
  { scope, tool: { connector }, redaction }: Call,
  found: Omit<Undo, "connector" | "headers">,
): Promise<Captured> {
  const undo = { ...found, connector: connector.id, headers: forwardedTo(connector.config, scope) };
  const verdict = await vet(scope, connector, undo).catch(() => "its reversal could not be checked");
  return typeof verdict === "string" ? { none: redaction.scrub(verdict) } : undo;
}

async function reread(
  call: Call,
  { read, before }: NonNullable<Reversal["change"]>,
  confirmedBy?: Confirmer,
): Promise<JsonObject | "gone" | undefined> {
  const tool = await siblingTool(call.scope, call.tool.connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return undefined;
  const outcome = await lookUp(call, tool, read.arguments, { signal: AbortSignal.timeout(REREAD_TIME), confirmedBy });
  if (!isDone(outcome)) return outcome.status === "failed" && outcome.httpStatus === 404 ? "gone" : undefined;
  return entityIn(dataOf(outcome), before);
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
