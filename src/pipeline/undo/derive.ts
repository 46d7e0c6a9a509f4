import type { Reversal } from "../../config/code.ts";
import { dataOf, isDone } from "../../core/outcome.ts";
import { isMasked } from "../../redaction/mask.ts";
import { isObject, type Json, type JsonObject, sameJson } from "../../support/json.ts";
import { foldName, splitPath, valueAt, withoutField } from "../../support/paths.ts";
import { stringsIn } from "../../support/strings.ts";
import { currentState, linkedArguments, linkedTool } from "../current.ts";
import type { ReadyCall } from "../types.ts";
import type { Undo } from "./stored.ts";

const NAMES_AN_ENTITY = /(?:name|slug|key|id|login|path|number|code|handle|email|title)$/;
const KEPT_BY_THE_UPSTREAM = /updated|modified|version|etag|revision/;
const PRECONDITION = /^if(?:match|unmodifiedsince)$/;

export type Derived = Pick<Undo, "reversal" | "sent">;

export function isDerivable({ tool: { detail } }: ReadyCall): boolean {
  return detail.reader !== undefined && (detail.http?.method === "PUT" || detail.http?.method === "PATCH");
}

/** The call's arguments as the model could send them again. */
export function ownArguments({ tool, args }: ReadyCall): JsonObject {
  const own = Object.keys(tool.rules.force ?? {})
    .map(splitPath)
    .reduce(withoutField, args);
  const declared = tool.detail.input.properties;
  return tool.code?.request && isObject(declared) && !declared.body ? { ...own, body: undefined } : own;
}

/** The same PUT or PATCH with the values that the GET shows now, or why that would not restore them. */
export async function derive(call: ReadyCall): Promise<Derived | string> {
  const { http, reader } = call.tool.detail;
  const { body: sent, ...address } = ownArguments(call);
  const liftsFromBody = Object.values(http?.moves ?? {}).some(([first]) => first === "body");
  if (!reader || !isObject(sent) || liftsFromBody || http?.body?.mediaType.includes("json-patch"))
    return "its body is not a plain set of fields";
  if (Object.keys(sent).length === 0) return "it sets no field";
  const outcome = await currentState(call);
  const state = outcome && isDone(outcome) ? dataOf(outcome) : undefined;
  if (!isObject(state)) return "its earlier state could not be read";

  const before: JsonObject = {};
  for (const [field, value] of Object.entries(sent)) {
    const earlier = valueAt(state, [field]);
    if (earlier === undefined || !covers(earlier, value))
      return `the earlier value of ${field} is not shown by the upstream`;
    if (!isRestorable(call, field, earlier)) return `the earlier value of ${field} is masked, or is not valid as input`;
    if (movesPath(call, field, earlier, value)) return `changing ${field} moves it to another address`;
    before[field] = earlier;
  }
  // A PUT may clear what it leaves out.
  for (const field of http?.method === "PUT" ? (call.tool.schema.propertiesAt(["body"]) ?? []) : []) {
    const earlier = valueAt(state, [field]);
    const wanted = !Object.hasOwn(before, field) && !KEPT_BY_THE_UPSTREAM.test(foldName(field));
    if (wanted && earlier !== undefined && isRestorable(call, field, earlier)) before[field] = earlier;
  }
  const read = { tool: (await linkedTool(call, reader)).localName, arguments: linkedArguments(call, reader) };
  const kept = Object.entries(address).filter(([name]) => !PRECONDITION.test(foldName(name)));
  return {
    reversal: {
      tool: call.tool.localName,
      arguments: { ...Object.fromEntries(kept), body: before },
      change: { read, before },
    },
    sent,
  };
}

/** Once the new state is known: keeps only what the write touched, and notices a write that added to a value. */
export function refine({ reversal, sent = {} }: Derived, after: JsonObject): Derived | string {
  const change = reversal.change as NonNullable<Reversal["change"]>;
  const appended = Object.keys(sent).find((field) => wasAppended(change.before[field], sent[field], after[field]));
  if (appended !== undefined) return `it added to ${appended} and did not replace it`;
  const touched = Object.keys(change.before).filter(
    (field) => Object.hasOwn(sent, field) || !sameJson(change.before[field], after[field]),
  );
  const [before, narrowed] = [change.before, after].map((state) => pick(state, touched)) as [JsonObject, JsonObject];
  return {
    reversal: {
      ...reversal,
      arguments: { ...reversal.arguments, body: before },
      change: { ...change, before, after: narrowed },
    },
    sent,
  };
}

export function pick(state: JsonObject, fields: string[]): JsonObject {
  return Object.fromEntries(fields.map((field) => [field, valueAt(state, [field])]));
}

/** A key that a merge adds to an object would survive the old object being sent back. */
function covers(earlier: Json | undefined, sent: Json | undefined): boolean {
  if (!isObject(sent) || !isObject(earlier)) return earlier !== undefined;
  return Object.entries(sent).every(([key, value]) => covers(valueAt(earlier, [key]), value));
}

function isRestorable({ tool }: ReadyCall, field: string, value: Json): boolean {
  return !stringsIn(value).some(([text]) => isMasked(text)) && tool.schema.fits(["body", field], value);
}

function movesPath({ tool, args }: ReadyCall, field: string, earlier: Json, sent: Json | undefined): boolean {
  const { parameters = [], moves = {} } = tool.detail.http ?? {};
  if (sameJson(earlier, sent) || typeof earlier === "object") return false;
  return parameters.some((parameter) => {
    const published =
      Object.keys(moves).find((name) => moves[name]?.join(".") === parameter.argument) ?? parameter.argument;
    const isAddress =
      parameter.in === "path" && String(args[published]).toLowerCase() === String(earlier).toLowerCase();
    return isAddress && (foldName(field) === foldName(parameter.name) || NAMES_AN_ENTITY.test(foldName(field)));
  });
}

function wasAppended(before: Json | undefined, sent: Json | undefined, after: Json | undefined): boolean {
  if (sameJson(after, sent) || sameJson(after, before)) return false;
  if (Array.isArray(sent) && Array.isArray(after)) return after.length > sent.length;
  if (typeof before === "number" && typeof sent === "number") return after === before + sent;
  return (
    typeof before === "string" &&
    before !== "" &&
    typeof after === "string" &&
    after.startsWith(before) &&
    after.endsWith(String(sent)) &&
    after.length >= before.length + String(sent).length
  );
}
