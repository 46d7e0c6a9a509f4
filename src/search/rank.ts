import type { Profile } from "./profile.ts";
import { plainActionOf, type Query } from "./query.ts";
import type { Action } from "./vocabulary.ts";

export type Field = "name" | "title" | "path" | "tags" | "description";

/** One term of a query, as an index knows it. */
export interface Concept {
  term: string;
  /** Rare terms weigh more. */
  weight: number;
  /** The indexed terms that may stand for it, each with its likeness from 0 to 1. */
  forms: Map<string, number>;
}

/** The fields of a tool in which each indexed term was found. */
export type Matches = Record<string, string[]>;

const FIELD_WEIGHTS: Record<Field, number> = { name: 1, title: 1, path: 1, tags: 0.7, description: 0.5 };

/** How well a tool that does the inner action serves someone who asked for the outer one. */
const ACTION_FIT: Record<Action, Record<Action, number>> = {
  list: { list: 1, get: 0.7, create: 0, update: 0, delete: 0, other: 0.1 },
  get: { list: 0.9, get: 1, create: 0, update: 0, delete: 0, other: 0.1 },
  create: { list: 0, get: 0, create: 1, update: 0.4, delete: 0, other: 0.6 },
  update: { list: 0, get: 0, create: 0.4, update: 1, delete: 0.1, other: 0.6 },
  delete: { list: 0, get: 0, create: 0, update: 0.2, delete: 1, other: 0.4 },
  other: { list: 0, get: 0, create: 0.8, update: 0.8, delete: 0.3, other: 1 },
};

/**
 * A score from 0 to 1, made of shares and not of counts, so that scores from different indexes can be compared:
 * how much of the query the tool covers, how much of the tool the query explains, and whether it is the kind of call wanted.
 */
export function scoreOf(
  query: Query,
  concepts: Concept[],
  tool: Profile,
  matches: Matches,
  rarity: (term: string) => number,
): number {
  const fit = actionFit(query, tool);
  let [covered, total, verbFound] = [0, 0, 0];
  for (const { term, weight, forms } of concepts) {
    let found = strengthOf(forms, matches);
    if (term === query.verb) {
      verbFound = plainActionOf(term) ? 0 : found;
      // "Rename a file" is served by the tool that updates one, though it never says "rename".
      found = Math.max(found, fit * (plainActionOf(term) ? 0.8 : 0.45));
    }
    covered += weight * found;
    total += weight;
  }
  const writes = !tool.actions.some((action) => action === "get" || action === "list");
  const kind = Math.max(fit, verbFound * (writes && !tool.actions.includes("delete") ? 0.9 : 0.5));
  const whose = query.mine ? (tool.mine ? 1 : 0.8) : tool.mine ? 0.97 : 1;
  return (
    (covered / total) *
    (0.4 + 0.6 * focusOf(concepts, tool, rarity)) *
    (0.45 + 0.55 * kind) *
    whose *
    (tool.deprecated ? 0.85 : 1)
  );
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
  // Without a verb, a read is only the likelier wish.
  return action ? fit : 0.6 + 0.4 * fit;
}

/** Low when the tool is about something the query never mentions, as a sub-resource is when its parent was asked for. */
function focusOf(concepts: Concept[], tool: Profile, rarity: (term: string) => number): number {
  const asked = (term: string): number => Math.max(...concepts.map(({ forms }) => forms.get(term) ?? 0));
  const sum = (terms: string[], value: (term: string) => number): number =>
    terms.reduce((all, term) => all + value(term), 0);
  const share = (terms: string[]): number =>
    sum(terms, (term) => rarity(term) * asked(term)) / (sum(terms, rarity) || 1);
  const [subject, title] = [share(tool.subject), share(tool.title)];
  const detour = sum(tool.parents, (term) => rarity(term) * (1 - asked(term)));
  return (0.7 * Math.max(subject, title) + 0.3 * Math.min(subject, title)) / (1 + 0.6 * detour);
}
