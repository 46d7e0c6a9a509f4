import { dataOf, isDone, type Outcome } from "../../core/outcome.ts";
import { isObject, type Json, type JsonObject, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";

/** One record, as a read gave it. */
export interface Reading {
  /** As the model would see it. */
  shown: JsonObject;
  /** As the upstream has it. This is only ever sealed, compared, or sent back. */
  clear: JsonObject;
  /** The fields that are masked for personal data alone. An upstream shows these as they are, unlike many secrets. */
  personal?: string[];
}

/** The record in a lookup's result that has these fields. */
export function readingOf(outcome: Outcome | undefined, fields: JsonObject): Reading | undefined {
  if (!outcome || !isDone(outcome)) return undefined;
  const shown = entityIn(dataOf(outcome), fields);
  if (!shown) return undefined;
  const clear = { ...shown, ...entityIn(outcome.unredacted?.(), fields) };
  const hidden = Object.keys(clear).filter((field) => isHidden({ shown, clear }, field));
  return { shown, clear, personal: hidden.filter((field) => outcome.isOnlyPersonal?.(clear[field])) };
}

/** The object that has these fields. Many APIs wrap it, in `data`, `result` or the name of its kind. */
export function entityIn(reply: Json | undefined, fields: JsonObject): JsonObject | undefined {
  if (!isObject(reply)) return undefined;
  const hasSome = (holder: JsonObject): boolean => Object.keys(fields).some((field) => Object.hasOwn(holder, field));
  if (hasSome(reply)) return reply;
  const [only, other] = Object.values(reply);
  const named = other === undefined && isObject(only) && hasSome(only) ? only : undefined;
  return [reply.data, reply.result, named].find(isObject) ?? reply;
}

export function pick(state: JsonObject, fields: string[]): JsonObject {
  return Object.fromEntries(fields.map((field) => [field, valueAt(state, [field])]));
}

/** The same fields as the model may see them. One that redaction removes is shown as a mask. */
export function pickShown({ shown, clear }: Reading, fields: string[]): JsonObject {
  const isRemoved = (field: string): boolean => !Object.hasOwn(shown, field) && Object.hasOwn(clear, field);
  return Object.fromEntries(fields.map((field) => [field, isRemoved(field) ? "****" : valueAt(shown, [field])]));
}

export function isHidden({ shown, clear }: Reading, field: string): boolean {
  return !sameJson(valueAt(shown, [field]), valueAt(clear, [field]));
}
