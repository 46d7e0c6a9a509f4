import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { errorText } from "../core/error-text.ts";
import { type Failed, isDone, isFailed, type NeedsInput, type Outcome, type Refused } from "../core/outcome.ts";
import { NOTES_KEY } from "../core/own-names.ts";
import type { RefusalCode } from "../core/refusal.ts";
import { isObject, type Json } from "../lib/json.ts";

const OUTCOME_KEY = "toolweir/outcome";

const LABELS: Record<RefusalCode, string> = {
  invalid_arguments: "ValidationError",
  policy: "PolicyError",
  confirmation_required: "ConfirmationRequired",
  rate_limited: "RateLimited",
  credential_required: "CredentialRequired",
  conflict: "Conflict",
  unavailable: "Unavailable",
};

/** The one place where an outcome becomes a tool result. The text says everything, since models do not see `_meta`. */
export function toResult(outcome: Exclude<Outcome, NeedsInput>): CallToolResult {
  const notes = [...(outcome.status === "unknown" ? [unknownNote(outcome.action)] : []), ...(outcome.notes ?? [])];
  const [blocks, isError] = [body(outcome), outcome.status === "refused" || isFailed(outcome)];
  const why = isError ? blocks.flatMap((block) => (block.type === "text" ? `Error: ${block.text}` : [])) : [];
  return {
    content: [...blocks, ...notes.map(text)],
    ...(outcome.structured !== undefined && {
      structuredContent: withOurNotes(outcome.structured, [...why, ...notes]) as CallToolResult["structuredContent"],
    }),
    isError,
    _meta: { [OUTCOME_KEY]: summary(outcome) },
  };
}

/** Claude Code shows a model the structured content alone where there is some, and it must still hear what we have to say. */
function withOurNotes(structured: Json, notes: string[]): Json {
  if (notes.length > 0) return { ...(isObject(structured) ? structured : { result: structured }), [NOTES_KEY]: notes };
  // An upstream must not be able to speak in our name.
  return isObject(structured) && NOTES_KEY in structured ? { ...structured, [NOTES_KEY]: undefined } : structured;
}

/** How a result of `toResult` ended, in our own fixed words, such as `unknown` or `refused: policy`. */
export function endingOf({ _meta }: CallToolResult): string {
  const { status, code } = (_meta?.[OUTCOME_KEY] ?? {}) as { status?: string; code?: RefusalCode };
  return [status, code].filter(Boolean).join(": ");
}

function text(content: string): ContentBlock {
  return { type: "text", text: content };
}

function body(outcome: Exclude<Outcome, NeedsInput>): ContentBlock[] {
  if (outcome.status === "refused") return [text(refusalText(outcome))];
  const own = outcome.data === undefined ? outcome.text : JSON.stringify(outcome.data);
  const blocks = [...(own === undefined ? [] : [text(own)]), ...(outcome.blocks ?? [])];
  if (isFailed(outcome)) {
    if (outcome.cause === "tool" && blocks.length > 0) return blocks;
    // Only the whole reply says which parts were done.
    const mayBePart =
      outcome.status === "partial" ||
      (outcome.status === "unknown" && (outcome.httpStatus ?? 500) < 300 && isShownNowhereElse(outcome));
    return [text(errorText(outcome)), ...(mayBePart ? blocks : [])];
  }
  return blocks.length > 0 ? blocks : [text(JSON.stringify({ ok: true, status: outcome.httpStatus }))];
}

/** The line for an `api` failure quotes its text. */
function isShownNowhereElse({ data, cause }: Failed): boolean {
  return data !== undefined || cause === "transport";
}

function refusalText({ code, message, retryAfter }: Refused): string {
  const [first, ...rest] = message.split("\n");
  const sent = code === "invalid_arguments" || /nothing was sent|not sent/i.test(message) ? "" : " Nothing was sent.";
  const retry = retryAfter === undefined ? "" : ` Retry after ${retryAfter} s.`;
  return [`${LABELS[code]}: ${first}${sent}${retry}`, ...rest].join("\n");
}

function unknownNote(action: string | undefined): string {
  const recorded = action === undefined ? "" : ` It is recorded as action ${action}.`;
  return `The outcome is unknown: the write may have happened.${recorded} Check with a read before anything else. To send it again, add "_idempotency_key" with a new, unique value to the arguments.`;
}

function summary(outcome: Exclude<Outcome, NeedsInput>): Record<string, unknown> {
  if (outcome.status === "refused") {
    return { status: outcome.status, code: outcome.code, confirm: outcome.confirm, retry_after: outcome.retryAfter };
  }
  const { action, run, repeat, httpStatus } = outcome;
  const own = outcome.status === "task" ? { status: "pending", task: outcome.task } : { status: outcome.status };
  return {
    ...own,
    action,
    run,
    repeat,
    upstream_status: httpStatus,
    ...(isDone(outcome) && { confirm: outcome.confirm }),
    ...(isFailed(outcome) && { code: outcome.code, confirm: outcome.confirm, retry_after: outcome.retryAfter }),
  };
}
