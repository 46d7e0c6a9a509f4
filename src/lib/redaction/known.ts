import { Cover } from "./cover.ts";
import { isDistinctive, isWord } from "./guesses.ts";
import { mayNameResource } from "./harmless.ts";
import { isMasked } from "./mask.ts";
import { MOST_SECRETS, Scrubber, TooManySecrets } from "./scrubber.ts";

export interface Found {
  name: string;
  value: string;
  isPersonal?: true;
}

const SHORTEST_ECHO = 6;
const SHORTEST_WORD = 4;
/** A word that stands by itself, and is no part of a host name, a path or an address. */
const LONE_WORD = /(?<![\w./@-])[^\s"'`.,;:=()<>[\]{}]+(?![\w/@-]|[.:]\S)/g;
const SPEAKS_OF_SECRET = /pass(?:word|phrase|code)|secret|\bpin\b/i;

/** The values that one call masks wherever they appear. */
export class KnownValues {
  /** Credentials of our own, which nothing uncovers. */
  readonly held = new Scrubber();
  readonly #sent = new Scrubber();
  readonly #learned = new Scrubber();
  /** Secrets that were sent and are also ordinary words, such as "postgres", each with the names of its fields. */
  readonly #words = new Map<string, Set<string>>();
  readonly #found = new Map<string, Found>();

  /** What was masked because of its name, place or shape. Values that were held or sent are not listed. */
  get found(): Found[] {
    return [...this.#found.values()];
  }

  addSent({ name, value }: Found): void {
    if (value.length >= SHORTEST_ECHO && !isWord(value)) this.#sent.add(value);
    else if (value.length >= SHORTEST_WORD) this.#words.set(value, (this.#words.get(value) ?? new Set()).add(name));
  }

  /** Notes a value that is being masked. Says whether it has to be looked for in what was already let through. */
  note(found: Found, spreads: boolean): boolean {
    const { value, isPersonal } = found;
    if (value === "" || this.#learned.has(value) || isMasked(value) || this.scrub(value) !== value) return false;
    if (!this.#found.has(value)) this.#found.set(value, found);
    if (this.#found.size > MOST_SECRETS) throw new TooManySecrets();
    // A person's name is an ordinary word too, and is what the operator wants hidden.
    const isUnusual = isPersonal ? value.length >= SHORTEST_WORD && !/^[a-z]+$/.test(value) : isDistinctive(value);
    if (!spreads || !isUnusual || (!isPersonal && mayNameResource(value, found.name))) return false;
    // The token of a header's `Bearer x` is as secret without its scheme.
    const token = isPersonal ? undefined : /^[A-Za-z]{3,10} (\S{12,})$/.exec(value)?.[1];
    if (token) this.#learned.add(token);
    return this.#learned.add(value);
  }

  /** Covers every known value in the text of a field. */
  find(cover: Cover, field: string, inError: boolean): void {
    this.held.find(cover);
    this.#sent.find(cover);
    this.#learned.find(cover);
    if (this.#words.size === 0) return;
    // A word is an echo only under the name that it was sent by, or where the upstream may be talking about it.
    const { text } = cover;
    if (this.#words.get(text)?.has(field)) cover.add(0, text.length);
    else if (text.includes(" ") && (inError || SPEAKS_OF_SECRET.test(text)))
      for (const { 0: word, index } of text.matchAll(LONE_WORD))
        if (this.#words.has(word)) cover.add(index, index + word.length);
  }

  isLearnedIn(text: string): boolean {
    return this.#learned.find(new Cover(text));
  }

  has(value: string): boolean {
    return this.held.has(value) || this.#sent.has(value) || this.#learned.has(value);
  }

  readonly secretOf = (written: string): string | undefined =>
    this.held.secretOf(written) ?? this.#sent.secretOf(written) ?? this.#learned.secretOf(written);

  /** Masks only what is held or was sent. */
  scrub(text: string): string {
    const cover = new Cover(text);
    this.held.find(cover);
    this.#sent.find(cover);
    return cover.masked(this.secretOf);
  }
}
