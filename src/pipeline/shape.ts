import type { ContentBlock } from "@modelcontextprotocol/server";
import { logFault } from "../core/log.ts";
import { dataOf, isDone, isFailed, type Outcome, withNotes } from "../core/outcome.ts";
import { byteLength, fitsIn } from "../lib/bytes.ts";
import { nestsDeeperThan, tryParseJson } from "../lib/json.ts";
import { cutJson, cutText } from "../lib/results/cut.ts";
import { select } from "../lib/results/select.ts";
import { callInfo } from "./context.ts";
import type { Described } from "./entry.ts";

const SHOWN_ONCE =
  "This result holds a new credential, shown once and in full. Give it to the user to store now: it will not be shown again.";
const DEEPEST_CUT = 200;
const MOST_NAMED = 8;
const NARROW =
  "To see the rest, narrow the request with its filters or paging, or pass _select (JMESPath) to pick fields.";

/** Fits a result for the model. A run gets its steps' data whole. */
export function shape(call: Described, outcome: Outcome): Outcome {
  const shown = withNotes(outcome, call.redaction.showsSecret ? SHOWN_ONCE : undefined);
  if (call.via === "step" || call.via === "lookup" || outcome.status === "input_required") return shown;
  const picked = selected(shown, call.controls?.select);
  const fitted = call.via === "script" ? picked : withinLimit(picked, call.scope.deployment.limits.resultBytes);
  return withNotes(fitted, droppedNote(call), notice(call));
}

export function selected(outcome: Outcome, expression: string | undefined): Outcome {
  if (expression === undefined || !isDone(outcome)) return outcome;
  const data = dataOf(outcome);
  if (data === undefined || (typeof data === "string" && outcome.data === undefined)) {
    return withNotes(outcome, "_select was not applied, because the result is not JSON.");
  }
  try {
    return {
      ...outcome,
      data: select(data, expression),
      text: undefined,
      blocks: outcome.blocks?.filter(({ type }) => type !== "text"),
    };
  } catch (error) {
    return withNotes(
      outcome,
      `${error instanceof Error ? error.message : "_select failed."} This is the whole result.`,
    );
  }
}

/** Turns data into text of at most `limit` bytes. An error's body stays data, since its text is made from it. */
export function withinLimit(outcome: Outcome, limit: number): Outcome {
  if (isFailed(outcome) && outcome.cause === "api") {
    const data = outcome.data === undefined ? undefined : tryParseJson(cutJson(outcome.data, limit).text);
    return { ...outcome, data, text: outcome.text && cutText(outcome.text, limit).text };
  }
  let room = limit;
  const cuts: string[] = [];
  const fit = ({ text, cut }: { text: string; cut?: string }): string => {
    if (cut !== undefined) cuts.push(cut);
    if (outcome.blocks) room = Math.max(0, room - byteLength(text));
    return text;
  };
  const fitText = (text: string): string => {
    const json = !fitsIn(text, room) && !nestsDeeperThan(text, DEEPEST_CUT) ? tryParseJson(text) : undefined;
    return fit(json === undefined ? cutText(text, room) : cutJson(json, room));
  };
  const fitBlock = (block: ContentBlock): ContentBlock => {
    if (block.type === "text") return { ...block, text: fitText(block.text) };
    if (block.type !== "resource" || !("text" in block.resource)) return block;
    return { ...block, resource: { ...block.resource, text: fitText(block.resource.text) } };
  };
  const text = outcome.data === undefined ? outcome.text && fitText(outcome.text) : fit(cutJson(outcome.data, room));
  const fitted = { ...outcome, data: undefined, text, blocks: outcome.blocks?.map(fitBlock) };
  return cuts.length === 0 ? fitted : withNotes(fitted, `${cuts.slice(0, 3).join(" ")} ${NARROW}`);
}

function droppedNote({ dropped = [], redaction }: Described): string | undefined {
  if (dropped.length === 0) return undefined;
  const more = dropped.length > MOST_NAMED ? ` and ${dropped.length - MOST_NAMED} more` : "";
  const names = redaction.scrub(dropped.slice(0, MOST_NAMED).join(", "));
  return `Left out, because null is not a value that the API takes there: ${names}${more}.`;
}

function notice(call: Described): string | undefined {
  try {
    return call.tool.connector.config.notice?.(callInfo(call, call.arguments));
  } catch (error) {
    logFault("notice", error, call.scope.requestId);
    return undefined;
  }
}
