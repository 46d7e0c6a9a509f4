import type { Profile } from "./profile.ts";
import type { Query } from "./query.ts";
import type { Action } from "./vocabulary.ts";

export type Field = "name" | "title" | "path" | "tags" | "description";

/** One term of a query, as an index knows it. */
export interface Concept {
  term: string;
  plain: boolean;
  /** Rare terms weigh more. */
  weight: number;
  /** The indexed terms that may stand for it, each with its likeness from 0 to 1. */
  forms: Map<string, number>;
}

/** The fields of a tool in which each indexed term was found. */
export type Matches = Record<string, string[]>;

type Rarity = (term: string) => number;

const FIELD_WEIGHTS: Record<Field, number> = { name: 1, title: 1, path: 1, tags: 0.7, description: 0.5 };

/** How well a tool serves a query, by the action that was asked for and then the action that the tool does. */
const ACTION_FIT: Record<Action, Record<Action, number>> = {
  list: { list: 1, get: 0.7, create: 0, update: 0, delete: 0, other: 0.1 },
  get: { list: 0.75, get: 1, create: 0, update: 0, delete: 0, other: 0.1 },
  create: { list: 0, get: 0, create: 1, update: 0.4, delete: 0, other: 0.6 },
  update: { list: 0, get: 0, create: 0.4, update: 1, delete: 0.1, other: 0.6 },
  delete: { list: 0, get: 0, create: 0, update: 0.2, delete: 1, other: 0.4 },
  other: { list: 0, get: 0, create: 0.8, update: 0.8, delete: 0.3, other: 1 },
};

/** The share of a query's verb that a tool earns by its kind of call alone: any update may be a "rename". */
const IMPLIED_VERB = { plain: 0.8, telling: 0.45 };

/**
 * A score from 0 to 1: how much of the query the tool covers, how much of the tool the query explains, and whether it
 * is the kind of call wanted. These are shares, not counts, so scores from different indexes can be compared.
 */
export function scoreOf(query: Query, concepts: Concept[], tool: Profile, matches: Matches, rarity: Rarity): number {
  const fit = actionFit(query, tool);
  let [covered, total, namedAfterVerb] = [0, 0, 0];
  for (const { term, plain, weight, forms } of concepts) {
    const found = strengthOf(forms, matches);
    const implied = term === query.verb ? fit * IMPLIED_VERB[plain ? "plain" : "telling"] : 0;
    if (term === query.verb && !plain) namedAfterVerb = found;
    covered += weight * Math.max(found, implied);
    total += weight;
  }
  const focus = focusOf(concepts, tool, rarity);
  const kind = Math.max(fit, namedAfterVerb * trustInName(tool));
  return (covered / total) * (0.4 + 0.6 * focus) * (0.45 + 0.55 * kind) * preferenceFor(query, tool);
}

/**
 * How far to trust that a tool which mentions the query's verb does it. A write that mentions "assign" probably
 * assigns, a delete may undo it, and a read only shows what was assigned.
 */
function trustInName({ actions }: Profile): number {
  if (actions.includes("get") || actions.includes("list")) return 0.2;
  return actions.includes("delete") ? 0.5 : 0.9;
}

/**
 * Lowers the score of a deprecated tool, and of one that differs from the query on whether it is about the caller's own
 * things.
 */
function preferenceFor(query: Query, tool: Profile): number {
  const otherOwner = query.mine ? 0.8 : 0.93;
  return (query.mine === tool.mine ? 1 : otherOwner) * (tool.deprecated ? 0.85 : 1);
}

function strengthOf(forms: Concept["forms"], matches: Matches): number {
  let best = 0;
  for (const term in matches) {
    for (const field of matches[term] ?? [])
      best = Math.max(best, (forms.get(term) ?? 0) * FIELD_WEIGHTS[field as Field]);
  }
  return best;
}

function actionFit({ action, plural }: Query, tool: Profile): number {
  const reading = plural ? "list" : "get";
  const fit = Math.max(...tool.actions.map((done) => ACTION_FIT[!action || action === "get" ? reading : action][done]));
  // A query with no verb probably wants a read, so writes are ranked lower but not ruled out.
  return action ? fit : 0.6 + 0.4 * fit;
}

/** Low when the tool is about something the query never mentions, as a sub-resource is when its parent was asked for. */
function focusOf(concepts: Concept[], tool: Profile, rarity: Rarity): number {
  const asked = (term: string): number => Math.max(...concepts.map(({ forms }) => forms.get(term) ?? 0));
  const sum = (terms: string[], value: (term: string) => number): number =>
    terms.reduce((all, term) => all + value(term), 0);
  const share = (terms: string[]): number =>
    sum(terms, (term) => rarity(term) * asked(term)) / (sum(terms, rarity) || 1);
  const [subject, title] = [share(tool.subject), share(tool.title)];
  const detour = sum(tool.parents, (term) => rarity(term) * (1 - asked(term)));
  return (0.7 * Math.max(subject, title) + 0.3 * Math.min(subject, title)) / (1 + 0.6 * detour);
}
