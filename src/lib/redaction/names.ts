import { foldName } from "../paths.ts";
import { wordsOf } from "../words.ts";
import { looksRandom, looksUnusual } from "./guesses.ts";
import { isPublishable } from "./shapes.ts";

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

export type NameRule = string | { name: string; remove: true } | { name: string; personal: true };

const either = (words: string): string => `(?:${words.replaceAll(" ", "|")})`;

/** Every usual name holds one of these, so text without them needs no closer look. */
const STEMS = "pass pwd pw\\b secret token key auth cookie jwt credential psk mnemonic";
const HOLDERS = either(
  "db database sql pg redis smtp mail ftp ssh ldap proxy admin root user auth login wifi store key",
);

// The endings that make a field name secret, as in `smtp_password` and `stripe.accessToken`. A bare "token" is not one,
// because page tokens are named that way.
const SECRET_ENDING = new RegExp(
  `(?:${[
    "pass(?:word|wd|phrase|code)|pwd|secret",
    `${HOLDERS}(?:pass|pw)`,
    `${either("api private secret secretaccess signing encryption master preshared sharedaccess")}key`,
    `${either("access refresh auth authentication authorization api bot bearer session private security secret webhook")}token`,
    `${either("github gitlab slack jwt personal ^id")}token|^authorizationheader`,
  ].join("|")})$`,
);
// Names that are secret only when their value is text. As objects they are ordinary records, such as a card's
// authorization or a page of API keys.
const SECRET_AS_TEXT =
  /^(?:(?:proxy|http|x)?authorization|(?:set|http)?cookie)$|(?:password|apikey|accesstoken)s$|jwt$/;
// Names that are a credential in some APIs, and an id or a label in others.
const SECRET_IF_RANDOM = new RegExp(
  `(?:${[
    `${either("access account admin app application auth client consumer deploy hmac integration license licence")}key`,
    `${either("recovery routing server service servicerole shared stream subscription webhook write")}key`,
    `${either("admin agent app bootstrap ci client deploy identity ingest integration invite invitation join login npm")}token`,
    `${either("recovery registration reset password runners? sas service signing vault verification")}token`,
    "^auth|basicauth|psk",
  ].join("|")})$`,
);
const SECRET_IF_UNUSUAL = /(?:secrets|credentials?|^pass|^pw|^cookies)$/;
/** Names of maps whose every value may be a secret. */
const OF_MANY = /(?:secrets|credentials?|passwords|keys|tokens|cookies)$/i;

/** Words after a secret's name that leave it as secret: `password_hash`, `SecretString`, `API_KEY_PROD`. */
const AFTER = new RegExp(
  `^${either("\\d{1,2} v\\d value string text plain plaintext raw binary data base base64 b64 hex pem hash digest encrypted confirm confirmation old new prod production live test dev staging")}$`,
);
/** First words of names that describe a secret without holding one, such as `has_password` and `masked_secret`. */
const ABOUT = new RegExp(`^${either("has is use uses masked redacted require requires must allow show include")}$`);
/** Words that make a name an event, a count or a title: "Forgot password", `reset_password`, "Rotate the secret". */
const IN_A_PHRASE = new RegExp(
  `^${either("forgot forgotten lost reset resets change changed update updated rotate rotated revoke revoked create created delete deleted set enter view viewed click clicked invalid wrong incorrect bad failed expired missing weak no without with by per num count total min max top trade the a your my our of for to s")}$`,
);
/** Last words of the fields that say which secret an object is, and not what it is. */
const DESCRIBES = new RegExp(
  `^${either("id ids uid arn ref name namespace username user owner by object type kind format status state description title label path mode version scope scopes permissions length count prefix at on date time timestamp created updated expires expiry expiration ttl")}$`,
);
const OPEN = /page|paging|next|prev|cursor|continu|sync|marker|offset|after|before|public|publishable|anon|idempoten/i;

const REMEMBERED = 5000;

/** The field names that hold secrets or personal data, ignoring case, spaces, `_` and `-`. */
export class SecretNames {
  /** Finds the places in a text where one of the names may be. */
  readonly stems: RegExp;
  readonly #listed = new Map<string, Treatment>();
  readonly #seen = new Map<string, Treatment | null>();

  /** A name that the operator both adds and unmasks is masked. */
  constructor(added: readonly NameRule[], unmasked: readonly string[] = []) {
    for (const name of unmasked) this.#listed.set(fold(name), "unmask");
    for (const entry of added) {
      if (typeof entry === "string") this.#listed.set(fold(entry), "mask");
      else this.#listed.set(fold(entry.name), "remove" in entry ? "remove" : "personal");
    }
    const spelled = [...this.#listed.keys()]
      .filter((name) => name !== "")
      .map((name) => [...name].map((letter) => letter.replace(/[$()*+./?[\\\]^{|}]/, "\\$&")).join("[ _-]?"));
    this.stems = new RegExp([either(STEMS), ...spelled].join("|"), "gi");
  }

  /**
   * How to treat a field, or null when its name says nothing. Answers are cached, because a reply repeats the same few
   * keys thousands of times.
   */
  treatment(name: string): Treatment | null {
    let treatment = this.#seen.get(name);
    if (treatment === undefined) {
      treatment = this.#listed.get(fold(name)) ?? usualTreatment(name.slice(-100));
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

const HAS_STEM = new RegExp(either(STEMS), "i");

function usualTreatment(name: string): Treatment | null {
  if (!HAS_STEM.test(name)) return null;
  const words = wordsOf(name);
  while (words.length > 1 && AFTER.test(words.at(-1) ?? "")) words.pop();
  if (words.length > 1 && ABOUT.test(words[0] ?? "")) return null;
  const folded = words.join("").replace(/(?<!\d)\d{1,2}$/, "");
  if (/(?:public|publishable)(?:api|client|access)?(?:key|token)$/.test(folded)) return null;
  if (SECRET_ENDING.test(folded)) {
    const isSpaced = name.trim().includes(" ");
    const before = isSpaced ? words.slice(0, -1) : words.slice(-2, -1);
    if (before.some((word) => IN_A_PHRASE.test(word))) return "mask_unusual";
    // A name with spaces may be a title, such as a product's, whose number or record is no secret.
    return isSpaced && !folded.endsWith("password") ? "mask_text" : "mask_secret";
  }
  if (SECRET_AS_TEXT.test(folded)) return "mask_text";
  if (SECRET_IF_UNUSUAL.test(folded) || words.at(-1) === "mnemonic") return "mask_unusual";
  if (SECRET_IF_RANDOM.test(folded)) return "mask_random";
  // In the capitals of an environment variable, these words are not used for paging or for ids.
  if (!/^[A-Z][A-Z\d_]+$/.test(name) || isOpenName(name)) return null;
  if (/_(?:TOKEN|PASS|PW)$/.test(name)) return "mask_unusual";
  return /^TOKEN$|_KEY$/.test(name) ? "mask_random" : null;
}

/** Whether a string is to be masked under a name that has this treatment. */
export function isSecretText(text: string, treatment: Treatment | null | undefined): boolean {
  if (!treatment || treatment === "unmask") return false;
  if (treatment === "mask" || treatment === "remove" || treatment === "personal") return true;
  if (isPublishable(text)) return false;
  if (treatment === "mask_random") return looksRandom(text);
  return treatment !== "mask_unusual" || looksUnusual(text);
}

/** Whether a name is that of a paging token or a public key. */
export function isOpenName(name: string): boolean {
  return OPEN.test(name);
}

export function namesMany(name: string): boolean {
  return OF_MANY.test(name);
}

export function describesSecret(field: string): boolean {
  return DESCRIBES.test(wordsOf(field.slice(-100)).at(-1) ?? "");
}

function fold(name: string): string {
  return foldName(name).replaceAll(" ", "");
}
