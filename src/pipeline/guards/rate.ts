import { checkRate } from "../../state/rate.ts";
import type { CallerGuard } from "./guard.ts";

/** A lookup, a task's answer and an MCP client's undo are each part of a request that has been counted already. */
export const rate: CallerGuard = ({ scope, via }) => {
  const isCounted = via === "lookup" || via === "task" || (via === "undo" && scope.client !== undefined);
  if (!isCounted) checkRate(scope);
};
