import { Refusal } from "../../core/refusal.ts";
import { adviceIfRead, forbiddenBecause, hiddenBecause, isReadOnly } from "../selectors.ts";
import type { CallerGuard } from "./guard.ts";

/**
 * A step or a task belongs to a tool that the caller chose, so it need not be among the chosen itself. A lookup's
 * data goes to a guard or a hook and not to the caller, so selectors do not apply to it.
 */
export const selectors: CallerGuard = ({ scope, tool, via }) => {
  // A task that is already running may still be answered or cancelled.
  if (tool.isHeld && via !== "task")
    throw new Refusal("policy", `${tool.name} is new or has changed, and the operator has not accepted it yet.`);
  if (via === "lookup") return;
  const reason = (via === "step" || via === "task" ? forbiddenBecause : hiddenBecause)(scope, tool);
  if (!reason) return;
  throw new Refusal(
    "policy",
    `${tool.name} is not available: ${reason}.${isReadOnly(scope) ? adviceIfRead(tool) : ""}`,
  );
};
