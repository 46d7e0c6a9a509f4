import type { Tool } from "../../core/connector.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { objectOf, parseJson } from "../../lib/json.ts";
import { cutJson } from "../../lib/results/cut.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { connectorOf, siblingTool } from "../find.ts";
import type { HistoryEntry, ShownChange } from "../history.ts";
import { describePlan } from "./plan.ts";
import { openUndo, type Undo } from "./stored.ts";

/** For each side of a change, so that a page of them fits in memory. */
const CHANGE_BYTES = 16_000;

/**
 * Adds to each entry what it changed, as far as that was captured. Earlier state is stored only sealed, so it is opened
 * and redacted each time. An undo changed the same fields as its action, the other way.
 */
export async function withChanges(scope: ConnectorAccess, entries: HistoryEntry[]): Promise<HistoryEntry[]> {
  const capturedIn = ({ id, undoes, status, is_action }: HistoryEntry): string | undefined =>
    !is_action ? undefined : undoes === undefined ? id : status === "ok" ? undoes : undefined;
  const left = [...new Set(entries.flatMap((entry) => capturedIn(entry) ?? []))];
  const changes = new Map<string | undefined, ShownChange | undefined>();
  const toolOf = toolFinder(scope);
  while (left.length > 0) {
    const sealed = await tenantOf(scope).reversals(left);
    for (const [index, id] of left.splice(0, sealed.length).entries()) {
      const undo = await openUndo(scope, { id, reversal: sealed[index] });
      // The tool's rules say what to mask, so without the tool nothing is shown.
      const tool = undo?.reversal.change && (await toolOf(undo));
      if (undo && tool) changes.set(id, changeIn({ action: id, scope, tool, undo }));
    }
  }
  return entries.map((entry) => {
    const change = changes.get(capturedIn(entry));
    if (entry.undoes === undefined || !change) return { ...entry, change };
    return { ...entry, change: { ...change, before: change.after, after: change.before } };
  });
}

export function changeIn(plan: Parameters<typeof describePlan>[0]): ShownChange | undefined {
  const described = describePlan(plan);
  if (described.before === undefined) return undefined;
  const sides = [described.before, described.after].map((side) => side && cutJson(side, CHANGE_BYTES));
  const [before, after] = sides.map((side) => (side ? objectOf(parseJson(side.text)) : undefined));
  return { before, after, cut: sides.some((side) => side && side.cut !== undefined) || undefined };
}

/** Each tool is looked for once, since a remote server that is down would be asked again for every entry. */
function toolFinder(scope: ConnectorAccess): (undo: Undo) => Promise<Tool | undefined> {
  const found = new Map<string, Promise<Tool | undefined>>();
  return ({ connector: id, reversal: { tool: name } }) => {
    const key = JSON.stringify([id, name]);
    const tool =
      found.get(key) ??
      connectorOf(scope, id)
        .then((connector) => connector && siblingTool(scope, connector, name))
        .catch(() => undefined);
    found.set(key, tool);
    return tool;
  };
}
