import { DEFAULT_LIMITS } from "../config/limits.ts";
import { isObject, type Json, type JsonObject, nestsDeeperThan, tryParseJson } from "../support/json.ts";
import { choicesOf, hasType, isChoice, typesOf } from "./assertions.ts";
import type { Checker } from "./checker.ts";
import { unionsOf } from "./document.ts";
import { elementSchema, propertySchemas } from "./members.ts";
import { candidates, closest } from "./unions.ts";

/** Undoes what clients do to arguments on the way. A value that is valid as it stands is never changed. */
export function repair(checker: Checker, schema: Json | undefined, given: Json, outer: readonly Json[] = []): Json {
  checker.allowance.spend();
  if (!isObject(schema) || outer.includes(schema)) return given;
  const entered = [...outer, schema];
  let value = repairMembers(checker, schema, retype(checker, schema, given));
  for (const part of checker.implied(schema, value, entered)) value = repair(checker, part, value, entered);
  for (const branches of unionsOf(schema)) value = repairForUnion(checker, branches, value, entered);
  return value;
}

function retype(checker: Checker, schema: JsonObject, value: Json): Json {
  const types = typesOf(schema);
  const suits = (candidate: Json): boolean =>
    types.length > 0
      ? types.some((type) => hasType(candidate, type))
      : choicesOf(schema).length === 0 || isChoice(candidate, schema);
  if (typeof value !== "string") {
    // Some APIs carry 64-bit integers as strings, which models write as numbers.
    const wide = /^u?int64$/.test(String(schema.format)) && hasType(value, "integer");
    return wide && !suits(value) && types.includes("string") ? JSON.stringify(value) : value;
  }
  if (suits(value)) return value;
  checker.allowance.spend(value.length / 20);
  const parsed = nestsDeeperThan(value, DEFAULT_LIMITS.nesting) ? undefined : tryParseJson(value);
  return parsed !== undefined && typeof parsed !== "string" && suits(parsed) ? parsed : value;
}

function repairMembers(checker: Checker, schema: JsonObject, value: Json): Json {
  if (Array.isArray(value)) {
    const elements = value.map((element, index) => repair(checker, elementSchema(schema, index), element));
    return elements.every((element, index) => element === value[index]) ? value : elements;
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, member]): [string, Json | undefined] => {
    checker.allowance.spend(0.25);
    if (member === undefined) return [key, member];
    const parts = propertySchemas(schema, key, checker.allowance);
    return [key, parts.reduce<Json>((mended, part) => repair(checker, part, mended), member)];
  });
  return entries.every(([key, member]) => member === value[key]) ? value : Object.fromEntries(entries);
}

function repairForUnion(checker: Checker, branches: Json[], value: Json, entered: readonly Json[]): Json {
  const likely = candidates(checker.document, branches, value);
  if (likely.some((branch) => checker.fits(branch, value, entered))) return value;
  const attempts = [];
  for (const branch of likely) {
    const mended = repair(checker, branch, value, entered);
    const problems = checker.problems(branch, mended, entered);
    if (problems.length === 0) return mended;
    attempts.push({ branch, problems, mended });
  }
  // The call will be refused. Keeping the repairs lets the refusal name what is really wrong.
  return closest(checker.document, attempts, value)?.mended ?? value;
}
