// Whether what follows a secret's name in text is written out there, or only stands for a value.

import { isCode, isReference, passesVariable } from "./code.ts";
import { isComplaint } from "./remarks.ts";
import type { Value } from "./scan.ts";
import type { Place } from "./values.ts";

const NO_VALUE =
  /^(?:null|nil|none|undefined|true|false|yes|no|on|off|n\/a|[~?*•….-]+|required|optional|missing|object|any|bearer|basic)$/i;

/** Whether what was read is a secret, and not a type, a variable, a piece of code or a remark about the field. */
export function isSecretValue(text: string, { start, end, isDelimited }: Value, place: Place): boolean {
  const { name, between, before } = place;
  const value = text.slice(start, end);
  if (value === "" || isReference(value) || isComplaint(value)) return false;
  if (isDelimited) return true;
  // In a sentence, a colon also comes before a count or a link.
  if (between === ": " && name !== name.toUpperCase() && /^\d{1,3}$|^https?:/.test(value)) return false;
  // A line of a call or of a declaration ends in a sign that is read with the value.
  const bare = value.replace(/[,;]$/, "");
  const after = text.slice(start + bare.length, start + bare.length + 2);
  return !isNoLiteral(bare) && !passesVariable({ before, name, between, value: bare, after });
}

export function isNoLiteral(word: string): boolean {
  return word.length < 200 && (NO_VALUE.test(word) || isCode(word));
}
