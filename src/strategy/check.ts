import type { JsonObject } from "../lib/json.ts";
import { didYouMean, nearest } from "../lib/nearest.ts";
import { splitPath } from "../lib/paths.ts";
import { declaredAt, declaresPath } from "../lib/schema/walk.ts";
import { argumentPathOf, argumentPathsOf, matchesTool, toolPatternOf } from "./match.ts";
import { MOST_PROBLEMS, type Strategy, type StrategyProblem } from "./types.ts";

export interface KnownTools {
  tools: readonly string[];
  /** Without an input, any argument of that tool passes. */
  inputOf(name: string): KnownInput | undefined;
  /** Some remote tools are not listed yet, so an unknown name may be one of them. */
  open: boolean;
}

export interface KnownInput {
  schema: JsonObject;
  definitions: (name: string) => JsonObject | undefined;
  /** The body's fields are not described, so any `body.*` passes. */
  openBody?: boolean;
  /** Paths of forced arguments, which are sent although the schema leaves them out. */
  forced?: string[];
}

const MOST_KEYS_LISTED = 12;

/** Finds the rules that name no known tool or argument, and so would guard nothing. */
export function checkStrategy(strategy: Strategy, known: KnownTools): StrategyProblem[] {
  const tools = [...known.tools];
  const problems: StrategyProblem[] = [];
  const matched = new Set(tools.map((name) => name.toLowerCase()));
  for (const rule of strategy.rules) {
    for (const name of "patterns" in rule ? rule.patterns : "target" in rule ? [rule.target] : []) {
      const message = "target" in rule ? checkTarget(name, tools, known) : checkPattern(name, tools, matched, known);
      if (message && problems.push({ line: rule.line, message }) >= MOST_PROBLEMS) return problems;
    }
  }
  return problems;
}

function checkPattern(pattern: string, tools: string[], matched: Set<string>, known: KnownTools): string | undefined {
  if (known.open || matched.has(pattern.toLowerCase())) return undefined;
  if (tools.some((name) => matchesTool(pattern, name))) return void matched.add(pattern.toLowerCase());
  const literal = pattern.replace(/[*?]/g, "");
  if (literal === pattern) return `No tool is named ${pattern}.${didYouMean(pattern, tools)}`;
  const families = new Set(tools.flatMap((name) => name.match(/^[^_.-]+[_.-]/)?.[0].concat("*") ?? []));
  return `No tool matches ${pattern}.${didYouMean(pattern, families) || didYouMean(literal, tools)}`;
}

/** The schemas of a target's argument, in each tool that declares it. They are worked out only as they are asked for. */
export function* declarationsOf(target: string, known: KnownTools): Generator<JsonObject[]> {
  for (const tool of known.tools) {
    for (const path of argumentPathsOf(target, tool)) {
      const input = known.inputOf(tool);
      const facets = input && declaredAt(input.schema, input.definitions, path);
      if (facets) yield facets;
    }
  }
}

/** An argument after a pattern has to be in one of its tools. */
function checkShared(target: string, pattern: string, tools: string[], known: KnownTools): string | undefined {
  if (known.open || !declarationsOf(target, known).next().done) return undefined;
  const matching = tools.filter((tool) => matchesTool(pattern, tool));
  if (matching.length === 0) return checkPattern(pattern, tools, new Set(), known);
  const path = splitPath(target.slice(pattern.length));
  const inputs = matching.flatMap((tool) => known.inputOf(tool) ?? []);
  if (path.includes("**") || inputs.some((input) => isUndescribed(path, input))) return undefined;
  const names = inputs.flatMap((input) =>
    [path, ["body", ...path]].flatMap((each) => {
      const { at = 0, known: keys = [] } = firstMissingKey(each, input) ?? {};
      return keys.map((key) => [pattern, ...each.with(at, key).slice(-path.length)].join("."));
    }),
  );
  const others = new Set(names.filter((name) => name !== target));
  return `No tool that matches ${pattern} has the argument ${path.join(".")}.${didYouMean(target, others)}`;
}

/** Whether a tool may send a path that its schema does not show. */
function isUndescribed(path: string[], { openBody, forced = [] }: KnownInput): boolean {
  const lower = path.map((key) => key.toLowerCase());
  const isForced = (each: string): boolean => splitPath(each.toLowerCase()).every((key, at) => key === lower[at]);
  return (openBody === true && lower[0] === "body") || forced.some(isForced);
}

function checkTarget(target: string, tools: string[], known: KnownTools): string | undefined {
  const pattern = toolPatternOf(target);
  if (pattern !== undefined) return checkShared(target, pattern, tools, known);
  // Names may hold dots, so several can fit. The longest is the one meant.
  const [tool] = tools.filter((name) => argumentPathOf(target, name)).sort((a, b) => b.length - a.length);
  if (tool === undefined) {
    const name = target.slice(0, target.indexOf("."));
    if (tools.some((other) => matchesTool(target, other))) return `${target} is a tool. Add a dot and its argument.`;
    return known.open ? undefined : `No tool is named ${name}.${didYouMean(name, tools)}`;
  }
  const input = known.inputOf(tool);
  const path = argumentPathOf(target, tool) ?? [];
  const missing = input && firstMissingKey(path, input);
  if (!input || !missing) return undefined;

  const inBody = ["body", ...path];
  const [near] = nearest(path[missing.at] ?? "", missing.known);
  const meant = firstMissingKey(inBody, { ...input, openBody: false }) ? near && path.with(missing.at, near) : inBody;
  const hint = meant && ` Did you mean ${tool}.${meant.join(".")}?`;
  const listed = missing.known.slice(0, MOST_KEYS_LISTED).join(", ");
  const parent = [tool, ...path.slice(0, missing.at)].join(".");
  return `${tool} has no argument ${path.join(".")}.${hint || (listed && ` ${parent} has ${listed}.`)}`;
}

/** Follows a path in any letter case, and says where it leaves the schema. */
function firstMissingKey(path: string[], input: KnownInput): { at: number; known: string[] } | undefined {
  const lower = path.map((key) => key.toLowerCase());
  if (isUndescribed(path, input)) return undefined;
  const spelt: string[] = [];
  for (const [at, key] of path.entries()) {
    const step = declaresPath(input.schema, input.definitions, [...spelt, key]);
    const declared = step.found ? key : step.known.find((name) => name.toLowerCase() === lower[at]);
    if (declared === undefined) return { at, known: step.found ? [] : step.known };
    spelt.push(declared);
  }
  return undefined;
}
