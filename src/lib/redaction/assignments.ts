// Finds a secret by the name that stands before it in text: a config file, markup, a command, a log line or a URL.

import type { Mark } from "./cover.ts";
import { looksUnusual } from "./guesses.ts";
import { isHeading } from "./labels.ts";
import { isSecretText, type SecretNames, TREATMENTS, type Treatment } from "./names.ts";
import { TooManySecrets } from "./scrubber.ts";
import { isSecretValue, type Place, type Value, valuesAt } from "./values.ts";

const LONGEST_NAME = 100;
const REST_OF_NAME = /[\w.-]*/y;
/** The words before a name, which may be part of it, as in `Secret access key`. */
const WORDS_BEFORE = /(?:([A-Za-z']{1,20}) )?([A-Za-z']{1,20}) $/;
const TITLE = /^(?:(?:forgot|reset|change) password|(?:top|trade|\w+'s) secret)$/i;

/** What may close a name: a quote, escaped or not, a bracket, or Markdown's bold. */
const CLOSE = String.raw`(?:\\*["']|&quot;|&#3[49];|\x60|\*\*)?\]?`;
/**
 * What may stand between a name and its value. After a `loose` link, the next word is as often something else, so it has
 * to look like a credential.
 */
const LINKS = (
  [
    // The name is itself a value, and a field called `value` follows: YAML, JSON, XML attributes and elements.
    [
      String.raw`${CLOSE}(?:</[\w:]{1,20}>)?[\s,]{1,200}${CLOSE}(?:value|Value|content)${CLOSE}[ \t]*[:=][ \t]*`,
      "pair",
    ],
    [String.raw`</(?:name|key|Name|Key)>\s{0,200}<(?:value|Value|string)>\s{0,200}`, "element"],
    [String.raw`${CLOSE}[ \t]*(?::=|=>|=(?!=)|:(?!:|//))(?:\*\*(?= ))?[ \t]*`, "assignment"],
    [String.raw`["']?(?: [^<>]{0,200})?(?<!/)(?:>|&gt;)\s{0,200}`, "element"],
    [String.raw`${CLOSE}(?:[ \t]+(?:is|was)(?: now)?:?|,|[ \t]+[|→-])?[ \t]*(?<=[ \t,])`, "loose"],
  ] as const
).map(([source, link]) => ({ pattern: new RegExp(source, "y"), link }));

const IN_TAG = /<(?:\w{1,32}:)?$|&lt;$| (?:name|key)=["']$/;
const IN_CALL = /[([]\s?["']$/;
const STARTS_LINE =
  /(?:^|[\r\n]|\\n)[ \t]*(?:[-*>#] |export |set |ENV |ARG |\uFEFF)?(?:["']|\*\*)?(?:(?:Your|New|Temporary|Admin|Root|Database|DB|Wi-?[Ff]i) )?$/;

/** How many characters may be read for each one of a text. Only text that is made to nest without end reaches it. */
const EFFORT = 50;

export function findAssignments(text: string, names: SecretNames, mark: Mark): void {
  const { stems } = names;
  let effort = EFFORT * (text.length + 1000);
  stems.lastIndex = 0;
  for (let stem = stems.exec(text); stem; stem = stems.exec(text)) {
    const { start, end } = wordAround(text, stem.index, stems.lastIndex);
    stems.lastIndex = end;
    const before = text.slice(Math.max(0, start - LONGEST_NAME), start);
    const named = nameOf(text.slice(Math.max(start, end - LONGEST_NAME), end), before, names);
    const place = named && placeAfter(text, end, names, named.name, before.slice(0, before.length - named.extra));
    if (!named || !place) continue;
    const values = valuesAt(text, place);
    effort -= (values.at(-1)?.end ?? end) - end;
    if (effort < 0) throw new TooManySecrets();
    for (const value of values) {
      const written = text.slice(value.start, value.end);
      if (!isSecretValue(written, value, place) || !isSecretText(written, named.treatment)) continue;
      if (place.link === "loose" && !looksUnusual(written)) continue;
      mark(value.start, value.end, named.name, value.unescaped);
      stems.lastIndex = value.end;
    }
  }
}

function wordAround(text: string, from: number, to: number): Value {
  REST_OF_NAME.lastIndex = to;
  REST_OF_NAME.test(text);
  let start = from;
  while (start > 0 && from - start < LONGEST_NAME && /[\w.-]/.test(text[start - 1] ?? "")) start--;
  // The `n` of an escaped line break is no part of the name.
  if (text[start - 1] === "\\" && start < from && /[nrt]/.test(text[start] ?? "")) start++;
  return { start, end: REST_OF_NAME.lastIndex };
}

interface Named {
  name: string;
  treatment: Treatment;
  /** How many characters before the word belong to the name. */
  extra: number;
}

function nameOf(word: string, before: string, names: SecretNames): Named | undefined {
  const [, second, first] = (before.endsWith(" ") && WORDS_BEFORE.exec(before.slice(-45))) || [];
  const longer =
    first && !word.startsWith("-") ? [`${first} ${word}`, ...(second ? [`${second} ${first} ${word}`] : [])] : [];
  const candidates = [word, ...longer];
  if (candidates.some((name) => names.treatment(name) === "unmask")) return undefined;
  const treatment = TREATMENTS.find((each) => candidates.some((name) => names.treatment(name) === each));
  const name = candidates.find((each) => names.treatment(each) === treatment);
  if (name && treatment) {
    const isTitle = treatment === "mask_secret" && TITLE.test(`${first} ${word}`);
    return { name, treatment: isTitle ? "mask_unusual" : treatment, extra: name.length - word.length };
  }
  // In a URL, a bare `token` is often for paging or for checkout. In a file or a command, it is a credential.
  const isToken = /^(?:--?)?token$/i.test(word) && !/(?:[?&]|&amp;|(?:page|next|sync|continuation) )$/i.test(before);
  return isToken ? { name: word, treatment: "mask_random", extra: 0 } : undefined;
}

function placeAfter(text: string, end: number, names: SecretNames, name: string, before: string): Place | undefined {
  for (const { pattern, link } of LINKS) {
    pattern.lastIndex = end;
    const between = pattern.exec(text)?.[0];
    if (between === undefined) continue;
    if (link === "element" && !between.startsWith("</") && !IN_TAG.test(before)) continue;
    // A path's last part may have a verb after a colon, and in a list a comma comes before another name.
    if ((between === ":" && before.endsWith("/")) || (between.startsWith(",") && link === "loose")) return undefined;
    const startsLine = link === "pair" || STARTS_LINE.test(before);
    const isFirm =
      (name.startsWith("-") && /^(?:[ \t]+|["'], ?)$/.test(between)) ||
      (startsLine && /^(?:\t|[ \t]{2,})$/.test(between) && !isHeaderRow(text, pattern.lastIndex, names)) ||
      (/(?:ENV|setenv|set|login \S+) $/.test(before) && between === " ") ||
      (IN_CALL.test(before) && /^["'],/.test(between) && /^(?:[A-Z][A-Z\d_]+|Authorization)$/.test(name)) ||
      (name === "PASSWORD" && between === " " && text[pattern.lastIndex] === "'");
    return {
      at: pattern.lastIndex,
      link: link === "loose" && isFirm ? "argument" : link,
      name,
      between,
      before,
      startsLine,
    };
  }
  return undefined;
}

/** Whether what follows an aligned name is more headings. */
function isHeaderRow(text: string, at: number, names: SecretNames): boolean {
  const [rest = ""] = text.slice(at, at + 200).split(/[\r\n]/, 1);
  return /^[A-Za-z_ ]+(?:\t| {2})/.test(rest) || isHeading(rest.trim(), names);
}
