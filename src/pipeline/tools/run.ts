import { RUN_TOOL } from "../../core/own-names.ts";
import { isLocalhost } from "../../lib/hosts.ts";
import { BOUNDS } from "../scripts/bounds.ts";
import { ScriptCall } from "../scripts/script.ts";
import type { BuiltinTool } from "./connector.ts";

export const run: BuiltinTool = {
  name: RUN_TOOL,
  title: "Run a script",
  description:
    "Run JavaScript that calls the other tools, to finish a task of many steps in one call. `await tools.NAME(args)` gives a tool's data, or throws an error with status, code and upstream_status. Return only what you need to see. There is no network, timer or import. Each step is guarded like any call, and repeating a call that was cut off goes on without sending a write twice.",
  effect: "destructive",
  properties: {
    code: { type: "string", maxLength: BOUNDS.sourceLength, description: "The body of an async function." },
    plan: { type: "boolean", description: "Send no write: list them all, to be agreed to at once." },
  },
  required: ["code"],
  // Source can hold a secret in any form, so the history and the log keep only its steps.
  rules: { secretArguments: ["code"] },
  // Anyone can invent a key, and a script costs far more CPU than any other call.
  isFor: ({ caller, origin }) => caller.vouched || isLocalhost(new URL(origin).hostname),
  async prepare(draft) {
    const script = await ScriptCall.of(draft);
    const timeoutMs = BOUNDS.requestMs + 2 * draft.scope.deployment.limits.restTimeoutMs;
    return { ...script.prepared, timeoutMs, run: (cleared) => script.run(cleared) };
  },
};
