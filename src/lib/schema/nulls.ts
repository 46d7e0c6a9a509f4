import { isObject, type Json, type JsonObject } from "../json.ts";
import type { Checker } from "./checker.ts";
import { propertyNames } from "./members.ts";
import type { Problem } from "./problem.ts";
import { schemaAt } from "./walk.ts";

/**
 * Removes each null that stands for a declared field which cannot be null. A client in strict mode must send every
 * field, and sends null for those that the model left out. A null in a map is kept, since it may mean "delete this key".
 */
export function withoutNulls(checker: Checker, args: JsonObject, dropped: Problem["path"][]): JsonObject {
  const { document, allowance } = checker;
  const verdicts = new Map<string, boolean>();

  function meansAbsent(path: Problem["path"]): boolean {
    // The elements of a list share one answer.
    const keys = path.map((key) => (typeof key === "number" ? "0" : key));
    const id = JSON.stringify(keys);
    if (!verdicts.has(id)) {
      allowance.spend(keys.length * 10);
      const isDeclared = propertyNames(document.facets(schemaAt(document, keys.slice(0, -1)))).includes(
        keys.at(-1) ?? "",
      );
      verdicts.set(id, isDeclared && !checker.fits(schemaAt(document, keys) ?? true, null));
    }
    return verdicts.get(id) === true;
  }

  function visit(value: Json, path: Problem["path"]): Json {
    allowance.spend(0.25);
    if (Array.isArray(value)) return value.map((element, index) => visit(element, [...path, index]));
    if (!isObject(value)) return value;
    const kept: [string, Json][] = [];
    for (const [key, member = null] of Object.entries(value)) {
      const place = [...path, key];
      if (member === null && path.length > 0 && meansAbsent(place)) dropped.push(place);
      else kept.push([key, visit(member, place)]);
    }
    return Object.fromEntries(kept);
  }

  return visit(args, []) as JsonObject;
}
