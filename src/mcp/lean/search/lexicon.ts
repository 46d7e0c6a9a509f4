import SearchableMap from "minisearch/SearchableMap";
import type { Concept } from "./evidence.ts";
import { isDestroyingVerb } from "./grammar.ts";
import { isKnownWord, type Query, synonymsOf } from "./query.ts";
import { PLAIN_VERBS } from "./vocabulary.ts";
import { isStopWord, termOf, wordsOf } from "./words.ts";

const LIKENESS = { relative: 0.85, synonym: 0.7, opposite: 0.8, longer: 0.5, shorter: 0.5 };
const MOST_COMPLETIONS = 8;

/** The words that one set of tools uses, and how a query's words map onto them. */
export class Lexicon {
  /** How many tools use each term in their prose. */
  readonly #counts = new Map<string, number>();
  /** The same for their schemas, which repeat `id` and `page` so often that they would drown the prose. */
  readonly #schemaCounts = new Map<string, number>();
  readonly #terms = new Map<string, string>();
  readonly #spellings = new SearchableMap<string>();
  #tools = 0;

  constructor() {
    for (const verb of Object.values(PLAIN_VERBS).flat()) this.#termOf(verb);
  }

  /** Takes in one tool's texts, and gives the terms of each. */
  learn(prose: string[], schema: string[]): string[][] {
    const counted = (texts: string[][], counts: Map<string, number>): string[][] => {
      const terms = texts.map((words) => words.map((word) => this.#termOf(word)).filter((term) => term !== ""));
      for (const term of new Set(terms.flat())) counts.set(term, (counts.get(term) ?? 0) + 1);
      return terms;
    };
    this.#tools++;
    const split = schema.map((words) => words.split(" "));
    return [...counted(prose.map(wordsOf), this.#counts), ...counted(split, this.#schemaCounts)];
  }

  /** From near 0, for a term that every tool uses, to 1. */
  rarity(term: string): number {
    return this.#rarityOf(this.#count(term));
  }

  knows(word: string): boolean {
    return this.#count(termOf(word)) > 0;
  }

  /**
   * Corrects a word of a query. A known word is kept. Any other becomes the known word that is one or two edits away,
   * or is split into two known words.
   */
  respell(word: string): string {
    if (word.length < 4 || this.knows(word) || isKnownWord(termOf(word))) return word;
    if (word.startsWith("un") && this.#count(termOf(word.slice(2))) > 0) return word;
    const near = [...this.#spellings.fuzzyGet(word, 2)]
      .map(([known, [term, edits]]) => ({ known, term, edits: sameLetters(known, word) ? 1 : edits }))
      .filter(({ known, edits }) => known[0] === word[0] && edits <= (word.length < 8 ? 1 : 2))
      // In a short word, changing one letter usually makes a different word, so only a missing letter or swapped
      // letters are corrected. The same care keeps "remote" and "delegate" from becoming orders to destroy.
      .filter(
        ({ known, term }) =>
          (word.length > 5 && !isDestroyingVerb(term)) || known.length > word.length || sameLetters(known, word),
      )
      .sort((a, b) => a.edits - b.edits || this.#count(b.term) - this.#count(a.term));
    if (near[0]) return near[0].known;
    for (let cut = 3; cut <= word.length - 3; cut++) {
      const halves = [word.slice(0, cut), word.slice(cut)];
      if (halves.every((half) => this.#count(termOf(half)) > 0 && !isDestroyingVerb(termOf(half))))
        return halves.join(" ");
    }
    return word;
  }

  conceptsOf({ terms }: Query): Concept[] {
    return terms.map(({ term, word, role }, at) => {
      if (role === "plain") return { term, role, forms: new Map([[term, 1]]) };
      const forms = new Map<string, number>();
      const offer = (form: string, likeness: number): void => {
        if (this.#count(form) > 0 && likeness > (forms.get(form) ?? 0)) forms.set(form, likeness);
      };
      offer(term, 1);
      // A word is also joined to its neighbours, so that "user group" finds `usergroups`.
      if (at > 0) offer(termOf(terms[at - 1]?.word + word), 1);
      if (at < terms.length - 1) offer(termOf(word + terms[at + 1]?.word), 1);
      for (const synonym of synonymsOf(term)) offer(synonym, LIKENESS.synonym);
      if (term.startsWith("un")) offer(termOf(word.slice(2)), LIKENESS.opposite);
      for (const longer of this.#completions(term)) offer(longer, LIKENESS.longer);
      for (const relative of relativesOf(term, word)) offer(termOf(relative), LIKENESS.relative);
      offer(termOf(word.replace(/(?<=.{4})(?:[eo]rs?|ly|al|able|ments?)$/, "")), LIKENESS.shorter);
      const commonest = Math.max(...Array.from(forms, ([form, likeness]) => this.#count(form) * likeness ** 4));
      return { term, role, forms, rarity: forms.size === 0 ? undefined : this.#rarityOf(commonest) };
    });
  }

  #completions(term: string): string[] {
    if (term.length < (this.#count(term) > 0 ? 5 : 3)) return [];
    return [...new Set(this.#spellings.atPrefix(term).values())].slice(0, MOST_COMPLETIONS);
  }

  #termOf(word: string): string {
    let term = this.#terms.get(word);
    if (term === undefined) {
      term = isStopWord(word) ? "" : termOf(word);
      this.#terms.set(word, term);
      if (term !== "") this.#spellings.set(word, term);
    }
    return term;
  }

  #count(term: string): number {
    return this.#counts.get(term) ?? this.#schemaCounts.get(term) ?? 0;
  }

  #rarityOf(count: number): number {
    return Math.log(1 + this.#tools / Math.max(count, 1)) / Math.log(1 + Math.max(this.#tools, 1));
  }
}

/** What may be the same word as another part of speech: `deliver` and `delivery`, `healthy` and `health`. */
function relativesOf(term: string, word: string): string[] {
  const longer = ["er", "or", "ee", "y", "al", "ment", "ation", "ance", "ership", "ship"].flatMap((ending) => [
    term + ending,
    word + ending,
  ]);
  return term.length < 4 ? [] : [...longer, word.replace(/(?<=.{5})(?:y|ies|ments?|ships?|ations?)$/, "")];
}

function sameLetters(a: string, b: string): boolean {
  return a.length === b.length && [...a].sort().join("") === [...b].sort().join("");
}
