import type { Reversal } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import type { Confirmer } from "../../core/outcome.ts";
import { withoutFields } from "../../lib/fields.ts";
import { isObject, type Json, type JsonObject, sameJson } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { wordsOf } from "../../lib/words.ts";
import { currentState, linkedArguments, linkedTool } from "../current.ts";
import type { Call } from "../types.ts";
import { bodyFieldsOf, isBookkeeping, isRestorable, marksEdits, type Values } from "./fields.ts";
import { isOnlyMasked } from "./masked.ts";
import { isHidden, pick, pickShown, type Reading, readingOf } from "./reading.ts";
import type { Found } from "./stored.ts";

const NAMES_AN_ENTITY =
  "name username hostname filename nickname slug key login path number code handle email title".split(" ");
const PRECONDITION = /^if(?:match|unmodifiedsince)$/;

/** What was read before a PUT or a PATCH. Its reversal is worked out afterwards, from what really changed. */
export interface Baseline {
  read: NonNullable<Reversal["change"]>["read"];
  state: Reading;
  /** The write's arguments other than its body. */
  address: JsonObject;
  sent: JsonObject;
}

export function isDerivable({ detail }: Tool): boolean {
  return detail.reader !== undefined && (detail.http?.method === "PUT" || detail.http?.method === "PATCH");
}

/** A PUT may clear the fields that it leaves out. */
export function replacesAll({ detail }: Tool): boolean {
  return detail.http?.method === "PUT";
}

/** The call's arguments as the model could send them again. */
export function ownArguments({ tool, args }: Call): JsonObject {
  return Object.keys(tool.rules.force ?? {}).reduce(withoutFields, args);
}

/** Reads the record with the GET on the same path, or says why sending that state back would not restore it. */
export async function readBaseline(call: Call, confirmedBy?: Confirmer): Promise<Baseline | string> {
  const { http, reader } = call.tool.detail;
  const { body: sent, ...address } = ownArguments(call);
  const liftsFromBody = Object.values(http?.moves ?? {}).some(([first]) => first === "body");
  if (!reader || !isObject(sent) || liftsFromBody || http?.body?.mediaType.includes("json-patch"))
    return "its body is not a plain set of fields";
  if (http?.body?.kind !== "json" && Object.keys(sent).some((field) => field.includes("[")))
    return "its body names a nested field with brackets, and not as an object";
  if (Object.keys(sent).length === 0) return "it sets no field";
  const state = readingOf(await currentState(call, confirmedBy), sent);
  if (!state) return "its earlier state could not be read";

  for (const [field, value] of Object.entries(sent)) {
    const reason = obstacleTo(call.tool, state, field, value);
    if (reason) return `the earlier value of ${field} ${reason}`;
    if (movesPath(call, state.clear, field, value)) return `changing ${field} moves it to another address`;
  }
  const read = { tool: (await linkedTool(call, reader)).localName, arguments: linkedArguments(call, reader) };
  const kept = Object.entries(address).filter(([name]) => !PRECONDITION.test(foldName(name)));
  return { read, state, address: Object.fromEntries(kept), sent };
}

function obstacleTo(tool: Tool, state: Reading, field: string, sent: Json | undefined): string | undefined {
  const [shown, clear] = [valueAt(state.shown, [field]), valueAt(state.clear, [field])];
  // A key that a merge adds to an object would survive the old object being sent back.
  if (!covers(clear, sent)) return "is not shown by the upstream";
  if (!isOnlyMasked(shown, clear)) return "is not shown as it is stored";
  return isRestorable(tool, state, field) ? undefined : "is masked by the upstream, or is not valid as input";
}

/** The same PUT or PATCH with the earlier values of what the write touched, or why that would not restore them. */
export function derive({ tool, redaction }: Call, baseline: Baseline, known: Reading | undefined): Found | string {
  const { read, state, address, sent } = baseline;
  const body = bodyFieldsOf(tool);
  const left = replacesAll(tool) ? Object.keys(state.clear).filter((field) => !Object.hasOwn(sent, field)) : [];
  // With no word of the new state, each field that a PUT left out is taken to be cleared, or else as it was.
  const mayBeCleared = left.filter(body.takes);
  const assumed = (values: Json | undefined, rest: JsonObject): JsonObject => ({
    ...rest,
    ...pick({}, mayBeCleared),
    ...(isObject(values) && values),
  });
  const now = known ?? { clear: assumed(sent, state.clear), shown: assumed(redaction.arguments().body, state.shown) };
  const valuesOf = (field: string): Values => ({
    before: valueAt(state.clear, [field]),
    sent: valueAt(sent, [field]),
    after: valueAt(now.clear, [field]),
  });

  const theirs = Object.keys(sent).filter((field) => isBookkeeping(field, valuesOf(field)));
  const changed = left.filter((field) => {
    const values = valuesOf(field);
    return !sameJson(values.before, values.after) && !isBookkeeping(field, values) && !body.readOnly.includes(field);
  });
  // A field that the schema does not offer, and that has a new value, is most likely worked out from the others.
  const cleared = changed.filter((field) => body.takes(field) || (valuesOf(field).after ?? null) === null);
  const lost = cleared.filter((field) => !isRestorable(tool, state, field) && valuesOf(field).before !== null);
  const touched = [
    ...Object.keys(sent).filter((field) => !theirs.includes(field)),
    ...cleared.filter((field) => isRestorable(tool, state, field)),
  ];
  if (touched.length === 0) return "it set only fields that the upstream keeps for itself";
  const appended = touched.find((field) => wasAppended(valuesOf(field)));
  if (appended !== undefined) return `it added to ${appended} and did not replace it`;

  const [before, after] = [pick(state.clear, touched), pick(now.clear, touched)];
  const shown = { before: pickShown(state, touched), after: pickShown(now, touched) };
  const isPlain = (field: string): boolean =>
    body.takes(field) && !isHidden(now, field) && isRestorable(tool, now, field);
  const others = Object.keys(now.clear).filter((field) => !touched.includes(field));
  const caveats =
    lost.length === 0 ? undefined : [`The write cleared ${lost.join(", ")}, which the undo cannot restore.`];
  return {
    reversal: {
      tool: tool.localName,
      arguments: { ...address, body: { ...pick(now.clear, theirs), ...before } },
      change: { read, before, after },
      caveats,
    },
    shown: { ...shown, arguments: { ...address, body: { ...pickShown(now, theirs), ...shown.before } } },
    sent: known ? sent : { ...before, ...sent },
    carry: theirs.length === 0 ? undefined : theirs,
    untouched: replacesAll(tool)
      ? pick(
          now.clear,
          others.filter((field) => !isPlain(field) || marksEdits(field)),
        )
      : undefined,
    isIncomplete: lost.length > 0 || undefined,
  };
}

function covers(earlier: Json | undefined, sent: Json | undefined): boolean {
  if (!isObject(sent) || !isObject(earlier)) return earlier !== undefined;
  return Object.entries(sent).every(([key, value]) => covers(valueAt(earlier, [key]), value));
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

function wasAppended({ before, sent, after }: Values): boolean {
  if (sent === undefined || sameJson(after, sent) || sameJson(after, before)) return false;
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
