// Decides whether a query asks for what a destructive tool does. In doubt it does not, and the tool only loses first place.

import { type Concept, type Field, type Matches, PERSONS } from "./evidence.ts";
import type { Profile } from "./profile.ts";
import type { Query } from "./query.ts";
import type { Target } from "./target.ts";
import { LOOSE_VERBS, OUTRIGHT_VERBS } from "./vocabulary.ts";
import { termOf } from "./words.ts";

/** A query's concepts, and where one tool has each. */
interface Matched {
  profile: Profile;
  query: Query;
  concepts: Concept[];
  matches: Matches;
}

/** Verbs of which any one asks for what a tool that is named after another does. */
const ALIKE = [
  ["cancel", "abort", "stop", "end", "halt", "void"],
  ["rotate", "regenerate", "roll"],
].map((verbs) => verbs.map(termOf));
const OUTRIGHT = new Set(OUTRIGHT_VERBS.map(termOf));
/** What a bare name is taken to be. */
const NAMED = new Set(["user", "member", "person", "entity"].map(termOf));
const ANYTHING = termOf("item");
const LOOSE = new Map(
  LOOSE_VERBS.flatMap(({ verbs, things }) => verbs.map((verb) => [termOf(verb), new Set(things.map(termOf))])),
);
/** A synonym is this like its word. A word that only starts the same is less so. */
const LEAST_LIKENESS = 0.7;

/** Those of a query's hits that would destroy something unasked. What else the API can do shows what the query means. */
export function unaskedHarm(hits: Matched[]): Set<Profile> {
  const places = new Set(hits.flatMap((hit) => termsIn(hit, ["name", "path"])));
  const holders = new Set(hits.flatMap(holdersIn));
  return new Set(hits.filter((hit) => isUnasked(hit, places, holders)).map(({ profile }) => profile));
}

/** `places` are the query's terms that name things of the API, and `holders` those that can hold its target. */
function isUnasked(hit: Matched, places: Set<string>, holders: Set<string>): boolean {
  const { profile: tool, query, concepts } = hit;
  const { command, destroys, undoes, target } = query;
  if (!tool.destroys) return false;
  if (command === undefined || target === undefined) return true;
  const concerned = [
    ...termsIn(hit, tool.hasRoute ? ["title", "path", "takes"] : ["name", "title", "takes"]),
    // An argument's description may mention anything, so it does not count for a thing that has tools of its own.
    ...termsIn(hit, ["says"]).filter((term) => !places.has(term)),
    // "Removes a reaction from an item" is about whatever the query takes one from.
    ...(tool.destroys.sources.includes(ANYTHING) ? [...target.source, ...target.owners] : []),
  ];
  const isAbout = (terms: string[]): boolean => terms.length === 0 || terms.some((term) => concerned.includes(term));
  const isPlace = (term: string): boolean => places.has(term);
  const says = (term: string): boolean => tool.text.includes(` ${term} `);
  // A field's name may hold any words, so only a tool that is named after all of them is about that field.
  if (target.field !== undefined && !says(target.field)) return true;
  // "Unlabel an issue" asks for a tool about both, and not for the one that deletes the label.
  if (undoes !== undefined)
    return !says(command) && !(says(undoes) && (says(ANYTHING) || isAbout([target.thing ?? ""].filter(isPlace))));
  const verbs = ALIKE.find((group) => group.includes(command)) ?? [command];
  const isOwnVerb = tool.destroys.verbs.some((verb) => verbs.includes(verb));
  if (!isOwnVerb && !(destroys && tool.destroys.deletes)) return true;
  // "Delete the file from disk" is plain, whereas "remove the file from my favourites" may mean to keep it.
  const mayKeep = destroys && !OUTRIGHT.has(command);
  const source = target.source.filter((term) => mayKeep || isPlace(term));
  const owners = target.owners.filter((term) => mayKeep && isPlace(term));
  return !(
    isAimedAt(tool.destroys.things, target, concepts) &&
    [source, owners, [...holders]].every(isAbout) &&
    (source.length > 0 || meansToDestroy(command, target, tool, isOwnVerb))
  );
}

/** The query's terms that a tool has in certain of its fields. */
function termsIn({ concepts, matches }: Matched, fields: Field[]): string[] {
  return concepts.flatMap(({ term }, at) =>
    fields.some((field) => (matches[at]?.[field] ?? 0) >= LEAST_LIKENESS) ? term : [],
  );
}

/**
 * The query's other nouns on which this tool changes the target. If a subscription can be given a coupon, "remove the
 * subscription's coupon" means to keep the coupon.
 */
function holdersIn({ profile: { actions, subject }, query, concepts, matches }: Matched): string[] {
  const at = concepts.findIndex(({ term }) => term === query.target?.thing);
  if (!query.destroys || !actions.includes("update") || matches[at]?.takes !== 1) return [];
  return concepts.flatMap(({ term, role }, index) =>
    index !== at && role !== "verb" && term === subject.at(-1) ? term : [],
  );
}

/** Whether what a tool destroys is the head of the verb's object. */
function isAimedAt(things: string[], { thing, isNamed, source, owners }: Target, concepts: Concept[]): boolean {
  if (isNamed) return things.some((term) => NAMED.has(term));
  if (thing === undefined) return !things.some((term) => source.includes(term));
  // "The limit of a rate limit" is a part of it.
  if ([...source, ...owners].includes(thing)) return false;
  // On a team or a repository, a user goes by another word, such as "collaborator".
  if (source.length > 0 && NAMED.has(thing) && things.some((term) => PERSONS.has(term))) return true;
  const forms = concepts.find(({ term }) => term === thing)?.forms;
  // A "file" can be called "content", but not in "delete the content of a file".
  const isOther = (form: string): boolean => concepts.some(({ term }) => term === form);
  return things.some((term) => {
    const likeness = forms?.get(term) ?? 0;
    return likeness === 1 || (likeness >= LEAST_LIKENESS && !isOther(term));
  });
}

/** A verb with other senses, such as "drop", needs the tool to use it too, or an object that settles the matter. */
function meansToDestroy(command: string, target: Target, tool: Profile, isOwnVerb: boolean): boolean {
  const things = LOOSE.get(command);
  if (!things) return true;
  if (things.has(target.thing ?? "")) return !target.isDirected || isOwnVerb;
  return !target.isDirected && (isOwnVerb || (target.isMany && tool.isBulk));
}
