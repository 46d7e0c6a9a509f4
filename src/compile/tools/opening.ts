import { afterManner, bareVerb, startsAction } from "../../core/writes/verbs.ts";
import { descriptionLine } from "../../lib/schema/publish-text.ts";
import { wordsOf } from "../../lib/words.ts";

const CALL = "(?:api )?(?:api|endpoint|operation|method|call|request|action|route|function|command|rpc)";
const WHOEVER = String.raw`(?:an? |the )?(?:\w+ ){0,2}?`;
/** What comes before the verb: "[Beta]", "Warning:", "This endpoint will", "Use this to", "Allows a user to". */
const LEAD_IN = new RegExp(
  String.raw`^(?:\[[^\]]*\]|\([^)]*\)|(?:deprecated|beta|warning|caution|danger|note|admin|internal)(?: only)? ?[:.!-])?\W*` +
    `(?:(?:use |call |calling )?(?:this(?: ${CALL})?|the ${CALL}|${CALL}(?= to)|it) )?` +
    `(?:(?:will|can|is) )?(?:(?:be )?used )?(?:(?:allows?|enables) ${WHOEVER}(?=to )|lets you )?(?:to )?`,
  "i",
);

/** A sentence that says who may call, and not what the call does. */
const PRECONDITION = /^\W*(?:(?:requires?|needs?|you (?:must|need)|only)\b|(?:\w+ ){1,3}(?:only|required)\.$)/i;

/** The sentences of a description, from the first that is not a precondition such as "Requires admin scope." */
export function sentencesOf(markup: string): string[] {
  const sentences = descriptionLine(markup).split(/(?<=[.!?]) /);
  // "Deletes drafts only." ends as "Admins only." does, but it opens with its verb.
  const start = sentences.findIndex((each) => !PRECONDITION.test(each) || startsAction(openingOf(each)[0] ?? ""));
  return sentences.slice(Math.max(start, 0));
}

/** The words of a text's first clause, from its verb on: "This will permanently delete it" gives `delete`, `it`. */
export function openingOf(markup: string): string[] {
  const [clause = ""] = descriptionLine(markup.slice(0, 400))
    .replace(LEAD_IN, "")
    .split(/[.,;:!?](?:\s|$)|\s[(–—-]/);
  const [verb, ...rest] = afterManner(wordsOf(clause.replace(/['’]s\b/g, "")));
  return verb === undefined ? [] : [bareVerb(verb), ...rest];
}
