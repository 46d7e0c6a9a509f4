import {
  DEEPEST_IN_TEXT,
  isObject,
  type Json,
  type JsonObject,
  nestsDeeperThan,
  toText,
  tryParseJson,
} from "../json.ts";
import { choicesOf, hasType, isChoice, typesOf } from "./assertions.ts";
import type { Checker } from "./checker.ts";
import { unionsOf } from "./document.ts";
import { elementSchema, propertySchemas } from "./members.ts";
import { candidates, closest } from "./unions.ts";

/**
 * Corrects arguments that a client sent as the wrong type, such as an object or a number sent as JSON text. A value
 * that is already valid is never changed.
 */
export function repair(checker: Checker, args: JsonObject): JsonObject {
  const { allowance, document } = checker;
  const mendedMembers = new WeakMap<object, Map<Json | undefined, Json>>();

  function mend(schema: Json | undefined, given: Json, outer: readonly Json[]): Json {
    allowance.spend();
    if (!isObject(schema) || outer.includes(schema)) return given;
    const entered = [...outer, schema];
    let value = mendMembers(schema, retype(schema, given));
    for (const part of checker.implied(schema, value, entered)) value = mend(part, value, entered);
    for (const branches of unionsOf(schema)) value = mendForUnion(branches, value, entered);
    return value;
  }

  function retype(schema: JsonObject, value: Json): Json {
    if (typeof value !== "string") {
      // Some APIs carry 64-bit integers as strings, which models write as numbers.
      const wide = /^u?int64$/.test(toText(schema.format)) && hasType(value, "integer");
      return wide && !suits(schema, value) && suits(schema, "") ? JSON.stringify(value) : value;
    }
    if (suits(schema, value)) return value;
    allowance.spend(value.length / 20);
    const parsed = nestsDeeperThan(value, DEEPEST_IN_TEXT) ? undefined : tryParseJson(value);
    return parsed !== undefined && typeof parsed !== "string" && suits(schema, parsed) ? parsed : value;
  }

  function mendMembers(schema: JsonObject, value: Json): Json {
    if (Array.isArray(value)) {
      const elements = value.map((element, index) => mendMember(element, elementSchema(schema, index)));
      return elements.every((element, index) => element === value[index]) ? value : elements;
    }
    if (!isObject(value)) return value;
    const entries = Object.entries(value).map(([key, member]): [string, Json | undefined] => {
      allowance.spend(0.25);
      return [key, member === undefined ? member : propertySchemas(schema, key, allowance).reduce(mendMember, member)];
    });
    return entries.every(([key, member]) => member === value[key]) ? value : Object.fromEntries(entries);
  }

  /**
   * Repairs one property or element. Results for objects and arrays are cached, because otherwise each level of a
   * recursive union would multiply the work.
   */
  function mendMember(member: Json, schema: Json | undefined): Json {
    if (typeof member !== "object" || member === null) return mend(schema, member, []);
    allowance.spend();
    const known = mendedMembers.get(member) ?? new Map<Json | undefined, Json>();
    const mended = known.get(schema) ?? mend(schema, member, []);
    mendedMembers.set(member, known.set(schema, mended));
    return mended;
  }

  function mendForUnion(branches: Json[], value: Json, entered: readonly Json[]): Json {
    const likely = candidates(document, branches, value);
    if (likely.some((branch) => checker.fits(branch, value, entered))) return value;
    const attempts = [];
    for (const branch of likely) {
      const mended = mend(branch, value, entered);
      const problems = checker.problems(branch, mended, entered);
      if (problems.length === 0) return mended;
      attempts.push({ branch, problems, mended });
    }
    // The call will be refused. Keeping the repairs lets the refusal name what is really wrong.
    return closest(document, attempts, value)?.mended ?? value;
  }

  return mend(document.root, args, []) as JsonObject;
}

function suits(schema: JsonObject, value: Json): boolean {
  const types = typesOf(schema);
  if (types.length > 0) return types.some((type) => hasType(value, type));
  return choicesOf(schema).length === 0 || isChoice(value, schema);
}
