import { type ContentBlock, isSpecType } from "@modelcontextprotocol/server";
import { type Content, type Done, dataOf, type Failed, withNotes } from "../../core/outcome.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { EDITS } from "../../core/writes/words.ts";
import { isObject, type Json, type JsonObject, listOf, nestsDeeperThan, objectOf, stringsOf } from "../../lib/json.ts";
import { mapStrings } from "../../lib/strings.ts";
import { clip } from "../../lib/text.ts";
import { hasWord } from "../../lib/words.ts";
import { type Finding, failWhenOf, findFailure, leavesDoubt, Sent, UNDECIDED } from "../verdict/index.ts";
import { failureOf, unusable } from "./answer.ts";
import type { RemoteTool } from "./tool.ts";

/** Of one image, sound or file, decoded. Text is cut later, with every other result's. */
const LARGEST_BINARY = 1_000_000;
const MOST_BLOCKS = 500;
const DEEPEST = 200;

/** Decides what a tool's result means. It sends nothing. */
export function judgeResult(
  { deployment, client }: ConnectorAccess,
  tool: RemoteTool,
  args: JsonObject,
  result: JsonObject,
): Done | Failed {
  const { content, isError } = result;
  // An empty object is what a confused server or proxy gives, and it must not pass for a success.
  if (!Array.isArray(content) && result.structuredContent === undefined && !isError)
    return failureOf(unusable("The upstream's answer is not a tool result."), tool.effect === "read");
  const blocks = blocksOf(listOf(content));
  const structuredContent = withoutCopies(result.structuredContent, filesLeftOut(listOf(content), blocks));
  const text = structuredContent === undefined ? "" : JSON.stringify(structuredContent);
  const isPromised = tool.listing?.outputSchema !== undefined;
  const fits = (isPromised || text.length <= deployment.limits.resultBytes) && !nestsDeeperThan(text, DEEPEST);
  const said = {
    blocks: blocks.length === 0 && text !== "" ? [note(text)] : blocks,
    structured: fits ? structuredContent : undefined,
    notes: fits ? [] : [`The result's structuredContent (${text.length} characters) is too large, and is left out.`],
  };
  const { errorPrefix } = tool.connector.config;
  const first = blocks.find((block) => block.type === "text")?.text.trimStart();
  const failed = Boolean(isError) || (errorPrefix !== undefined && first?.startsWith(errorPrefix));
  const finding = findingIn(tool, args, said);
  if (!failed && !finding) return { status: "ok", ...said };
  // A server may mark a batch as an error although some of its items went through.
  const ownStatus = writes(tool) && leavesDoubt(first ?? "") ? "unknown" : "failed";
  const status = finding && (!failed || finding.status === "partial") ? finding.status : ownStatus;
  // Older clients check an error's structured content against the output schema too, and then hide the error.
  const isChecked = isPromised && client?.generation === "legacy";
  const outcome: Failed = { status, cause: "tool", ...said, structured: isChecked ? undefined : said.structured };
  return withNotes(outcome, failed && status !== "partial" ? undefined : finding?.note);
}

function writes({ effect, soundsLikeRead }: RemoteTool): boolean {
  return effect !== "read" && !soundsLikeRead;
}

/** Many servers pass on their API's reply as it is, and leave `isError` unset whatever it says. */
function findingIn(tool: RemoteTool, args: JsonObject, said: Content): Finding | undefined {
  const sent = writes(tool) ? new Sent(tool.upstreamName, args, hasWord(tool.upstreamName, [...EDITS])) : undefined;
  if (!sent && !failWhenOf(tool)) return undefined;
  const body = dataOf(said);
  try {
    return findFailure({ tool, sent, body });
  } catch {
    return { status: tool.effect === "read" ? "failed" : "unknown", note: UNDECIDED };
  }
}

/** What cannot be passed on becomes a line that says what it was. */
export function blocksOf(content: Json[]): ContentBlock[] {
  const blocks = content.slice(0, MOST_BLOCKS).map(blockOf);
  const more = content.length - blocks.length;
  return more === 0 ? blocks : [...blocks, note(`[${more} more blocks are left out.]`)];
}

/** The base64 of each block of the server's that is not among `blocks`. */
function filesLeftOut(content: Json[], blocks: ContentBlock[]): Set<string> {
  const filesIn = (list: Json[]): string[] => list.flatMap((block) => stringsOf(fileIn(block).blob));
  const kept = new Set(["", ...filesIn(blocks as Json[])]);
  return new Set(filesIn(content).filter((file) => !kept.has(file)));
}

/** Nothing searches a file that is left out, so its copy in the structured content must not pass either. */
function withoutCopies(structured: Json | undefined, files: Set<string>): Json | undefined {
  if (files.size === 0 || nestsDeeperThan(JSON.stringify(structured ?? null), DEEPEST)) return structured;
  return mapStrings(structured, (text) => (files.has(text) ? "[This file is left out.]" : text));
}

function fileIn(block: Json): JsonObject {
  const { data, mimeType, resource } = objectOf(block);
  return isObject(resource) ? resource : { blob: data, mimeType };
}

function blockOf(value: Json): ContentBlock {
  const { type } = objectOf(value);
  const file = fileIn(value);
  const bytes = typeof file.blob === "string" ? Math.floor(file.blob.length * 0.75) : 0;
  const kind = typeof type === "string" && /^\w{1,30}$/.test(type) ? type : "unknown";
  if (bytes > LARGEST_BINARY) {
    const what = [file.mimeType, file.uri].flatMap((part) => (typeof part === "string" ? `${clip(part, 500)}, ` : []));
    return note(
      `[One ${kind} block (${what.join("")}${bytes} bytes) is left out: the limit is ${LARGEST_BINARY} bytes.]`,
    );
  }
  return isSpecType.ContentBlock(value) ? (value as ContentBlock) : note(`[One malformed ${kind} block is left out.]`);
}

function note(text: string): ContentBlock {
  return { type: "text", text };
}
