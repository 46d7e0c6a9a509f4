import { forwardedTo } from "../connectors/headers.ts";
import { cutJson } from "../lib/results/cut.ts";
import { counted } from "../lib/text.ts";
import type { ApprovalRequest } from "../state/confirmations.ts";
import { lookupContext } from "./context.ts";
import { redactedQuery } from "./preview-query.ts";
import type { Call } from "./types.ts";

const PREVIEW_BYTES = 4000;

export async function describeRequest(call: Call): Promise<ApprovalRequest> {
  const { scope, tool, redaction } = call;
  const writes = await call.prepared.planned?.writes();
  if (writes)
    return {
      connector: tool.connector.id,
      summary: counted(writes.length, "write"),
      arguments: {},
      headers: scope.forwarded,
      writes,
    };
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

/** The method, the path and the query string. */
export function requestLine({ summary, query }: ApprovalRequest): string {
  return query === undefined ? summary : `${summary}?${query}`;
}

function shortened({ arguments: args, writes }: ApprovalRequest): ReturnType<typeof cutJson> {
  const brief = writes?.map(({ tool, request, arguments: given }) => ({ tool, request, arguments: given }));
  return cutJson(brief ?? args, PREVIEW_BYTES);
}

export function fitsInPreview(request: ApprovalRequest): boolean {
  return shortened(request).cut === undefined;
}

export function previewText(request: ApprovalRequest): string {
  const { summary, detail, writes } = request;
  const { text, cut } = shortened(request);
  const impact = detail === undefined ? "" : `\nImpact: ${cutJson(detail, PREVIEW_BYTES).text}`;
  return `Request: ${summary}\n${writes ? "Writes" : "Arguments"}${cut ? " (shortened)" : ""}: ${text}${impact}`;
}
