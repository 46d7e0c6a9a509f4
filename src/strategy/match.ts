import { fitsGlob } from "../lib/glob.ts";
import { splitPath } from "../lib/paths.ts";
import type { Rule, Subject } from "./types.ts";

/** Whether a name fits a pattern in which `*` is any run of characters and `?` is one, in any letter case. */
export function matchesTool(pattern: string, name: string): boolean {
  return fitsGlob(pattern.toLowerCase(), name.toLowerCase(), "?");
}

/** Whether a value fits a pattern in which only `*` is special. */
export function matchesValue(pattern: string, value: string): boolean {
  return fitsGlob(pattern, value);
}

/** The keys of the argument that `tool.argument.path` names, as written, if it is about this tool. */
export function argumentPathOf(target: string, toolName: string): string[] | undefined {
  const pattern = toolPatternOf(target);
  const written = target.slice(0, (pattern ?? toolName).length + 1).toLowerCase();
  if (pattern ? !matchesTool(pattern, toolName) : written !== `${toolName.toLowerCase()}.`) return undefined;
  const path = splitPath(target.slice(written.length));
  return path.length > 0 ? path : undefined;
}

/** After a pattern, which spans tools of many layouts, `project` is also `body.project`. */
export function argumentPathsOf(target: string, toolName: string): string[][] {
  const path = argumentPathOf(target, toolName);
  if (!path) return [];
  const isExact = toolPatternOf(target) === undefined || /^(?:body|\*+)$/i.test(path[0] ?? "");
  return isExact ? [path] : [path, ["body", ...path]];
}

/** The `update_*` of `update_*.body.price`, or `undefined` where a target names one tool. */
export function toolPatternOf(target: string): string | undefined {
  return /^[^.*?]*[*?][^.]*(?=\.)/.exec(target)?.[0];
}

/** A call under whichever of its tool's names a rule uses. A total is then stored under the name that the rule has. */
export function asNamedBy(rule: Rule, call: Subject): Subject {
  const { tool, formerName } = call;
  return formerName !== undefined && namesTool(rule, formerName)
    ? { ...call, tool: formerName, formerName: tool }
    : call;
}

/** Whether a rule names a tool, outright or by a pattern. */
export function namesTool(rule: Rule, tool: string): boolean {
  if ("target" in rule) return argumentPathOf(rule.target, tool) !== undefined;
  return "patterns" in rule && rule.patterns.some((pattern) => matchesTool(pattern, tool));
}
