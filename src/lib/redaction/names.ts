import { foldName } from "../paths.ts";

const EXACT_NAMES = ["idToken", "personalToken", "authorizationHeader"];

// The endings that make a field name secret, as in `smtp_password` and `stripe.accessToken`. A bare "token" is not one,
// because page tokens are named that way.
const SECRET_ENDING = new RegExp(
  `(?:${[
    "pass(?:word|wd|phrase)(?:hash)?",
    "secret",
    "(?:api|private|secret|secretaccess|signing|encryption)key(?:pem)?",
    "(?:access|refresh|auth|api|bot|bearer|session|private|security|github|gitlab|slack)token",
  ].join("|")})$`,
);
// Names that are secret only when their value is text. As objects they are ordinary records, such as a card's
// authorization or a page of API keys.
const SECRET_AS_TEXT = /^(?:(?:proxy)?authorization|(?:set)?cookie)$|(?:password|apikey|accesstoken)s$/;
// Prefixes of names that describe a secret without holding one, such as `has_password` and `masked_secret`.
const ABOUT_A_SECRET = /^(?:has|is|use|uses|masked|redacted|require|requires|must|allow|show|include)[A-Z_-]/;

const REMEMBERED = 5000;

/** What to do with a secret field's value. `mask_text` masks it only when it is a string, or a list of strings. */
export type Treatment = "mask" | "mask_text" | "remove";

/** The field names that hold secrets, ignoring case, spaces, `_` and `-`. */
export class SecretNames {
  readonly #listed = new Map<string, Treatment>();
  readonly #seen = new Map<string, Treatment | null>();

  constructor(added: readonly (string | { name: string; remove: true })[]) {
    for (const entry of [...EXACT_NAMES, ...added]) {
      if (typeof entry === "string") this.#listed.set(fold(entry), "mask");
      else this.#listed.set(fold(entry.name), "remove");
    }
  }

  /**
   * How to treat a field, or null when its name is not secret. Answers are cached, because a reply repeats the same few
   * keys thousands of times.
   */
  treatment(name: string): Treatment | null {
    let treatment = this.#seen.get(name);
    if (treatment === undefined) {
      treatment = this.#listed.get(fold(name)) ?? usualTreatment(name);
      if (name.length > 100) return treatment;
      if (this.#seen.size >= REMEMBERED) this.#seen.clear();
      this.#seen.set(name, treatment);
    }
    return treatment;
  }
}

function usualTreatment(name: string): Treatment | null {
  if (ABOUT_A_SECRET.test(name)) return null;
  // A name of three or more words is a sentence and not a field name, such as an issue titled "Reset the password".
  const folded = name.split(" ", 3).length > 2 ? "" : fold(name.slice(-100));
  return SECRET_ENDING.test(folded) ? "mask" : SECRET_AS_TEXT.test(folded) ? "mask_text" : null;
}

function fold(name: string): string {
  return foldName(name).replaceAll(" ", "");
}
