import { redactorFor } from "../../connectors/redactor.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import { holdsOurMask } from "../../lib/redaction/our-masks.ts";
import { stringsIn } from "../../lib/strings.ts";
import type { RequestGuard } from "./guard.ts";

export const masks: RequestGuard = {
  check({ call: { scope, tool, args, prepared } }) {
    // A script may look for masks. It is its steps that must not send one.
    if (tool.effect === "read" || prepared.script) return undefined;
    for (const [text, path] of stringsIn(args)) {
      if (!text.includes("****") || !holdsOurMask(text, redactorFor(scope, tool.connector).names)) continue;
      throw new InvalidArguments(
        `${path.join(".")} holds a masked value (****). Writing it would destroy the real secret. Leave the field out, or get the real value from the user.`,
      );
    }
    return undefined;
  },
};
