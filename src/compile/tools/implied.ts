import type { Effect } from "../../core/config/types.ts";
import { type Json, type JsonObject, objectOf, sameJson, stringsOf } from "../../lib/json.ts";
import { hasType } from "../../lib/schema/assertions.ts";
import type { FlatSchema } from "../../lib/schema/publish-flatten.ts";
import type { Definitions } from "../schemas/definitions.ts";
import { withArguments } from "./rules.ts";

/**
 * Makes optional each required parameter whose value the description supplies, and gives those values. A write takes no
 * default, because a guess at what to change is worse than a refusal.
 */
export function withImpliedValues(
  input: JsonObject,
  { moves, effect, definitions }: { moves: Record<string, string[]>; effect: Effect; definitions: Definitions },
): { input: JsonObject; defaults?: JsonObject } {
  const properties = objectOf(input.properties);
  const required = stringsOf(input.required);
  const implied = required.flatMap((name): [string, Json][] => {
    const isParameter = name !== "body" && (moves[name]?.[0] ?? name) !== "body" && (moves[name]?.length ?? 1) === 1;
    const flat = definitions.flatten(properties[name]);
    const value = isParameter ? (onlyValue(flat) ?? (effect === "read" ? defaultOf(flat) : undefined)) : undefined;
    return value === undefined ? [] : [[name, value]];
  });
  if (implied.length === 0) return { input };
  const shown = implied.map(([name, value]) => [name, { ...objectOf(properties[name]), default: value }]);
  const defaults = Object.fromEntries(implied);
  const left = required.filter((name) => !Object.hasOwn(defaults, name));
  return { input: withArguments(input, { ...properties, ...Object.fromEntries(shown) }, left), defaults };
}

function onlyValue({ types, values }: FlatSchema): Json | undefined {
  const [only, other] = values.filter((value) => value !== null);
  // A union may list the values of one of its types, and leave another open.
  const isClosed = only !== undefined && types.every((type) => type === "null" || hasType(only, type));
  return other === undefined && isClosed ? only : undefined;
}

/** Descriptions hold defaults that their own schemas rule out, and placeholders such as `""`. */
function defaultOf({ types, values, keywords }: FlatSchema): Json | undefined {
  const given = keywords.default;
  if (given === undefined || given === null || given === "") return undefined;
  // YAML reads `default: 2` as a number even under `type: string`.
  return [given, ...(typeof given === "object" ? [] : [String(given)])].find(
    (value) =>
      (types.length === 0 || types.some((type) => hasType(value, type))) &&
      (values.length === 0 || values.some((each) => sameJson(each, value))),
  );
}
