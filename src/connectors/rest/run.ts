import type { CodeTool } from "../../core/config/code.ts";
import type { Draft, Prepared } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { type Outcome, refused, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";

/** How many requests' worth of time a tool's steps are given before its intent counts as unknown. */
const STEPS_ALLOWED_FOR = 10;

/** A tool that sends nothing itself. Each of its steps passes the guards on its own. */
export function prepareRun({ scope, tool, args }: Draft, run: NonNullable<CodeTool["run"]>): Prepared {
  return {
    summary: tool.name,
    secrets: [],
    timeoutMs: STEPS_ALLOWED_FOR * (tool.connector.config.timeoutMs ?? scope.deployment.limits.restTimeoutMs),
    async send({ context }): Promise<Outcome> {
      try {
        return { status: "ok", data: await run(args, context()) };
      } catch (error) {
        if (error instanceof StepEnded) return error.outcome;
        if (error instanceof Refusal) return refused(error);
        logFault(tool.name, error, scope.requestId);
        const message = error instanceof Error ? error.message : "The tool's code failed.";
        return { status: "failed", cause: "tool", text: `Error: ${message}` };
      }
    },
  };
}
