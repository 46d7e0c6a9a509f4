import { evidenceOf, type Field, type Matches } from "./evidence.ts";
import { unaskedHarm } from "./harm.ts";
import { Lexicon } from "./lexicon.ts";
import { type Profile, profileOf, type Searchable, segmentsOf, summaryOf } from "./profile.ts";
import { type Query, readQuery } from "./query.ts";
import { scoreOf } from "./rank.ts";

export type { Searchable } from "./profile.ts";

export interface Hit<T> {
  tool: T;
  score: number;
  /** The tool destroys something, and the query does not ask for that. */
  isUnasked: boolean;
}

/** How many characters of a description are indexed. Later sentences are mostly about permissions and limits. */
const TEXT_INDEXED = 300;
const EXACT = 2;

const PROSE: Partial<Record<Field, (tool: Searchable) => string>> = {
  name: (tool) => tool.formerName ?? tool.name,
  title: summaryOf,
  path: (tool) => segmentsOf(tool.route).join(" "),
  tags: (tool) => tool.tags.join(" ").slice(0, TEXT_INDEXED),
  description: (tool) => tool.description.slice(0, TEXT_INDEXED).replace(/https?:\S+|<\/?\w+>/g, " "),
};
const SCHEMA = ["takes", "values", "gives", "says"] as const;

/** Ranks tools for a query in plain words. Nothing is built until the first search. */
export class ToolIndex<T extends Searchable> {
  readonly #tools: readonly T[];
  readonly #lexicon = new Lexicon();
  readonly #profiles = new Map<T, Profile>();
  /** By term, each place where it is found. */
  readonly #places = new Map<string, [tool: T, field: Field][]>();
  #isBuilt = false;

  constructor(tools: readonly T[]) {
    this.#tools = tools;
  }

  /** Best first. Scores run from 0 to 1 in any index, except that a tool's exact name or route scores 2. */
  search(text: string, limit: number): Hit<T>[] {
    if (!this.#isBuilt) this.#build();
    const query = readQuery(text, this.#lexicon);
    const hits = this.#scored(query);
    const exact = text.trim().toLowerCase();
    for (const tool of this.#tools) {
      if ([tool.name, tool.formerName, tool.route].some((name) => name?.toLowerCase() === exact))
        hits.set(tool, { tool, score: EXACT, isUnasked: false });
    }
    return [...hits.values()]
      .sort((a, b) => b.score - a.score || a.tool.name.length - b.tool.name.length)
      .slice(0, Math.max(limit, 0));
  }

  #scored(query: Query): Map<T, Hit<T>> {
    const concepts = this.#lexicon.conceptsOf(query);
    // A plain verb such as "get" matches too many tools, so it finds them only when the query has nothing else.
    const isTelling = concepts.some(({ role }) => role !== "plain");
    const found = new Map<T, Matches>();
    for (const [at, { forms, role }] of concepts.entries()) {
      if (role === "plain" && isTelling) continue;
      for (const [form, likeness] of forms) {
        for (const [tool, field] of this.#places.get(form) ?? []) {
          const matches: Matches = found.get(tool) ?? concepts.map(() => ({}));
          const match = matches[at] as Matches[number];
          match[field] = Math.max(match[field] ?? 0, likeness);
          found.set(tool, matches);
        }
      }
    }
    const rarity = (term: string): number => this.#lexicon.rarity(term);
    const matched = Array.from(found, ([tool, matches]) => ({
      tool,
      profile: this.#profileOf(tool),
      query,
      concepts,
      matches,
    }));
    const unasked = unaskedHarm(matched);
    // What no tool is there to delete is a field or a link, which an update takes away. An unknown last word, as in
    // "delete container nginx", is more likely a name, so there the delete stays near the top.
    const mayBeName = concepts.at(-1)?.role === "head" && concepts.at(-1)?.rarity === undefined;
    const isUnset =
      query.destroys && !mayBeName && matched.every(({ profile }) => !profile.destroys || unasked.has(profile));
    const meant: Query = isUnset ? { ...query, action: "unset" } : query;
    const hits = matched.map(({ tool, profile, matches }): [T, Hit<T>] => {
      const isUnasked = unasked.has(profile);
      const score = scoreOf(evidenceOf({ query: meant, concepts, matches, rarity, isUnasked }, profile));
      return [tool, { tool, score, isUnasked }];
    });
    return new Map(hits);
  }

  #build(): void {
    const fields = [...Object.keys(PROSE), ...SCHEMA] as Field[];
    for (const tool of this.#tools) {
      const prose = Object.values(PROSE).map((read) => read(tool));
      const schema = SCHEMA.map((field) => tool.hints?.[field] ?? "");
      for (const [at, terms] of this.#lexicon.learn(prose, schema).entries()) {
        for (const term of new Set(terms)) {
          const places = this.#places.get(term) ?? [];
          places.push([tool, fields[at] as Field]);
          this.#places.set(term, places);
        }
      }
    }
    this.#isBuilt = true;
  }

  #profileOf(tool: T): Profile {
    const profile = this.#profiles.get(tool) ?? profileOf(tool);
    this.#profiles.set(tool, profile);
    return profile;
  }
}
