// The values that a rule on a percentage measures a write against.

import { dataOf, isDone } from "../../core/outcome.ts";
import { type Amount, readAmount } from "../../lib/decimal.ts";
import { givenFields } from "../../lib/fields.ts";
import { type Json, objectOf, toText } from "../../lib/json.ts";
import { splitPath, valueAt } from "../../lib/paths.ts";
import { type Proposal, readBudget } from "../../strategy/proposals.ts";
import { currentState } from "../current.ts";
import { pathAsSent } from "../policy/subject.ts";
import type { Call } from "../types.ts";
import { earlyCapture } from "../undo/capture.ts";
import { readingOf } from "../undo/reading.ts";
import { shownOf } from "../undo/stored.ts";
import type { Case } from "./guard.ts";

/** The names that tell one element of a list from another, the surest first. */
const IDENTIFYING = [/^(?:id|uuid|sku)$/i, /(?:_id|Id)$/, /^(?:key|code|name|currency)$/i];

export async function currentValue(judged: Case, path: string[]): Promise<Amount | undefined> {
  const { call } = judged;
  const sent = pathAsSent(call.tool, path);
  const keys = sent[0] === "body" ? sent.slice(1) : sent;
  const record = await recordWith(judged, keys[0] ?? "");
  // The two paths end alike, whatever leads to the field in the arguments.
  const sentAt = (depth: number): Json | undefined =>
    valueAt(call.judged, path.slice(0, Math.max(0, path.length - keys.length + depth + 1)));
  const [field, other] = givenFields(record, inRecord(record, keys, sentAt));
  return other ? undefined : readAmount(field?.value);
}

/** From the GET on the same path, or else from what the tool's own undo function read. */
async function recordWith(judged: Case, field: string): Promise<Json | undefined> {
  const reading = currentState(judged.call);
  if (reading) return readingOf(await reading, { [field]: null })?.shown;
  const begun = await earlyCapture(judged);
  return "reversal" in begun ? shownOf(begun).before : undefined;
}

/** A list may be sent in another order than the record's, so an element that has an id is looked up by it. */
function inRecord(record: Json | undefined, keys: string[], sentAt: (depth: number) => Json | undefined): string[] {
  const found = [...keys];
  for (const depth of keys.keys()) {
    const [list, sent] = [givenFields(record, found.slice(0, depth))[0]?.value, objectOf(sentAt(depth))];
    const names = Object.keys(sent).filter((name) => name !== keys[depth + 1]);
    const [id] = IDENTIFYING.flatMap((pattern) => names.filter((name) => pattern.test(name)));
    if (!Array.isArray(list) || id === undefined) continue;
    const [match, other] = [...list.keys()].filter((index) => toText(objectOf(list[index])[id]) === toText(sent[id]));
    // Past the end of the list there is nothing to read.
    found[depth] = String(match !== undefined && other === undefined ? match : list.length);
  }
  return found;
}

/** Where the upstream can be asked, the model is not believed: it could name any baseline that suits it. */
export async function currentBudget(call: Call, { path, micros }: Proposal): Promise<Amount | undefined> {
  const { current: declared, daily } = call.tool.rules.budget || {};
  const reading = currentState(call);
  if (!reading) {
    const [given, ...others] = declared === undefined || declared === daily ? [] : givenFields(call.judged, declared);
    return others.length === 0 ? readBudget(given?.value, micros) : undefined;
  }
  const outcome = await reading;
  if (!isDone(outcome)) return undefined;
  const state = outcome.unpresented ?? dataOf(outcome);
  const places = [path, ...(declared === undefined ? [] : [splitPath(declared)])].map((keys) =>
    keys[0] === "body" ? keys.slice(1) : keys,
  );
  const values = [...places, ...places.map((keys) => ["data", ...keys])].map((keys) => valueAt(state, keys));
  return readBudget(
    values.find((value) => value !== undefined),
    micros,
  );
}
