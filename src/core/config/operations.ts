// A key of `operations` is a route or a remote tool's name, in which `*` stands for any run of characters.

import { fitsGlob } from "../../lib/glob.ts";
import type { Operation } from "./types.ts";

type Entry = Operation | false | undefined;

/** Every entry's paths count in these lists, so that a narrower entry does not uncover what a wider one hides. */
const JOINED = ["hide", "redact", "secretArguments"] as const;

/** The patterns among `keys` that fit a tool under any of its names, the least specific first. */
export function patternsFor(keys: string[], names: string[]): string[] {
  const literal = (key: string): number => key.replaceAll("*", "").length;
  return keys
    .filter((key) => key.includes("*") && !names.includes(key) && names.some((name) => fitsGlob(key, name)))
    .sort((a, b) => literal(a) - literal(b));
}

/**
 * The settings of one tool: those of its patterns, then its own, each setting replacing an earlier one. `false` hides
 * it, and only its own key brings back what a pattern hides. `undefined` when no key is about it.
 */
export function merged(patterns: Entry[], own: Entry): Entry {
  if (patterns.length === 0 || own === false) return own;
  if (own === undefined && patterns.includes(false)) return false;
  return [...patterns, own].reduce<Operation>((wider, entry) => (entry ? over(wider, entry) : wider), {});
}

function over(wider: Operation, narrower: Operation): Operation {
  const lists = JOINED.filter((key) => wider[key] && narrower[key]).map((key) => [
    key,
    [...(wider[key] ?? []), ...(narrower[key] ?? [])],
  ]);
  const force = wider.force && narrower.force && { force: { ...wider.force, ...narrower.force } };
  const given = Object.entries(narrower).filter(([, value]) => value !== undefined);
  return { ...wider, ...Object.fromEntries([...given, ...lists]), ...force };
}
