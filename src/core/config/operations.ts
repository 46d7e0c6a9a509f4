// A key of `operations` is a route or a remote tool's name, in which `*` stands for any run of characters.

import { fitsGlob } from "../../lib/glob.ts";
import type { Operation } from "./types.ts";

export type Operations = Record<string, Operation | false>;

/** Every entry's paths count in these lists, so that a narrower entry does not uncover what a wider one hides. */
const JOINED = ["hide", "redact", "secretArguments"] as const;

/** The patterns among `keys` that a route or a tool's name fits, the least specific first. */
export function patternsFor(keys: string[], name: string): string[] {
  const literal = (key: string): number => key.replaceAll("*", "").length;
  return keys
    .filter((key) => key !== name && key.includes("*") && fitsGlob(key, name))
    .sort((a, b) => literal(a) - literal(b));
}

/**
 * The settings of one tool: those of its patterns, then its own, each setting replacing an earlier one. `false` hides
 * it, and only its own key brings back what a pattern hides. `undefined` when no key is about it.
 */
export function entryFor(operations: Operations, name: string, patterns: string[] = []): Operation | false | undefined {
  const own = Object.hasOwn(operations, name) ? operations[name] : undefined;
  if (patterns.length === 0 || own === false) return own;
  const shared = patterns.map((key) => operations[key]);
  if (own === undefined && shared.includes(false)) return false;
  return [...shared, own].reduce<Operation>((merged, entry) => (entry ? over(merged, entry) : merged), {});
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
