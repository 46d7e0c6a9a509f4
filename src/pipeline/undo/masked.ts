// What an undo needs in order to put back a value that redaction hides.

import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { scalarsIn } from "../../lib/strings.ts";
import type { Reading } from "./reading.ts";

/** How APIs stand in for a secret that they keep: stars, dots, a label, or its hash. */
const PLACEHOLDER =
  /\*{3}|[•●…]|\.{3}|x{4}|redacted|^[[<(](?:hidden|filtered|masked|secret|encrypted|sensitive|set)[\]>)]$|^\$(?:2[aby]?|argon2\w*|pbkdf2[\w-]*|scrypt|[156])\$/i;

/** A place where redaction has put a mask. */
export interface Masked {
  name: string;
  mask: string;
  value: Json;
}

export function masksIn(shown: Json | undefined, clear: Json | undefined, name = ""): Masked[] {
  if (typeof shown === "string")
    return shown.includes("****") && clear !== undefined && clear !== shown
      ? [{ name, mask: shown, value: clear }]
      : [];
  if (!Array.isArray(shown) && !isObject(shown)) return [];
  return Object.entries(shown).flatMap(([key, inner]) =>
    masksIn(inner, valueAt(clear, [key]), Array.isArray(shown) ? name : key),
  );
}

/** Whether masks are all that tells the two apart, so that a plan which shows the one is a true account of the other. */
export function isOnlyMasked(shown: Json | undefined, clear: Json | undefined): boolean {
  if (typeof shown === "string" && shown.includes("****")) return true;
  if (!Array.isArray(shown) && !isObject(shown)) return JSON.stringify(shown) === JSON.stringify(clear);
  if (!Array.isArray(clear) && !isObject(clear)) return false;
  return Object.keys({ ...shown, ...clear }).every((key) => isOnlyMasked(valueAt(shown, [key]), valueAt(clear, [key])));
}

/** Writing an upstream's own stand-in back would destroy the secret that it stands for. */
export function isPlaceholder(value: Json | undefined): boolean {
  return scalarsIn(value).some(([text]) => PLACEHOLDER.test(text));
}

/** Puts the real values into what a capture function made of redacted reads. A mask that could be either of two stays. */
export function unmasked<T extends Json | undefined>(value: T, masks: Masked[], name = ""): T {
  if (Array.isArray(value)) return value.map((element) => unmasked(element, masks, name)) as T;
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, unmasked(inner, masks, key)])) as T;
  const found = masks.filter((each) => each.mask === value && foldName(each.name) === foldName(name));
  const isOne = new Set(found.map((each) => JSON.stringify(each.value))).size === 1;
  return isOne && !isPlaceholder(found[0]?.value) ? (found[0]?.value as T) : value;
}

/**
 * Whether each secret among these fields now reads as the write sent it, or as it did before if the write sent none.
 * Otherwise the upstream shows something in the secret's place, and the earlier value that was read is not the real one.
 */
export function showsSecretsTruly(after: Reading, fields: string[], before: JsonObject, args: JsonObject): boolean {
  const [sent, earlier] = [scalarsIn(args), scalarsIn(before)];
  const now = fields.flatMap((field) => masksIn(valueAt(after.shown, [field]), valueAt(after.clear, [field]), field));
  return now
    .flatMap(({ name, value }) => scalarsIn(value, name))
    .every(([text, name]) => {
      const wasSent = sent.some(([, key]) => foldName(key) === foldName(name));
      return [...sent, ...(wasSent ? [] : earlier)].some(([each]) => each === text);
    });
}
