import { isObject, type Json, type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { pointerKeys, valueAt } from "../../lib/paths.ts";
import { UserError } from "../user-error.ts";

/** A referenced file that could not be had. `file` is kept so that all such files can be named together. */
export class MissingFile extends UserError {
  readonly file: string;

  constructor(file: string, reason: string) {
    super(reason);
    this.file = file;
  }
}

/** Follows `$ref` through documents that are already loaded. A fault surfaces only where a reference is used. */
export class References {
  readonly #base: URL;
  readonly #documents: Map<string, Json | MissingFile>;
  readonly #targets = new Map<string, Json>();

  /** `documents` is keyed by URL. It also holds the schemas that have an `$id` or `$anchor`. */
  constructor(base: URL, documents: Map<string, Json | MissingFile>) {
    this.#base = base;
    this.#documents = documents;
  }

  target(ref: string): Json {
    const target = this.#targets.get(ref) ?? this.#find(ref);
    this.#targets.set(ref, target);
    return target;
  }

  /** The object at the end of a chain of references. Keys beside a reference win over its target's. */
  resolve(node: Json | undefined): JsonObject {
    let current = objectOf(node);
    const seen = new Set<string>();
    while (typeof current.$ref === "string") {
      const { $ref, ...siblings } = current;
      if (seen.has($ref)) throw new UserError(`The reference ${$ref} leads back to itself.`);
      seen.add($ref);
      const target = this.target($ref);
      current = { ...(isObject(target) && target), ...siblings };
    }
    return current;
  }

  /** The schemas that have names: the components of every file, and then each file that is one schema, or a map of them. */
  namedSchemas(): [name: string, schema: JsonObject][] {
    const files = [...this.#documents].flatMap(([address, file]) =>
      file instanceof MissingFile || !isObject(file) || address.includes("#") ? [] : [{ address, file }],
    );
    const components = files
      .flatMap(({ file }) => [objectOf(file.components).schemas, file.definitions, file.$defs])
      .flatMap((section) => Object.entries(objectOf(section)));
    const loose = files.slice(1).flatMap(({ address, file }): [string, Json | undefined][] => {
      const isSchema = ["type", "properties", "allOf"].some((keyword) => keyword in file);
      return isSchema ? [[nameInReference(address), file]] : Object.entries(file);
    });
    const named = [...components, ...loose].filter((entry): entry is [string, JsonObject] => isObject(entry[1]));
    // A schema's own name comes before the name of an alias for it.
    const isAlias = ([, { $ref }]: [string, JsonObject]): number => Number(toText($ref).startsWith("#"));
    return named.sort((a, b) => isAlias(a) - isAlias(b));
  }

  #find(ref: string): Json {
    const url = URL.parse(ref, this.#base.href);
    const document = url ? this.#documents.get(withoutFragment(url)) : undefined;
    if (document instanceof MissingFile) throw document;
    const fragment = url?.hash.slice(1) ?? "";
    const at = (pointer: string): Json | undefined => valueAt(document, pointerKeys(pointer).slice(1));
    // RFC 6901 reads %2F as a separator. Some generators write it for a slash within a key.
    const pointer = fragment.replace(/%2f/gi, "/");
    const target = /^(\/|$)/.test(pointer) ? (at(pointer) ?? at(fragment)) : this.#documents.get(url?.href ?? "");
    if (target === undefined || target === null || target instanceof MissingFile) {
      throw new UserError(`The reference ${ref} points at nothing.`);
    }
    return target;
  }
}

/** The name of what a reference points at: the last key of its pointer, or else its file's name. */
export function nameInReference(ref: string): string {
  const name = pointerKeys(ref.replace(/#\/?$/, "")).at(-1) ?? "";
  return name.replace(/^.*#|\.(?:json|ya?ml)$/gi, "");
}

export function withoutFragment(url: URL): string {
  return url.href.replace(/#.*/, "");
}
