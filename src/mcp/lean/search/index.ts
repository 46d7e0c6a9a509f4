import MiniSearch from "minisearch";
import { Lexicon } from "./lexicon.ts";
import { type Profile, profileOf, type Searchable, segmentsOf, summaryOf } from "./profile.ts";
import { readQuery } from "./query.ts";
import { type Concept, type Field, scoreOf } from "./rank.ts";

export type { Searchable } from "./profile.ts";

/** How many characters of a description are indexed. Later sentences are mostly about permissions and limits. */
const TEXT_INDEXED = 300;
const EXACT = 2;

const FIELDS: Record<Field, (tool: Searchable) => string> = {
  name: (tool) => tool.formerName ?? tool.name,
  title: summaryOf,
  path: (tool) => segmentsOf(tool.route).join(" "),
  tags: (tool) => tool.tags.join(" ").slice(0, TEXT_INDEXED),
  description: (tool) => tool.description.slice(0, TEXT_INDEXED).replace(/https?:\S+|<\/?\w+>/g, " "),
};

/** Ranks tools for a query in plain words. Nothing is built until the first search. */
export class ToolIndex<T extends Searchable> {
  readonly #tools: readonly T[];
  readonly #lexicon = new Lexicon();
  readonly #profiles = new Map<T, Profile>();
  #index: MiniSearch | undefined;

  constructor(tools: readonly T[]) {
    this.#tools = tools;
  }

  /** Best first. Scores run from 0 to 1 in any index, except that a tool's exact name or route scores 2. */
  search(text: string, limit: number): { tool: T; score: number }[] {
    this.#index ??= this.#build();
    const query = readQuery(text, (word) => this.#lexicon.respell(word));
    const concepts = this.#lexicon.conceptsOf(query);
    const rarity = (term: string): number => this.#lexicon.rarity(term);
    const scores = new Map<T, number>();
    for (const { id, match } of this.#index.search(searchedTerms(concepts).join(" "))) {
      const tool = this.#tools[id] as T;
      scores.set(tool, scoreOf(query, concepts, this.#profileOf(tool), match, rarity));
    }
    const exact = text.trim().toLowerCase();
    for (const tool of this.#tools) {
      if ([tool.name, tool.formerName, tool.route].some((name) => name?.toLowerCase() === exact))
        scores.set(tool, EXACT);
    }
    return Array.from(scores, ([tool, score]) => ({ tool, score }))
      .sort((a, b) => b.score - a.score || a.tool.name.length - b.tool.name.length)
      .slice(0, Math.max(limit, 0));
  }

  #build(): MiniSearch {
    const index = new MiniSearch({
      fields: Object.keys(FIELDS),
      tokenize: (terms) => terms.match(/\S+/g) ?? [],
      processTerm: (term) => term,
    });
    for (const [id, tool] of this.#tools.entries()) {
      const terms = this.#lexicon.learn(Object.values(FIELDS).map((read) => read(tool)));
      index.add({ id, ...Object.fromEntries(Object.keys(FIELDS).map((field, at) => [field, terms[at]?.join(" ")])) });
    }
    return index;
  }

  #profileOf(tool: T): Profile {
    const profile = this.#profiles.get(tool) ?? profileOf(tool);
    this.#profiles.set(tool, profile);
    return profile;
  }
}

/**
 * The terms to look up. A plain verb such as "get" matches too many tools, so it is used only when the query has
 * nothing else.
 */
function searchedTerms(concepts: Concept[]): string[] {
  const telling = concepts.filter(({ plain }) => !plain);
  return [...new Set((telling.length > 0 ? telling : concepts).flatMap(({ forms }) => [...forms.keys()]))];
}
