import { isObject, type Json, type JsonObject, listOf, objectOf } from "../json.ts";
import { didYouMean } from "../nearest.ts";
import { valueAt } from "../paths.ts";
import type { Allowance } from "./allowance.ts";
import { brokenRule, choicesOf, describeChoices, describeTypes, hasType, typesOf } from "./assertions.ts";
import { BrokenSchema, type SchemaDocument, unionsOf } from "./document.ts";
import { declaredSchemas, elementSchema, propertyNames, propertySchemas } from "./members.ts";
import { fault, MOST_PROBLEMS, type Problem, withContext } from "./problem.ts";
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
    const problems = isObject(value) ? this.#ofObject(schema, value) : [];
    if (Array.isArray(value)) problems.push(...this.#ofArray(schema, value));
    for (const part of this.implied(schema, value, entered)) {
      if (problems.length < MOST_PROBLEMS) problems.push(...this.problems(part, value, entered));
    }
    for (const branches of unionsOf(schema)) problems.push(...this.#ofUnion(branches, value, entered));
    if (schema.not !== undefined && this.fits(schema.not, value, entered)) problems.push(fault("has an excluded form"));
    return problems.slice(0, MOST_PROBLEMS);
  }

  fits(schema: Json, value: Json, entered: Entered = []): boolean {
    return this.problems(schema, value, entered).length === 0;
  }

  /** The other schemas that this same value must satisfy, through `$ref`, `allOf`, `if` and the dependency keywords. */
  implied(schema: JsonObject, value: Json, entered: Entered): Json[] {
    const parts = [this.document.target(schema), ...listOf(schema.allOf)];
    if (schema.if !== undefined) parts.push(this.fits(schema.if, value, entered) ? schema.then : schema.else);
    parts.push(...triggered(schema.dependentSchemas, value), ...triggered(schema.dependencies, value));
    return parts.filter((part): part is Json => part !== undefined && !Array.isArray(part));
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
    const required = [schema.required, ...dependents].flatMap(listOf).map(String);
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
    if (parts.length === 0 && schema.unevaluatedProperties !== undefined) {
      const facets = this.document.facets(schema);
      this.allowance.spend(facets.length);
      const evaluated = facets.some((facet) => propertySchemas(facet, key, this.allowance).length > 0);
      if (!evaluated) parts.push(schema.unevaluatedProperties);
    }
    if (parts[0] !== false || declaredSchemas(schema, key, this.allowance).length > 0) {
      return parts.flatMap((part) => this.#ofMember(part, key, member));
    }
    const names = propertyNames([schema]);
    this.allowance.spend(names.length);
    return [fault(`is not a known field.${didYouMean(key, names)}`, key)];
  }

  #ofArray(schema: JsonObject, value: Json[]): Problem[] {
    const problems: Problem[] = [];
    const others = schema.unevaluatedItems === undefined ? [] : this.document.facets(schema);
    for (const [index, element] of value.entries()) {
      if (problems.length >= MOST_PROBLEMS) break;
      this.allowance.spend(0.1 + others.length);
      const evaluated = others.some((facet) => (elementSchema(facet, index) ?? facet.contains) !== undefined);
      const part = elementSchema(schema, index) ?? (evaluated ? undefined : schema.unevaluatedItems);
      if (part !== undefined) problems.push(...this.#ofMember(part, index, element));
    }
    const { contains, minContains = 1, maxContains = Infinity } = schema;
    if (contains === undefined) return problems;
    const count = value.filter((element) => this.fits(contains, element)).length;
    if (count < Number(minContains)) problems.push(fault('has too few elements that match "contains"'));
    if (count > Number(maxContains)) problems.push(fault('has too many elements that match "contains"'));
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
      if (nested) this.#verdicts.set(member, (this.#verdicts.get(member) ?? new Map()).set(schema, problems));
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
