import { isObject, type Json, type JsonObject, listOf, objectOf } from "../json.ts";
import { pointerKeys, valueAt } from "../paths.ts";
import { Identifiers } from "./identifiers.ts";

/** Looks up the shared schema that `#/$defs/<name>` refers to. */
export type Resolve = (name: string) => JsonObject | undefined;

/** A fault of the schema, which no change to the arguments can fix. */
export class BrokenSchema extends Error {}

const LONGEST_CHAIN = 100;

/**
 * A JSON Schema of any draft, with the schemas that it refers to. A reference is followed only when it is needed, and
 * never over the network.
 */
export class SchemaDocument {
  readonly root: JsonObject;
  readonly #resolve: Resolve | undefined;
  readonly #targets = new WeakMap<JsonObject, Json>();
  #identifiers: Identifiers | undefined;

  constructor(root: JsonObject, resolve?: Resolve) {
    this.root = root;
    this.#resolve = resolve;
  }

  /** What a schema refers to, if it refers to anything. */
  target(schema: JsonObject): Json | undefined {
    const reference = referenceOf(schema);
    if (reference === undefined) return undefined;
    const known = this.#targets.get(schema);
    if (known !== undefined) return known;
    const target = this.#find(reference, schema);
    this.#requireEnd(target);
    this.#targets.set(schema, target);
    return target;
  }

  /** The same, but a broken reference refers to nothing. */
  targetIfAny(schema: JsonObject): Json | undefined {
    try {
      return this.target(schema);
    } catch (error) {
      if (error instanceof BrokenSchema) return undefined;
      throw error;
    }
  }

  /** What a `$dynamicRef` refers to, given the schemas through which it was reached, outermost first. */
  dynamicTarget(schema: JsonObject, scope: readonly JsonObject[]): Json | undefined {
    const target = this.target(schema);
    const name = objectOf(target).$dynamicAnchor;
    if (typeof name !== "string" || !referenceOf(schema)?.endsWith(`#${name}`)) return target;
    return this.#identifiers?.dynamicAnchor(name, scope) ?? target;
  }

  /** The schemas that hold whenever this one does: itself, its reference and its `allOf`, at any depth. */
  conjuncts(schema: Json | undefined): JsonObject[] {
    return this.#gather(schema, (part) => listOf(part.allOf));
  }

  /** Every schema that may describe the same value: the conjuncts, and all branches of unions and conditions. */
  facets(schema: Json | undefined): JsonObject[] {
    return this.#gather(schema, (part) => [
      ...listOf(part.allOf),
      ...unionsOf(part).flat(),
      ...Object.values(objectOf(part.dependentSchemas)),
      ...Object.values(objectOf(part.dependencies)),
      part.then,
      part.else,
    ]);
  }

  isReadOnly(schema: Json | undefined): boolean {
    return this.conjuncts(schema).some((part) => part.readOnly === true);
  }

  #gather(schema: Json | undefined, partsOf: (schema: JsonObject) => (Json | undefined)[]): JsonObject[] {
    const found = new Set(isObject(schema) ? [schema] : []);
    for (const part of found) {
      for (const next of [this.target(part), ...partsOf(part)]) if (isObject(next)) found.add(next);
    }
    return [...found];
  }

  #requireEnd(start: Json): void {
    let schema = start;
    for (let hops = 0; hops < LONGEST_CHAIN; hops++) {
      if (!isObject(schema)) return;
      const reference = referenceOf(schema);
      if (reference === undefined) return;
      schema = this.#targets.get(schema) ?? this.#find(reference, schema);
    }
    throw new BrokenSchema("its references lead only to one another");
  }

  #find(reference: string, from: JsonObject): Json {
    const [start, section, name, ...rest] = pointerKeys(reference);
    const shared = start === "#" && section === "$defs" && name !== undefined ? this.#resolve?.(name) : undefined;
    const found = shared ? valueAt(shared, rest) : this.#identified(reference, from);
    if (isObject(found) || typeof found === "boolean") return found;
    throw new BrokenSchema(`the reference ${reference.slice(0, 100)} leads nowhere`);
  }

  #identified(reference: string, from: JsonObject): Json | undefined {
    this.#identifiers ??= new Identifiers(this.root);
    return this.#identifiers.find(reference, from);
  }
}

/**
 * The branches of each union in a schema. `oneOf` is treated as `anyOf`, because in real descriptions its branches
 * often overlap.
 */
export function unionsOf(schema: JsonObject): Json[][] {
  return [listOf(schema.anyOf), listOf(schema.oneOf)].filter((branches) => branches.length > 0);
}

function referenceOf(schema: JsonObject): string | undefined {
  const reference = schema.$ref ?? schema.$dynamicRef ?? schema.$recursiveRef;
  return typeof reference === "string" ? reference : undefined;
}
