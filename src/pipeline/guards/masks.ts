import { InvalidArguments } from "../../core/refusal.ts";
import { findMask } from "../../lib/redaction/mask.ts";
import type { RequestGuard } from "./guard.ts";

export const masks: RequestGuard = {
  check({ call: { tool, args } }) {
    const path = tool.effect === "read" ? undefined : findMask(args, "caller");
    if (!path) return undefined;
    throw new InvalidArguments(
      `${path.join(".")} holds a masked value (****). Writing it would destroy the real secret. Leave the field out, or get the real value from the user.`,
    );
  },
};
