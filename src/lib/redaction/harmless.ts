// Ordinary values under a secret's name, in JSON and in text alike.

import { isPointer, isType } from "./code.ts";
import { isJoinedWords, isWord } from "./guesses.ts";
import { isLabel } from "./remarks.ts";

const LONGEST = 400;
export const SCHEMES = "Bearer|Basic|Token|Bot|ApiKey|Api-Key|Key|SSWS|OAuth|Negotiate|NTLM";
const SCHEME = new RegExp(`^(?:${SCHEMES}) +`, "i");
const FLAG = /^(?:true|false|null)$/i;
const FILE = /^[~.]{0,2}(?:\/[a-z_.][a-z_.-]{0,30}\d{0,2}(?:\.[a-z]\w{1,4})?){2,10}$/;
const RANGE = /^(?:[\^~]|[<>~]=|~>) ?\d{1,4}\.\d{1,4}(?:\.[\dx]{1,4})?(?:-[a-z]{1,10}\.?\d{0,3})?$/;
const VERSION = /^v?\d{1,3}\.\d{1,3}\.[\dx]{1,3}(?:-[a-z]{1,10}\.?\d{0,3})?$/;
const STATE_OF_CONSENT = /\b(?:pending|approv(?:al|ed)|granted|declined|denied|required|needed|none)\b/i;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Names that have a second meaning, each with the values that it has in that meaning. */
const OTHER_MEANINGS: [name: RegExp, isOther: (text: string) => boolean][] = [
  // The shell's working directory.
  [/^(?:OLD|npm_config_)?PWD$/i, (text) => /^(?:\/|[A-Z]:\\)[\p{L}\d_./\\ @-]*$/u.test(text)],
  // A package, such as `cookie` or `jwt`.
  [/(?<!password|passwd|pwd)$/i, (text) => VERSION.test(text)],
  // A person's consent, or Stripe's id of a payment by card.
  [/authorization$/i, (text) => isConsent(text) || /^iauth_\w+$/.test(text)],
  // The variables that a job may read.
  [/secrets$/i, (text) => /^[A-Z][A-Z\d]{0,14}(?:_[A-Z\d]{1,15}){1,8}$/.test(text)],
  // A test that passed.
  [/\bPASS$/, (text) => /^(?:test_[a-z]|Test[A-Z][a-z]|tests?\/)/.test(text)],
  // AWS's key against repeats, and the key of a row.
  [/^(?:clientToken|--client-token|primary_?[kK]ey)$/, (text) => UUID.test(text)],
];

/** A secret's name whose value may as well be the name of a secret that is kept elsewhere, as in Kubernetes. */
const MAY_NAME_ANOTHER = /(?<!(?:client|api|app|jwt|webhook|signing|shared|session|consumer)[ _-]?)secrets?$/i;

/** Whether the value under a secret's name is plainly something else: a flag, a type, a label, a pointer or a version. */
export function isHarmless(text: string, name: string): boolean {
  if (text.length > LONGEST) return false;
  if (FLAG.test(text) || FILE.test(text) || RANGE.test(text)) return true;
  if (isType(text) || isLabel(text) || isPointer(text.replace(SCHEME, ""))) return true;
  const ending = name.slice(-30);
  return OTHER_MEANINGS.some(([pattern, isOther]) => pattern.test(ending) && isOther(text));
}

/** Whether a masked value is as likely to be the name of a resource, whose other mentions the model needs to read. */
export function mayNameResource(text: string, name: string): boolean {
  return isJoinedWords(text) && text.split(/[-_./]/).length <= 3 && MAY_NAME_ANOTHER.test(name.slice(-30));
}

/** Two words may also be an unknown scheme and its token, so a short text has to say how the consent stands. */
function isConsent(text: string): boolean {
  const words = text.replace(/\.$/, "").split(/,? /);
  return !SCHEME.test(text) && words.every(isWord) && (words.length > 2 || STATE_OF_CONSENT.test(text));
}
