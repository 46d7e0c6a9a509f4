import { InvalidArguments } from "../../../core/refusal.ts";
import { foldName } from "../../../lib/paths.ts";

/** Many frameworks take the request's method from a field of this name. */
const METHOD_OVERRIDE = /^\s*[_.]method(?:\[|$)/i;

/**
 * Refuses keys, chosen by the caller, that a server would read as one of the `taken` names. Those have been
 * validated, forced or hidden, and a second copy would get round all three.
 */
export function refuseTakenNames(label: string, keys: string[], taken: string[]): void {
  const byStem = new Map(taken.map((name) => [stem(name), name]));
  for (const key of keys) {
    if (METHOD_OVERRIDE.test(key)) {
      throw new InvalidArguments(`${label} cannot hold _method, which would change the request's method.`);
    }
    const name = byStem.get(stem(key));
    if (name !== undefined) {
      throw new InvalidArguments(`${label} cannot hold a key that reads as ${name}, which is sent separately.`);
    }
  }
}

/** `page[]` and `Page` are both `page` to some server. `page[size]` is a name of its own. */
function stem(name: string): string {
  return foldName(name.replace(/\[\d*\]$/, "").replace(/[\s.]/g, ""));
}
