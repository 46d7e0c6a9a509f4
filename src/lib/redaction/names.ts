import { foldName } from "../paths.ts";
import { looksRandom, looksUnusual } from "./guesses.ts";
import { isHarmless } from "./harmless.ts";
import { isPublishable } from "./shapes.ts";
import { namesToken, STEMS, usualTreatment } from "./usual-names.ts";

/** What to do with a field's value, from the strongest to the weakest. */
export const TREATMENTS = [
  "remove",
  // Every string and number in it is masked.
  "mask",
  // The same, and none of it counts as a secret.
  "personal",
  // It is left as it is, whatever it looks like.
  "unmask",
  // Like `mask`, but for small numbers and for the fields of an object that only describe the secret.
  "mask_secret",
  // The last three mask only a string, or a list of strings: any, one that could be a password, or a generated one.
  "mask_text",
  "mask_unusual",
  "mask_random",
] as const;
export type Treatment = (typeof TREATMENTS)[number];

type NameRule = string | { name: string; remove: true } | { name: string; personal: true };

/** The entry of an operation's token fields that stands for the fields of an object under `data`. */
export const SECRET_DATA = "data.*";

const REMEMBERED = 5000;

/** The field names that hold secrets or personal data, ignoring case, spaces, `_` and `-`. */
export class SecretNames {
  /** Finds the places in a text where one of the names may be. */
  readonly stems: RegExp;
  /** The operation is about tokens or keys, so more names than usual hold one. */
  readonly isAboutTokens: boolean;
  /** The operation is about secrets, so an object under `data` holds their values. */
  readonly hasSecretData: boolean;
  readonly #listed = new Map<string, Treatment>();
  readonly #seen = new Map<string, Treatment | null>();

  /** A name that the operator both adds and unmasks is masked. `tokenFields` are those of the operation. */
  constructor(added: readonly NameRule[], unmasked: readonly string[] = [], tokenFields: readonly string[] = []) {
    this.isAboutTokens = tokenFields.includes("value");
    this.hasSecretData = tokenFields.includes(SECRET_DATA);
    for (const name of unmasked) this.#listed.set(fold(name), "unmask");
    for (const entry of added) {
      if (typeof entry === "string") this.#listed.set(fold(entry), "mask");
      else this.#listed.set(fold(entry.name), "remove" in entry ? "remove" : "personal");
    }
    const spelled = [...this.#listed.keys()]
      .filter((name) => name !== "")
      .map((name) => [...name].map((letter) => letter.replace(/[$()*+./?[\\\]^{|}]/, "\\$&")).join("[ _-]?"));
    this.stems = new RegExp([STEMS, ...spelled].join("|"), "gi");
  }

  /**
   * How to treat a field, or null when its name says nothing. Answers are cached, because a reply repeats the same few
   * keys thousands of times.
   */
  treatment(name: string): Treatment | null {
    let treatment = this.#seen.get(name);
    if (treatment === undefined) {
      treatment = this.#listed.get(fold(name)) ?? usualTreatment(name.slice(-100));
      if (!treatment && this.isAboutTokens && namesToken(name.slice(-100))) treatment = "mask_random";
      if (name.length > 100) return treatment;
      if (this.#seen.size >= REMEMBERED) this.#seen.clear();
      this.#seen.set(name, treatment);
    }
    return treatment;
  }

  /** A quick test that one of the names may be in a text. */
  mayBeIn(text: string): boolean {
    this.stems.lastIndex = 0;
    return this.stems.test(text);
  }

  /** Whether a field of this name is a secret whatever it holds. */
  isSecret(name: string): boolean {
    return ["remove", "mask", "mask_secret", "mask_text"].includes(this.treatment(name) ?? "");
  }

  /** Whether any value under this name may be masked. */
  hides(name: string): boolean {
    const treatment = this.treatment(name);
    return treatment !== null && treatment !== "unmask";
  }
}

/**
 * Whether a string is to be masked under this treatment. `name` is given when the treatment is a guess from that name,
 * which a value that is plainly no secret overrules.
 */
export function isSecretText(text: string, treatment: Treatment | null | undefined, name?: string): boolean {
  if (!treatment || treatment === "unmask") return false;
  if (treatment === "mask" || treatment === "remove" || treatment === "personal") return true;
  if (isPublishable(text)) return false;
  if (treatment === "mask_random" ? !looksRandom(text) : treatment === "mask_unusual" && !looksUnusual(text))
    return false;
  return name === undefined || !isHarmless(text, name);
}

function fold(name: string): string {
  return foldName(name).replaceAll(" ", "");
}
