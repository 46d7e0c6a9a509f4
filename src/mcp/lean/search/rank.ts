// The numbers here were fitted to the tuning queries in `test/fixtures/search/`, and then rounded.

import type { Concept, Evidence, Field, Matches, Signs } from "./evidence.ts";
import type { Role } from "./query.ts";

const PROSE = { name: 0.8, title: 1, path: 0.9, tags: 0.7, description: 0.9 };

/** What a match in each field is worth. To change a thing, it says more that a tool takes it than to read one. */
const FIELD_WEIGHTS: Record<Evidence["kind"], Record<Field, number>> = {
  read: { ...PROSE, takes: 0.2, values: 0.55, says: 0.45, gives: 0.2 },
  update: { ...PROSE, takes: 0.5, values: 0.5, says: 0.45, gives: 0 },
  write: { ...PROSE, takes: 0.3, values: 0.6, says: 0.45, gives: 0 },
};

/** Below 1, it brings a synonym nearer to the word itself. */
const LIKENESS_POWER = 0.75;

const ROLE_WEIGHTS: Record<Role, number> = { plain: 0.2, verb: 1, head: 1, noun: 1, aside: 0.75, qualifier: 0.75 };
/** For a word that no tool uses, in place of its rarity. */
const UNKNOWN_WEIGHT = 0.6;
/** The share of a query's verb that a tool earns by its kind of call alone: any update may be a "rename". */
const IMPLIED: Partial<Record<Role, number>> = { plain: 0.8, verb: 0.1 };

/** A sign of 0 divides the score by e to the power of its weight. */
const SIGN_WEIGHTS: Signs = {
  fit: 0.45,
  action: 0.5,
  verbless: 0.75,
  ownVerb: 0.3,
  sameVerb: 0.25,
  direction: 0.3,
  harmless: 0.3,
  subject: 0.35,
  title: 0.2,
  focus: 0.4,
  head: 0.1,
  inside: 0.3,
  holder: 0.8,
  people: 0.4,
  route: 1.2,
  parent: 0.2,
  phrase: 0.15,
  many: 0.55,
  one: 0.3,
  bulk: 0.3,
  mine: 0.4,
  theirs: 0.3,
  ordinary: 0.3,
};
const SIGNS = Object.keys(SIGN_WEIGHTS) as (keyof Signs)[];

/**
 * A score from 0 to 1: how much of the query the tool covers, lowered by each sign that it is not what is wanted. These
 * are shares, not counts, so scores from different indexes can be compared.
 */
export function scoreOf({ concepts, matches, kind, signs }: Evidence): number {
  let [covered, total] = [0, 0];
  for (const [at, concept] of concepts.entries()) {
    const weight = weightOf(concept);
    covered += weight * Math.max(strengthOf(matches[at], kind), signs.fit * (IMPLIED[concept.role] ?? 0));
    total += weight;
  }
  const against = SIGNS.reduce((sum, sign) => sum + SIGN_WEIGHTS[sign] * (1 - signs[sign]), 0);
  return (covered / total) * Math.exp(-against);
}

function weightOf({ role, rarity }: Concept): number {
  return ROLE_WEIGHTS[role] * (role === "plain" ? 1 : (rarity ?? UNKNOWN_WEIGHT));
}

function strengthOf(match: Matches[number] = {}, kind: Evidence["kind"]): number {
  const strengths = Object.entries(match).map(
    ([field, likeness]) => likeness ** LIKENESS_POWER * FIELD_WEIGHTS[kind][field as Field],
  );
  return Math.max(0, ...strengths);
}
