import type { Cleared } from "../../core/clearance.ts";
import type { CodeTool } from "../../core/config/code.ts";
import type { Prepared, Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { type Outcome, refused, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { JsonObject } from "../../lib/json.ts";
import { contextOf, mayOnlyRead } from "../context.ts";
import type { OpenedRequest } from "../types.ts";
import { RunLog } from "./log.ts";
import { Steps, stepScope } from "./steps.ts";

type Code = NonNullable<CodeTool["run"]>;

/** How many requests' worth of time a run's steps are given before its intent counts as unknown. */
const STEPS_ALLOWED_FOR = 10;

/** A run sends nothing itself. Each of its steps is a call, and passes the guards on its own. */
export function prepareRun(call: OpenedRequest, args: JsonObject, code: Code): Prepared {
  const { scope, tool } = call;
  return {
    summary: tool.name,
    secrets: [],
    timeoutMs: STEPS_ALLOWED_FOR * (tool.connector.config.timeoutMs ?? scope.deployment.limits.restTimeoutMs),
    send: async (clearance) => ({ raw: await run(call, args, code, clearance.spend()) }),
  };
}

async function run(call: OpenedRequest, args: JsonObject, code: Code, cleared: Cleared): Promise<Outcome> {
  const { scope, consent, via, reenter } = call;
  const { intent, resumed, confirmedBy } = cleared;
  const execute = async (step: (tool: Tool, args: JsonObject) => Promise<Outcome>): Promise<Outcome> => {
    try {
      return { status: "ok", data: await code(args, contextOf(call, args, step)) };
    } catch (error) {
      if (error instanceof StepEnded) return error.outcome;
      if (error instanceof Refusal) return refused(error);
      logFault(call.tool.name, error, scope.requestId);
      const message = error instanceof Error ? error.message : "The tool's code failed.";
      return { status: "failed", cause: "tool", text: `Error: ${message}` };
    }
  };

  // A run that only reads can start again at no risk, so it keeps no log.
  if (intent === undefined) {
    return execute((tool, given) => {
      if (tool.effect !== "read") throw mayOnlyRead(call, tool);
      const request = { scope: stepScope(scope, tool), tool, arguments: given, consent, confirmedBy };
      return reenter({ ...request, via: via === "lookup" ? "lookup" : "step" });
    });
  }
  const log = await RunLog.of(scope, intent, resumed !== undefined, confirmedBy);
  if (!log)
    return { status: "unknown", cause: "tool", text: "The record of this tool's earlier steps no longer opens." };
  const steps = new Steps(call, intent, cleared, log);
  return steps.close(await execute((tool, given) => steps.take(tool, given)));
}
