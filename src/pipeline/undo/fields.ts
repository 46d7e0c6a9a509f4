// What a PUT or a PATCH can do with each field of its record.

import { redactorFor } from "../../connectors/redactor.ts";
import type { Members } from "../../core/argument-schema.ts";
import type { Tool } from "../../core/connector.ts";
import type { TenantAccess } from "../../core/scope.ts";
import { type Json, sameJson, toText } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { hasStars } from "../../lib/redaction/mask.ts";
import { hasWord, LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { isPlaceholder, masksIn } from "./masked.ts";
import type { Reading } from "./reading.ts";

const STAMPS = "updated modified lastupdated lastmodified updatedat modifiedat etag".split(" ");
const COUNTERS = "version rowversion revision rev generation".split(" ");
const BESIDE_THEM = "last at on by date time timestamp utc ms id number row lock resource record object".split(" ");

export type Values = Record<"before" | "sent" | "after", Json | undefined>;

export function valuesAt({ before, sent, after }: Values, key: string): Values {
  return { before: valueAt(before, [key]), sent: valueAt(sent, [key]), after: valueAt(after, [key]) };
}

/** Whether a name is made of these words and nothing more: `lock_version` is, and `engine_version` is not. */
function isNamedFor(field: string, words: string[]): boolean {
  const own = wordsOf(field.slice(0, LONGEST_NAME)).filter((word) => !BESIDE_THEM.includes(word));
  return own.length > 0 && own.every((word) => words.includes(word));
}

export function isStamp(field: string): boolean {
  return isNamedFor(field, STAMPS);
}

/** A field by which the upstream marks each edit. */
export function marksEdits(field: string): boolean {
  return isNamedFor(field, [...STAMPS, ...COUNTERS]);
}

/** Whether the upstream moved a field on by itself. Models send back what they read, stamps and counters included. */
export function isBookkeeping(field: string, { before, sent, after }: Values): boolean {
  if ((after ?? null) === null || sameJson(after, sent)) return false;
  if (isStamp(field)) return true;
  const isLeftAlone = sent === undefined || sameJson(sent, before);
  const countedOn = typeof before === "number" && after === before + 1;
  if (isNamedFor(field, COUNTERS)) return countedOn || (isLeftAlone && !/\d\.\d/.test(toText(before)));
  return isLeftAlone && (hasWord(field, STAMPS) || (countedOn && hasWord(field, COUNTERS)));
}

/** Whether the value that was read can be sent back as it is. */
export function isRestorable(tool: Tool, { shown, clear, personal }: Reading, field: string): boolean {
  const value = valueAt(clear, [field]);
  const hidden = Object.hasOwn(shown, field) ? masksIn(shown[field], value).map((each) => each.value) : value;
  if (value === undefined || hasStars(value) || (!personal?.includes(field) && isPlaceholder(hidden))) return false;
  return tool.schema.fits(["body", field], value);
}

/** A PUT may clear the fields that it leaves out. */
export function replacesAll({ detail }: Tool): boolean {
  return detail.http?.method === "PUT";
}

/** The secrets that a write can set, and that this reading of its record does not show. */
export function unshownSecrets(scope: TenantAccess, tool: Tool, { clear }: Reading): string[] {
  const { writable, writeOnly } = bodyFieldsOf(tool);
  const { names } = redactorFor(scope, tool.connector, tool.rules);
  const isSecret = (field: string): boolean =>
    writeOnly.includes(field) || Boolean(tool.detail.secretFields?.includes(field)) || names.isSecret(field);
  return writable.filter((field) => isSecret(field) && !Object.hasOwn(clear, field));
}

/** Such as `has_password` for `password`. */
export function isSignOf(secret: string, field: string): boolean {
  return field !== secret && foldName(field).includes(foldName(secret));
}

interface BodyFields extends Members {
  /** Whether the schema offers this field, by name or as a key of a map. */
  takes(field: string): boolean;
}

export function bodyFieldsOf({ schema }: Tool): BodyFields {
  const members = schema.membersAt(["body"]);
  const { writable, readOnly, isMap } = members;
  return { ...members, takes: (field) => writable.includes(field) || (isMap && !readOnly.includes(field)) };
}
