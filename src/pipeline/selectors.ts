import { isInternal, namesOf, type Tool } from "../core/connector.ts";
import { RUN_TOOL } from "../core/own-names.ts";
import type { Caller, Selectors } from "../core/scope.ts";
import { enforcedOn } from "../strategy/judge.ts";
import { matchesTool } from "../strategy/match.ts";
import type { InForce } from "../strategy/types.ts";
import { subjectOf } from "./policy/subject.ts";

/** What decides which tools a caller may see and call: their connection's selectors, and a grant that is read-only. */
export interface Viewer {
  selectors: Selectors;
  caller: Pick<Caller, "readonly">;
}

/** Why this caller does not get a tool, if it does not. Lists and calls both ask here. */
export function hiddenBecause(viewer: Viewer, tool: Tool): string | undefined {
  const { tools, toolsets } = viewer.selectors;
  const chosen =
    (tools === undefined && toolsets === undefined) ||
    isAmong(tools, tool) ||
    toolsets?.some((toolset) => [...tool.tags, tool.connector.id].some((tag) => slug(tag) === slug(toolset)));
  return forbiddenBecause(viewer, tool) ?? (chosen ? undefined : "it is not among this connection's tools or toolsets");
}

/** The selectors that take a tool away even from the steps of a tool that the caller does have. */
export function forbiddenBecause(viewer: Viewer, tool: Tool): string | undefined {
  // A script may only read, and each of its steps is judged here too.
  if (tool.effect !== "read" && tool.name !== RUN_TOOL && isReadOnly(viewer)) return "this connection is read-only";
  if (isAmong(viewer.selectors.excludeTools, tool)) return "this connection excludes it";
  return undefined;
}

/** For the refusal of a write where only reads are allowed. Only the config lowers an effect. */
export function adviceIfRead({ detail, route, localName, connector }: Tool): string {
  if (detail.readsWhen !== "always") return "";
  const entry = `${JSON.stringify(route ?? localName)}: { effect: "read" }`;
  return ` It looks as if it only reads. If so, the operator can add ${entry} to the operations of ${connector.id}.`;
}

function isAmong(patterns: string[] | undefined, tool: Tool): boolean {
  return patterns?.some((pattern) => namesOf(tool).some((name) => matchesTool(pattern, name))) ?? false;
}

export function isReadOnly({ selectors, caller }: Viewer): boolean {
  return Boolean(selectors.readonly || caller.readonly);
}

/** `Status Pages`, `status-pages` and `status_pages` are one toolset. */
function slug(tag: string): string {
  return tag.toLowerCase().replace(/[\s_-]/g, "");
}

/** A tool is not offered when a rule would refuse it whatever its arguments and the time. */
export function isVisible(viewer: Viewer, tool: Tool, strategies: InForce[]): boolean {
  if (isInternal(tool) || tool.isHeld || hiddenBecause(viewer, tool) !== undefined) return false;
  return strategies.length === 0 || !enforcedOn(subjectOf(tool), strategies).some((ruling) => "refuse" in ruling);
}
