import { OPERATOR } from "../../core/actor.ts";
import { Refusal, SUSPENDED } from "../../core/refusal.ts";
import type { CallerGuard } from "./guard.ts";

/** The operator can still undo what a tenant did before they suspended it. */
export const suspension: CallerGuard = ({ scope }, { suspended }) => {
  if (suspended && scope.caller.id !== OPERATOR) throw new Refusal("policy", SUSPENDED);
};
