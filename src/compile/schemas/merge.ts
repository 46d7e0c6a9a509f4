import { isObject, type Json, type JsonObject, listOf, objectOf, sameJson, stringsOf } from "../../lib/json.ts";

const ANNOTATIONS = ["description", "default", "readOnly", "writeOnly", "format", "x-format", "xml"];
/** Keywords for the members that a schema does not list, which the other parts may list. */
const LEFTOVERS = ["additionalProperties", "unevaluatedProperties", "unevaluatedItems"];
/** Keywords that mean something only beside one another. */
const CONDITIONAL = ["if", "then", "else"];

/**
 * The parts of an `allOf` as one schema. Read literally, a part with `additionalProperties: false` would refuse the
 * other parts' properties, which is never what its author meant. Whatever cannot be merged stays in `allOf`.
 */
export function mergeParts(parts: JsonObject[]): JsonObject {
  const merged: JsonObject = {};
  const rest: Json[] = [];
  for (const part of parts) {
    for (const [key, value] of Object.entries(part)) {
      const earlier = merged[key];
      if (CONDITIONAL.includes(key)) continue;
      if (key === "allOf") rest.push(...listOf(value));
      else if (earlier === undefined || ANNOTATIONS.includes(key)) merged[key] = value;
      else if (key === "required") merged[key] = [...new Set([...stringsOf(earlier), ...stringsOf(value)])];
      else if (key === "properties") merged[key] = mergeProperties(objectOf(earlier), objectOf(value));
      else if (LEFTOVERS.includes(key)) merged[key] = earlier === false ? value : earlier;
      else if (!sameJson(earlier, value)) rest.push({ [key]: value });
    }
    if (part.if) rest.push(Object.fromEntries(Object.entries(part).filter(([key]) => CONDITIONAL.includes(key))));
  }
  return rest.length > 0 ? { ...merged, allOf: rest } : merged;
}

function mergeProperties(earlier: JsonObject, later: JsonObject): JsonObject {
  const merged = new Map(Object.entries(earlier));
  for (const [name, schema] of Object.entries(later)) {
    const twin = merged.get(name);
    merged.set(name, isObject(twin) && isObject(schema) ? mergeParts([twin, schema]) : schema);
  }
  return Object.fromEntries(merged);
}
