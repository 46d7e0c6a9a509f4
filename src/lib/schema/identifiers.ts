import { isObject, type Json, type JsonObject, toText } from "../json.ts";
import { pointerKeys, valueAt } from "../paths.ts";

const DEFAULT_BASE = "schema:/root";
/** Keywords whose values are data, in which an `$id` identifies nothing. */
const DATA = new Set(["const", "enum", "default", "example", "examples"]);
/** Keywords whose keys are names, and so may be spelt like any keyword. */
const MAPS = new Set(["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"]);

/** Finds a document's schemas by `$id`, anchor and pointer (JSON Schema 2020-12, section 8.2). */
export class Identifiers {
  readonly #root: JsonObject;
  readonly #bases = new Map<JsonObject, string>();
  readonly #byUri = new Map<string, JsonObject>();
  /** By an anchor or the last segment of an `$id`, wherever in the document that is. */
  readonly #byName = new Map<string, JsonObject>();

  constructor(root: JsonObject) {
    this.#root = root;
    this.#byUri.set(DEFAULT_BASE, root);
    const queue: [Json | undefined, string][] = [[root, DEFAULT_BASE]];
    for (const [node, outer] of queue) {
      if (Array.isArray(node)) for (const element of node) queue.push([element, outer]);
      if (!isObject(node)) continue;
      const base = this.#register(node, outer);
      for (const [keyword, value] of Object.entries(node)) {
        if (typeof value !== "object" || DATA.has(keyword)) continue;
        queue.push([MAPS.has(keyword) && isObject(value) ? Object.values(value as Record<string, Json>) : value, base]);
      }
    }
  }

  /**
   * What a reference in the schema `from` names. Generators often put an `$id` on a schema and still point from the
   * root, so a reference that leads nowhere from its own base is tried in the whole document.
   */
  find(reference: string, from: JsonObject): Json | undefined {
    const [address = "", fragment = ""] = reference.split("#");
    const uri = resolved(address, this.#bases.get(from) ?? DEFAULT_BASE);
    const [anchor, ...keys] = pointerKeys(fragment);
    if (anchor) return this.#byUri.get(`${uri}#${anchor}`) ?? this.#byName.get(`#${anchor}`);
    return valueAt(this.#byUri.get(uri), keys) ?? valueAt(address ? this.#byName.get(address) : this.#root, keys);
  }

  /** The schema with this `$dynamicAnchor` in the outermost resource that has one, of those that `scope` lies in. */
  dynamicAnchor(name: string, scope: readonly JsonObject[]): JsonObject | undefined {
    return scope
      .map((schema) => this.#byUri.get(`${this.#bases.get(schema)}#${name}`))
      .find((anchored) => anchored?.$dynamicAnchor === name);
  }

  #register(schema: JsonObject, outer: string): string {
    const id = schema.$id ?? schema.id;
    // Before draft 2019-09, an anchor was written as the fragment of an id.
    const [address = "", fragment] = typeof id === "string" ? id.split("#") : [];
    const uri = resolved(address, outer);
    // After draft 4, a plain `id` is only a label, such as the one that Zod copies from a schema's metadata.
    const base = schema.$id !== undefined || /draft-0[34]/.test(toText(this.#root.$schema)) ? uri : outer;
    this.#bases.set(schema, base);
    if (address) this.#name(schema, uri, address.slice(address.lastIndexOf("/") + 1));
    for (const anchor of [fragment, schema.$anchor, schema.$dynamicAnchor]) {
      if (anchor && typeof anchor === "string") this.#name(schema, `${base}#${anchor}`, `#${anchor}`);
    }
    return base;
  }

  #name(schema: JsonObject, uri: string, name: string): void {
    if (!this.#byUri.has(uri)) this.#byUri.set(uri, schema);
    if (!this.#byName.has(name)) this.#byName.set(name, schema);
  }
}

/** A URN has no path, so nothing can be resolved against it. */
function resolved(address: string, base: string): string {
  return address ? ((URL.parse(address, base) ?? URL.parse(address, DEFAULT_BASE))?.href ?? address) : base;
}
