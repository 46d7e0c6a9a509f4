import { checkRate } from "../../state/rate.ts";
import type { CallerGuard } from "./guard.ts";

/**
 * A lookup, a task's answer and a model's undo are each part of a request that has been counted already. An owner's undo
 * is not counted, since the agent that it cleans up after may have used up the minute.
 */
export const rate: CallerGuard = ({ scope, via }) => {
  if (via !== "lookup" && via !== "task" && via !== "undo") checkRate(scope);
};
