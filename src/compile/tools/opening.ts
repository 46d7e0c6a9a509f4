import { afterManner, bareVerb } from "../../core/writes/verbs.ts";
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

/** The words of a text's first clause, from its verb on: "This will permanently delete it" gives `delete`, `it`. */
export function openingOf(markup: string): string[] {
  const [clause = ""] = descriptionLine(markup.slice(0, 400))
    .replace(LEAD_IN, "")
    .split(/[.,;:!?](?:\s|$)|\s[(–—-]/);
  const [verb, ...rest] = afterManner(wordsOf(clause.replace(/['’]s\b/g, "")));
  return verb === undefined ? [] : [bareVerb(verb), ...rest];
}
