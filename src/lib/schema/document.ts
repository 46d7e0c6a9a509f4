import { isObject, type Json, type JsonObject, listOf, objectOf } from "../json.ts";
import { pointerKeys, valueAt } from "../paths.ts";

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
  readonly #targets = new Map<string, Json>();
  #named: Map<string, JsonObject> | undefined;

  constructor(root: JsonObject, resolve?: Resolve) {
    this.root = root;
    this.#resolve = resolve;
  }

  /** What a schema refers to, if it refers to anything. */
  target(schema: JsonObject): Json | undefined {
    const reference = referenceOf(schema);
    if (reference === undefined) return undefined;
    const known = this.#targets.get(reference);
    if (known !== undefined) return known;
    const target = this.#find(reference);
    this.#requireEnd(target);
    this.#targets.set(reference, target);
    return target;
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
      const reference = isObject(schema) ? referenceOf(schema) : undefined;
      if (reference === undefined) return;
      schema = this.#targets.get(reference) ?? this.#find(reference);
    }
    throw new BrokenSchema("its references lead only to one another");
  }

  #find(reference: string): Json {
    const [id = "", fragment = ""] = reference.split("#");
    const base = id === "" ? this.root : this.#byName(id);
    const [anchor, ...keys] = pointerKeys(fragment);
    const [section, name, ...rest] = keys;
    const shared = id === "" && section === "$defs" && name !== undefined ? this.#resolve?.(name) : undefined;
    const found = anchor ? this.#byName(`#${anchor}`) : shared ? valueAt(shared, rest) : valueAt(base, keys);
    if (isObject(found) || typeof found === "boolean") return found;
    throw new BrokenSchema(`the reference ${reference.slice(0, 100)} leads nowhere`);
  }

  #byName(name: string): JsonObject | undefined {
    this.#named ??= indexNames(this.root);
    return this.#named.get(name);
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

/**
 * Indexes a document's schemas by the names that a reference can use: a whole `$id`, its last segment, or `#anchor`.
 */
function indexNames(root: JsonObject): Map<string, JsonObject> {
  const named = new Map<string, JsonObject>();
  const nodes: (Json | undefined)[] = [root];
  for (const node of nodes) {
    if (Array.isArray(node) || isObject(node)) for (const child of Object.values(node)) nodes.push(child);
    if (!isObject(node)) continue;
    const id = node.$id ?? node.id;
    const anchor = node.$anchor ?? node.$dynamicAnchor;
    if (typeof id === "string") named.set(id.replace(/#$/, ""), node).set(id.slice(id.lastIndexOf("/") + 1), node);
    if (typeof anchor === "string") named.set(`#${anchor}`, node);
  }
  return named;
}
