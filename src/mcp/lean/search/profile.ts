import type { Hints } from "../../../core/catalog.ts";
import type { Effect } from "../../../core/config/types.ts";
import { bareVerb, DESTROYS, isSureVerb, mayBeNoun, startsAction } from "../../../core/writes/verbs.ts";
import { type Destruction, destructionBy } from "./destruction.ts";
import { plainActionOf } from "./grammar.ts";
import type { Action } from "./vocabulary.ts";
import { isPlural, isStopWord, termOf, wordsOf } from "./words.ts";

export interface Searchable {
  name: string;
  formerName?: string;
  /** `METHOD /path`. Remote and code tools have none. */
  route?: string;
  title: string;
  description: string;
  tags: string[];
  effect: Effect;
  hints?: Hints;
}

/** What a tool does, and to what. */
export interface Profile {
  actions: Action[];
  /** The verbs with a meaning of their own that it is named after, such as `merge`. */
  verbs: string[];
  /** The terms of the first words of its title and name. */
  opening: string[];
  destroys?: Destruction;
  /** The terms of the last fixed part of its path that is no verb: the thing it acts on. */
  subject: string[];
  /** The terms of the parts before that. */
  parents: string[];
  /** Those of the nearest parent whose id it takes. */
  owner: string[];
  title: string[];
  /** The terms of its title, name and path in their order, with a space on either side of each. */
  text: string;
  /** It acts on the caller's own things. */
  mine: boolean;
  /** It writes to many records at once. */
  isBulk: boolean;
  /** The build made its name, which may have a tag in it as well as what the tool is about. */
  hasRoute: boolean;
  deprecated: boolean;
  /** The terms that set it apart from the API's everyday part, such as `admin`. */
  aside: string[];
}

const LONGEST_TITLE = 120;
const OWN_ROUTE = /^\S+ (?:\/api)?(?:\/v\d+)?\/user(?:$|\/(?!\{))|\/@?(?:me|self)(?:\/|$)/;
const OWN_WORDS = /\b(?:(?:authenticated|current) user|my|me|whoami)\b/;
const ASIDE = /^(?:admin|enterprises?|internal|ui|beta|alpha|helpers|sandbox|debug|watch|proxy)$/;
/** As the last part of a path, these say how its collection is read. */
const LISTING = /^(?:search|filter|query|find|paginate)$/;

/** The fixed parts of a route's path. `/chat.delete` has two. */
export function segmentsOf(route: string | undefined): string[] {
  const path = route?.slice(route.indexOf(" ") + 1, 300) ?? "";
  return path.split(/\{[^{}]*\}|[/.:#?]/).filter((segment) => segment !== "");
}

/** The fixed parts of a route's path up to the last that names a thing. */
function resourceOf(route: string | undefined): string[] {
  const segments = segmentsOf(route).filter((segment) => nounsOf(segment).length > 0);
  return segments.length > 1 && verbIn(segments.at(-1) ?? "") ? segments.slice(0, -1) : segments;
}

/** The verb that a segment starts with, unless it names a thing, as `transfers` and `pull_request` do. */
function verbIn(segment: string): string | undefined {
  const words = wordsOf(segment);
  const [first = ""] = words;
  const isVerb = startsAction(first) && !plainActionOf(termOf(first)) && (words.length === 1 || !mayBeNoun(first));
  return isVerb && !isPlural(words.at(-1) ?? "") ? first : undefined;
}

/** A title that only spells out the name says nothing new, so the description's first sentence stands in for it. */
export function summaryOf({ name, route, title, description }: Searchable): string {
  const named = new Set(wordsOf(name));
  const short = title.slice(0, LONGEST_TITLE);
  const sentence = description.slice(0, LONGEST_TITLE).split(/\.\s|\n/, 1)[0] ?? "";
  const useless = wordsOf(short).every((word) => named.has(word)) && sentence !== "" && description !== route;
  return useless ? sentence : short.replace(/^Post (?!an? )/, "");
}

export function profileOf(tool: Searchable): Profile {
  const { name, route } = tool;
  const title = summaryOf(tool);
  const segments = segmentsOf(route);
  const actions = actionsOf(tool, title);
  const verbs = verbsOf(tool, title);
  const parts = (route ? resourceOf(route) : [name]).map(nounsOf);
  const subject = (parts.pop() ?? []).filter((term) => route || !verbs.includes(term));
  const mine = OWN_ROUTE.test(route ?? "") || OWN_WORDS.test(wordsOf(`${title} ${name}`).join(" "));
  const isOther = (term: string): boolean => !subject.includes(term) && !(mine && term === "user");
  const words = wordsOf([title, name, ...segments].join(" "));
  return {
    actions,
    verbs,
    opening: [title, name].map((text) => termOf(wordsOf(text)[0] ?? "")),
    destroys: isDestructive(tool, actions) ? destructionBy({ ...tool, title, subject }) : undefined,
    subject,
    parents: parts.flat().filter(isOther),
    owner: (parts.at(-1) ?? []).filter(isOther),
    title: nounsOf(title.replace(/(?<=\bpull) request|\b(?:authenticated|current) user/gi, "")),
    text: ` ${words
      .filter((word) => !isStopWord(word))
      .map(termOf)
      .join(" ")} `,
    mine,
    isBulk: words.some((word) => /^(?:bulk|batch|all|prune)$/.test(word)) || /^DELETE .*s\/?$/.test(route ?? ""),
    hasRoute: route !== undefined,
    deprecated: /\b(?:deprecated|legacy)\b/i.test(`${title} ${tool.description.slice(0, 60)}`),
    aside: wordsOf(segments.join(" "))
      .filter((word) => ASIDE.test(word))
      .map(termOf),
  };
}

function nounsOf(text: string): string[] {
  const words = wordsOf(text);
  // A word such as "views" or "lists" is a noun when it comes last.
  const isVerb = (word: string): boolean => !!plainActionOf(termOf(word)) && !(word === words.at(-1) && isPlural(word));
  return [...new Set(words.filter((word) => !isStopWord(word) && !isVerb(word)).map(termOf))];
}

function verbsOf({ name, route }: Searchable, title: string): string[] {
  const last = route ? (segmentsOf(route).at(-1) ?? "") : (wordsOf(name).find(startsAction) ?? "");
  const said = [verbIn(last), verbIn(bareVerb(wordsOf(title)[0] ?? ""))];
  return said.flatMap((verb) => (verb && !LISTING.test(verb) && verb !== "check" ? termOf(verb) : []));
}

/** Many servers give no hints, so a write that is named `purge_cache` counts too. */
function isDestructive({ name, route, effect }: Searchable, actions: Action[]): boolean {
  const verb = route || effect === "read" ? "" : (wordsOf(name).find(isSureVerb) ?? "");
  return effect === "destructive" || actions[0] === "delete" || DESTROYS.has(verb);
}

/**
 * The kinds of call that a tool makes, judged by its words as well as its method. Many APIs update with POST, and some
 * do everything with it.
 */
function actionsOf({ name, route, effect, hints }: Searchable, title: string): Action[] {
  const [method, path = ""] = route?.split(" ") ?? [];
  const lastWord = wordsOf(segmentsOf(route).at(-1) ?? "").at(-1) ?? "";
  const toMember = /\}(?:\.\w+)?\/?$/.test(path);
  const verbsIn = (words: string[]): Action[] => words.flatMap((word) => plainActionOf(termOf(word)) ?? []);
  const titled = verbsIn(wordsOf(title).slice(0, 3));
  const named = verbsIn(wordsOf(name));
  // A write that is named "get" or "list" is ranked as a read, because untrusted remote tools all count as writes, and
  // some APIs read with POST.
  const reads =
    effect === "write" && /^(?:get|list)$/.test((route ? verbsIn(wordsOf(title).slice(0, 1)) : named)[0] ?? "");
  if (effect === "read" || reads || hints?.reads) {
    const many = route ? !toMember && isPlural(lastWord) : wordsOf(name).some(isPlural);
    return [many || hints?.lists || [...titled, ...named].includes("list") ? "list" : "get"];
  }
  if (method === "DELETE") return ["delete"];
  if (method === "PATCH") return ["update"];
  const writes = (actions: Action[]): Action[] => actions.filter((action) => action !== "get" && action !== "list");
  const said = writes(titled).length > 0 ? writes(titled) : writes(named).slice(0, 1);
  if (said.length > 0) return said;
  if (effect === "destructive") return ["delete"];
  if (method === "PUT") return ["update", "create"];
  if (toMember) return ["update"];
  return [isPlural(lastWord) ? "create" : "other"];
}
