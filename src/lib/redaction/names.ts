import { foldName } from "../paths.ts";

const EXACT_NAMES = ["idToken", "personalToken", "authorizationHeader"];

// `smtp_password` and `stripe.accessToken` are secrets too. A bare "token" is not, because paging uses it.
const SECRET_ENDING = new RegExp(
  `(?:${[
    "pass(?:word|wd|phrase)(?:hash)?",
    "secret",
    "(?:api|private|secret|secretaccess|signing|encryption)key(?:pem)?",
    "(?:access|refresh|auth|api|bot|bearer|session|private|security|github|gitlab|slack)token",
  ].join("|")})$`,
);
// These also name ordinary records, such as a card's authorization or a page of API keys.
const SECRET_AS_TEXT = /^(?:(?:proxy)?authorization|(?:set)?cookie)$|(?:password|apikey|accesstoken)s$/;
// `has_password` and `masked_secret` speak of a secret without holding one.
const ABOUT_A_SECRET = /^(?:has|is|use|uses|masked|redacted|require|requires|must|allow|show|include)[A-Z_-]/;

const REMEMBERED = 5000;

/** `mask_text` applies only to a string, or a list of them. */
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

  /** Remembers its answers, because a reply repeats the same few keys thousands of times. */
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
  // Three words make a sentence, such as an issue named "Reset the password".
  const folded = name.split(" ", 3).length > 2 ? "" : fold(name.slice(-100));
  return SECRET_ENDING.test(folded) ? "mask" : SECRET_AS_TEXT.test(folded) ? "mask_text" : null;
}

function fold(name: string): string {
  return foldName(name).replaceAll(" ", "");
}
