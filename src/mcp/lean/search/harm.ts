import type { Profile } from "./profile.ts";
import type { Query } from "./query.ts";
import { termOf } from "./words.ts";

/** Verbs of which any one asks for what a tool that is named after another does. */
const ALIKE = [
  ["cancel", "abort", "stop", "end", "halt", "void"],
  ["rotate", "regenerate", "roll"],
].map((verbs) => verbs.map(termOf));

/**
 * Whether a tool destroys something when the query did not ask for that. "Delete" asks for any such tool. A narrower
 * verb asks only for one that does that very thing: "cancel" for a tool that cancels, "unpin" for one about pins.
 */
export function isUnaskedHarm({ command, destroys, undoes }: Query, tool: Profile): boolean {
  if (!tool.destroys || destroys) return false;
  if (command === undefined) return true;
  const verbs = ALIKE.find((group) => group.includes(command)) ?? [command];
  const isUndone = undoes !== undefined && [command, undoes].some((term) => tool.text.includes(` ${term} `));
  return !isUndone && !tool.destroys.some((verb) => verbs.includes(verb));
}
