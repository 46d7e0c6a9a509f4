// Tells which tools list records, and of what kind those are.

import { stringsOf } from "../../lib/json.ts";
import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { singular } from "../writes/words.ts";
import { enumValuesOf, type Hinted, seemsToRead } from "./hinted.ts";
import type { ReplyRecord } from "./record.ts";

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

/** The argument by which a search of everything is told what kind of record to find. */
const KIND_FILTER = /^(?:(?:object|entity|resource|item)_?)?(?:types?|kinds?|object|value)$/i;
/** Any reply may keep its list in a field of such a name. */
const WRAPPER = /^(?:data|items|results|entries|values?|records|contents?|elements|objects|rows|list)$/i;
const IDENTIFIES = /(?:ids?|number|index|key|slug|name|login|sha|ref|code)$/i;

export function listerOf(tool: Hinted, record: ReplyRecord | undefined): Lister | undefined {
  if (!seemsToRead(tool)) return undefined;
  const { fields = [], list: listField } = record ?? {};
  const { name, route, detail } = tool;
  const { place, nouns, verb } = route ? byRoute(route) : byName(name);
  const last = nouns.at(-1) ?? "";
  const isCollection = verb !== -1 || singular(last) !== last;
  if (/^(?:\{\}|get|info)$/.test(place.at(-1) ?? "") || (!isCollection && listField === undefined)) return undefined;
  // A search of everything says what it can find in the choices of its filter.
  const isGeneral = verb !== -1 && nouns.every((word) => /^(?:v\d+|api)$/.test(word));
  // A server's name may come first, as in `slack_list_channels`.
  const named = isCollection ? [nouns, ...(route ? [] : [nouns.slice(1)])] : [];
  const said = isGeneral
    ? enumValuesOf(tool, KIND_FILTER).map((value) => wordsOf(value.slice(0, LONGEST_NAME)))
    : named;
  const held = listField === undefined || WRAPPER.test(listField) ? [] : wordsOf(listField.slice(0, LONGEST_NAME));
  // A list of daily counts has no id to give, and `ws` is not the plural of `w`.
  const hasIds = listField === undefined || fields.length === 0 || fields.some((field) => IDENTIFIES.test(field));
  const kinds = hasIds ? [...said, held].map(kindOf).filter((kind) => kind.length > 1) : [];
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
