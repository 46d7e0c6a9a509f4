import { isObject, type Json, type JsonObject, objectOf } from "../json.ts";
import { valueAt } from "../paths.ts";
import { choicesOf, describeChoices, describeTypes } from "./assertions.ts";
import type { SchemaDocument } from "./document.ts";
import { propertyNames } from "./members.ts";
import { EXCLUDED, fault, type Problem, withContext } from "./problem.ts";

/** A branch of a union, and why a value does not fit it. */
export interface Attempt {
  branch: Json;
  problems: Problem[];
}

/** A union's discriminator: a property, such as `type`, that has one fixed value in each branch that has it. */
interface Tag {
  key: string;
  values: Map<Json, Json>;
}

const tagsByUnion = new WeakMap<Json[], Tag | undefined>();

/** The branches worth trying for a value: those that its tag names, and those that have no tag. */
export function candidates(document: SchemaDocument, branches: Json[], value: Json): Json[] {
  const tag = isObject(value) ? tagOf(document, branches) : undefined;
  const given = tag && valueAt(value, [tag.key]);
  if (!tag || typeof given !== "string") return branches;
  return branches.filter((branch) => (tag.values.get(branch) ?? given) === given);
}

/** Of the branches that all failed, the one that was most likely meant. */
export function closest<T extends Attempt>(document: SchemaDocument, attempts: T[], value: Json): T | undefined {
  const keys = isObject(value) ? Object.keys(value) : [];
  const scored = attempts
    .filter(({ problems }) => !problems.every((problem) => problem.path.length === 0 && problem.types))
    .map((attempt) => {
      const names = new Set(propertyNames(document.facets(attempt.branch)));
      // A branch that shuts out one of the value's fields, as by its tag, was not the one meant.
      const isShutOut = attempt.problems.some(({ path, message }) => path.length === 1 && message === EXCLUDED);
      return { attempt, known: isShutOut ? -1 : keys.filter((key) => names.has(key)).length };
    });
  return scored.sort((a, b) => b.known - a.known || a.attempt.problems.length - b.attempt.problems.length)[0]?.attempt;
}

/** What to tell the model when no branch fits, in place of every branch's complaints. */
export function explainUnion(document: SchemaDocument, branches: Json[], attempts: Attempt[], value: Json): Problem[] {
  const tag = isObject(value) ? tagOf(document, branches) : undefined;
  if (tag) {
    const picked = attempts.filter(({ branch }) => tag.values.get(branch) === (valueAt(value, [tag.key]) ?? null));
    const meant = closest(document, picked, value);
    if (meant) return withContext(meant.problems, meant.branch);
    const tagFails = attempts.every(
      ({ branch, problems }) => !tag.values.has(branch) || problems.some(({ path }) => path[0] === tag.key),
    );
    if (tagFails) return [fault(`must be ${describeChoices([...tag.values.values()])}`, tag.key)];
  }
  const all = attempts.flatMap(({ problems }) => problems);
  if (all.every(({ path, types, choices }) => path.length === 0 && (types || choices))) return [eitherOf(all)];
  const meant = closest(document, attempts, value);
  if (!meant) return all;
  return tag || !isObject(value)
    ? meant.problems
    : withContext(meant.problems, { anyOf: closestFirst(meant, branches) });
}

function closestFirst({ branch }: Attempt, branches: Json[]): Json[] {
  return [branch, ...branches.filter((other) => other !== branch)];
}

function eitherOf(problems: Problem[]): Problem {
  const types = problems.flatMap((problem) => (problem.choices ? [] : (problem.types ?? [])));
  const choices = problems.flatMap((problem) => problem.choices ?? []);
  const message = `must be ${[describeTypes(types), describeChoices(choices)].filter(Boolean).join(", or ")}`;
  const wrongType = problems.every((problem) => problem.types);
  return { path: [], message, ...(wrongType && { types }), ...(types.length === 0 && { choices }) };
}

function tagOf(document: SchemaDocument, branches: Json[]): Tag | undefined {
  if (!tagsByUnion.has(branches)) tagsByUnion.set(branches, findTag(document, branches));
  return tagsByUnion.get(branches);
}

function findTag(document: SchemaDocument, branches: Json[]): Tag | undefined {
  const byKey = new Map<string, Map<Json, Json>>();
  for (const branch of branches) {
    for (const [key, value] of document.conjuncts(branch).flatMap((part) => fixedProperties(document, part))) {
      byKey.set(key, (byKey.get(key) ?? new Map()).set(branch, value));
    }
  }
  const variety = ({ values }: Tag): number => new Set(values.values()).size;
  const tags = [...byKey].map(([key, values]) => ({ key, values })).filter((tag) => variety(tag) > 1);
  return tags.sort((a, b) => variety(b) - variety(a))[0];
}

function fixedProperties(document: SchemaDocument, schema: JsonObject): [string, Json][] {
  return Object.entries(objectOf(schema.properties)).flatMap(([key, property]): [string, Json][] => {
    const [only] =
      document
        .conjuncts(property)
        .map(choicesOf)
        .find((choices) => choices.length === 1) ?? [];
    return typeof only === "string" ? [[key, only]] : [];
  });
}
