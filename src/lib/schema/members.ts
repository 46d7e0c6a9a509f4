import type { Json, JsonObject } from "../json.ts";
import { listOf, objectOf } from "../json.ts";
import type { Allowance } from "./allowance.ts";
import { matchesPattern } from "./pattern.ts";

/** Marks a property that is validated like any other, and that nothing shown to a client may name. */
export const UNPUBLISHED = "x-unpublished";

export function publishedProperties(properties: Json | undefined): [string, Json][] {
  return Object.entries(objectOf(properties)).filter(([, each]) => !objectOf(each)[UNPUBLISHED]) as [string, Json][];
}

/** The subschemas that `properties` and `patternProperties` give for one property. */
export function declaredSchemas(schema: JsonObject, key: string, allowance: Allowance): Json[] {
  const properties = objectOf(schema.properties);
  const found: Json[] = Object.hasOwn(properties, key) ? [properties[key] ?? true] : [];
  if (schema.patternProperties === undefined) return found;
  for (const [pattern, member = true] of Object.entries(objectOf(schema.patternProperties))) {
    allowance.spend();
    const matches = matchesPattern(pattern, key, allowance);
    if (matches !== false) found.push(matches ? member : true);
  }
  return found;
}

/** The subschemas for one property, falling back to `additionalProperties` when none is declared. */
export function propertySchemas(schema: JsonObject, key: string, allowance: Allowance): Json[] {
  const declared = declaredSchemas(schema, key, allowance);
  return declared.length > 0 || schema.additionalProperties === undefined ? declared : [schema.additionalProperties];
}

/** The subschema for an array's element at `index`. Before draft 2020-12, a tuple was written as a list in `items`. */
export function elementSchema(schema: JsonObject, index: number): Json | undefined {
  if (Array.isArray(schema.items)) return schema.items[index] ?? schema.additionalItems;
  return listOf(schema.prefixItems)[index] ?? schema.items;
}

export function propertyNames(facets: JsonObject[]): string[] {
  return [...new Set(facets.flatMap((facet) => Object.keys(objectOf(facet.properties))))];
}

/** Whether a schema explicitly allows properties beyond those that it names. */
export function invitesOthers(schema: JsonObject): boolean {
  return Boolean(schema.additionalProperties ?? schema.unevaluatedProperties);
}
