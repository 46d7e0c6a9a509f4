import { typeName } from "./syntax.ts";

/** A type, with the declarations of the names that it uses. */
export interface Declared {
  type: string;
  declarations: string[];
  names: string[];
}

/** A private-use character. `syntax.ts` lets none through from a description, so only a marker has one. */
const MARKER = /\ue000(\d+);/g;
/** A shorter type costs less to repeat than to declare. */
const SHORTEST_NAMED = 40;

/** Stands a marker in for each object type, so that one which is used several times can be declared once, by name. */
export class SharedTypes {
  readonly #types: { hint: string; text: string }[] = [];
  readonly #markers = new Map<string, string>();

  /** `write` is given the type's own marker, for a type that holds itself. */
  add(hint: string, write: (marker: string) => string): string {
    const entry = { hint, text: "" };
    const marker = `\ue000${this.#types.push(entry) - 1};`;
    entry.text = write(marker);
    if (!this.#markers.has(entry.text)) this.#markers.set(entry.text, marker);
    return this.#markers.get(entry.text) as string;
  }

  /** Replaces the markers in `root`, each with its type or with a name for it. */
  declare(root: string, taken: string[]): Declared {
    const textOf = (index: string): string => this.#types[Number(index)]?.text ?? "";
    const uses = new Map<string, number>();
    const count = (text: string): void => {
      for (const [, index = ""] of text.matchAll(MARKER)) {
        uses.set(index, (uses.get(index) ?? 0) + 1);
        if (uses.get(index) === 1) count(textOf(index));
      }
    };
    count(root);
    const names = new Map<string, string>();
    for (const [index, times] of uses) {
      const text = textOf(index);
      // One that holds another object may be part of a cycle, which only a name can end.
      if (times > 1 && (text.length >= SHORTEST_NAMED || text.includes("\ue000")))
        names.set(index, typeName(this.#types[Number(index)]?.hint ?? "", [...taken, ...names.values()]));
    }
    const filled = (text: string): string =>
      text.replace(MARKER, (_marker, index: string) => names.get(index) ?? filled(textOf(index)));
    return {
      type: filled(root),
      declarations: Array.from(names, ([index, name]) => `type ${name} = ${filled(textOf(index))}`),
      names: [...names.values()],
    };
  }
}
