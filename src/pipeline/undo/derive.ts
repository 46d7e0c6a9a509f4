import type { Tool } from "../../core/connector.ts";
import type { Confirmer } from "../../core/outcome.ts";
import { withoutFields } from "../../lib/fields.ts";
import { isExactNumber, isObject, type Json, type JsonObject, objectOf, sameJson, toText } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { wordsOf } from "../../lib/words.ts";
import { currentState, linkedArguments, linkedTool } from "../current.ts";
import type { Call } from "../types.ts";
import { bodyFieldsOf, isBookkeeping, isRestorable, replacesAll, type Values, valuesAt } from "./fields.ts";
import { isOnlyMasked } from "./masked.ts";
import { pick, pickShown, type Reading, readingOf } from "./reading.ts";
import { sideEffectsOf } from "./side-effects.ts";
import type { Change, Found } from "./stored.ts";

const NAMES_AN_ENTITY =
  "name username hostname filename nickname slug key login path number code handle email title".split(" ");
const PRECONDITION = /^if(?:match|unmodifiedsince)$/;

/** What was read before a PUT or a PATCH. Its reversal is worked out afterwards, from what really changed. */
export interface Baseline {
  read: Change["read"];
  state: Reading;
  /** The write's arguments other than its body. */
  address: JsonObject;
  sent: JsonObject;
}

export function isDerivable({ detail }: Tool): boolean {
  return detail.reader !== undefined && (detail.http?.method === "PUT" || detail.http?.method === "PATCH");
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
    if (reason) return reason;
    if (movesPath(call, state.clear, field, value)) return `changing ${field} moves it to another address`;
  }
  const read = { tool: (await linkedTool(call, reader)).localName, arguments: linkedArguments(call, reader) };
  const kept = Object.entries(address).filter(([name]) => !PRECONDITION.test(foldName(name)));
  return { read, state, address: Object.fromEntries(kept), sent };
}

function obstacleTo(tool: Tool, state: Reading, field: string, sent: Json | undefined): string | undefined {
  const [shown, clear] = [valueAt(state.shown, [field]), valueAt(state.clear, [field])];
  // A key that a merge adds would survive the old object being sent back. A PUT drops it, and so does null in a map.
  const added = replacesAll(tool) ? undefined : addedBy(clear, sent, [field]);
  const takesNull = (): boolean => bodyFieldsOf(tool).isMap && tool.schema.fits(["body", field], null);
  if (added && !(added.length === 1 && takesNull()))
    return `the upstream showed no earlier value of ${added.join(".")}, and a PATCH cannot take it out again`;
  if (clear === undefined) return undefined;
  if (!isOnlyMasked(shown, clear)) return `the earlier value of ${field} is not shown as it is stored`;
  if (isRestorable(tool, state, field)) return undefined;
  return `the earlier value of ${field} is masked by the upstream, or is not valid as input`;
}

/** The first place at which a write sets something that was not there. */
function addedBy(earlier: Json | undefined, sent: Json | undefined, path: string[]): string[] | undefined {
  if (!isObject(sent) || !isObject(earlier)) return earlier === undefined ? path : undefined;
  return Object.entries(sent)
    .map(([key, value]) => addedBy(valueAt(earlier, [key]), value, [...path, key]))
    .find(Boolean);
}

/**
 * The same PUT or PATCH with the earlier values of what the write touched, or why that would not restore them. `known`
 * is the state that it left. With `isAlone`, no other write ran beside it, so every change is its own.
 */
export function derive(call: Call, baseline: Baseline, known: Reading | undefined, isAlone: boolean): Found | string {
  const { tool } = call;
  const { read, state, address, sent } = baseline;
  const now = known ?? assumedAfter(call, baseline);
  const valuesOf = (field: string): Values => valuesAt({ before: state.clear, sent, after: now.clear }, field);
  const theirs = Object.keys(sent).filter((field) => isBookkeeping(field, valuesOf(field)));
  const own = Object.keys(sent).filter((field) => !theirs.includes(field));
  for (const field of own) {
    const unseen = unseenChange(valuesOf(field), [field], known !== undefined);
    if (unseen)
      return `the upstream does not show the new value of ${unseen.join(".")}, so the earlier one is not known`;
    if (wasAppended(valuesOf(field))) return `it added to ${field} and did not replace it`;
  }
  const { restorable, lost, caveats } = sideEffectsOf(call, { before: state, after: now, sent, isAlone });
  const touched = [...own, ...restorable];
  if (touched.length === 0) return "it set only fields that the upstream keeps for itself";

  // A key that the write added to a map is left out of a PUT, and is null in a PATCH.
  const nulls = replacesAll(tool) ? [] : touched.filter((field) => valuesOf(field).before === undefined);
  const withNulls = (values: JsonObject): JsonObject => ({
    ...values,
    ...Object.fromEntries(nulls.map((field) => [field, null])),
  });
  const [before, after] = [withNulls(pick(state.clear, touched)), pick(now.clear, touched)];
  const shown = { before: withNulls(pickShown(state, touched)), after: pickShown(now, touched) };
  const others = Object.keys(now.clear).filter((field) => !touched.includes(field));
  return {
    reversal: {
      tool: tool.localName,
      arguments: { ...address, body: { ...pick(now.clear, theirs), ...before } },
      change: { read, before, after },
      caveats: caveats.length > 0 ? caveats : undefined,
    },
    shown: { ...shown, arguments: { ...address, body: { ...pickShown(now, theirs), ...shown.before } } },
    sent: known ? sent : { ...before, ...sent },
    carry: theirs.length === 0 ? undefined : theirs,
    untouched: replacesAll(tool) ? pick(now.clear, others) : undefined,
    isIncomplete: lost.length > 0 || undefined,
  };
}

/** With no word of the new state, each field that a PUT left out is taken to be cleared, or else as it was. */
function assumedAfter({ tool, redaction }: Call, { state, sent }: Baseline): Reading {
  const cleared = pick({}, replacesAll(tool) ? Object.keys(state.clear).filter(bodyFieldsOf(tool).takes) : []);
  return {
    clear: { ...state.clear, ...cleared, ...sent },
    shown: { ...state.shown, ...cleared, ...objectOf(redaction.arguments().body) },
  };
}

/** A place that reads the same although another value was sent, as a secret does that is always shown as `""`. */
function unseenChange({ before, sent, after }: Values, path: string[], isKnown: boolean): string[] | undefined {
  if (!isKnown) return before === undefined || before === "" ? path : undefined;
  if (isObject(sent) && isObject(before)) {
    return Object.keys(sent)
      .map((key) => {
        const inner = valuesAt({ before, sent, after }, key);
        return isBookkeeping(key, inner) ? undefined : unseenChange(inner, [...path, key], isKnown);
      })
      .find(Boolean);
  }
  const plain = (value: Json | undefined): string =>
    typeof value === "string" ? value.trim().toLowerCase() : JSON.stringify(value ?? null);
  const mayStandIn = typeof before === "string" || (before ?? null) === null;
  const wasSet = sent !== null && sent !== "";
  return mayStandIn && wasSet && sameJson(before, after) && plain(sent) !== plain(before) ? path : undefined;
}

function movesPath({ tool, args }: Call, state: JsonObject, field: string, sent: Json | undefined): boolean {
  const { parameters = [], moves = {} } = tool.detail.http ?? {};
  if (sameJson(state[field], sent)) return false;
  return parameters.some((parameter) => {
    const published = Object.keys(moves).find((name) => moves[name]?.join(".") === parameter.argument);
    const address = toText(args[published ?? parameter.argument]).toLowerCase();
    const holders = Object.keys(state).filter(
      (key) =>
        (typeof state[key] !== "object" || isExactNumber(state[key])) && toText(state[key]).toLowerCase() === address,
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
    after.endsWith(toText(sent)) &&
    after.length >= before.length + toText(sent).length
  );
}
