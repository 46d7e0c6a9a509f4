import type { Reversal } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { type Confirmer, dataOf, isDone } from "../../core/outcome.ts";
import { withoutFields } from "../../lib/fields.ts";
import { isObject, type Json, type JsonObject, sameJson } from "../../lib/json.ts";
import { foldName, splitPath, valueAt } from "../../lib/paths.ts";
import { findMask } from "../../lib/redaction/mask.ts";
import { hasWord, wordsOf } from "../../lib/words.ts";
import { currentState, linkedArguments, linkedTool } from "../current.ts";
import type { Call } from "../types.ts";
import type { Undo } from "./stored.ts";

const NAMES_AN_ENTITY =
  "name username hostname filename nickname slug key login path number code handle email title".split(" ");
const KEPT_BY_THE_UPSTREAM =
  "updated modified lastupdated lastmodified updatedat modifiedat version rowversion etag revision".split(" ");
const PRECONDITION = /^if(?:match|unmodifiedsince)$/;

export type Derived = Pick<Undo, "reversal" | "sent" | "carry">;

export function isDerivable({ detail }: Tool): boolean {
  return detail.reader !== undefined && (detail.http?.method === "PUT" || detail.http?.method === "PATCH");
}

/** The call's arguments as the model could send them again. */
export function ownArguments({ tool, args }: Call): JsonObject {
  return Object.keys(tool.rules.force ?? {}).reduce(withoutFields, args);
}

/** The same PUT or PATCH with the values that the GET shows now, or why that would not restore them. */
export async function derive(call: Call, confirmedBy?: Confirmer): Promise<Derived | string> {
  const { http, reader } = call.tool.detail;
  const { body: sent, ...address } = ownArguments(call);
  const liftsFromBody = Object.values(http?.moves ?? {}).some(([first]) => first === "body");
  if (!reader || !isObject(sent) || liftsFromBody || http?.body?.mediaType.includes("json-patch")) {
    return "its body is not a plain set of fields";
  }
  if (Object.keys(sent).length === 0) return "it sets no field";
  const outcome = await currentState(call, confirmedBy);
  const read = outcome && isDone(outcome) ? outcome : undefined;
  const state = read && entityIn(dataOf(read), sent);
  if (!state) return "its earlier state could not be read";
  const readTool = await linkedTool(call, reader);
  const raw = entityIn(read.unpresented, sent);
  const unusable = (field: string): string | undefined => {
    const value = valueAt(state, [field]);
    if (raw && Object.hasOwn(raw, field) && !sameJson(raw[field], value)) return "is shown in another form";
    if ((Array.isArray(value) || isObject(value)) && mayRemoveFrom(readTool, field)) return "is not shown whole";
    return isWritable(call.tool, field, value) ? undefined : "is masked, or is not valid as input";
  };

  for (const [field, value] of Object.entries(sent)) {
    const reason = covers(valueAt(state, [field]), value) ? unusable(field) : "is not shown by the upstream";
    if (reason) return `the earlier value of ${field} ${reason}`;
    if (movesPath(call, state, field, value)) return `changing ${field} moves it to another address`;
  }
  const omitted = leftOutOfPut(call, sent).filter((field) => valueAt(state, [field]) !== undefined);
  const lost = omitted.filter((field) => unusable(field) && valueAt(state, [field]) !== null);
  const before = pick(state, [...Object.keys(sent), ...omitted.filter((field) => !unusable(field))]);
  const kept = Object.entries(address).filter(([name]) => !PRECONDITION.test(foldName(name)));
  const reversal = {
    tool: call.tool.localName,
    arguments: { ...Object.fromEntries(kept), body: before },
    change: { read: { tool: readTool.localName, arguments: linkedArguments(call, reader) }, before },
    caveats:
      lost.length === 0 ? undefined : [`If the write cleared ${lost.join(", ")}, the undo does not restore that.`],
  };
  return { reversal, sent };
}

/** Once the new state is known: keeps only what the write touched, and notices a write that added to a value. */
export function refine(call: Call, { reversal, sent = {} }: Derived, after: JsonObject): Derived | string {
  const change = reversal.change as NonNullable<Reversal["change"]>;
  // Models send back what they read, timestamps and version numbers included. Those go on as the upstream left them.
  const theirs = Object.keys(sent).filter(
    (field) => hasWord(field, KEPT_BY_THE_UPSTREAM) && !sameJson(after[field], sent[field]),
  );
  const touched = Object.keys(change.before).filter((field) =>
    Object.hasOwn(sent, field) ? !theirs.includes(field) : !sameJson(change.before[field], after[field]),
  );
  const appended = touched.find((field) => wasAppended(change.before[field], sent[field], after[field]));
  if (appended !== undefined) return `it added to ${appended} and did not replace it`;
  const before = pick(change.before, touched);
  const carry = [...theirs, ...leftOutOfPut(call, before)];
  return {
    reversal: {
      ...reversal,
      arguments: { ...reversal.arguments, body: { ...pick(after, theirs), ...before } },
      change: { ...change, before, after: pick(after, touched) },
    },
    sent,
    carry: carry.length === 0 ? undefined : carry,
  };
}

/** A PUT may clear the fields that it leaves out, so an undo by PUT has to send those too. */
function leftOutOfPut({ tool }: Call, body: JsonObject): string[] {
  const writable = tool.detail.http?.method === "PUT" ? (tool.schema.propertiesAt(["body"]) ?? []) : [];
  return writable.filter((field) => !Object.hasOwn(body, field) && !hasWord(field, KEPT_BY_THE_UPSTREAM));
}

/** The object that has these fields. Many APIs wrap it in `data`. */
export function entityIn(reply: Json | undefined, fields: JsonObject): JsonObject | undefined {
  if (!isObject(reply)) return undefined;
  return isObject(reply.data) && !Object.keys(fields).some((field) => Object.hasOwn(reply, field)) ? reply.data : reply;
}

export function pick(state: JsonObject, fields: string[]): JsonObject {
  return Object.fromEntries(fields.map((field) => [field, valueAt(state, [field])]));
}

/** A key that a merge adds to an object would survive the old object being sent back. */
function covers(earlier: Json | undefined, sent: Json | undefined): boolean {
  if (!isObject(sent) || !isObject(earlier)) return earlier !== undefined;
  return Object.entries(sent).every(([key, value]) => covers(valueAt(earlier, [key]), value));
}

export function isWritable(tool: Tool, field: string, value: Json | undefined): boolean {
  return value !== undefined && !findMask(value, "redaction") && tool.schema.fits(["body", field], value);
}

/** Unlike a mask, a removal leaves no trace in the value. */
function mayRemoveFrom({ rules, connector }: Tool, field: string): boolean {
  const reaches = (path: string): boolean =>
    splitPath(path)
      .slice(0, -1)
      .some((key) => key.startsWith("*") || foldName(key) === foldName(field));
  const byName = connector.config.redact?.some((rule) => typeof rule === "object");
  return byName === true || rules.redact?.some((rule) => typeof rule === "object" && reaches(rule.path)) === true;
}

function movesPath({ tool, args }: Call, state: JsonObject, field: string, sent: Json | undefined): boolean {
  const { parameters = [], moves = {} } = tool.detail.http ?? {};
  if (sameJson(state[field], sent)) return false;
  return parameters.some((parameter) => {
    const published = Object.keys(moves).find((name) => moves[name]?.join(".") === parameter.argument);
    const address = String(args[published ?? parameter.argument]).toLowerCase();
    const holders = Object.keys(state).filter(
      (key) => typeof state[key] !== "object" && String(state[key]).toLowerCase() === address,
    );
    // Where the field that is the address can be told, another with the same value is a coincidence.
    const own =
      holders.find((key) => foldName(key) === foldName(parameter.name)) ?? holders.find((key) => key === "id");
    return (
      parameter.in === "path" &&
      (own === undefined
        ? holders.includes(field) && NAMES_AN_ENTITY.includes(wordsOf(field).at(-1) ?? "")
        : own === field)
    );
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
