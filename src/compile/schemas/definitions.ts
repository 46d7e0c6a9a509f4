import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../lib/json.ts";
import { type Flatten, flattener } from "../../lib/schema/publish-flatten.ts";

const PREFIX = "#/$defs/";

/**
 * A connector's shared schemas. Each is converted when first needed, so a broken one fails only the tools that use it.
 */
export class Definitions {
  readonly flatten: Flatten = flattener((ref) => this.follow(ref));
  readonly #names = new Map<JsonObject, string>();
  readonly #builders = new Map<string, () => JsonObject>();
  readonly #built = new Map<string, JsonObject>();
  readonly #building = new Set<string>();
  readonly #used = new Set<string>();

  /** A reference to the definition of `raw`, named after the end of `hint`. */
  refer(raw: JsonObject, hint: string, build: () => JsonObject): JsonObject {
    let name = this.#names.get(raw);
    if (name === undefined) {
      const stem =
        hint
          .replace(/^.*\//, "")
          .replace(/[^A-Za-z0-9-]+/g, "_")
          .replace(/^_/, "")
          .slice(0, 80) || "schema";
      name = this.#builders.has(stem) || stem in {} ? `${stem}.${this.#builders.size}` : stem;
      this.#names.set(raw, name);
      this.#builders.set(name, build);
    }
    return { $ref: PREFIX + name };
  }

  /** A reference to a changed copy of a definition, which all who ask with the same `suffix` share. */
  derive(ref: string, suffix: string, change: (schema: JsonObject) => JsonObject): string {
    const name = `${ref.slice(PREFIX.length)}.${suffix}`;
    if (!this.#builders.has(name)) this.#builders.set(name, () => change(this.follow(ref)));
    return PREFIX + name;
  }

  get(name: string): JsonObject | undefined {
    const build = this.#builders.get(name);
    if (!build || this.#built.has(name)) return this.#built.get(name);
    this.#building.add(name);
    try {
      const schema = build();
      this.#cutLoops(schema);
      this.#built.set(name, schema);
      return schema;
    } finally {
      this.#building.delete(name);
    }
  }

  follow(ref: string): JsonObject {
    return this.get(ref.slice(PREFIX.length)) ?? {};
  }

  /** Keeps everything that a schema needs for the catalog, or throws and keeps nothing. */
  use(schema: JsonObject): void {
    const needed = new Set<string>();
    const visit = (node: Json | undefined): void => {
      if (typeof node !== "object" || node === null) return;
      const name = isObject(node) && typeof node.$ref === "string" ? node.$ref.slice(PREFIX.length) : "";
      if (this.#builders.has(name) && !this.#used.has(name)) needed.add(name);
      for (const child of Object.values(node)) visit(child);
    };
    visit(schema);
    for (const name of needed) visit(this.get(name));
    for (const name of needed) this.#used.add(name);
  }

  toCatalog(): Record<string, string> {
    return Object.fromEntries([...this.#used].sort().map((name) => [name, JSON.stringify(this.get(name))]));
  }

  /** A schema that reaches itself without stepping into the value would never finish validating. */
  #cutLoops(schema: Json | undefined): void {
    if (!isObject(schema)) return;
    if (typeof schema.$ref === "string") {
      if (this.#building.has(schema.$ref.slice(PREFIX.length))) delete schema.$ref;
      else this.follow(schema.$ref);
    }
    const { anyOf, allOf, not, if: condition, then, else: otherwise } = schema;
    const dependents = Object.values(objectOf(schema.dependentSchemas));
    for (const part of [...listOf(anyOf), ...listOf(allOf), ...dependents, not, condition, then, otherwise]) {
      this.#cutLoops(part);
    }
  }
}
