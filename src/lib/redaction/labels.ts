// Values in JSON whose name is not their key: pairs, and the arguments of a command.

import type { Json, JsonObject } from "../json.ts";
import { wordsOf } from "../words.ts";
import { isHeading } from "./columns.ts";
import { looksRandom, looksUnusual } from "./guesses.ts";
import type { SecretNames } from "./names.ts";
import { describesSecret } from "./usual-names.ts";

/** The keys under which a pair, or the record of a change, holds its value. */
export const VALUE_KEYS: ReadonlySet<string> = new Set([
  ...["value", "values", "Value", "Values", "val"],
  ...spelled("new old current previous default parameter output option setting string", "value"),
]);
/** The keys that may give a pair its name, the likeliest first. */
export const LABEL_KEYS: readonly string[] = [
  ...["name", "key", "field", "label", "header", "variable", "Name", "Key", "setting", "property", "attribute"],
  ...spelled("parameter output", "key"),
  ...spelled("parameter option setting field", "name"),
];
const LABEL_RANKS = new Map(LABEL_KEYS.map((key, rank) => [key, rank]));
const PRIVATE_PARTS = new Set(["d", "p", "q", "dp", "dq", "qi", "k"]);

/**
 * The real name of the value under `key`, when the object is a name and value pair. In `{ name: "password", value: "x"
 * }`, `value` is called "password".
 */
export function pairLabel(object: JsonObject, key: string, names: SecretNames): string | undefined {
  if (key.length <= 2 && PRIVATE_PARTS.has(key) && typeof object.kty === "string") return "JSON Web Key private_key";
  if (!VALUE_KEYS.has(key) || names.treatment(key)) return undefined;
  let best: string | undefined;
  let bestRank = Number.POSITIVE_INFINITY;
  // An object has far fewer keys than there are to try, and most replies with a `value` hold thousands of them.
  for (const other in object) {
    const label = object[other];
    const rank = LABEL_RANKS.get(other);
    if (rank === undefined || typeof label !== "string") continue;
    const weighed = names.treatment(label) ? rank - LABEL_KEYS.length : rank;
    if (weighed < bestRank) [best, bestRank] = [label, weighed];
  }
  // JSON Patch names the field by the end of a path.
  if (best === undefined && "op" in object && typeof object.path === "string")
    return object.path.slice(-100).split("/").at(-1);
  return best !== undefined && bestRank < 0 && isChoice(best, object[key]) ? undefined : best;
}

/** Whether a pair is an option of a menu, whose value is its label in another spelling: "API Key" and `api_key`. */
function isChoice(label: string, value: Json | undefined): boolean {
  if (typeof value !== "string" || value === label || value.length > 100 || label.length > 100) return false;
  return /^[A-Z].*[a-z]/.test(label) && wordsOf(label).join("") === wordsOf(value).join("");
}

/** Each first word with the last, as `new_value`, `newValue` and `NewValue`. */
function spelled(firsts: string, last: string): string[] {
  const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);
  return firsts
    .split(" ")
    .flatMap((first) => [`${first}_${last}`, first + capital(last), capital(first) + capital(last)]);
}

/**
 * Whether a field of an object under a secret's name only says which secret it is, as a Kubernetes volume does by
 * `secretName` and by the `key` and `path` of each item.
 */
export function pointsToSecret(object: JsonObject, key: string): boolean {
  if (key !== "key") return describesSecret(key);
  const isLabel = Object.keys(object).some((other) => /^(?:name$|path$|value)/.test(other));
  return isLabel && typeof object.key === "string" && !looksRandom(object.key);
}

/**
 * The name of a list's element, when the one before gives it: `["Authorization", "Bearer x"]` or `["--password", "x"]`.
 * A list of field names has such neighbours too, so a flat list's value must not look like a name.
 */
export function labelBefore(list: Json[], index: number, isRow: boolean, names: SecretNames): string | undefined {
  const label = list[index - 1];
  if (
    typeof label !== "string" ||
    label.length > 100 ||
    !names.mayBeIn(label) ||
    !names.hides(label) ||
    /[=:/]/.test(label)
  )
    return undefined;
  const value = list[index];
  if (isRow && list.length === 2) return typeof value === "string" && isHeading(value, names) ? undefined : label;
  if (typeof value !== "string") return undefined;
  if (label.startsWith("-")) return value.startsWith("--") ? undefined : label;
  return index % 2 === 1 && !names.hides(value) && looksUnusual(value.replace(/^\w+ /, "")) ? label : undefined;
}
