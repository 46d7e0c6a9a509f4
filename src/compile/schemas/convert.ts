import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf, toText } from "../../lib/json.ts";
import { flagIn } from "../../lib/schema/assertions.ts";
import { lineageOf } from "../openapi/lineage.ts";
import type { References } from "../openapi/references.ts";
import type { Definitions } from "./definitions.ts";
import {
  annotations,
  isNullable,
  isUsablePattern,
  type KeywordOptions,
  orNull,
  plainKeywords,
  xmlKeyword,
} from "./keywords.ts";
import { mergeParts } from "./merge.ts";
import { Tags } from "./tags.ts";

const ONE_SCHEMA = ["additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"];
const UNEVALUATED = ["unevaluatedProperties", "unevaluatedItems"];
/** In a subtype's branch, these would speak for the base's fields too, which are outside the branch. */
const NOT_FOR_A_BRANCH = ["additionalProperties", "unevaluatedProperties", "minProperties", "description"];
/** Keywords that say more about a value than a reference beside them does. */
const CONSTRAINT =
  /^(?:properties|required|items|enum|const|(?:any|one)Of|not|if|pattern|discriminator|(?:m(?:in|ax)|unevaluated|dependent)[A-Za-z]+)$/;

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
    // A discriminator may name a schema that holds it, so it is shared as a reference is.
    if (links.length === 0 && !raw.discriminator) return this.expand(raw);
    const [only, ...others] = links.filter(isObject).filter((link) => link.$ref || link.allOf || constrains(link));
    if (typeof only?.$ref !== "string" || others.length > 0 || constrains(raw) || constrains(only)) {
      return this.#definitions.refer(raw, "merged", () => this.expand(raw));
    }
    const target = this.#references.target(only.$ref);
    if (!isObject(target)) return this.convert(target);
    const notes: JsonObject = Object.assign({}, ...links, raw);
    const shared = this.#definitions.refer(target, only.$ref, () => this.expand(target));
    const schema = { ...shared, ...annotations(notes), ...xmlKeyword(notes) };
    return isNullable(notes) ? orNull(schema) : schema;
  }

  /** The schema itself and not a reference to it, with everything that it inherits merged in. */
  expand(raw: JsonObject): JsonObject {
    const parts = this.#parts(raw, new Set());
    const schema = this.#withSubtypes(parts);
    // Without a type, JSON sent as text could not be told from a string and repaired.
    if (!schema.type && !schema.anyOf && (schema.properties || schema.items)) {
      schema.type = schema.properties ? "object" : "array";
    }
    // In a map, `true` says that a value may be any JSON. Beside listed fields it says only what the default does.
    const isMap = !schema.properties && !schema.anyOf && parts.some((part) => flagIn(part.additionalProperties));
    if (isMap) schema.additionalProperties ??= true;
    return parts.some(isNullable) ? orNull(schema) : schema;
  }

  /** A family as one schema, with the choice that its discriminator stands for. */
  #withSubtypes(family: JsonObject[]): JsonObject {
    if (!family.some(({ discriminator }) => discriminator)) return this.#merged(family, family);
    const lineage = lineageOf(this.#references);
    const discriminator = lineage.discriminatorIn(family);
    const tags = discriminator && new Tags(lineage, discriminator, family);
    const { holder = {} } = discriminator ?? {};
    // A union beside a discriminator lists its subtypes, unless it is about something else, such as required fields.
    const hasHeirs = lineage.subtypesIn(family)?.subtypes.length !== 0;
    const branches = (hasHeirs ? [holder] : family).flatMap((part) => this.#unions(part, family).flat()).map(objectOf);
    if (branches.some(({ $ref, allOf, properties }) => $ref ?? allOf ?? properties))
      return this.#merged(family, family, tags);
    const base = this.#merged(family, family);
    const gained = tags?.ofSubtypes((parts, whole) =>
      Object.fromEntries(Object.entries(this.#merged(parts, whole)).filter(([key]) => !NOT_FOR_A_BRANCH.includes(key))),
    );
    if (!gained) return base;
    // What the base says of unlisted fields must not fall on those of a subtype.
    const { additionalProperties, ...own } = base;
    const others = additionalProperties === undefined ? {} : { unevaluatedProperties: additionalProperties };
    return mergeParts([gained.anyOf ? { type: "object", ...own, ...others } : base, gained]);
  }

  /** Some or all of a family's parts as one schema. */
  #merged(parts: JsonObject[], family: JsonObject[], tags?: Tags): JsonObject {
    const converted = parts.map((part) => this.#own(part, family, tags));
    const schema = converted.length === 1 ? (converted[0] ?? {}) : mergeParts(converted);
    const isReadOnly = (name: string): boolean =>
      family.some(({ properties }) =>
        this.#parts(objectOf(properties)[name], new Set()).some(({ readOnly }) => flagIn(readOnly)),
      );
    const required = stringsOf(schema.required).filter((name) => !isReadOnly(name));
    if (required.length > 0) schema.required = required;
    else delete schema.required;
    return schema;
  }

  /** A schema and all that it inherits, the most basic first. */
  #parts(raw: Json | undefined, seen: Set<JsonObject>): JsonObject[] {
    if (!isObject(raw) || seen.has(raw)) return [];
    seen.add(raw);
    const inherited = [typeof raw.$ref === "string" ? this.#references.target(raw.$ref) : null, ...listOf(raw.allOf)];
    return [...inherited.flatMap((part) => this.#parts(part, seen)), raw];
  }

  #own(raw: JsonObject, family: JsonObject[], tags?: Tags): JsonObject {
    const schema = plainKeywords(raw, this.#options);
    const convertEach = (entries: [string, Json | undefined][]): JsonObject =>
      Object.fromEntries(entries.map(([name, each]) => [name, this.convert(each)]));
    if (isObject(raw.properties)) schema.properties = convertEach(Object.entries(raw.properties));
    if (Array.isArray(raw.required)) schema.required = [...new Set(raw.required.map(toText))];
    const tuple = listOf(raw.prefixItems ?? raw.items);
    if (tuple.length > 0) schema.prefixItems = tuple.map((each) => this.convert(each));
    if (isObject(raw.items)) schema.items = this.convert(raw.items);
    for (const key of ONE_SCHEMA) if (isObject(raw[key])) schema[key] = this.convert(raw[key]);
    if (flagIn(raw.additionalProperties) === false) schema.additionalProperties = false;
    if (isObject(raw.dependentSchemas)) schema.dependentSchemas = convertEach(Object.entries(raw.dependentSchemas));
    for (const key of UNEVALUATED.filter((each) => raw[each] !== undefined)) {
      if (!this.#losesMembers(family.at(-1))) schema[key] = flagIn(raw[key]) ?? this.convert(raw[key]);
    }
    if (isObject(raw.patternProperties)) {
      const all = Object.entries(raw.patternProperties);
      const usable = all.filter(([pattern]) => isUsablePattern(pattern, this.#options));
      schema.patternProperties = convertEach(usable);
      if (usable.length < all.length) delete schema.additionalProperties;
    }
    // Real `oneOf` branches overlap, and a value that fits two of them is still one that the API takes.
    const [union, second] = this.#unions(raw, family).map((raws) => {
      const branches = raws.map((branch) => this.convert(branch));
      return tags?.pinned(raws, branches) ?? branches;
    });
    if (union) schema.anyOf = union;
    if (second) schema.allOf = [{ anyOf: second }];
    // Here too, `false` would refuse the properties that the branches add.
    if (union && schema.additionalProperties === false) delete schema.additionalProperties;
    return schema;
  }

  #unions({ anyOf, oneOf }: JsonObject, family: JsonObject[]): Json[][] {
    return [listOf(anyOf), listOf(oneOf)].filter((union) => union.length > 0 && !this.#listsHeir(union, family));
  }

  /**
   * Whether conversion drops something that evaluates a member of this schema's value. An `unevaluated` keyword would
   * then refuse a member that the description allows.
   */
  #losesMembers(raw: Json | undefined): boolean {
    const reached = new Set([raw]);
    for (const node of reached) {
      if (!isObject(node)) continue;
      const patterns = Object.keys(objectOf(node.patternProperties));
      const booleans = [node.additionalProperties, node.items, node.contains].map(flagIn);
      if (booleans.includes(true) || typeof node.if === "boolean") return true;
      if (node.$dynamicRef || node.$recursiveRef || node.additionalItems || node.dependencies) return true;
      if (!patterns.every((pattern) => isUsablePattern(pattern, this.#options))) return true;
      const target = typeof node.$ref === "string" ? this.#references.target(node.$ref) : undefined;
      const branches = [node.allOf, node.anyOf, node.oneOf].flatMap(listOf);
      const conditional = [node.if, node.then, node.else, ...Object.values(objectOf(node.dependentSchemas))];
      for (const next of [target, ...branches, ...conditional]) reached.add(next);
    }
    return false;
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
