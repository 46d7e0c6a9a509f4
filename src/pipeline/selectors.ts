import type { Tool } from "../core/connector.ts";
import type { Visit } from "../core/scope.ts";
import { matchesTool } from "../strategy/match.ts";

type Selecting = Pick<Visit, "selectors" | "caller">;

/** Why this caller does not get a tool, if it does not. Lists and calls both ask here. */
export function hiddenBecause(visit: Selecting, tool: Tool): string | undefined {
  const { tools, toolsets } = visit.selectors;
  const chosen =
    (tools === undefined && toolsets === undefined) ||
    tools?.some((pattern) => matchesTool(pattern, tool.name)) ||
    toolsets?.some((toolset) => [...tool.tags, tool.connector.id].some((tag) => slug(tag) === slug(toolset)));
  return forbiddenBecause(visit, tool) ?? (chosen ? undefined : "it is not among this connection's tools or toolsets");
}

/** The selectors that take a tool away even from the steps of a tool that the caller does have. */
export function forbiddenBecause(visit: Selecting, tool: Tool): string | undefined {
  if (tool.effect !== "read" && isReadOnly(visit)) return "this connection is read-only";
  if (visit.selectors.excludeTools?.some((pattern) => matchesTool(pattern, tool.name)))
    return "this connection excludes it";
  return undefined;
}

export function isReadOnly({ selectors, caller }: Selecting): boolean {
  return Boolean(selectors.readonly || caller.readonly);
}

/** `Status Pages`, `status-pages` and `status_pages` are one toolset. */
function slug(tag: string): string {
  return tag.toLowerCase().replace(/[\s_-]/g, "");
}

export function isVisible(visit: Selecting, tool: Tool): boolean {
  return !tool.code?.internal && hiddenBecause(visit, tool) === undefined;
}
