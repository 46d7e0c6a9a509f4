import type { Effect } from "../../../core/config/types.ts";
import { plainActionOf } from "./query.ts";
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
}

/** What a tool does, and to what. */
export interface Profile {
  actions: Action[];
  /** The terms of the last fixed part of its path: the thing it acts on. */
  subject: string[];
  /** The terms of the parts before that. */
  parents: string[];
  title: string[];
  /** It acts on the caller's own things. */
  mine: boolean;
  deprecated: boolean;
}

const LONGEST_TITLE = 120;
const OWN_ROUTE = /^\S+ (?:\/api)?(?:\/v\d+)?\/user(?:$|\/(?!\{))|\/@?(?:me|self)(?:\/|$)/;
const OWN_WORDS = /\b(?:(?:authenticated|current) user|my|me|whoami)\b/;

/** The fixed parts of a route's path. `/chat.delete` has two. */
export function segmentsOf(route: string | undefined): string[] {
  const path = route?.slice(route.indexOf(" ") + 1, 300) ?? "";
  return path.split(/\{[^{}]*\}|[/.:#?]/).filter((segment) => segment !== "");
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
  const title = summaryOf(tool);
  const parts = (tool.route ? segmentsOf(tool.route) : [tool.name]).map(nounsOf).filter((terms) => terms.length > 0);
  const subject = parts.pop() ?? [];
  const mine = OWN_ROUTE.test(tool.route ?? "") || OWN_WORDS.test(wordsOf(`${title} ${tool.name}`).join(" "));
  return {
    actions: actionsOf(tool, title),
    subject,
    parents: parts.flat().filter((term) => !subject.includes(term) && !(mine && term === "user")),
    title: nounsOf(title.replace(/(?<=\bpull) request|\b(?:authenticated|current) user/gi, "")),
    mine,
    deprecated: /\b(?:deprecated|legacy)\b/i.test(`${title} ${tool.description.slice(0, 60)}`),
  };
}

function nounsOf(text: string): string[] {
  const words = wordsOf(text);
  // A word such as "views" or "lists" is a noun when it comes last.
  const isVerb = (word: string): boolean => !!plainActionOf(termOf(word)) && !(word === words.at(-1) && isPlural(word));
  return [...new Set(words.filter((word) => !isStopWord(word) && !isVerb(word)).map(termOf))];
}

/**
 * The kinds of call that a tool makes, judged by its words as well as its method. Many APIs update with POST, and some
 * do everything with it.
 */
function actionsOf({ name, route, effect }: Searchable, title: string): Action[] {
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
  if (effect === "read" || reads) {
    const many = route ? !toMember && isPlural(lastWord) : wordsOf(name).some(isPlural);
    return [many || [...titled, ...named].includes("list") ? "list" : "get"];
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
