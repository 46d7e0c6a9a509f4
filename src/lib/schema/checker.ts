import { isObject, type Json, type JsonObject, listOf, objectOf, toText } from "../json.ts";
import { didYouMean } from "../nearest.ts";
import { valueAt } from "../paths.ts";
import type { Allowance } from "./allowance.ts";
import { brokenRule, choicesOf, describeChoices, describeTypes, hasType, typesOf } from "./assertions.ts";
import { BrokenSchema, type SchemaDocument, unionsOf } from "./document.ts";
import { declaredSchemas, elementSchema, propertyNames, propertySchemas } from "./members.ts";
import { EXCLUDED, fault, MOST_PROBLEMS, type Problem, withContext } from "./problem.ts";
import { type Attempt, candidates, explainUnion } from "./unions.ts";

/**
 * The schemas already being applied to the current value. They are tracked to stop a cycle, as when a branch of a union
 * lists that union in its `allOf`.
 */
type Entered = readonly Json[];

const DEEPEST_COMPOSITION = 64;

/**
 * Checks a value against a schema by walking both together. The walk of `@cfworker/json-schema` cannot be stopped,
 * rejects exact numbers and reports every branch of a union, so that library is given only one value at a time (see
 * `assertions.ts`).
 */
export class Checker {
  readonly document: SchemaDocument;
  readonly allowance: Allowance;
  readonly #verdicts = new WeakMap<object, Map<Json, Problem[]>>();
  /** The schemas now being applied, to this value or to those around it, outermost first. */
  readonly #scope: JsonObject[] = [];
  /** After a `$dynamicRef`, a verdict depends on the way to it, and so cannot be kept. */
  #isDynamic = false;

  constructor(document: SchemaDocument, allowance: Allowance) {
    this.document = document;
    this.allowance = allowance;
  }

  problems(schema: Json, value: Json, outer: Entered = []): Problem[] {
    this.allowance.spend();
    if (typeof schema === "boolean") return schema ? [] : [fault("is not allowed")];
    if (!isObject(schema)) throw new BrokenSchema("part of it is not a schema");
    if (outer.length > DEEPEST_COMPOSITION) throw new BrokenSchema("it is nested too deep");
    if (outer.includes(schema) || (value === null && schema.nullable === true)) return [];
    const own = this.#ownProblem(schema, value);
    if (own) return [own];

    const entered = [...outer, schema];
    this.#scope.push(schema);
    const problems = isObject(value) ? this.#ofObject(schema, value) : [];
    if (Array.isArray(value)) problems.push(...this.#ofArray(schema, value));
    for (const part of this.implied(schema, value, entered)) {
      if (problems.length < MOST_PROBLEMS) problems.push(...this.problems(part, value, entered));
    }
    for (const branches of unionsOf(schema)) problems.push(...this.#ofUnion(branches, value, entered));
    if (schema.not !== undefined && this.fits(schema.not, value, entered)) problems.push(fault(EXCLUDED));
    // What a failed branch declares counts as unevaluated, and reporting that would bury the real fault.
    if (problems.length === 0) problems.push(...this.#ofUnevaluated(schema, value, outer));
    this.#scope.pop();
    return problems.slice(0, MOST_PROBLEMS);
  }

  fits(schema: Json, value: Json, entered: Entered = []): boolean {
    return this.problems(schema, value, entered).length === 0;
  }

  /** The other schemas that this same value must satisfy, through `$ref`, `allOf`, `if` and the dependency keywords. */
  implied(schema: JsonObject, value: Json, entered: Entered): Json[] {
    const parts = [this.#target(schema), ...listOf(schema.allOf)];
    if (schema.if !== undefined) parts.push(this.fits(schema.if, value, entered) ? schema.then : schema.else);
    parts.push(...triggered(schema.dependentSchemas, value), ...triggered(schema.dependencies, value));
    return parts.filter((part): part is Json => part !== undefined && !Array.isArray(part));
  }

  /** The schemas that describe a valid value: this one, those that it implies, and each branch or `if` that fits. */
  applied(schema: Json | undefined, value: Json, outer: Entered = []): JsonObject[] {
    const found = new Set<JsonObject>();
    const visit = (part: Json | undefined, above: Entered): void => {
      this.allowance.spend();
      if (!isObject(part) || found.has(part) || above.includes(part)) return;
      found.add(part);
      this.#scope.push(part);
      const entered = [...above, part];
      const branches = unionsOf(part).flatMap((union) => candidates(this.document, union, value));
      const fitting = [...branches, part.if ?? false].filter((branch) => this.fits(branch, value, entered));
      for (const next of [...this.implied(part, value, entered), ...fitting]) visit(next, entered);
      this.#scope.pop();
    };
    visit(schema, outer);
    return [...found];
  }

  #target(schema: JsonObject): Json | undefined {
    if (schema.$dynamicRef === undefined) return this.document.target(schema);
    this.#isDynamic = true;
    this.allowance.spend(this.#scope.length / 4);
    return this.document.dynamicTarget(schema, this.#scope);
  }

  #ownProblem(schema: JsonObject, value: Json): Problem | undefined {
    const types = typesOf(schema);
    const wrongType = types.length > 0 && !types.some((type) => hasType(value, type));
    const choices = choicesOf(schema);
    const message = wrongType
      ? `must be ${describeChoices(choices) || describeTypes(types)}`
      : brokenRule(value, schema, this.allowance);
    if (message === undefined) return undefined;
    this.allowance.spend(choices.length / 10);
    return { path: [], message, ...(wrongType && { types }), ...(choices.length > 0 && { choices }) };
  }

  #ofObject(schema: JsonObject, value: JsonObject): Problem[] {
    const dependents = [...triggered(schema.dependentRequired, value), ...triggered(schema.dependencies, value)];
    const required = [schema.required, ...dependents].flatMap(listOf).map(toText);
    const missing = required.filter((key) => valueAt(value, [key]) === undefined);
    const problems = missing
      .filter((key) => !this.document.isReadOnly(valueAt(schema.properties, [key])))
      .slice(0, MOST_PROBLEMS)
      .map((key) => fault("is required", key));
    this.allowance.spend(required.length / 4);
    for (const [key, member] of Object.entries(value)) {
      if (problems.length >= MOST_PROBLEMS) break;
      if (member !== undefined) problems.push(...this.#ofProperty(schema, key, member));
    }
    return problems;
  }

  #ofProperty(schema: JsonObject, key: string, member: Json): Problem[] {
    this.allowance.spend(0.25);
    if (schema.propertyNames !== undefined && !this.fits(schema.propertyNames, key)) {
      return [fault("is not an allowed name", key)];
    }
    const parts = propertySchemas(schema, key, this.allowance);
    if (parts[0] !== false || declaredSchemas(schema, key, this.allowance).length > 0) {
      return parts.flatMap((part) => this.#ofMember(part, key, member));
    }
    return [this.#unknownField(key, [schema])];
  }

  #unknownField(key: string, schemas: JsonObject[]): Problem {
    const names = propertyNames(schemas);
    this.allowance.spend(names.length);
    return fault(`is not a known field.${didYouMean(key, names)}`, key);
  }

  /** Checks the members that no applied schema has a say on (JSON Schema 2020-12, section 11). */
  #ofUnevaluated(schema: JsonObject, value: Json, outer: Entered): Problem[] {
    const keyword = Array.isArray(value) ? "unevaluatedItems" : "unevaluatedProperties";
    const rest = schema[keyword];
    if (rest === undefined || !(Array.isArray(value) || isObject(value))) return [];
    const applied = this.applied(schema, value, outer);
    if (applied.some((part) => part !== schema && part[keyword] !== undefined)) return [];
    const problems: Problem[] = [];
    for (const [key, member] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (problems.length >= MOST_PROBLEMS) break;
      this.allowance.spend(applied.length / 4);
      if (member === undefined || applied.some((part) => this.#evaluates(part, key, member))) continue;
      if (rest === false && typeof key === "string") problems.push(this.#unknownField(key, applied));
      else problems.push(...this.#ofMember(rest, key, member));
    }
    return problems;
  }

  #evaluates(schema: JsonObject, key: string | number, member: Json): boolean {
    if (typeof key === "string") return propertySchemas(schema, key, this.allowance).length > 0;
    return elementSchema(schema, key) !== undefined || this.fits(schema.contains ?? false, member);
  }

  #ofArray(schema: JsonObject, value: Json[]): Problem[] {
    const problems: Problem[] = [];
    for (const [index, element] of value.entries()) {
      if (problems.length >= MOST_PROBLEMS) break;
      this.allowance.spend(0.1);
      const part = elementSchema(schema, index);
      if (part !== undefined) problems.push(...this.#ofMember(part, index, element));
    }
    const { contains, minContains = 1, maxContains = Infinity } = schema;
    if (contains === undefined) return problems;
    const count = value.filter((element) => this.fits(contains, element)).length;
    if (count < Number(toText(minContains))) problems.push(fault('has too few elements that match "contains"'));
    if (count > Number(toText(maxContains))) problems.push(fault('has too many elements that match "contains"'));
    return problems;
  }

  /**
   * Checks one property or element. Results for objects and arrays are cached, because otherwise each level of a
   * recursive union would multiply the work.
   */
  #ofMember(schema: Json, key: string | number, member: Json): Problem[] {
    const nested = isObject(member) || Array.isArray(member);
    let problems = nested ? this.#verdicts.get(member)?.get(schema) : undefined;
    if (problems) this.allowance.spend();
    else {
      problems = this.problems(schema, member);
      if (nested && !this.#isDynamic)
        this.#verdicts.set(member, (this.#verdicts.get(member) ?? new Map()).set(schema, problems));
    }
    const structured = nested || problems.some(({ types }) => types?.includes("object") || types?.includes("array"));
    return (structured ? withContext(problems, schema) : problems).map((problem) => ({
      ...problem,
      path: [key, ...problem.path],
    }));
  }

  #ofUnion(branches: Json[], value: Json, entered: Entered): Problem[] {
    this.allowance.spend(branches.length / 10);
    const attempts: Attempt[] = [];
    for (const branch of candidates(this.document, branches, value)) {
      const problems = this.problems(branch, value, entered);
      if (problems.length === 0) return problems;
      attempts.push({ branch, problems });
    }
    this.allowance.spend(attempts.length * 4);
    return explainUnion(this.document, branches, attempts, value);
  }
}

/** The entries of a dependency keyword whose property is present. */
function triggered(keyword: Json | undefined, value: Json): (Json | undefined)[] {
  if (keyword === undefined || !isObject(value)) return [];
  return Object.entries(objectOf(keyword)).flatMap(([key, entry]) =>
    valueAt(value, [key]) === undefined ? [] : [entry],
  );
}
