import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf } from "../../lib/json.ts";
import { nearest } from "../../lib/nearest.ts";
import { foldName } from "../../lib/paths.ts";
import { UNPUBLISHED } from "../../lib/schema/members.ts";
import type { Definitions } from "./definitions.ts";
import { mergeParts } from "./merge.ts";

export type Lookup =
  { found: true; schema: JsonObject; required: boolean; inArray: boolean } | { found: false; suggestion?: string };

/** Finds a field through references, unions and arrays. A nested object that lists no fields is taken to have any. */
export function findField(root: JsonObject, keys: string[], { flatten }: Definitions): Lookup {
  let schema: Json | undefined = root;
  let required = true;
  let inArray = false;
  for (const [depth, key] of keys.entries()) {
    let flat = flatten(schema);
    if (flat.types.includes("array") && !flat.properties.has(key)) {
      inArray = true;
      schema = flat.items;
      if (/^(?:\*|\d+)$/.test(key)) continue;
      flat = flatten(schema);
    }
    const isFreeForm = flat.properties.size === 0 && (flat.types.length === 0 || flat.types.includes("object"));
    if (!flat.properties.has(key) && !(isFreeForm && depth > 0)) {
      const isInBody = depth === 0 && flatten(flat.properties.get("body")).properties.has(key);
      const [closest] = isInBody ? [`body.${key}`] : nearest(key, flat.properties.keys());
      return { found: false, suggestion: closest && [...keys.slice(0, depth), closest].join(".") };
    }
    required &&= flat.required.includes(key);
    schema = flat.properties.get(key);
  }
  return keys.length > 0 ? { found: true, schema: objectOf(schema), required, inArray } : { found: false };
}

interface Edit {
  definitions: Definitions;
  /** The field's new schema. When it is absent, the field is removed. */
  replacement?: JsonObject;
  /** In place of removing the field, makes it optional and leaves it out of what clients see. */
  unpublishes?: boolean;
  anySpelling?: boolean;
}

/** A copy with one field changed. Shared definitions on the way are copied in, so their other users keep the field. */
export function withField(schema: JsonObject, keys: string[], edit: Edit, open: JsonObject[] = []): JsonObject {
  const { definitions, replacement, unpublishes, anySpelling } = edit;
  const [key = "", ...rest] = keys;
  const again = (node: Json | undefined, path = keys, seen = open): JsonObject =>
    withField(objectOf(node), path, edit, seen);
  if (typeof schema.$ref === "string") {
    const { $ref, ...siblings } = schema;
    const target = definitions.follow($ref);
    return open.includes(target) ? schema : again(mergeParts([target, siblings]), keys, [...open, target]);
  }
  const copy = { ...schema };
  for (const keyword of ["anyOf", "allOf"]) {
    if (copy[keyword]) copy[keyword] = listOf(copy[keyword]).map((branch) => again(branch));
  }
  for (const keyword of ["then", "else"]) if (copy[keyword]) copy[keyword] = again(copy[keyword]);
  if (copy.dependentSchemas) {
    const dependents = Object.entries(objectOf(copy.dependentSchemas));
    copy.dependentSchemas = Object.fromEntries(dependents.map(([name, dependent]) => [name, again(dependent)]));
  }
  // A condition may turn on the field that is taken out, and the fields that it would have allowed must not be refused.
  if (!replacement && (copy.if || copy.allOf || copy.dependentSchemas)) delete copy.unevaluatedProperties;
  if (copy.items && (key !== "*" || rest.length > 0)) copy.items = again(copy.items, key === "*" ? rest : keys);
  if (key === "*" && rest.length > 0 && isObject(copy.additionalProperties))
    copy.additionalProperties = again(copy.additionalProperties, rest, []);

  const properties = new Map(Object.entries(objectOf(copy.properties)));
  const isMeant = (name: string): boolean => (anySpelling ? foldName(name) === foldName(key) : name === key);
  const optional = new Set(rest.length === 0 && !replacement ? stringsOf(copy.required).filter(isMeant) : []);
  for (const [name, child] of [...properties].filter(([each]) => isMeant(each))) {
    if (unpublishes) {
      properties.set(name, rest.length === 0 ? { ...objectOf(child), [UNPUBLISHED]: true } : again(child, rest, []));
      continue;
    }
    const changed = rest.length === 0 ? replacement : again(child, rest, []);
    const left = definitions.flatten(changed);
    const isEmptied =
      rest.length > 0 &&
      definitions.flatten(child).properties.size > 0 &&
      left.properties.size === 0 &&
      !isObject(left.keywords.additionalProperties);
    if (changed && !isEmptied) properties.set(name, changed);
    else properties.delete(name);
    // An object with nothing left that the caller must supply can itself be left out.
    const needsNothing = left.required.length === 0 && !left.items && !left.variants.some((v) => v.required.length > 0);
    if (!replacement && needsNothing) optional.add(name);
  }
  if (copy.properties) copy.properties = Object.fromEntries(properties);
  const required = stringsOf(copy.required).filter((name) => !optional.has(name));
  if (required.length > 0) copy.required = required;
  else delete copy.required;
  return copy;
}
