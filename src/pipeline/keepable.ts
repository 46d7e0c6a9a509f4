import { isFailed, type Outcome, withNotes } from "../core/outcome.ts";
import type { Runtime } from "../core/scope.ts";
import { fitsIn } from "../lib/bytes.ts";
import { withinLimit } from "./shape.ts";

/** The outcome as it can be stored in `maxBytes` of JSON. How it ended is always kept. */
export function keepable({ deployment }: Pick<Runtime, "deployment">, outcome: Outcome, maxBytes: number): Outcome {
  // Half, because text grows when it is escaped.
  const cut = withinLimit(outcome, Math.min(deployment.limits.resultBytes, maxBytes / 2));
  if (fitsIn(JSON.stringify(cut), maxBytes)) return cut;
  const bare = { ...cut, blocks: undefined, structured: undefined, ...(isFailed(cut) && { protocolError: undefined }) };
  const kept = fitsIn(JSON.stringify(bare), maxBytes) ? bare : { ...bare, data: undefined, text: undefined };
  return withNotes(kept, "Its reply was too large to keep.");
}
