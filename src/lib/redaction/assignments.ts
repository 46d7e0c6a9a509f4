// Finds a secret by the name that stands before it in text: a config file, markup, a command, a log line or a URL.

import type { Mark } from "./cover.ts";
import { looksUnusual } from "./guesses.ts";
import { placeAfter } from "./links.ts";
import { isSecretValue } from "./literals.ts";
import { isSecretText, type SecretNames, TREATMENTS, type Treatment } from "./names.ts";
import type { Value } from "./scan.ts";
import { TooManySecrets } from "./scrubber.ts";
import { isOpenName } from "./usual-names.ts";
import { valuesAt } from "./values.ts";

const LONGEST_NAME = 100;
const REST_OF_NAME = /[\w.-]*/y;
/** The words before a name, which may be part of it, as in `Secret access key`. */
const WORDS_BEFORE = /(?:([A-Za-z']{1,20}) )?([A-Za-z']{1,20}) $/;
const TITLE = /^(?:(?:forgot|reset|change) password|(?:top|trade|\w+'s) secret)$/i;

/** In these fields, words after a colon are the rest of a headline. */
const TITLE_FIELD = /^(?:title|subject|headline|heading)$/i;
/** A word that is part of something else: an ARN, or the name of a checksum. */
const INSIDE = /\b(?:arn|urn):[\w:/.+=@-]{1,100}$|checksum\/$/;

/** How many characters may be read for each one of a text. Only text that is made to nest without end reaches it. */
const EFFORT = 50;

/** `field` is the name of the field that holds the text. */
export function findAssignments(text: string, names: SecretNames, mark: Mark, field: string): void {
  const { stems } = names;
  const isTitle = TITLE_FIELD.test(field);
  let effort = EFFORT * (text.length + 1000);
  stems.lastIndex = 0;
  for (let stem = stems.exec(text); stem; stem = stems.exec(text)) {
    const { start, end } = wordAround(text, stem.index, stems.lastIndex);
    stems.lastIndex = end;
    const before = text.slice(Math.max(0, start - LONGEST_NAME), start);
    const named = nameOf(text.slice(Math.max(start, end - LONGEST_NAME), end), before, names);
    const place = named && placeAfter(text, end, names, named.name, before.slice(0, before.length - named.extra));
    if (!named || !place || (place.between.trim() === ":" && INSIDE.test(before))) continue;
    const values = valuesAt(text, place);
    effort -= (values.at(-1)?.end ?? end) - end;
    if (effort < 0) throw new TooManySecrets();
    for (const value of values) {
      const written = text.slice(value.start, value.end);
      if (!isSecretText(written, named.treatment, named.name) || !isSecretValue(text, value, place)) continue;
      if (place.link === "loose" && !looksUnusual(written)) continue;
      if (isTitle && place.between === ": " && /^[A-Za-z']+(?: [A-Za-z']+)+$/.test(written.slice(0, 200))) continue;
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
  return isBareToken(word, before, names) ? { name: word, treatment: "mask_random", extra: 0 } : undefined;
}

/** In a URL, a bare `token` is often for paging or for checkout. In a file, a flag or a property, it is a credential. */
function isBareToken(word: string, before: string, names: SecretNames): boolean {
  const isBare = /(?:^|^-D|[.-])token$/i.test(word) || (names.isAboutTokens && /^(?:key|credential|pat)$/i.test(word));
  return (
    isBare && !isOpenName(word) && !/(?:[?&]|&amp;|(?:page|next|sync|continuation|public) )$/i.test(before.slice(-15))
  );
}
