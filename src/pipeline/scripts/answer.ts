import { errorText } from "../../core/error-text.ts";
import { isDone, isFailed, type Outcome } from "../../core/outcome.ts";
import type { Taken } from "./execute.ts";

/** What a script is told of one step, as the JSON that the driver takes. */
export function answerTo({ tool, outcome }: { tool: string; outcome: Taken }): string {
  if (isDone(outcome)) {
    const { text, next = null, standsFor = 0 } = outcome;
    return `{"data":${text},"next":${JSON.stringify(next)},"write":${standsFor}}`;
  }
  const error = {
    name: "ToolError",
    message: `${tool}: ${whyNot(outcome)}`,
    status: statusFor(outcome),
    code: "code" in outcome ? outcome.code : isFailed(outcome) ? outcome.problem?.code : undefined,
    upstream_status: "httpStatus" in outcome ? outcome.httpStatus : undefined,
    retry_after: "retryAfter" in outcome ? outcome.retryAfter : undefined,
  };
  return JSON.stringify({ error });
}

export function whyNot(outcome: Outcome): string {
  return outcome.status === "refused" ? outcome.message : isFailed(outcome) ? errorText(outcome) : outcome.status;
}

/** A write that is held back because an identical one may have happened is, to the script, that same unknown write. */
export function statusFor(outcome: Outcome): Outcome["status"] {
  return outcome.status === "refused" && outcome.isUnresolved ? "unknown" : outcome.status;
}
