// What the history says of the writes that came after an action. A record's values cannot tell who set them.

import { nameOf } from "../../core/actor.ts";
import type { Scope } from "../../core/scope.ts";
import { isObject, type Json, type JsonObject, objectOf, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { previewRequest } from "../call.ts";
import { type HistoryEntry, historyEntry } from "../history.ts";
import { pathsOf, reversalRequest } from "./apply.ts";
import type { UndoPlan } from "./plan.ts";
import { openUndo, shownOf } from "./stored.ts";

/** The values that a write gave, where a record would have them. */
export function valuesOf({ arguments: args }: Pick<HistoryEntry, "arguments">): JsonObject {
  const all = objectOf(args);
  return isObject(all.body) ? all.body : all;
}

/** The later writes to an action's record: other keys' that are still in effect, and the undos of older actions. */
export async function laterWrites(scope: Scope, action: string): Promise<HistoryEntry[]> {
  return (await tenantOf(scope).laterWrites(action)).map(historyEntry);
}

/** Says which write of another key's the undo would overwrite, if any. Those in `planned` will have been undone. */
export async function othersWrite(
  plan: UndoPlan,
  later: HistoryEntry[],
  planned: Set<string>,
): Promise<string | undefined> {
  const { scope, action, tool, undo } = plan;
  const { change } = undo.reversal;
  if (!change?.after) {
    const { connector, summary: request, arguments: args } = await previewRequest(reversalRequest(plan));
    const reversal = { tool: tool.name, entry: JSON.stringify({ connector, request, arguments: args }) };
    const other = (await tenantOf(scope).writesOfOthers(action, reversal)).find((each) => !planned.has(each));
    return other && `Another key has written to this record since, in ${other}.`;
  }
  const paths = pathsOf(undo, change);
  const sets = (entry: HistoryEntry, path: string[]): boolean => {
    const value = valueAt(valuesOf(entry), path);
    // A PUT must send every field, so sending one as it was is no choice of that value.
    return (
      value !== undefined && !(entry.request?.startsWith("PUT ") && sameJson(value, valueAt(shownOf(undo).after, path)))
    );
  };
  for (const entry of later.filter(({ id, undoes }) => undoes === undefined && !planned.has(id))) {
    const shared = paths.filter((path) => sets(entry, path)).map((path) => path.join("."));
    const who = nameOf(entry.by ?? {}) ?? "Another key";
    if (shared.length > 0) return `${who} has set ${shared.join(", ")} since, in ${entry.id}.`;
  }
  return undefined;
}

/** How much of what an action set has since been put back by the undo of an older one, which went over it. */
export async function restoredOver(
  scope: Scope,
  entry: HistoryEntry,
  plan: UndoPlan | undefined,
  later: HistoryEntry[],
): Promise<{ by: string; isWhole: boolean } | undefined> {
  const change = plan?.undo.reversal.change;
  const own = plan && change ? pathsOf(plan.undo, change) : leavesOf(valuesOf(entry));
  let [left, by] = [own, ""];
  for (const { id, undoes } of later) {
    const older = undoes === undefined ? undefined : await tenantOf(scope).attempt(undoes);
    const undo = older && (await openUndo(scope, older));
    const restored = undo?.reversal.change ? pathsOf(undo, undo.reversal.change) : [];
    const rest = left.filter((path) => !restored.some((each) => each.every((key, at) => key === path[at])));
    if (rest.length < left.length) [left, by] = [rest, id];
    if (left.length === 0) break;
  }
  return by === "" ? undefined : { by, isWhole: left.length === 0 && !(entry.arguments_cut && !change) };
}

function leavesOf(value: Json | undefined, path: string[] = []): string[][] {
  const inner = isObject(value) ? Object.entries(value) : [];
  return inner.length === 0 ? [path] : inner.flatMap(([key, each]) => leavesOf(each, [...path, key]));
}
