import { isObject, type Json, type JsonObject, mayHoldJson, objectOf, parsedText } from "../json.ts";
import { typesOf } from "./assertions.ts";
import type { Checker } from "./checker.ts";
import { declaredSchemas, elementSchema } from "./members.ts";
import { chooseType, flattenerOf } from "./publish-flatten.ts";

/** Whether any string in a value starts as a JSON object or list does. Most calls have none, and need no more work. */
export function holdsJsonText(value: Json | undefined): boolean {
  if (typeof value === "string") return mayHoldJson(value);
  return (Array.isArray(value) || isObject(value)) && Object.values(value).some(holdsJsonText);
}

/**
 * Valid arguments, with JSON text parsed wherever a field takes an object or a list and yet is published as a string.
 * Text is the only way that the published schema leaves a model to give one.
 */
export function withJsonTextRead(checker: Checker, args: JsonObject): JsonObject {
  const { document, allowance } = checker;
  const flatten = flattenerOf(document);

  function read(schemas: Json[], value: Json): Json {
    if (schemas.length === 0 || !holdsJsonText(value)) return value;
    const schema = schemas.length === 1 ? (schemas[0] as Json) : { allOf: schemas };
    if (typeof value === "string") {
      const flat = flatten(schema);
      const parsed = flat.types.length === 0 || chooseType(flat) === "string" ? parsedText(value) : undefined;
      return parsed !== undefined && checker.fits(schema, parsed) ? parsed : value;
    }
    const applied = checker.applied(schema, value);
    if (Array.isArray(value)) {
      const elements = value.map((element, index) => read(elementSchemas(applied, index), element));
      return elements.every((element, index) => element === value[index]) ? value : elements;
    }
    const members = Object.entries(objectOf(value));
    const entries = members.map(([key, member]) => [key, member && read(memberSchemas(applied, key), member)] as const);
    return entries.every(([, member], index) => member === members[index]?.[1]) ? value : Object.fromEntries(entries);
  }

  function memberSchemas(applied: JsonObject[], key: string): Json[] {
    allowance.spend(applied.length / 4);
    const declared = applied.flatMap((part) => declaredSchemas(part, key, allowance));
    if (declared.length > 0) return declared;
    // Beside listed fields, an empty `additionalProperties` only lets others through. It does not declare them.
    const isMap = applied.every(({ properties }) => Object.keys(objectOf(properties)).length === 0);
    return applied
      .map((part) => part.additionalProperties ?? part.unevaluatedProperties ?? false)
      .filter((others) => others !== false && (isMap || Object.keys(objectOf(others)).length > 0));
  }

  const parsed = read([document.root], args) as JsonObject;
  return parsed === args || checker.fits(document.root, parsed) ? parsed : args;
}

/** A list that says nothing of its elements is published as a list of any JSON. */
function elementSchemas(applied: JsonObject[], index: number): Json[] {
  return applied
    .map((part) => elementSchema(part, index) ?? (typesOf(part).includes("array") ? true : undefined))
    .filter((schema) => schema !== undefined);
}
