import { type Actor, OPERATOR } from "../core/actor.ts";
import { Refusal } from "../core/refusal.ts";
import { matchesTool } from "../strategy/match.ts";
import type { SettingsEvent } from "./settings-log.ts";

/** The pattern of a freeze that names no tools. */
export const EVERY_TOOL = "*";
const MOST_FROZEN = 200;

/** The patterns of the tools that each has frozen in one tenant. This is a stored format. */
export interface Freezes {
  owner?: string[];
  operator?: string[];
}

export interface FreezeChange {
  to: "frozen" | "lifted";
  /** Absent for every tool. */
  tools?: string[];
}

/** `names` are the tool's, and that of our own tool on whose behalf it is called. */
export function isFrozen(frozen: string[] | undefined, names: string[]): boolean {
  return frozen?.some((pattern) => names.some((name) => matchesTool(pattern, name))) ?? false;
}

/** Freezing only ever adds, so that a second freeze in a hurry cannot lift part of the first. */
export function afterChange(frozen: string[], { to, tools }: FreezeChange): string[] {
  if (to === "lifted") return tools ? frozen.filter((pattern) => !isFrozen(tools, [pattern])) : [];
  const all = [...new Set([...frozen, ...(tools ?? [EVERY_TOOL])])];
  return all.includes(EVERY_TOOL) || all.length > MOST_FROZEN ? [EVERY_TOOL] : all;
}

/** Each sets a freeze of their own. An owner lifts only theirs, and the operator lifts both. */
export function afterChangeBy(freezes: Freezes, change: FreezeChange, by: Actor): Freezes {
  const changed = (frozen: string[] = []): string[] | undefined => {
    const after = afterChange(frozen, change);
    return after.length > 0 ? after : undefined;
  };
  const { owner, operator } = freezes;
  if (by.key !== OPERATOR) return { owner: changed(owner), operator };
  return { owner: change.to === "lifted" ? changed(owner) : owner, operator: changed(operator) };
}

export function freezeEvent({ to, tools }: FreezeChange, by: Actor): SettingsEvent {
  return { type: to === "frozen" ? "freeze.set" : "freeze.lifted", by, tools };
}

export function frozenIn({ owner = [], operator = [] }: Freezes = {}): string[] {
  return [...new Set([...owner, ...operator])];
}

export function frozenText(frozen: string[]): string {
  return frozen.includes(EVERY_TOOL) ? "every write" : frozen.join(", ");
}

/** Throws when tools that were to be unfrozen still are, so that nobody takes them for working. */
export function checkLifted(left: string[], { to, tools = [] }: FreezeChange): void {
  const still = to === "lifted" ? tools.filter((tool) => isFrozen(left, [tool])) : [];
  if (still.length === 0) return;
  throw new Refusal(
    "conflict",
    `Still frozen: ${still.join(", ")}. The freeze is on ${frozenText(left)}, so lift that.`,
  );
}
