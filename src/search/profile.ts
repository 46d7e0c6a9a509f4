import type { Effect } from "../config/types.ts";
import { plainActionOf } from "./query.ts";
import type { Action } from "./vocabulary.ts";
import { isPlural, isStopWord, termOf, wordsOf } from "./words.ts";

export interface Searchable {
  name: string;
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

export const LONGEST_TITLE = 120;

/** The fixed parts of a route's path. `/chat.delete` has two. */
export function segmentsOf(route: string | undefined): string[] {
  const path = route?.slice(route.indexOf(" ") + 1, 300) ?? "";
  return path.split(/\{[^{}]*\}|[/.:#?]/).filter((segment) => segment !== "");
}

export function profileOf(tool: Searchable): Profile {
  const title = tool.title.slice(0, LONGEST_TITLE);
  const parts = (tool.route ? segmentsOf(tool.route) : [tool.name]).map(nounsOf).filter((terms) => terms.length > 0);
  const subject = parts.pop() ?? [];
  return {
    actions: actionsOf(tool),
    subject,
    parents: parts.flat().filter((term) => !subject.includes(term)),
    title: nounsOf(title.replace(/\bpull request/gi, "pull")),
    mine:
      /^\S+ (?:\/api)?(?:\/v\d+)?\/user(?:\/|$)|\/@?(?:me|self)(?:\/|$)/.test(tool.route ?? "") ||
      /\b(?:(?:authenticated|current) user|my|me|whoami)\b/.test(wordsOf(`${title} ${tool.name}`).join(" ")),
    deprecated: /\b(?:deprecated|legacy)\b/i.test(`${title} ${tool.description.slice(0, 60)}`),
  };
}

function nounsOf(text: string): string[] {
  const terms = wordsOf(text).flatMap((word) => (isStopWord(word) ? [] : termOf(word)));
  return [...new Set(terms)].filter((term) => !plainActionOf(term));
}

/** The method is a poor guide alone: many APIs update with POST, and some do everything with it. */
function actionsOf({ name, route, title, effect }: Searchable): Action[] {
  const [method, path = ""] = route?.split(" ") ?? [];
  const lastWord = wordsOf(segmentsOf(route).at(-1) ?? "").at(-1) ?? "";
  const toMember = /\}(?:\.\w+)?\/?$/.test(path);
  const verbsIn = (words: string[]): Action[] => words.flatMap((word) => plainActionOf(termOf(word)) ?? []);
  const titled = verbsIn(wordsOf(title.slice(0, LONGEST_TITLE)).slice(0, 3));
  const named = verbsIn(wordsOf(name));
  if (effect === "read") {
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
