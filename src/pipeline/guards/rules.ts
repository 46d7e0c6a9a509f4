import { dataOf, isDone } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { type Amount, readAmount } from "../../lib/decimal.ts";
import { givenFields } from "../../lib/fields.ts";
import { type Json, objectOf } from "../../lib/json.ts";
import { splitPath, valueAt } from "../../lib/paths.ts";
import { type Cited, cite } from "../../strategy/judge.ts";
import { type Proposal, readBudget } from "../../strategy/proposals.ts";
import { currentState } from "../current.ts";
import type { Call } from "../types.ts";
import { earlyCapture } from "../undo/capture.ts";
import { readingOf } from "../undo/reading.ts";
import { shownOf } from "../undo/stored.ts";
import type { Case, RequestGuard } from "./guard.ts";

/** The names that tell one element of a list from another, the surest first. */
const IDENTIFYING = [/^(?:id|uuid|sku)$/i, /(?:_id|Id)$/, /^(?:key|code|name|currency)$/i];

export const rules: RequestGuard = {
  async check(judged) {
    // The rules that need no request go first.
    for (const ruling of judged.rulings) if ("refuse" in ruling) throw refusalBy(ruling);
    for (const ruling of judged.rulings) {
      const reason = "compare" in ruling ? await objection(judged, ruling) : undefined;
      if (reason !== undefined) throw new Refusal("policy", cite(ruling, reason));
    }
    return undefined;
  },
  asks: ({ rulings }) => rulings.some((ruling) => "compare" in ruling),
};

export function refusalBy(ruling: Extract<Cited, { refuse: string }>): Refusal {
  const { refuse, advice, retryAfter } = ruling;
  return new Refusal("policy", cite(ruling, refuse) + (advice ? ` ${advice}` : ""), { retryAfter });
}

/** Why a ruling refuses a call, if it does. */
export async function objection(judged: Case, ruling: Cited): Promise<string | undefined> {
  if (!("compare" in ruling)) return "refuse" in ruling ? ruling.refuse : undefined;
  const { compare } = ruling;
  return ruling.judge(
    await ("channel" in compare ? currentBudget(judged.call, compare) : currentValue(judged, compare.path)),
  );
}

/** From the GET on the same path, or else from what the tool's own undo function read. */
async function currentValue(judged: Case, path: string[]): Promise<Amount | undefined> {
  const { call } = judged;
  const [first = "", ...rest] = path;
  const sent = [...(call.tool.detail.http?.moves?.[first] ?? [first]), ...rest];
  const keys = sent[0] === "body" ? sent.slice(1) : sent;
  const reading = currentState(call);
  const begun = reading ? undefined : await earlyCapture(judged);
  const record = reading
    ? readingOf(await reading, { [keys[0] ?? ""]: null })?.shown
    : begun && "reversal" in begun
      ? shownOf(begun).before
      : undefined;
  // The two paths end alike, whatever leads to the field in the arguments.
  const sentAt = (depth: number): Json | undefined =>
    valueAt(call.judged, path.slice(0, Math.max(0, path.length - keys.length + depth + 1)));
  const [field, other] = givenFields(record, inRecord(record, keys, sentAt));
  return other ? undefined : readAmount(field?.value);
}

/** A list may be sent in another order than the record's, so an element that has an id is looked up by it. */
function inRecord(record: Json | undefined, keys: string[], sentAt: (depth: number) => Json | undefined): string[] {
  const found = [...keys];
  for (const depth of keys.keys()) {
    const [list, sent] = [givenFields(record, found.slice(0, depth))[0]?.value, objectOf(sentAt(depth))];
    const names = Object.keys(sent).filter((name) => name !== keys[depth + 1]);
    const [id] = IDENTIFYING.flatMap((pattern) => names.filter((name) => pattern.test(name)));
    if (!Array.isArray(list) || id === undefined) continue;
    const [match, other] = [...list.keys()].filter((index) => String(objectOf(list[index])[id]) === String(sent[id]));
    // Past the end of the list there is nothing to read.
    found[depth] = String(match !== undefined && other === undefined ? match : list.length);
  }
  return found;
}

/** Where the upstream can be asked, the model is not believed: it could name any baseline that suits it. */
async function currentBudget(call: Call, { path, micros }: Proposal): Promise<Amount | undefined> {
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
