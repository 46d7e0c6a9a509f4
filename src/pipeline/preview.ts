import { forwardedTo } from "../connectors/headers.ts";
import { cutJson } from "../lib/results/cut.ts";
import type { ApprovalRequest } from "../state/confirmations.ts";
import { lookupContext } from "./context.ts";
import { redactedQuery } from "./preview-query.ts";
import type { Call } from "./types.ts";

export const PREVIEW_BYTES = 4000;

export async function describeRequest(call: Call): Promise<ApprovalRequest> {
  const { scope, tool, redaction } = call;
  const detail = await tool.rules.preview?.(call.judged, lookupContext(call, call.judged));
  return {
    connector: tool.connector.id,
    summary: redaction.scrub(call.prepared.summary),
    arguments: redaction.arguments(),
    headers: forwardedTo(tool.connector.config, scope),
    detail: detail === undefined ? undefined : redaction.data(detail),
    query: redactedQuery(call),
  };
}

export function previewText({ summary, arguments: args, detail }: ApprovalRequest): string {
  const { text, cut } = cutJson(args, PREVIEW_BYTES);
  const impact = detail === undefined ? "" : `\nImpact: ${cutJson(detail, PREVIEW_BYTES).text}`;
  return `Request: ${summary}\nArguments${cut ? " (shortened)" : ""}: ${text}${impact}`;
}
