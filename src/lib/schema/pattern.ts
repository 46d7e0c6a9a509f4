import { BoundedMap } from "../bounded-map.ts";
import { type Allowance, TooMuchWork } from "./allowance.ts";
import { BrokenSchema } from "./document.ts";
import { parsePattern, type Term } from "./pattern-syntax.ts";

interface Pattern {
  native: RegExp;
  term: Term;
}

const LONGEST_PATTERN = 10_000;
const MOST_CACHED = 500;
/** `RegExp` tries about this many backtracking paths in the time of one step of an `Allowance`. */
const PATHS_PER_STEP = 100;
const MOST_NATIVE_STEPS = 1000;

/**
 * Syntax from other dialects, such as `\A` and `[:alpha:]`. Without the `u` flag JavaScript accepts it, but gives it
 * another meaning.
 */
const FOREIGN = /\\[AZzpPhQ]|\[:\w+:\]/;
/** A pattern may match anywhere, so `.*` at either end adds only work. */
const PADDING = /^\.\*(?![?+*{])|(?<!\\)\.\*$/g;

const cache = new BoundedMap<string, Pattern | undefined>(MOST_CACHED);

/**
 * Whether text matches a schema's pattern, or `undefined` when the pattern is in a dialect that JavaScript lacks.
 * `RegExp` backtracks and cannot be interrupted, so it is used only where it is sure to be quick. Other matches go to
 * `advance`, which counts its work.
 */
export function matchesPattern(source: string, text: string, allowance: Allowance): boolean | undefined {
  const pattern = compiled(source);
  if (!pattern) return undefined;
  const steps = (pathsFromAnyStart(pattern.term, text.length) * (1 + source.length / 100)) / PATHS_PER_STEP;
  if (steps <= MOST_NATIVE_STEPS + text.length / 10) {
    allowance.spend(steps + text.length / PATHS_PER_STEP);
    return pattern.native.test(text);
  }
  const starts = isAnchored(pattern.term) ? new Set([0]) : everyPosition(text.length, allowance);
  return advance(pattern.term, starts, text, allowance).size > 0;
}

function compiled(source: string): Pattern | undefined {
  if (source.length > LONGEST_PATTERN) throw new BrokenSchema("one of its patterns is too long");
  if (!cache.has(source)) {
    const core = source.replace(PADDING, "");
    const native = tryRegExp(core, "u") ?? (FOREIGN.test(core) ? undefined : tryRegExp(core, ""));
    cache.set(source, native && { native, term: parsePattern(native) });
  }
  return cache.get(source);
}

function tryRegExp(source: string, flags: string): RegExp | undefined {
  try {
    return new RegExp(source, flags);
  } catch {
    return undefined;
  }
}

function isAnchored(term: Term | undefined): boolean {
  if (term?.kind === "choice") return term.terms.every(isAnchored);
  if (term?.kind === "sequence") return isAnchored(term.terms[0]);
  return term?.kind === "atom" && term.sticky.source === "^" && !term.sticky.multiline;
}

function pathsFromAnyStart(term: Term, length: number): number {
  return paths(term, length) * (isAnchored(term) ? 1 : length + 1);
}

/** An upper bound on the ways in which backtracking can try a term. */
function paths(term: Term, length: number): number {
  switch (term.kind) {
    case "atom":
      return 1;
    case "backreference":
      return length + 1;
    case "look":
      return paths(term.term, length) + 1;
    case "sequence":
      return term.terms.reduce((product, part) => product * paths(part, length), 1);
    case "choice":
      return term.terms.reduce((sum, part) => sum + paths(part, length), 0);
    case "repeat": {
      const turns = Math.max(term.min, Math.min(term.max, length));
      const counts = turns > 16 ? turns + 1 : turns - term.min + 1;
      const inner = paths(term.term, length);
      return inner ** turns * counts * (term.term.kind === "atom" ? 1 : Math.max(term.min, 1));
    }
  }
}

function everyPosition(last: number, allowance: Allowance): Set<number> {
  allowance.spend(last * 4);
  return new Set(Array(last + 1).keys());
}

/**
 * The positions in the text at which a term can end, given those at which it can start. Following all of them at once
 * means that there is no backtracking.
 */
function advance(term: Term, starts: Set<number>, text: string, allowance: Allowance): Set<number> {
  allowance.spend(1 + starts.size / 4);
  if (starts.size === 0) return starts;
  const from = (part: Term, positions: Set<number>): Set<number> => advance(part, positions, text, allowance);
  switch (term.kind) {
    case "backreference":
      throw new TooMuchWork();
    case "atom": {
      const ends = new Set<number>();
      for (const start of starts) {
        term.sticky.lastIndex = start;
        if (term.sticky.test(text)) ends.add(term.sticky.lastIndex);
      }
      return ends;
    }
    case "sequence":
      return term.terms.reduce((positions, part) => from(part, positions), starts);
    case "choice":
      return new Set(term.terms.flatMap((part) => [...from(part, starts)]));
    case "look": {
      const behind = term.behind ? from(term.term, everyPosition(text.length, allowance)) : undefined;
      const holds = (at: number): boolean => (behind ? behind.has(at) : from(term.term, new Set([at])).size > 0);
      return new Set([...starts].filter((at) => holds(at) !== term.negated));
    }
    case "repeat": {
      let frontier = starts;
      for (let turn = 0; turn < term.min && frontier.size > 0; turn++) frontier = from(term.term, frontier);
      const ends = new Set(frontier);
      for (let turn = term.min; turn < term.max && frontier.size > 0; turn++) {
        frontier = new Set([...from(term.term, frontier)].filter((at) => !ends.has(at)));
        for (const at of frontier) ends.add(at);
      }
      return ends;
    }
  }
}
