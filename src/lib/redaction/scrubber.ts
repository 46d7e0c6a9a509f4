import { Cover } from "./cover.ts";

const SHORTEST_ANYWHERE = 8;
const SHORTEST_AS_WORD = 4;
/** Up to this many spellings, searching for each in turn is faster than one pass in JavaScript. */
const FEW = 16;
/** More would not fit in a Worker's memory beside the reply that holds them. */
export const MOST_SECRETS = 100_000;
/** How many characters may be compared for each one of a text. Only secrets that are made to look alike reach it. */
const EFFORT = 200;

/** Thrown past a bound, so that what could not be searched is withheld. */
export class TooManySecrets extends Error {}

/** Finds known secret values wherever they appear, as they are or as a URL, JSON or HTML would write them. */
export class Scrubber {
  /** The secret that each spelling stands for. Every call has several scrubbers, and most stay empty. */
  #forms: Map<string, string> | undefined;
  /** The lengths of the spellings that have the same ending. Keys share their starts far more often. */
  #lengths: Map<number, number[]> | undefined;
  readonly #few: string[] = [];
  #count = 0;
  #shortest = Number.MAX_SAFE_INTEGER;

  /** Says whether the secret is a new one. */
  add(secret: string): boolean {
    if (secret === "" || this.has(secret)) return false;
    if (++this.#count > MOST_SECRETS) throw new TooManySecrets();
    this.#forms ??= new Map();
    for (const form of spellings(secret)) {
      this.#forms.set(form, secret);
      this.#shortest = Math.min(this.#shortest, form.length);
      if (form.length < SHORTEST_AS_WORD) continue;
      if (this.#lengths) index(this.#lengths, form);
      else if (this.#few.push(form) > FEW) this.#lengths = this.#few.reduce(index, new Map());
    }
    return true;
  }

  has(secret: string): boolean {
    return this.#forms?.get(secret) === secret;
  }

  secretOf(written: string): string | undefined {
    return this.#forms?.get(written);
  }

  /** Covers each of the secrets in a text, and says whether there was one. */
  find(cover: Cover): boolean {
    const { text } = cover;
    if (text.length < this.#shortest) return false;
    if (text.length < SHORTEST_AS_WORD) return this.secretOf(text) !== undefined && covered(cover, 0, text.length);
    if (this.#lengths) return this.#findMany(cover, this.#lengths);
    let isFound = false;
    for (const form of this.#few) {
      if (form.length > text.length) continue;
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length))
        isFound = covered(cover, at, at + form.length) || isFound;
    }
    return isFound;
  }

  scrub(text: string): string {
    const cover = new Cover(text);
    return this.find(cover) ? cover.masked((written) => this.secretOf(written)) : text;
  }

  /** One pass, however many secrets there are. */
  #findMany(cover: Cover, lengths: Map<number, number[]>): boolean {
    const { text } = cover;
    let effort = EFFORT * (text.length + 1000);
    let isFound = false;
    for (let at = 0, ending = 0; at < text.length; at++) {
      ending = rolled(ending, text, at);
      const long = lengths.get(ending);
      const short = this.#shortest < SHORTEST_ANYWHERE ? lengths.get(shortEnding(ending)) : undefined;
      if (!long && !short) continue;
      for (const length of long && short ? [...long, ...short] : (long ?? short ?? [])) {
        const start = at + 1 - length;
        effort -= start < 0 ? 1 : length;
        if (effort < 0) throw new TooManySecrets();
        if (start >= 0 && this.#forms?.has(text.slice(start, at + 1)))
          isFound = covered(cover, start, at + 1) || isFound;
      }
    }
    return isFound;
  }
}

function index(byEnding: Map<number, number[]>, form: string): Map<number, number[]> {
  let ending = 0;
  for (let at = Math.max(0, form.length - SHORTEST_ANYWHERE); at < form.length; at++) ending = rolled(ending, form, at);
  if (form.length < SHORTEST_ANYWHERE) ending = shortEnding(ending);
  const lengths = byEnding.get(ending) ?? [];
  if (!lengths.includes(form.length)) lengths.push(form.length);
  return byEnding.set(ending, lengths);
}

/** A hash of the last eight characters, since each is shifted out after eight steps. It stays a small integer. */
function rolled(ending: number, text: string, at: number): number {
  return ((ending << 4) ^ (Math.imul(text.charCodeAt(at), 0x9e3779b1) >>> 2)) & 0x3fffffff;
}

/** The part of that hash which depends on the last four characters alone, kept apart from whole ones by its sign. */
function shortEnding(ending: number): number {
  return ~(ending & 0xffff);
}

/** A short secret may also occur inside ordinary words, so it counts only as a whole word. */
function covered(cover: Cover, start: number, end: number): boolean {
  const { text } = cover;
  if (end - start < SHORTEST_ANYWHERE && /[\w-]/.test((text[start - 1] ?? "") + (text[end] ?? ""))) return false;
  cover.add(start, end);
  return true;
}

function spellings(secret: string): string[] {
  if (/^[\w.-]+$/.test(secret)) return [secret];
  const inUrl = encodeURIComponent(secret.toWellFormed());
  const lowerHex = /%(?:[A-F].|.[A-F])/.test(inUrl) ? inUrl.replace(/%../g, (code) => code.toLowerCase()) : inUrl;
  // A secret made of these characters, such as an e-mail address, is escaped in a URL but not in JSON or HTML.
  if (/^[\w.@+=:-]+$/.test(secret)) return [...new Set([secret, inUrl, lowerHex])];
  const inJson = JSON.stringify(secret).slice(1, -1);
  const inForm = new URLSearchParams({ s: secret }).toString().slice(2);
  const inHtml = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return [...new Set([secret, inUrl, lowerHex, inForm, inJson, inJson.replaceAll("/", "\\/"), inHtml])];
}
