import { forwardedTo } from "../../connectors/headers.ts";
import type { Capture, Reversal } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { type Confirmer, type Done, dataOf, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Mark } from "../../state/tenant/in-flight.ts";
import { lookupContext } from "../context.ts";
import { actingPerson } from "../identity.ts";
import type { Call } from "../types.ts";
import { type Baseline, isDerivable, ownArguments, readBaseline } from "./derive.ts";
import { type Masked, masksIn, unmasked } from "./masked.ts";
import type { Found, Undo } from "./stored.ts";
import { vet } from "./vet.ts";

/** A reversal, or why there is none. */
export type Captured = Undo | { none: string };

/** What is known before the write is sent. */
export type Begun = Captured | { baseline: Baseline; readAt?: Mark };

export const UNDECLARED = { none: "this tool has no reversal" };

/** Whether capturing this tool's undo may send a read. */
export function readsBeforeWriting(tool: Tool): boolean {
  const { undo } = tool.rules;
  return typeof undo === "function" || (undo === undefined && isDerivable(tool));
}

/** Why a later request of an intent has no undo, when its first request stored none. */
export function uncaptured({ rules, reversal }: Tool): Captured {
  return rules.undo || reversal ? { none: "no reversal could be captured when it began" } : UNDECLARED;
}

/** What a capture needs of a call that is being judged. */
interface Judged {
  call: Call;
  tenant: { mark?: Mark };
}

const early = new WeakMap<Judged, Promise<Begun>>();

/** For a rule that depends on the undo. The write then keeps this capture, so it has the undo that it was judged by. */
export function earlyCapture(judged: Judged): Promise<Begun> {
  const begun = early.get(judged) ?? captureUndo(judged.call, judged.tenant.mark, judged.call.confirmedBy);
  early.set(judged, begun);
  return begun;
}

export async function captureOnce(judged: Judged, confirmedBy?: Confirmer): Promise<Begun> {
  const begun = await early.get(judged);
  return begun && !("none" in begun) ? begun : captureUndo(judged.call, judged.tenant.mark, confirmedBy);
}

/** An undo is itself a way back, and an answer to a task belongs to the write that started it. */
export async function isIrreversible(judged: Judged): Promise<boolean> {
  const { tool, undoes, steers } = judged.call;
  if (undoes !== undefined || steers) return false;
  const begun = await earlyCapture(judged);
  return "none" in begun && !(begun === UNDECLARED && undoesCreate(tool));
}

/** Whether some call to this tool can be undone. */
export function hasUndo(tool: Tool): boolean {
  const { undo } = tool.rules;
  return undo !== false && Boolean(undo || tool.reversal || isDerivable(tool) || undoesCreate(tool));
}

/** Whether the tool's undo is to delete what it created, which only its reply can name. */
export function undoesCreate({ connector, detail, rules }: Tool): boolean {
  return connector.config.undoCreates === true && detail.deleter !== undefined && rules.undo !== false;
}

/**
 * Works out, just before a write, how to undo it. Whatever goes wrong here, the write goes ahead. `readAt` is from
 * before anything was read for this call.
 */
async function captureUndo(call: Call, readAt: Mark | undefined, confirmedBy?: Confirmer): Promise<Begun> {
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

function completed(call: Call, reversal: Reversal): Undo["reversal"] {
  return { ...reversal, arguments: reversal.arguments ?? ownArguments(call) };
}

export async function vetted({ scope, tool: { connector }, redaction }: Call, found: Found): Promise<Captured> {
  const undo = {
    ...found,
    connector: connector.id,
    headers: forwardedTo(connector.config, scope),
    person: actingPerson(scope, connector),
  };
  const verdict = await vet(scope, connector, undo).catch(() => "its reversal could not be checked");
  return typeof verdict === "string" ? { none: redaction.scrub(verdict) } : undo;
}
