import type { CatalogGuide, CatalogReplies, Hints } from "../../core/catalog.ts";
import type { Outline, Outlined } from "../../lib/outline/outline.ts";

/** Reads a connector's `CatalogGuide`, each part when a search first needs it. */
export class Guide {
  readonly #text: CatalogGuide | undefined;
  #replies: { roots: Map<string, Outline>; objects: CatalogReplies["objects"] } | undefined;
  #hints: Map<string, Hints> | undefined;

  constructor(text: CatalogGuide | undefined) {
    this.#text = text;
  }

  hints(tool: string): Hints | undefined {
    this.#hints ??= new Map(JSON.parse(this.#text?.hints ?? "[]") as [string, Hints][]);
    return this.#hints.get(tool);
  }

  reply(tool: string): Outlined | undefined {
    if (!this.#text) return undefined;
    if (!this.#replies) {
      const { roots, objects } = JSON.parse(this.#text.replies) as CatalogReplies;
      this.#replies = { roots: new Map(roots), objects };
    }
    const { roots, objects } = this.#replies;
    const root = roots.get(tool);
    return root && { root, fieldsOf: (id) => objects[id] };
  }
}
