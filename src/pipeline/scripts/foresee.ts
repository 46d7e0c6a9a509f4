// What one write of a plan would change, and what the guards would say of it.

import { isObject, type Json, type JsonObject, objectOf, parseJson } from "../../lib/json.ts";
import { cutJson } from "../../lib/results/cut.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import { currentState } from "../current.ts";
import type { Case } from "../guards/guard.ts";
import { earlyCapture, isIrreversible } from "../undo/capture.ts";
import { pickShown, readingOf } from "../undo/reading.ts";
import { shownOf } from "../undo/stored.ts";

/** For each side of a change. The arguments, which say what is sent, are never shortened. */
const SIDE_BYTES = 800;

/** The records as the earlier writes of a plan would leave them, by their address. */
export type Records = Map<string, JsonObject>;

interface Foreseen extends Pick<ShownWrite, "before" | "after" | "no_reversal"> {
  /** What the script is given in place of the reply. */
  reply: JsonObject;
}

export async function foreseeChange(judged: Case, records: Records): Promise<Foreseen> {
  const { call } = judged;
  const begun = await earlyCapture(judged);
  const no_reversal = (await isIrreversible(judged)) && "none" in begun ? begun.none : undefined;
  const args = call.redaction.arguments();
  const sent = objectOf(args.body);
  const [method = "", path] = call.prepared.summary.split(" ");
  const address = `${call.tool.connector.id} ${path}`;
  const reading = ["PUT", "PATCH", "DELETE"].includes(method) ? readingOf(await currentState(call), sent) : undefined;
  const captured = "reversal" in begun ? shownOf(begun) : undefined;
  const planned = records.get(address);
  if (method === "DELETE")
    return { before: brief(reading && telling({ ...reading.shown, ...planned })), after: null, no_reversal, reply: {} };

  const fields = Object.keys(captured?.before ?? sent);
  const before = captured?.before ?? (reading && pickShown(reading, fields));
  const given = { ...args, ...sent };
  const after = captured?.after ?? Object.fromEntries(fields.map((field) => [field, given[field]]));
  if (before) records.set(address, { ...planned, ...after });
  const earlier =
    before && Object.fromEntries(fields.map((field) => [field, { ...before, ...planned }[field] ?? null]));
  const isKnown = Object.values(after).some((value) => value !== undefined);
  return {
    before: brief(earlier),
    after: isKnown ? brief(after) : undefined,
    no_reversal,
    reply: { ...reading?.shown, ...planned, ...after },
  };
}

/** The fields by which a person would know a record. Its links and the records nested in it would crowd those out. */
function telling(record: JsonObject): JsonObject {
  const tells = (value: Json | undefined): boolean =>
    typeof value === "string"
      ? !/^(?:$|https?:)/.test(value)
      : value !== null && !isObject(value) && !Array.isArray(value);
  return Object.fromEntries(Object.entries(record).filter(([, value]) => tells(value)));
}

function brief(side: JsonObject | undefined): Json | undefined {
  return side && parseJson(cutJson(side, SIDE_BYTES).text);
}
