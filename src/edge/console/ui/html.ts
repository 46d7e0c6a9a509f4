const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

/** Markup that is safe to send. It is a class, so that no parsed JSON can pass for it. */
class Markup {
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  toString(): string {
    return this.#source;
  }
}

export type Html = Markup;

/** `false` and `undefined` add nothing, so that a part can be conditional. */
export type Part = Html | string | number | false | undefined | readonly Part[];

/** Escapes every value that is not itself `Html`. Attributes must be quoted, and a URL in one must be ours. */
export function html(strings: TemplateStringsArray, ...parts: Part[]): Html {
  return new Markup(String.raw({ raw: strings }, ...parts.map(render)));
}

/**
 * Marks text as safe without escaping it. It is for our own stylesheet and script, whose bytes must match their hashes
 * in the content security policy.
 */
export function dangerouslyUnescaped(source: string): Html {
  return new Markup(source);
}

function render(part: Part): string {
  if (part instanceof Markup) return part.toString();
  if (Array.isArray(part)) return part.map(render).join("");
  return part === false || part === undefined ? "" : String(part).replace(/[&<>"']/g, (char) => ENTITIES[char] ?? "");
}
