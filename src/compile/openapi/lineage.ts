import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../lib/json.ts";
import { type Flatten, flattener } from "../../lib/schema/publish-flatten.ts";
import { nameInReference, type References } from "./references.ts";

/** Subtypes further down are not looked for, so that a long chain of inheritance cannot multiply the work. */
const MOST_GENERATIONS = 8;
const SAMPLES = new Set(["example", "examples", "x-example", "x-examples"]);

export interface Discriminator {
  /** The schema that declares it. */
  holder: JsonObject;
  /** The property whose value says which subtype an object is. */
  tag: string;
  /** The values that `mapping` gives to each schema. */
  mapped: Map<JsonObject, string[]>;
}

interface Subtypes {
  /** The named schema that a family is an instance of. */
  base: JsonObject;
  /** It does not inherit its discriminator. */
  isTop: boolean;
  subtypes: JsonObject[];
}

const lineages = new WeakMap<References, Lineage>();

export function lineageOf(references: References): Lineage {
  const lineage = lineages.get(references) ?? new Lineage(references);
  lineages.set(references, lineage);
  return lineage;
}

/** Which of a description's schemas extend which. A base does not list its subtypes, so they have to be searched for. */
export class Lineage {
  /** Flattens the description's own schemas, before any conversion. */
  readonly flatten: Flatten = flattener((ref) => this.#target(ref));
  readonly #references: References;
  readonly #names = new Map<JsonObject, string>();
  readonly #byName = new Map<string, JsonObject>();
  readonly #children = new Map<JsonObject, JsonObject[]>();
  readonly #discriminators = new Map<JsonObject, Discriminator>();
  readonly #subtypes = new Map<JsonObject, Subtypes>();
  readonly #referred = new Map<Json, (Json | undefined)[]>();
  readonly #whole = new Set<Json | undefined>();

  constructor(references: References) {
    this.#references = references;
    const named = references.namedSchemas();
    for (const [name, schema] of named) this.#add(name, schema);
    for (const [, schema] of named) this.#discriminatorOf(schema);
  }

  nameOf(schema: JsonObject): string | undefined {
    return this.#names.get(schema);
  }

  /** The schema that a bare reference stands for, through any aliases. A broken one stands for nothing. */
  unaliased(node: Json | undefined): JsonObject | undefined {
    const seen = new Set<Json | undefined>();
    let schema = node;
    while (isObject(schema) && typeof schema.$ref === "string" && !schema.properties && !seen.has(schema)) {
      seen.add(schema);
      schema = this.#target(schema.$ref);
    }
    return isObject(schema) ? schema : undefined;
  }

  /** A schema and all that it inherits, the most basic first. Broken references are passed over. */
  familyOf(schema: Json | undefined): JsonObject[] {
    const [seen, family] = [new Set<JsonObject>(), [] as JsonObject[]];
    const visit = (part: Json | undefined): void => {
      if (!isObject(part) || seen.has(part)) return;
      seen.add(part);
      if (typeof part.$ref === "string") visit(this.#target(part.$ref));
      for (const parent of listOf(part.allOf)) visit(parent);
      family.push(part);
    };
    visit(schema);
    return family;
  }

  /** The nearest discriminator in a family, with the mappings of all who declare the same tag. */
  discriminatorIn(family: JsonObject[]): Discriminator | undefined {
    const declared = family.flatMap((part) => this.#discriminatorOf(part) ?? []);
    const nearest = declared.at(-1);
    if (!nearest || declared.length === 1) return nearest;
    return {
      ...nearest,
      mapped: new Map(declared.flatMap(({ tag, mapped }) => (tag === nearest.tag ? [...mapped] : []))),
    };
  }

  subtypesIn(family: JsonObject[]): Subtypes | undefined {
    const discriminator = this.discriminatorIn(family);
    if (!discriminator) return undefined;
    const { holder, mapped } = discriminator;
    const base = family.findLast((part) => this.#names.has(part) && this.familyOf(part).includes(holder)) ?? holder;
    const known = this.#subtypes.get(base);
    if (known) return known;
    const isTop = family.every((part) => !part.discriminator || part === base || listOf(base.allOf).includes(part));
    let generation = [base];
    const found = new Set(family);
    for (let depth = 0; depth < MOST_GENERATIONS; depth++) {
      generation = generation.flatMap((parent) => this.#children.get(parent) ?? []);
      // A mapping may name a schema that does not say what it extends.
      if (depth === 0 && isTop) generation.push(...mapped.keys());
      generation = generation.filter((child) => !found.has(child) && found.add(child));
    }
    const subtypes = { base, isTop, subtypes: [...found].slice(family.length) };
    this.#subtypes.set(base, subtypes);
    return subtypes;
  }

  /** Whether every reference that a schema leads to can be followed. */
  isWhole(schema: JsonObject): boolean {
    const reached = new Set<Json | undefined>([schema]);
    for (const node of reached) {
      if (node === undefined) return false;
      if (this.#whole.has(node)) continue;
      const targets = this.#referred.get(node) ?? referencesIn(node).map((ref) => this.#target(ref));
      this.#referred.set(node, targets);
      for (const target of targets) reached.add(target);
    }
    for (const node of reached) this.#whole.add(node);
    return true;
  }

  #add(name: string, node: Json | undefined): JsonObject | undefined {
    const schema = this.unaliased(node);
    if (!schema) return undefined;
    if (!this.#byName.has(name)) this.#byName.set(name, schema);
    if (this.#names.has(schema)) return schema;
    this.#names.set(schema, name);
    for (const parent of this.#parentsOf(schema)) {
      const siblings = this.#children.get(parent) ?? [];
      siblings.push(schema);
      this.#children.set(parent, siblings);
    }
    return schema;
  }

  #parentsOf({ $ref, allOf }: JsonObject): JsonObject[] {
    const own = typeof $ref === "string" ? this.unaliased({ $ref }) : undefined;
    return [...(own ? [own] : []), ...listOf(allOf).flatMap((part) => this.#parentsOf(objectOf(part)))];
  }

  #discriminatorOf(holder: Json | undefined): Discriminator | undefined {
    if (!isObject(holder) || !holder.discriminator) return undefined;
    const known = this.#discriminators.get(holder);
    if (known) return known;
    // Swagger 2.0 gives only the property's name.
    const { propertyName: tag = holder.discriminator, mapping } = objectOf(holder.discriminator);
    if (typeof tag !== "string") return undefined;
    const mapped = new Map<JsonObject, string[]>();
    for (const [value, place] of Object.entries(objectOf(mapping))) {
      if (typeof place !== "string") continue;
      const schema = this.#byName.get(place) ?? this.#add(nameInReference(place), { $ref: place });
      if (schema) mapped.set(schema, [...(mapped.get(schema) ?? []), value]);
    }
    this.#discriminators.set(holder, { holder, tag, mapped });
    return { holder, tag, mapped };
  }

  #target(ref: string): Json | undefined {
    try {
      return this.#references.target(ref);
    } catch {
      return undefined;
    }
  }
}

function referencesIn(node: Json | undefined, isMap = false): string[] {
  if (typeof node !== "object" || node === null) return [];
  return Object.entries(node).flatMap(([key, child]) => {
    if (key === "$ref" && typeof child === "string") return child;
    return !isMap && SAMPLES.has(key) ? [] : referencesIn(child, !isMap && key === "properties");
  });
}
