import { ANY_SEGMENTS } from "../../../core/catalog.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import type { PathValue } from "./path.ts";

const MOST_SEGMENTS = 100;
const NEEDLESS_ESCAPE = /%(?:2[de]|3\d|[46][1-9a-f]|[57][\da]|5f|7e)/i;

/**
 * Gives each segment of a resource name a variable of its own, or the pattern's own word for it. Every guard on a path
 * then judges the segments one by one, as a server will.
 */
export function spreadResourceNames(template: string, values: PathValue[]): [string, PathValue[]] {
  const all = [...values];
  let spread = template;
  for (const given of values) {
    if (given.segments === undefined || typeof given.value !== "string") continue;
    // Azure writes a scope as `/subscriptions/…`, and the template has that slash already.
    const pieces = (given.allowReserved ? given.value.replace(/^\/(?=.)/, "") : given.value).split("/");
    // Rules read the value as it is given, and a server would read `%70rod` as `prod`.
    if (given.allowReserved && NEEDLESS_ESCAPE.test(given.value))
      throw new InvalidArguments(
        `${given.label} is part of the path, so it cannot percent-encode a letter or a digit.`,
      );
    const endsPath = template.endsWith(`{${given.name}}`);
    const parts = align(given, pieces).map((wanted, index) => {
      const value = pieces[index] ?? "";
      if (wanted !== "*" || (endsPath && value === "" && index > 0 && index === pieces.length - 1)) return value;
      all.push({ ...given, name: `${given.name} ${index}`, value, style: "simple" });
      return `{${given.name} ${index}}`;
    });
    spread = spread.replaceAll(`{${given.name}}`, () => parts.join("/"));
  }
  return [spread, all];
}

/** The pattern with one entry for each piece. Throws when the pieces do not fit it. */
function align({ label, segments = ANY_SEGMENTS }: PathValue, pieces: string[]): string[] {
  if (pieces.length > MOST_SEGMENTS)
    throw new InvalidArguments(`${label} is part of the path, so it cannot have over ${MOST_SEGMENTS} segments.`);
  const pattern = segments.split("/");
  const spare = Math.max(0, pieces.length - pattern.length + 1);
  const aligned = pattern.flatMap((part) => (part === ANY_SEGMENTS ? Array<string>(spare).fill("*") : part));
  // Only a name that ends in any number of segments may end in a slash, as a folder's does.
  const endsWell = pieces.at(-1) !== "" || pattern.at(-1) === ANY_SEGMENTS;
  const fits = aligned.length === pieces.length && aligned.every((part, at) => part === "*" || part === pieces[at]);
  if (fits && endsWell) return aligned;
  throw new InvalidArguments(`${label} must have the form ${segments}.`);
}
