import { foldName } from "../support/paths.ts";

const DEFAULT_NAMES = `
  apiKey apiSecret apiToken xApiKey licenseeSecret nodeSecret password passwd passphrase secret secretKey
  accessToken refreshToken idToken authToken bearerToken sessionToken botToken privateToken personalAccessToken
  clientSecret consumerSecret appSecret sharedSecret signingSecret webhookSecret secretAccessKey
  privateKey signingKey encryptionKey authorization proxyAuthorization authorizationHeader cookie setCookie`;

// `smtp_password` and `stripe.accessToken` are secrets too. Nothing ends in a bare "token", which paging uses.
const SECRET_ENDING = /(?:password|passphrase|secret|apikey|privatekey|secretkey|accesstoken|refreshtoken)$/;
// `has_password` and `masked_secret` speak of a secret without holding one.
const ABOUT_A_SECRET = /^(?:has|is|use|uses|masked|redacted|require|requires|must|allow|show|include)[A-Z_-]/;

const REMEMBERED = 5000;

export type Treatment = "mask" | "remove";

/** The field names that hold secrets, ignoring case, `_` and `-`. */
export class SecretNames {
  readonly #listed = new Map<string, Treatment>();
  readonly #seen = new Map<string, Treatment | null>();

  constructor(added: readonly (string | { name: string; remove: true })[]) {
    for (const entry of [...DEFAULT_NAMES.trim().split(/\s+/), ...added]) {
      if (typeof entry === "string") this.#listed.set(foldName(entry), "mask");
      else this.#listed.set(foldName(entry.name), "remove");
    }
  }

  /** Remembers its answers, because a reply repeats the same few keys thousands of times. */
  treatment(name: string): Treatment | null {
    let treatment = this.#seen.get(name);
    if (treatment === undefined) {
      const folded = foldName(name);
      treatment =
        this.#listed.get(folded) ?? (SECRET_ENDING.test(folded) && !ABOUT_A_SECRET.test(name) ? "mask" : null);
      if (name.length > 100) return treatment;
      if (this.#seen.size >= REMEMBERED) this.#seen.clear();
      this.#seen.set(name, treatment);
    }
    return treatment;
  }
}
