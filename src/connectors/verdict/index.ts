// What the body of a successful reply says of the call, whether it is from a REST API or a remote server.

import type { Tool } from "../../core/connector.ts";
import type { Failed } from "../../core/outcome.ts";
import { isObject, type Json, parsedText } from "../../lib/json.ts";
import { holds } from "../../lib/results/select.ts";
import { counted } from "../../lib/text.ts";
import { statusOfBatch, type Tally, tallyOf } from "./batch.ts";
import { statusOfEnvelope } from "./envelope.ts";
import { isRecord, type Sent } from "./signs.ts";

export { leavesDoubt, Sent } from "./signs.ts";

/** Why a reply that was labelled a success is not one. */
export interface Finding {
  status: Failed["status"];
  note: string;
}

interface Judged {
  tool: Pick<Tool, "rules" | "connector">;
  /** What a write sent. A read has none, and only `failWhen` judges it: the record that it shows may say anything. */
  sent?: Sent;
  /** The parsed body, or its text when it is not JSON. */
  body: Json | undefined;
  httpStatus?: number;
}

const MULTI_STATUS = 207;
const DEEPEST_WRAPPER = 3;
export const UNDECIDED = "The connector could not tell whether the reply was a success.";
const SAYS_FAILED = "The upstream's reply says that the call did not succeed";

export function failWhenOf({ rules, connector }: Judged["tool"]): string | false | undefined {
  return rules.failWhen ?? connector.config.failWhen;
}

/** Throws when `failWhen` cannot be applied to this body. */
export function findFailure({ tool, sent, body, httpStatus }: Judged): Finding | undefined {
  const failWhen = failWhenOf(tool);
  if (failWhen === false) return undefined;
  const usual = sent && usualFailure(body, sent, httpStatus);
  // Calling it a plain failure would let the items that succeeded be sent again.
  if (usual?.status === "partial") return usual;
  const isDeclared = failWhen !== undefined && body !== undefined && holds(body, failWhen);
  return isDeclared ? { status: "failed", note: `${SAYS_FAILED} (failWhen: ${failWhen}).` } : usual;
}

/** Some APIs refuse a batch with a 4xx although part of it was done. */
export function findPartial(sent: Sent, body: Json | undefined): Finding | undefined {
  const tally = tallyOf(body, sent, false);
  return tally?.isConfirmed ? { status: "partial", note: describe(tally) } : undefined;
}

function usualFailure(body: Json | undefined, sent: Sent, httpStatus?: number): Finding | undefined {
  const isMultiStatus = httpStatus === MULTI_STATUS;
  const layers = layersOf(typeof body !== "string" ? body : isMultiStatus ? statusLinesIn(body) : lastLineOf(body));
  const isOwnRecord = (layer: Json): boolean => isObject(layer) && isRecord(layer) && sent.isShownBy(layer);
  const tallies = layers.flatMap((layer) => (isOwnRecord(layer) ? [] : (tallyOf(layer, sent, isMultiStatus) ?? [])));
  for (const tally of tallies) {
    const status = statusOfBatch(tally);
    if (status) return { status, note: describe(tally) };
  }
  const [status] = layers.flatMap((layer) => (isObject(layer) && statusOfEnvelope(layer, sent)) || []);
  // A 201, or a list of items that succeeded, says that something was done.
  const isContradicted = status === "failed" && (httpStatus === 201 || tallies.some(({ succeeded }) => succeeded));
  if (status) return { status: isContradicted ? "unknown" : status, note: `${SAYS_FAILED}.` };
  if (!isMultiStatus || tallies.length > 0) return undefined;
  return { status: "unknown", note: "A 207 gives each item an outcome of its own, and those could not be read." };
}

/** The body, and what it wraps: `data`, `result`, or the one field of a GraphQL mutation. */
function layersOf(body: Json | undefined, depth = 0): Json[] {
  if (body === undefined) return [];
  if (!isObject(body) || depth === DEEPEST_WRAPPER || isRecord(body)) return [body];
  const [only, other] = Object.values(body);
  const inner = body.data ?? body.result ?? body.response ?? (depth > 0 && other === undefined ? only : undefined);
  // A tool that returns text has it wrapped as `{ result: "…" }` by some SDKs.
  const wrapped = parsedText(inner) ?? (isObject(inner) ? inner : undefined);
  return [body, ...layersOf(wrapped, depth + 1)];
}

/** A stream of JSON Lines ends with how the work ended. */
function lastLineOf(text: string): Json | undefined {
  const lines = text.trimEnd();
  return parsedText(lines.slice(lines.lastIndexOf("\n") + 1));
}

/** The items of WebDAV's multistatus (RFC 4918, section 13). */
function statusLinesIn(xml: string): Json | undefined {
  return xml.match(/HTTP\/[\d.]+ \d{3}/g)?.map((status) => ({ status }));
}

function describe({ failed, succeeded }: Tally): string {
  const rest = succeeded === undefined ? "" : `, and ${succeeded || "none"} succeeded`;
  return `The upstream's reply says that ${counted(failed, "item")} failed${rest}.`;
}
