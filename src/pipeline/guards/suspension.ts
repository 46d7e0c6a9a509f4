import { Refusal, SUSPENDED } from "../../core/refusal.ts";
import type { CallerGuard } from "./guard.ts";

export const suspension: CallerGuard = (_request, { suspended }) => {
  if (suspended) throw new Refusal("policy", SUSPENDED);
};
