import { mask } from "./mask.ts";

const SHORTEST_ANYWHERE = 8;
const SHORTEST_AS_WORD = 4;
const MOST_SECRETS = 200;

/** Masks known secret values wherever they appear, as they are or as a URL, JSON or HTML would write them. */
export class Scrubber {
  readonly #secrets = new Set<string>();
  /**
   * Every spelling of every secret, longest first, so that masking a secret inside a longer one does not leave the rest
   * of the longer one showing.
   */
  readonly #forms: { form: string; masked: string }[] = [];

  /** Says whether the secret is a new one. */
  add(secret: string): boolean {
    if (secret === "" || this.#secrets.has(secret) || this.#secrets.size >= MOST_SECRETS) return false;
    this.#secrets.add(secret);
    const masked = mask(secret);
    for (const form of spellings(secret)) this.#forms.push({ form, masked });
    this.#forms.sort((a, b) => b.form.length - a.form.length);
    return true;
  }

  has(secret: string): boolean {
    return this.#secrets.has(secret);
  }

  scrub(text: string): string {
    let scrubbed = text;
    for (const { form, masked } of this.#forms) {
      if (scrubbed.length < form.length || !scrubbed.includes(form)) continue;
      // A short secret may also occur inside ordinary words, so it is masked only as a whole word, or as the whole
      // text.
      if (form.length >= SHORTEST_ANYWHERE) scrubbed = scrubbed.replaceAll(form, () => masked);
      else if (form.length >= SHORTEST_AS_WORD) scrubbed = scrubbed.replace(asWord(form), () => masked);
      else if (scrubbed === form) scrubbed = masked;
    }
    return scrubbed;
  }
}

function asWord(form: string): RegExp {
  return new RegExp(`(?<![\\w-])${form.replace(/[^\w]/g, "\\$&")}(?![\\w-])`, "g");
}

function spellings(secret: string): string[] {
  if (/^[\w.-]+$/.test(secret)) return [secret];
  const inUrl = encodeURIComponent(secret.toWellFormed());
  const lowerHex = inUrl.replace(/%../g, (code) => code.toLowerCase());
  // A secret made of these characters, such as an e-mail address, is escaped in a URL but not in JSON or HTML.
  if (/^[\w.@+=:-]+$/.test(secret)) return [...new Set([secret, inUrl, lowerHex])];
  const inJson = JSON.stringify(secret).slice(1, -1);
  const inForm = new URLSearchParams({ s: secret }).toString().slice(2);
  const inHtml = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return [...new Set([secret, inUrl, lowerHex, inForm, inJson, inJson.replaceAll("/", "\\/"), inHtml])];
}
