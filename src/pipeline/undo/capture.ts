import { forwardedTo } from "../../connectors/headers.ts";
import type { Capture, Reversal } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { type Confirmer, type Done, dataOf, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Mark } from "../../state/tenant/in-flight.ts";
import { lookupContext } from "../context.ts";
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

function completed(call: Call, reversal: Reversal): Undo["reversal"] {
  return { ...reversal, arguments: reversal.arguments ?? ownArguments(call) };
}

export async function vetted({ scope, tool: { connector }, redaction }: Call, found: Found): Promise<Captured> {
  const undo = { ...found, connector: connector.id, headers: forwardedTo(connector.config, scope) };
  const verdict = await vet(scope, connector, undo).catch(() => "its reversal could not be checked");
  return typeof verdict === "string" ? { none: redaction.scrub(verdict) } : undo;
}
