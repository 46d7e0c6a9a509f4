// `names: "short"`: a verb and an object, with words from the route where two operations need telling apart.

import { RESERVED_NAME } from "../../core/own-names.ts";
import { setOf } from "../../core/writes/words.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { ownId } from "./action.ts";
import { phrasesOf, splitVerb } from "./phrase.ts";
import { asOne, resourcesOf, unsaid, versionsOf, withoutVersions } from "./route-words.ts";

const FILLER = setOf("a an the for of in on to from with");
const ABBREVIATIONS = new Map(
  Object.entries({
    organization: "org",
    organizations: "orgs",
    repository: "repo",
    repositories: "repos",
    configuration: "config",
    configurations: "configs",
    authentication: "auth",
    application: "app",
    environment: "env",
    information: "info",
    namespaced: "ns",
    namespaces: "ns",
  }),
);

/** A name in the making. What tells it from its rivals is kept apart, so that shortening never takes that away. */
interface Draft {
  operation: ApiOperation;
  choices: string[][];
  group: string[];
  /** The words that go before the object, and at the end. */
  before: string[];
  after: string[];
}

/** One way to tell operations apart. */
interface Distinction {
  place: "before" | "after";
  /** The phrases by which this operation may differ from the others. */
  of(operation: ApiOperation, draft: Draft): string[][];
}

const DISTINCTIONS: Distinction[] = [
  { place: "before", of: (_, { group }) => [asOne(group)] },
  { place: "before", of: ({ key }) => parentsOf(key) },
  { place: "after", of: (operation) => [allVersionsOf(operation)] },
  { place: "after", of: ({ key }) => [resourcesOf(key).at(-1)?.words ?? []] },
  { place: "after", of: ({ key }) => [lookupOf(key)] },
  // Of a GET and a POST that do the same, or a PUT and a PATCH, the second is the usual one and keeps the name.
  { place: "after", of: ({ method }) => (method === "POST" || method === "PATCH" ? [] : [wordsOf(`via ${method}`)]) },
  { place: "after", of: ({ method }) => [wordsOf(`via ${method}`)] },
  { place: "after", of: ({ key }) => wordsOf(key).map((word) => [word]) },
];

/**
 * The words of each operation's name, by route. They fit in `room` characters where they can. Two operations have the
 * same words only when nothing in their routes tells them apart, and the order of `operations` changes nothing.
 */
export function shortNames(operations: ApiOperation[], prefix: string, room: number): Map<string, string[]> {
  const versions = new Map(
    [...Map.groupBy(operations, familyOf)].map(([family, members]) => [family, members.map(allVersionsOf)]),
  );
  const drafts = operations.map((operation): Draft => {
    const { choices, group } = phrasesOf(operation);
    const free = choices.filter((words) => !RESERVED_NAME.test(prefix + words.join("_")));
    const lastResort = [...wordsOf(operation.method), ...(choices[0] ?? [])];
    const after = tellingVersions(operation, versions.get(familyOf(operation)) ?? []);
    return { operation, group, choices: free.length > 0 ? free : [lastResort], before: [], after };
  });
  // Telling two apart can give one of them the name of a third, so this repeats.
  for (const _ of DISTINCTIONS) {
    const clashes = [...Map.groupBy(drafts, (draft) => spell(draft, room).join("_")).values()];
    if (clashes.length === drafts.length) break;
    for (const rivals of clashes) if (rivals.length > 1) tellApart(rivals, room);
  }
  return new Map(drafts.map((draft) => [draft.operation.route, spell(draft, room)]));
}

function familyOf({ key }: ApiOperation): string {
  return resourcesOf(key)[0]?.words.join() ?? "";
}

/** A version in the id stays when the same resource is also served in another. */
function tellingVersions(operation: ApiOperation, family: string[][]): string[] {
  const own = versionsInId(operation);
  return own.filter((version) => family.some((versions) => !versions.includes(version)));
}

function versionsInId(operation: ApiOperation): string[] {
  const words = wordsOf(ownId(operation));
  return [...new Set(words.filter((word) => !withoutVersions(words).includes(word)))];
}

function allVersionsOf(operation: ApiOperation): string[] {
  return [...new Set([...versionsOf(operation.key), ...versionsInId(operation)])];
}

/** Adds to each rival the first phrase that sets it apart. One that has no such phrase stays as it is. */
function tellApart(rivals: Draft[], room: number): void {
  for (const { place, of } of DISTINCTIONS) {
    const facts = rivals.map((draft) => of(draft.operation, draft));
    const isShared = (phrase: string[]): boolean =>
      facts.every((phrases) => phrases.some((other) => other.join() === phrase.join()));
    const changed = rivals.map((draft, index): Draft => {
      const name = spell(draft, room);
      const phrase = facts[index]?.find((each) => !isShared(each) && unsaid(each, name).length > 0) ?? [];
      return { ...draft, [place]: [...draft[place], ...phrase] };
    });
    if (new Set(changed.map((draft) => spell(draft, room).join("_"))).size === 1) continue;
    for (const [index, draft] of rivals.entries()) Object.assign(draft, changed[index]);
    return;
  }
}

function parentsOf(key: string): string[][] {
  return resourcesOf(key)
    .slice(0, -1)
    .map(({ words }) => asOne(words));
}

/** `by_name` for a route that ends in `{name}`, and `by_id` for `/accounts/{account}`. */
function lookupOf(key: string): string[] {
  const { words = [], parameter } = resourcesOf(key).at(-1) ?? {};
  if (!parameter) return [];
  const own = unsaid(parameter, words);
  return ["by", ...(own.length > 0 ? own : ["id"])];
}

/** The first phrase that fits, whole or abbreviated. Failing that, the best one without its earliest nouns. */
function spell({ choices, before, after }: Draft, room: number): string[] {
  const fits = (words: string[]): boolean => words.join("_").length <= room;
  const whole = (words: string[]): string[] => {
    const [verb, rest] = splitVerb(words);
    return [...verb, ...(unsaid(before, words).length > 0 ? before : []), ...rest, ...after];
  };
  const forms = choices.map(whole).flatMap((words) => [words, abbreviated(words), withoutFiller(abbreviated(words))]);
  const fitting = forms.find(fits);
  if (fitting) return fitting;
  const kept = withoutFiller(choices[0] ?? []);
  const start = Math.max(splitVerb(kept)[0].length, 1);
  while (kept.length > start + 1 && !fits(abbreviated(whole(kept)))) kept.splice(start, 1);
  return abbreviated(whole(kept));
}

function abbreviated(words: string[]): string[] {
  return words.map((word) => ABBREVIATIONS.get(word) ?? word);
}

function withoutFiller(words: string[]): string[] {
  return words.filter((word, index) => index === 0 || !FILLER.has(word));
}
