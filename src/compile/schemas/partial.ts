import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../lib/json.ts";
import type { Definitions } from "./definitions.ts";

/**
 * A copy of a schema in which no field is required, at any depth. The elements of a list keep their required fields,
 * because a field mask replaces a list whole.
 */
export function partial(schema: JsonObject, definitions: Definitions): JsonObject {
  const { required: _required, dependentRequired: _dependent, minProperties: _least, ...copy } = schema;
  const relax = (part: Json | undefined): Json => (isObject(part) ? partial(part, definitions) : (part ?? true));
  if (typeof copy.$ref === "string") {
    copy.$ref = definitions.derive(copy.$ref, "partial", (target) => partial(target, definitions));
  }
  for (const key of ["additionalProperties", "then", "else"]) if (copy[key]) copy[key] = relax(copy[key]);
  for (const key of ["anyOf", "allOf"]) if (copy[key]) copy[key] = listOf(copy[key]).map(relax);
  for (const key of ["properties", "patternProperties", "dependentSchemas"]) {
    if (!copy[key]) continue;
    copy[key] = Object.fromEntries(Object.entries(objectOf(copy[key])).map(([name, each]) => [name, relax(each)]));
  }
  return copy;
}
