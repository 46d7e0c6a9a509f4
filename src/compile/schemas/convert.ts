import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf } from "../../lib/json.ts";
import type { References } from "../openapi/references.ts";
import type { Definitions } from "./definitions.ts";
import { annotations, isNullable, isUsablePattern, type KeywordOptions, orNull, plainKeywords } from "./keywords.ts";
import { mergeParts } from "./merge.ts";

const ONE_SCHEMA = ["additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"];
/** Keywords that say more about a value than a reference beside them does. */
const CONSTRAINT = /^(?:properties|required|items|enum|const|(?:any|one)Of|not|if|pattern|m(?:in|ax)[A-Za-z]+)$/;

/** Turns the schemas of any OpenAPI version into JSON Schema 2020-12, for requests. */
export class Converter {
  readonly #references: References;
  readonly #definitions: Definitions;
  readonly #options: KeywordOptions;

  constructor(references: References, definitions: Definitions, options: KeywordOptions) {
    this.#references = references;
    this.#definitions = definitions;
    this.#options = options;
  }

  /** References and `allOf` become shared definitions, so the result is never much larger than `raw` itself. */
  convert(raw: Json | undefined): JsonObject {
    if (!isObject(raw)) return raw === false ? { not: {} } : {};
    const links = [...(typeof raw.$ref === "string" ? [{ $ref: raw.$ref }] : []), ...listOf(raw.allOf)];
    if (links.length === 0) return this.expand(raw);
    const [only, ...others] = links.filter(isObject).filter((link) => link.$ref || link.allOf || constrains(link));
    if (typeof only?.$ref !== "string" || others.length > 0 || constrains(raw) || constrains(only)) {
      return this.#definitions.refer(raw, "merged", () => this.expand(raw));
    }
    const target = this.#references.target(only.$ref);
    if (!isObject(target)) return this.convert(target);
    const notes: JsonObject = Object.assign({}, ...links, raw);
    const schema = { ...this.#definitions.refer(target, only.$ref, () => this.expand(target)), ...annotations(notes) };
    return isNullable(notes) ? orNull(schema) : schema;
  }

  /** The schema itself and not a reference to it, with everything that it inherits merged in. */
  expand(raw: JsonObject): JsonObject {
    const parts = this.#parts(raw, new Set());
    const converted = parts.map((part) => this.#own(part, parts));
    const schema = converted.length === 1 ? (converted[0] ?? {}) : mergeParts(converted);
    // Without a type, JSON sent as text could not be told from a string and repaired.
    if (!schema.type && !schema.anyOf && (schema.properties || schema.items)) {
      schema.type = schema.properties ? "object" : "array";
    }
    const isReadOnly = (name: string): boolean =>
      parts.some(({ properties }) =>
        this.#parts(objectOf(properties)[name], new Set()).some(({ readOnly }) => readOnly === true),
      );
    const required = stringsOf(schema.required).filter((name) => !isReadOnly(name));
    if (required.length > 0) schema.required = required;
    else delete schema.required;
    return parts.some(isNullable) ? orNull(schema) : schema;
  }

  /** A schema and all that it inherits, the most basic first. */
  #parts(raw: Json | undefined, seen: Set<JsonObject>): JsonObject[] {
    if (!isObject(raw) || seen.has(raw)) return [];
    seen.add(raw);
    const inherited = [typeof raw.$ref === "string" ? this.#references.target(raw.$ref) : null, ...listOf(raw.allOf)];
    return [...inherited.flatMap((part) => this.#parts(part, seen)), raw];
  }

  #own(raw: JsonObject, family: JsonObject[]): JsonObject {
    const schema = plainKeywords(raw, this.#options);
    const convertEach = (entries: [string, Json | undefined][]): JsonObject =>
      Object.fromEntries(entries.map(([name, each]) => [name, this.convert(each)]));
    if (isObject(raw.properties)) schema.properties = convertEach(Object.entries(raw.properties));
    if (Array.isArray(raw.required)) schema.required = raw.required.map(String);
    const tuple = listOf(raw.prefixItems ?? raw.items);
    if (tuple.length > 0) schema.prefixItems = tuple.map((each) => this.convert(each));
    if (isObject(raw.items)) schema.items = this.convert(raw.items);
    for (const key of ONE_SCHEMA) if (isObject(raw[key])) schema[key] = this.convert(raw[key]);
    if (raw.additionalProperties === false) schema.additionalProperties = false;
    if (isObject(raw.patternProperties)) {
      const all = Object.entries(raw.patternProperties);
      const usable = all.filter(([pattern]) => isUsablePattern(pattern, this.#options));
      schema.patternProperties = convertEach(usable);
      if (usable.length < all.length) delete schema.additionalProperties;
    }
    // Real `oneOf` branches overlap, and a value that fits two of them is still one that the API takes.
    const [union, second] = [listOf(raw.anyOf), listOf(raw.oneOf)]
      .filter((branches) => branches.length > 0 && !this.#listsHeir(branches, family))
      .map((branches) => branches.map((branch) => this.convert(branch)));
    if (union) schema.anyOf = union;
    if (second) schema.allOf = [{ anyOf: second }];
    // Here too, `false` would refuse the properties that the branches add.
    if (union && schema.additionalProperties === false) delete schema.additionalProperties;
    return schema;
  }

  /**
   * A base schema often lists its subtypes in a `oneOf`. A subtype that inherits from it must not inherit that choice.
   */
  #listsHeir(branches: Json[], family: JsonObject[]): boolean {
    const isInFamily = ({ $ref }: JsonObject): boolean =>
      typeof $ref === "string" && family.includes(objectOf(this.#references.target($ref)));
    return family.length > 1 && branches.map(objectOf).some(isInFamily);
  }
}

function constrains(raw: JsonObject): boolean {
  return Object.keys(raw).some((key) => CONSTRAINT.test(key));
}
