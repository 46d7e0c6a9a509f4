// Tells which tools list records, and of what kind those are.

import { stringsOf } from "../../lib/json.ts";
import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { singular } from "../writes/words.ts";
import { enumValuesOf, type Hinted, seemsToRead } from "./hinted.ts";

export interface Lister {
  name: string;
  /** The segments of its collection's path, with `{}` for each parameter. A tool with no route has none. */
  place: string[];
  /** The kinds of record that it may list, each as `kindOf` writes it. */
  kinds: string[];
  /** Lower for the tool to prefer: one that needs less, and a plain list before a search. */
  effort: number;
}

/** Words that list the collection beside which they stand, the plainest first. Docker's is `/containers/json`. */
const LISTS = ["list", "json", "all", "filter", "search", "query", "find", "paginate"];

/** `listField` is the field of its reply that holds a list, or `""` if the reply is one. */
export function listerOf(tool: Hinted, listField: string | undefined): Lister | undefined {
  if (!seemsToRead(tool)) return undefined;
  const { name, route, detail } = tool;
  const { place, nouns, verb } = route ? byRoute(route) : byName(name);
  const last = nouns.at(-1) ?? "";
  const isCollection = verb !== -1 || singular(last) !== last;
  if (/^(?:\{\}|get|info)$/.test(place.at(-1) ?? "") || (!isCollection && listField === undefined)) return undefined;
  // A search of everything says what it can find in the choices of its filter.
  const isGeneral = verb !== -1 && nouns.every((word) => /^(?:v\d+|api)$/.test(word));
  // A server's name may come first, as in `slack_list_channels`.
  const named = isCollection ? [nouns, ...(route ? [] : [nouns.slice(1)])] : [];
  const said = isGeneral ? enumValuesOf(tool).map((value) => wordsOf(value.slice(0, LONGEST_NAME))) : named;
  const kinds = [...said, wordsOf(listField?.slice(0, LONGEST_NAME) ?? "")].map(kindOf).filter(Boolean);
  const effort = stringsOf(detail.published.required).length + place.length / 4 + Math.max(verb, 0) / 100;
  return { name, place, kinds: [...new Set(kinds)], effort };
}

/** `verb` is an index into `LISTS`, or -1. */
type Reading = { place: string[]; nouns: string[]; verb: number };

function byRoute(route: string): Reading {
  const segments = placeOf(route);
  const verb = LISTS.indexOf(segments.at(-1) ?? "");
  const place = verb === -1 ? segments : segments.slice(0, -1);
  return { place, nouns: wordsOf(place.at(-1) ?? ""), verb };
}

function byName(name: string): Reading {
  const words = wordsOf(name.slice(0, LONGEST_NAME));
  const nouns = words.filter((word) => !LISTS.includes(word) && word !== "get");
  return { place: [], nouns, verb: LISTS.findIndex((each) => words.includes(each)) };
}

/** A route's segments, with `{}` for each parameter. `/chat.delete` has two. */
export function placeOf(route: string): string[] {
  const path = route.replace(/^\S+ |[?#].*/g, "").replace(/\.json$/, "");
  return path
    .replace(/\{[^}]*\}/g, "{}")
    .split(/[/.:]/)
    .filter(Boolean);
}

/** One spelling for `FlowRuns`, `flow_runs` and `flowRun`. */
export function kindOf(words: string[]): string {
  return singular(words.join(""));
}
