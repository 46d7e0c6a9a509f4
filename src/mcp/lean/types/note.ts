// A field's comment, which says only what its name and type do not.

import { type Field, leavesOf, nameInId, objectsIn } from "../../../lib/outline/outline.ts";
import { descriptionLine, shorten } from "../../../lib/schema/publish-text.ts";
import { isStopWord, termOf, wordsOf } from "../search/words.ts";
import type { Extent } from "./extent.ts";

/** Words with which any argument could be described. */
const EMPTY_WORDS = "name id filter whether set string result return";
/** Wordy turns of phrase, each with a shorter one that means the same. */
const SHORTER: [RegExp, string][] = [
  [/^(?:optional[.:]|if (?:provided|given|set|specified|present),) /i, ""],
  [/^only (?:show|return|list|include) (?:items|results|records) (?:(?:which|that) (?:were|are) )?/i, "only "],
  [/\bthe (?:given|provided|specified)\b/g, "this"],
  [/ (?:of results(?: to return)?|(?:are|will be) returned)(?=$|[.,]| \()/g, ""],
];
/** The name of a field such as `created_at` says that it is a time. */
const NAMES_A_TIME = /(?:_at|[a-z]At)$/;

/** "The owner of the repo" says nothing of an `owner` beside a `repo`, and is left out. */
export function noteOn(field: Field, { text }: Extent, context = ""): string {
  const [name, , , limits = ""] = field;
  const line = text > 0 ? tellingLine(field, text, context) : "";
  // Whoever sends a time must know its form, so only a reply's field, which has no context, goes without.
  const isPlain = limits === "date-time" && (/RFC ?3339/.test(line) || (context === "" && NAMES_A_TIME.test(name)));
  return [line, !isPlain && limits].filter(Boolean).join("; ");
}

function tellingLine([name, outline, , , description = ""]: Field, length: number, context: string): string {
  // Go's generators describe an object by its own name, as in "EditUser options for editing a user".
  if (objectsIn(outline).some((id) => description.startsWith(`${nameInId(id)} `))) return "";
  const whole = shorten(descriptionLine(description).replaceAll("`", ""), length).replace(/\.$/, "");
  const line = SHORTER.reduce((each, [wordy, short]) => each.replace(wordy, short), whole);
  const choices = leavesOf(outline).flatMap((leaf) =>
    typeof leaf !== "string" && "values" in leaf ? leaf.values : [],
  );
  const known = new Set(wordsOf(`${name} ${context} ${choices.join(" ")} ${EMPTY_WORDS}`).map(termOf));
  return wordsOf(line).some((word) => /^\d/.test(word) || !(isStopWord(word) || known.has(termOf(word)))) ? line : "";
}
