import { checkRate } from "../../state/rate.ts";
import type { CallerGuard } from "./guard.ts";

/** A lookup, an undo's write and a task's answer are each part of a request that has been counted already. */
export const rate: CallerGuard = ({ scope, via }) => {
  if (via === "direct" || via === "lean" || via === "step") checkRate(scope);
};
